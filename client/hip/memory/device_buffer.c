#include "client/hip/memory/device_buffer.h"

#include "client/hip/memory/address_space.h"

static hipError_t refuse_address(const struct device *device, const struct range *range) {
    hip_say("%s put %zu bytes at %p, where this process has other memory or may map nothing; lift "
            "any limit on virtual memory (ulimit -v) for the program and the daemon",
            device->info->id, range->size, (void *)range->start);
    return hipErrorOutOfMemory;
}

hipError_t buffer_alloc_at_free_address(struct device *device, size_t size, uint64_t flags,
                                        struct range *claimed, gpud_buffer *id) {
    gpud_buffer refused[ADDRESS_ATTEMPTS];
    size_t count = 0;
    hipError_t error;
    for (;;) {
        gpud_alloc_options options = {sizeof options, flags,
                                      flags & GPUD_ALLOC_HOST ? address_space_suggest(size, count)
                                                              : 0};
        uint64_t address = 0;
        error =
            device_check(device, gpud_alloc_with(device->connection, size, &options, id, &address));
        *claimed = (struct range){(char *)address, size};
        if (error != hipSuccess || address_space_claim(claimed))
            break;
        refused[count++] = *id;
        if (count == COUNT_OF(refused)) {
            error = refuse_address(device, claimed);
            break;
        }
    }
    while (count > 0)
        gpud_free(device->connection, refused[--count]);
    return error;
}

hipError_t device_buffer_alloc(struct device_buffer *buffer, struct device *device, size_t size) {
    *buffer = (struct device_buffer){.device = device, .generation = device->generation};
    return buffer_alloc_at_free_address(device, size, 0, &buffer->range, &buffer->id);
}

hipError_t device_buffer_adopt(struct device_buffer *buffer, struct device *device, gpud_buffer id,
                               size_t size, enum address_use use) {
    *buffer = (struct device_buffer){{NULL, size}, device, id, device->generation};
    if (use == ADDRESS_FOR_COPIES)
        return address_space_claim_any(&buffer->range) ? hipSuccess : hipErrorOutOfMemory;
    uint64_t address;
    TRY(device_check(device, gpud_buffer_address(device->connection, gpud_at(id, 0), &address)));
    buffer->range.start = (char *)address;
    return address_space_claim(&buffer->range) ? hipSuccess
                                               : refuse_address(device, &buffer->range);
}

void device_buffer_forget(struct device_buffer *buffer) {
    address_space_unclaim(&buffer->range);
}

void device_buffer_free(struct device_buffer *buffer) {
    /* First, since another thread may get the address as soon as it is free. */
    device_buffer_forget(buffer);
    if (device_buffer_exists(buffer))
        gpud_free(buffer->device->connection, buffer->id);
}
