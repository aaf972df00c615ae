/* A buffer of libgpud's in device memory, whose addresses this process has claimed. */
#pragma once

#include "client/hip/core/device.h"
#include "client/hip/memory/range_tree.h"

#include <string.h>

#define SHARE_TOKEN_SIZE 16

struct device_buffer {
    struct range range;
    struct device *device;
    gpud_buffer id;
    uint64_t generation; /* the device's, when `id` was made */
    /* Random once it is published, and the name comes from it. Before that it is zeros. */
    unsigned char token[SHARE_TOKEN_SIZE];
};

/* A module's variable moves when its context gets a new process, which interrupts a program that
 * has its real address. So copies get an address that means something only in this process. */
enum address_use {
    ADDRESS_FOR_KERNELS,
    ADDRESS_FOR_COPIES,
};

/* One round trip. The device is connected, and `size` is not 0. */
hipError_t device_buffer_alloc(struct device_buffer *buffer, struct device *device, size_t size);
/* For a buffer that exists, and so cannot move if its address is taken. */
hipError_t device_buffer_adopt(struct device_buffer *buffer, struct device *device, gpud_buffer id,
                               size_t size, enum address_use use);

/* The daemon keeps the memory until the work that is queued now is done. */
void device_buffer_free(struct device_buffer *buffer);
/* Gives up the addresses, and leaves the id alone. */
void device_buffer_forget(struct device_buffer *buffer);

/* False once its context is lost. */
static inline bool device_buffer_exists(const struct device_buffer *buffer) {
    return buffer->generation == buffer->device->generation && !buffer->device->lost;
}

static inline bool device_buffer_is_published(const struct device_buffer *buffer) {
    return memcmp(buffer->token, (unsigned char[SHARE_TOKEN_SIZE]){0}, SHARE_TOKEN_SIZE) != 0;
}

/* gpud_alloc_with(), until it gives an address that can be claimed. The buffers that are turned
 * down are kept meanwhile, so that the next lies elsewhere. */
hipError_t buffer_alloc_at_free_address(struct device *device, size_t size, uint64_t flags,
                                        struct range *claimed, gpud_buffer *id);
