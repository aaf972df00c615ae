/* What a workload needs from a device. side_gpud.c gives it through the daemon and side_direct.c
 * through the driver; a program links one of them. */
#pragma once

#include "proto/macros.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define JOB_THREADS 32
#define HOG_THREADS 256
#define MARK_COUNT 4

/* Who a worker is to the device. Of all this, a driver knows only the priority. */
struct tenant {
    bool high_priority, over_socket;
    bool precompiled; /* loads what `server_precompile` built */
    uint64_t weight, reserve_units;
    uid_t uid;        /* 0 to stay who it is */
    char context[16]; /* empty for the one that all workers share */
};

/* Each takes a number and a buffer. */
enum kernel_id {
    KERNEL_JOB,
    KERNEL_HOG,
    KERNEL_COUNT
};

struct memory {
    uint64_t handle;
    void *mapping; /* NULL for device memory */
};

/* A failed call ends the process with a message, unless failures are tolerated. */
extern struct side_failures {
    bool tolerated;
    uint64_t count;
    char first[512];
} side_failures;

PRINTF_LIKE(1) void side_fail(const char *format, ...);

/* The text of kernels.hip. */
extern const char bench_kernels[];

/* That text with an addition that no cache has seen. Valid until the next call. */
const char *bench_kernels_anew(void);

/* `address` is the daemon's socket or the device's id, and `folder` holds compiled kernels. Leaves
 * the kernels loaded. */
void side_open(const char *address, const char *folder, const struct tenant *tenant);

/* Replaces the connection, where there is one. Earlier memory must not be used afterwards. */
void side_reconnect(void);

/* Replaces the kernels with newly compiled ones. */
void side_recompile(void);

struct memory side_alloc(size_t size);
struct memory side_alloc_pinned(size_t size);
void side_free(struct memory memory);

/* These queue work on the side's one stream. */
void side_copy(struct memory to, struct memory from, size_t size);
void side_launch(enum kernel_id kernel, unsigned blocks, unsigned threads, uint64_t number,
                 struct memory memory);
void side_mark(size_t mark);

void side_wait(void);
/* Waits for the work that was queued before the mark. */
void side_wait_for_mark(size_t mark);
