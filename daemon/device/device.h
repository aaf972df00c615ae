/* Names, opens and describes a device of any vendor. */
#pragma once

#include "daemon/device/backend.h"
#include "proto/protocol.h"

struct device_spec {
    const struct backend *backend;
    int index;
    unsigned wave_size; /* the CPU device's; 0 for its default */
};

/* Reads `hip:0`, `cuda:1`, `cpu` or `cpu:1,wave=64`. A missing index becomes -1. */
bool device_spec_parse(const char *text, struct device_spec *spec, struct error *error);

/* Loads and starts the runtime. STATUS_NOT_FOUND means that it is not installed. */
bool device_count(const struct device_spec *spec, int *count, struct error *error);
/* The same, and makes the device current in this thread. */
bool device_open(const struct device_spec *spec, struct error *error);
/* Describes the current device; the strings go into `zone`. */
bool device_describe(const struct device_spec *spec, wire_device *device, msgpack_zone *zone,
                     struct error *error);
