/* A worker is a process that runs workloads on one side. Its standard input is a socket, on which
 * it takes orders until the end of file. */
#pragma once

#include "tests/bench/workload.h"

enum order_kind {
    ORDER_CALIBRATE, /* answered with `job_ticks` */
    ORDER_PREPARE,   /* answered when the worker is ready to run */
    ORDER_RUN,       /* not answered: warm up until `start`, then time steps until `stop` */
    ORDER_REPORT     /* answered with the run's figures, once its result is checked */
};

/* Times are nanoseconds on the monotonic clock, which all processes share. */
struct order {
    enum order_kind kind;
    enum workload_id workload;
    struct workload_sizes sizes;
    uint64_t start, stop;
};

struct answer {
    uint64_t job_ticks;
    uint64_t steps, began, ended;
    double p50, p99;
};

#define JOB_MICROSECONDS 50

/* The arguments are those of `side_open`. */
int worker_main(int count, char **arguments);
