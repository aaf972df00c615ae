/* The ways in which an admin or a client names a device. */
#pragma once

#include "daemon/device/backend.h"
#include "proto/protocol.h"

#define DEVICE_LIMIT 64
#define UUID_BYTES 16

struct device_spec {
    const struct backend *backend;
    int index;
    unsigned wave_size;    /* the CPU device's; 0 for its default */
    char node[NODE_SIZE];  /* the admin's, in place of the one that the backend finds */
    char alias[UUID_SIZE]; /* while `backend` is NULL: a position, a UUID or a PCI address */
};

/* Reads the likes of `hip:0`, `cpu,wave=64` and `c1:00.0,node=/dev/nvidia3`. A missing index
 * becomes -1. */
bool device_spec_parse(const char *text, struct device_spec *spec, struct error *error);
/* What reads back as the same. */
void device_spec_format(const struct device_spec *spec, char *text, size_t size);

struct device_specs {
    struct device_spec items[DEVICE_LIMIT];
    size_t count;
};

/* In a list, `hip` or `cuda` without an index is all that vendor's cards. */
static inline bool device_spec_is_vendor(const struct device_spec *spec) {
    return spec->backend && spec->backend != &cpu_backend && spec->index < 0;
}

/* Refuses a device that is there already. `cpu` without an index is one more CPU device. */
bool device_specs_add(struct device_specs *specs, struct device_spec spec, struct error *error);
bool device_specs_equal(const struct device_specs *a, const struct device_specs *b);

/* Whether `name` is its id, its kind, its position, its UUID or its PCI address. */
bool device_is_named(const wire_device *device, size_t position, const char *name);

/* Takes `c1:00.0`, `0000:C1:00.0` or `00000000:c1:00.0`, and writes it as the kernel does. */
bool pci_address_parse(const char *text, char address[PCI_ADDRESS_SIZE]);
