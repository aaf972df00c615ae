/* The loops that are timed, written once for both sides. */
#pragma once

#include <stdint.h>

enum workload_id {
    WORKLOAD_LAUNCH,
    WORKLOAD_JOB,
    WORKLOAD_UPLOAD,
    WORKLOAD_DOWNLOAD,
    WORKLOAD_IDLE,
    WORKLOAD_HOG,
    WORKLOAD_LONG_JOB,
    WORKLOAD_CHURN,
    WORKLOAD_BYSTANDER
};

/* The same throughout a run. */
struct workload_sizes {
    uint64_t copy_bytes;
    uint64_t job_ticks, long_job_ticks;
    uint64_t hog_blocks, hog_rounds;
};

struct workload {
    void (*prepare)(const struct workload_sizes *sizes);
    /* Includes its wait. NULL for a workload that does nothing. */
    void (*step)(const struct workload_sizes *sizes);
    /* Ends the process if the steps since `prepare` left a wrong result. */
    void (*check)(const struct workload_sizes *sizes);
};

extern const struct workload workloads[];

/* How far the device's clock advances in that time. */
uint64_t workload_ticks_in(uint64_t nanoseconds);

/* Runs a kernel that faults, and returns once a call has failed. */
void workload_fault(void);
/* Connects again after that. */
void workload_recover(void);
