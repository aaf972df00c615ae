/* The loops that are timed, written once for both backends. */
#pragma once

#include "bench/worker/backend.h"

enum workload_id {
#define WORKLOAD(id, name) WORKLOAD_##id,
#include "bench/worker/workloads.def"
#undef WORKLOAD
};

/* The same throughout a run, but for the last two. */
extern struct workload_sizes {
    uint64_t copy_bytes, held_bytes, matrix_order, streams;
    uint64_t job_ticks, long_job_ticks;
    uint64_t hog_blocks, hog_rounds;
    uint64_t amount;
    bool on_null_stream; /* stream 0 is the null stream, and a wait is for the whole device */
} workload_sizes;

struct workload {
    void (*prepare)(void);
    /* Includes its wait, and returns how many jobs, kernels or copies it has done. NULL for a
     * workload that does nothing. */
    uint64_t (*step)(void);
    /* Ends the process if the steps since `prepare` left a wrong result. */
    void (*check)(void);
};

/* Weak, because the direct backend lacks those in bench/client. */
#define WORKLOAD(id, name) extern const struct workload workload_##name __attribute__((weak));
#include "bench/worker/workloads.def"
#undef WORKLOAD

extern const struct workload *const workloads[];

/* How far the device's clock advances in that time, and the rounds that a hog does in it. */
uint64_t workload_ticks_in(uint64_t nanoseconds);
uint64_t workload_hog_rounds_in(uint64_t nanoseconds);

/* Runs a kernel that faults, and returns once a call has failed. */
void workload_fault(void);
/* Connects again after that. */
void workload_recover(void);

/* What the bystander has seen. */
uint64_t workload_wrong_bytes(void);

/* ---- For the workloads themselves ------------------------------------------------------------ */

/* The number for which `launch` lasts `wanted` nanoseconds, judged by launches of `sample`. */
uint64_t workload_calibrate(void (*launch)(uint64_t number), uint64_t sample, uint64_t wanted);

/* Calls `work` with each index below `count`, each on a thread of its own, and waits for them. */
void workload_in_threads(size_t count, void (*work)(size_t index));

/* Zeroed. Ends the process if there is no memory. */
void *workload_allocate(size_t count, size_t size);

/* Numbers that look random, so that a check can repeat them. */
static inline uint64_t scramble(uint64_t number) {
    number *= UINT64_C(0x9e3779b97f4a7c15);
    return (number ^ number >> 32) * UINT64_C(0xd6e8feb86659fd93) >> 16;
}

static inline struct memory pageable_memory(void *address) {
    return (struct memory){0, address};
}
