#include "client/hip/code/symbol.h"

#include "client/hip/code/registry.h"
#include "client/hip/memory/copy.h"
#include "proto/hip/code.h"

static hipError_t symbol_resolve(const void *symbol, enum address_use use, void **address,
                                 size_t *size) {
    struct device *device = NULL;
    TRY(device_current(&device));
    return registry_find_variable(device, symbol, use, address, size);
}

hipError_t symbol_range(const void *symbol, size_t offset, size_t size, void **address) {
    void *start = NULL;
    size_t whole = 0;
    TRY(symbol_resolve(symbol, ADDRESS_FOR_COPIES, &start, &whole));
    if (offset > whole || size > whole - offset)
        return hipErrorInvalidValue;
    *address = (char *)start + offset;
    return hipSuccess;
}

hipError_t hipGetSymbolAddress(void **address, const void *symbol) {
    size_t size;
    return hip_return(address ? symbol_resolve(symbol, ADDRESS_FOR_KERNELS, address, &size)
                              : hipErrorInvalidValue);
}

hipError_t hipGetSymbolSize(size_t *size, const void *symbol) {
    void *address;
    return hip_return(size ? symbol_resolve(symbol, ADDRESS_FOR_COPIES, &address, size)
                           : hipErrorInvalidValue);
}

/* `across` is the direction in which the other end is the host. */
static hipError_t check_kind(hipMemcpyKind kind, hipMemcpyKind across) {
    return kind == across || kind == hipMemcpyDeviceToDevice || kind == hipMemcpyDefault ||
                   kind == hipMemcpyDeviceToDeviceNoCU
               ? hipSuccess
               : hipErrorInvalidMemcpyDirection;
}

static hipError_t copy_to(const void *symbol, const void *from, size_t size, size_t offset,
                          hipMemcpyKind kind, hipStream_t stream, bool async) {
    void *to = NULL;
    TRY(check_kind(kind, hipMemcpyHostToDevice));
    TRY(symbol_range(symbol, offset, size, &to));
    return memory_copy(to, from, size, kind, stream, async);
}

static hipError_t copy_from(void *to, const void *symbol, size_t size, size_t offset,
                            hipMemcpyKind kind, hipStream_t stream, bool async) {
    void *from = NULL;
    TRY(check_kind(kind, hipMemcpyDeviceToHost));
    TRY(symbol_range(symbol, offset, size, &from));
    return memory_copy(to, from, size, kind, stream, async);
}

hipError_t hipMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset,
                             hipMemcpyKind kind) {
    return hip_return(copy_to(symbol, from, size, offset, kind, NULL, false));
}

hipError_t hipMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size, size_t offset,
                                  hipMemcpyKind kind, hipStream_t stream) {
    return hip_return(copy_to(symbol, from, size, offset, kind, stream, true));
}

hipError_t hipMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset,
                               hipMemcpyKind kind) {
    return hip_return(copy_from(to, symbol, size, offset, kind, NULL, false));
}

hipError_t hipMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset,
                                    hipMemcpyKind kind, hipStream_t stream) {
    return hip_return(copy_from(to, symbol, size, offset, kind, stream, true));
}
