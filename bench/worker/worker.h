/* A worker is a process that runs workloads on one side. Its standard input is a socket, on which
 * it takes orders until the end of file. */
#pragma once

#include "bench/worker/workload.h"

enum order_kind {
    ORDER_GREET,     /* answered at once */
    ORDER_OPEN,      /* before any of those below, and not answered: become `tenant` */
    ORDER_CALIBRATE, /* answered with `sizes` completed */
    ORDER_SURVEY,    /* answered with the device's free memory */
    ORDER_ONCE,      /* answered with one step done and checked */
    ORDER_PREPARE,   /* answered when the worker is ready to run */
    ORDER_RUN,       /* not answered: warm up until `start`, then time steps until `stop` */
    ORDER_REPORT,    /* answered with the run's figures, once its result is checked */
    ORDER_FAULT,     /* answered once the fault is noticed, unless the runtime ends the process */
    ORDER_RECOVER    /* not answered: connect again */
};

/* As a `stop`: run until the next order comes. */
#define UNTIL_TOLD UINT64_MAX

/* Times are nanoseconds on the monotonic clock, which all processes share. */
struct order {
    enum order_kind kind;
    enum workload_id workload;
    struct workload_sizes sizes;
    uint64_t start, stop;
    struct venue venue;
    struct tenant tenant;
};

struct answer {
    uint64_t sent;
    struct workload_sizes sizes;
    uint64_t free_memory;
    uint64_t steps, began, ended; /* at least one step is timed, however late */
    uint64_t steps_in_time;       /* those that ended between the start and the stop */
    uint64_t items;               /* what the steps have done */
    double p50, p99;              /* of a step's time for each item */
    double worst;                 /* of a whole step */
    uint64_t failed_calls, wrong_bytes;
};

#define JOB_MICROSECONDS 50
#define HOG_MICROSECONDS 1000
