/* What the higher layers need of memory. None of these applies a rule of capture. */
#pragma once

#include "client/hip/memory/allocation.h"
#include "client/hip/memory/device_buffer.h"
#include "client/hip/stream/stream.h"

/* Takes over hipFree() and hipFreeAsync() of its memory. `stream` is NULL for the first, which has
 * waited for the device. */
struct memory_owner {
    hipError_t (*on_free)(struct memory_owner *owner, void *pointer, struct stream *stream);
};

/* Device memory that outlives hipDeviceReset(). `size` is not 0. With no owner, the program cannot
 * free it. */
hipError_t memory_alloc(struct device *device, size_t size, struct memory_owner *owner,
                        void **pointer);
/* The same for managed memory of the current device, which is aligned to a page. */
hipError_t memory_alloc_managed(size_t size, void **pointer);
/* Lets copies and queries take the address of a module's variable. Each success needs a release,
 * unless the connection has been replaced since. */
hipError_t memory_add_variable(struct device *device, gpud_buffer buffer, size_t size,
                               enum address_use use, void **pointer);
/* Ends any of those three. Device memory lasts until the queued work is done. Takes NULL. */
void memory_release(void *pointer);

/* NULL unless it came from memory_alloc() with an owner. */
struct memory_owner *memory_owner_of(const struct allocation *allocation);

/* What a capturing stream does in place of hipMallocAsync() and hipFreeAsync(). */
struct memory_capture {
    hipError_t (*alloc)(struct stream *stream, struct device *device, size_t size, void **pointer);
    hipError_t (*free)(struct stream *stream, void *pointer);
};

void memory_capture_install(const struct memory_capture *capture);
const struct memory_capture *memory_capture(void);

/* The place in a buffer of `device`'s connection that a pointer means. Fails for device memory of
 * another device. */
hipError_t memory_ref(struct allocation *allocation, const void *pointer, struct device *device,
                      gpud_ref *ref);
/* The address at which the device's kernels reach it. */
hipError_t memory_device_pointer(struct allocation *allocation, const void *pointer,
                                 struct device *device, void **device_pointer);

/* False unless kernels see some host memory at another address than the host does. Then a launch
 * passes each pointer parameter through memory_kernel_address(), which leaves other values alone.
 */
bool memory_has_aliases(void);
hipError_t memory_kernel_address(struct device *device, void **pointer);

/* hipMalloc(), for a size that is not 0. */
hipError_t memory_alloc_plain(struct device *device, size_t size, unsigned flags, hipExtent pitched,
                              void **pointer);
/* hipFree(), or with a stream hipFreeAsync(). */
hipError_t memory_free(void *pointer, struct stream *stream);
