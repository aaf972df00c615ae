/* Device memory that a descriptor stands for. It lasts while any process has the descriptor or a
 * mapping, so it can outlive the process that made it, and can be mapped at a chosen address. */
#pragma once

#include "daemon/device/hip.h"
#include "util/macros.h"

/* A size is a multiple of this. */
#define EXPORTABLE_STEP (2 * MIB)
/* NVIDIA's driver honours an address only for whole ranges of this size. */
#define EXPORTABLE_ALIGNMENT (32 * MIB)

/* Where such memory is mapped: above AddressSanitizer's shadow, and below all that Linux places. */
#ifdef __SANITIZE_THREAD__
#define EXPORTABLE_START (64 * GIB)
#define EXPORTABLE_END (448 * GIB)
#else
#define EXPORTABLE_START (17 * KIB * GIB)
#define EXPORTABLE_END (79 * KIB * GIB)
#endif

/* Each fails if the memory cannot be had at exactly that address. */
struct exportable_ops {
    hipError_t (*create)(char *address, size_t size, int *fd);
    hipError_t (*import)(char *address, size_t size, int fd, bool read_only);
    hipError_t (*protect)(char *address, size_t size, int fd); /* makes it read-only */
    void (*unmap)(char *address, size_t size);
    bool starts_zeroed;
};

/* For a runtime that does not make a mapping read-only when it is told to. */
typedef bool write_forbidder(int device, int fd, char *address, size_t size);

/* Sets `hip.exportable` if the library has the calls for virtual memory that CUDA and HIP share.
 * `prefix` is that of their names. `forbid_writes` may be NULL. */
void exportable_install(void *library, const char *prefix, write_forbidder *forbid_writes);
void exportable_set_device(int device);
/* Whether the open device's memory survives. Drivers have these calls long before they work. */
bool exportable_try(void);
