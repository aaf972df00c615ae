/* What a workload needs from a device. side_gpud.c gives it through the daemon and side_direct.c
 * through the driver; a program links one of them. Any failure ends the process with a message. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define JOB_THREADS 32

struct memory {
    uint64_t handle;
    void *mapping; /* NULL for device memory */
};

/* The text of kernels.hip. */
extern const char bench_kernels[];

/* Takes the worker's arguments, and leaves the kernels loaded. */
void side_open(int count, char **arguments);

struct memory side_alloc(size_t size);
struct memory side_alloc_pinned(size_t size);

/* These queue work on the side's one stream. */
void side_copy(struct memory to, struct memory from, size_t size);
void side_launch_job(uint64_t ticks, struct memory runs);

void side_wait(void);
