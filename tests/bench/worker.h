/* A worker is a process that runs workloads on one side. Its standard input is a socket, on which
 * it takes orders until the end of file. */
#pragma once

#include "tests/bench/side.h"
#include "tests/bench/workload.h"

enum order_kind {
    ORDER_OPEN,      /* the first, and not answered: become `tenant` */
    ORDER_CALIBRATE, /* answered with `sizes` completed */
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
    struct tenant tenant;
};

struct answer {
    uint64_t sent;
    struct workload_sizes sizes;
    uint64_t steps, began, ended; /* at least one step is timed, however late */
    uint64_t steps_in_time;       /* those that ended between the start and the stop */
    double p50, p99, worst;
    uint64_t failed_calls, wrong_bytes;
};

#define JOB_MICROSECONDS 50
#define HOG_MICROSECONDS 1000

/* The arguments are the address and the folder of `side_open`. */
int worker_main(int count, char **arguments);
