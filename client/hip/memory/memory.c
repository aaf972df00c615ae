#include "client/hip/memory/memory.h"

#include "client/hip/memory/device_buffer.h"
#include "client/hip/memory/host_buffer.h"
#include "client/hip/memory/pinned.h"
#include "client/hip/memory/registration.h"

#include <stdlib.h>

/* One with a device buffer to itself. */
struct device_allocation {
    struct allocation allocation;
    struct device_buffer buffer;
    struct memory_owner *owner;
};

static const struct memory_capture *_Atomic installed_capture;

static void destroy(struct allocation *allocation, struct stream *stream) {
    (void)stream;
    device_buffer_free(allocation->buffer);
    free(allocation);
}

static void destroy_variable(struct allocation *allocation, struct stream *stream) {
    (void)stream;
    device_buffer_forget(allocation->buffer);
    free(allocation);
}

static const struct allocation_type programs_type = {destroy, .is_freed_by_program = true};
static const struct allocation_type internal_type = {destroy, .survives_reset = true};
static const struct allocation_type variable_type = {destroy_variable, .survives_reset = true,
                                                     .ends_with_context = true};

/* `id` is 0 for a new buffer. */
static hipError_t add(struct device_allocation wanted, gpud_buffer id, enum address_use use,
                      void **pointer) {
    struct device *device = wanted.allocation.device;
    size_t size = wanted.allocation.range.size;
    TRY(device_connect(device));
    struct device_allocation *added = malloc(sizeof *added);
    if (!added)
        return hipErrorOutOfMemory;
    *added = wanted;
    hipError_t error = id ? device_buffer_adopt(&added->buffer, device, id, size, use)
                          : device_buffer_alloc(&added->buffer, device, size);
    if (error != hipSuccess) {
        free(added);
        return error;
    }
    struct allocation *allocation = &added->allocation;
    allocation->buffer = &added->buffer;
    allocation->range = added->buffer.range;
    if (!allocation_add(allocation)) {
        allocation->type->destroy(allocation, NULL);
        return hipErrorOutOfMemory;
    }
    *pointer = allocation->range.start;
    return hipSuccess;
}

hipError_t memory_alloc_plain(struct device *device, size_t size, unsigned flags, hipExtent pitched,
                              void **pointer) {
    return add(
        (struct device_allocation){
            {{NULL, size}, &programs_type, MEMORY_DEVICE, device, flags, .pitched = pitched}},
        0, ADDRESS_FOR_KERNELS, pointer);
}

hipError_t memory_alloc(struct device *device, size_t size, struct memory_owner *owner,
                        void **pointer) {
    return add((struct device_allocation){{{NULL, size}, &internal_type, MEMORY_DEVICE, device},
                                          .owner = owner},
               0, ADDRESS_FOR_KERNELS, pointer);
}

hipError_t memory_add_variable(struct device *device, gpud_buffer buffer, size_t size,
                               enum address_use use, void **pointer) {
    return add(
        (struct device_allocation){{{NULL, MAX(size, 1)}, &variable_type, MEMORY_DEVICE, device}},
        buffer, use, pointer);
}

hipError_t memory_alloc_managed(size_t size, void **pointer) {
    struct device *device;
    TRY(device_connect_current(&device));
    return pinned_alloc(device, MAX(size, 1), MEMORY_MANAGED, 0, true, pointer);
}

void memory_release(void *pointer) {
    const struct allocation *allocation = pointer ? allocation_find(pointer) : NULL;
    if (!allocation || !allocation->type->survives_reset)
        return;
    if (allocation->kind != MEMORY_DEVICE)
        allocation_synchronize(allocation);
    allocation_free(pointer, NULL);
}

struct memory_owner *memory_owner_of(const struct allocation *allocation) {
    return allocation->type == &internal_type
               ? ((const struct device_allocation *)allocation)->owner
               : NULL;
}

hipError_t memory_free(void *pointer, struct stream *stream) {
    const struct allocation *allocation = allocation_find(pointer);
    if (!allocation || allocation->range.start != pointer)
        return hipErrorInvalidValue;
    struct memory_owner *owner = memory_owner_of(allocation);
    if (!owner && !allocation->type->is_freed_by_program)
        return hipErrorInvalidValue;
    /* The daemon waits only for its own connection's work, and host memory is unmapped at once. */
    if (stream && (allocation->kind != MEMORY_DEVICE || stream->device != allocation->device)) {
        TRY(stream_synchronize(stream));
        stream = NULL;
    }
    if (!stream)
        TRY(allocation_synchronize(allocation));
    return owner ? owner->on_free(owner, pointer, stream) : allocation_free(pointer, stream);
}

void memory_capture_install(const struct memory_capture *capture) {
    installed_capture = capture;
}

const struct memory_capture *memory_capture(void) {
    return installed_capture;
}

static hipError_t find_view(struct allocation *allocation, struct device *device, bool for_kernels,
                            struct host_view *view) {
    TRY(device_connect(device));
    if (allocation->kind == MEMORY_REGISTERED)
        TRY(registration_prepare(allocation, for_kernels));
    return host_buffer_view(allocation->host, device, view);
}

hipError_t memory_ref(struct allocation *allocation, const void *pointer, struct device *device,
                      gpud_ref *ref) {
    size_t offset = allocation_offset(allocation, pointer);
    if (allocation->kind == MEMORY_DEVICE) {
        TRY(allocation->device->lost);
        if (allocation->device != device || !device_buffer_exists(allocation->buffer))
            return hipErrorInvalidValue;
        *ref = (gpud_ref){allocation->buffer->id, offset};
        return hipSuccess;
    }
    struct host_view view;
    TRY(find_view(allocation, device, false, &view));
    *ref = (gpud_ref){view.id, allocation->host_offset + offset};
    return hipSuccess;
}

hipError_t memory_device_pointer(struct allocation *allocation, const void *pointer,
                                 struct device *device, void **device_pointer) {
    if (allocation->kind == MEMORY_DEVICE) {
        *device_pointer = (void *)pointer;
        return hipSuccess;
    }
    struct host_view view;
    TRY(find_view(allocation, device, true, &view));
    *device_pointer =
        view.address + allocation->host_offset + allocation_offset(allocation, pointer);
    return hipSuccess;
}

bool memory_has_aliases(void) {
    return registrations_exist() || host_buffers_have_moved();
}

hipError_t memory_kernel_address(struct device *device, void **pointer) {
    if (!*pointer)
        return hipSuccess;
    struct allocation *allocation = allocation_find(*pointer);
    /* The end of a range, which a kernel may compare its start with. */
    if (!allocation)
        allocation = allocation_find((char *)*pointer - 1);
    return allocation ? memory_device_pointer(allocation, *pointer, device, pointer) : hipSuccess;
}
