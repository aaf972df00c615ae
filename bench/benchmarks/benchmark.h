/* What is measured, and the targets for gpud. A benchmark is one row of the printed table, and its
 * variants are the columns: the same work through gpud, on the driver, under MPS, and so on. The
 * JSON document calls them "rows" and "entrants". benchmark.c lists them all.
 *
 * Most variants name a workload, which equal workers repeat (loops.c). One that needs workers in
 * different roles names a scenario function instead. */
#pragma once

#include "bench/harness/worker_group.h"

#define ROUND_LIMIT 5
#define VARIANT_LIMIT 6
#define METRIC_LIMIT 9
#define TARGET_LIMIT 6

enum metric {
    METRIC_NONE,
#define METRIC(id, name, unit, decimals) METRIC_##id,
#include "bench/benchmarks/metrics.def"
#undef METRIC
    METRIC_COUNT
};

/* How much is measured. Times are nanoseconds. */
struct effort {
    const char *name;
    size_t rounds, copy_rounds, direct_starts;
    size_t process_limit;
    uint64_t amount_limit, copy_bytes, matrix_order;
    uint64_t growth_divisor; /* of the amounts in the set "growth" */
    uint64_t warm_up, duration;
    uint64_t settling; /* for the daemon to open a standby context */
    uint64_t contention, stall_watch, long_job;
    size_t faults, neighbour_faults, restarts;
    uint64_t fault_interval, held_bytes;
};

/* As a variant's processes: twice as many as there are cores. */
#define TWICE_THE_CORES SIZE_MAX

/* One way of doing a benchmark's work. */
struct variant {
    const char *name;
    enum backend backend;
    enum workload_id workload;
    size_t processes; /* 0 counts as 1 */
    uint64_t amount;

    /* In place of a loop in which equal workers run the workload. It sets those of the metrics that
     * it could measure. */
    void (*scenario)(struct worker_group *group, const struct effort *effort, double *metrics);
};

struct target {
    enum {
        REACH,
        AIM
    } level;
    enum metric metric;
    /* It bounds one variant's figure, or with `against` its ratio to another's. */
    const char *of, *against;
    enum {
        AT_MOST,
        AT_LEAST
    } sense;
    double bound;
};

enum benchmark_flags {
    BENCHMARK_DISTURBS = 1, /* hogs the device or makes it fault, so it runs only when asked for */
    BENCHMARK_FRESH = 2,    /* has new workers, and its variants run one after the other */
    BENCHMARK_COPIES = 4,   /* has few rounds, as checking one takes long */
    BENCHMARK_SLOW = 8,     /* has rounds of three times the length */
    BENCHMARK_GROWS =
        16, /* times one step a round; a second process is a neighbour that launches */
    BENCHMARK_PROGRAM = 32 /* uses the null stream and hipDeviceSynchronize, as most programs do */
};

/* Each list ends at its first empty element. */
struct benchmark {
    const char *name, *title;
    unsigned flags;
    struct variant variants[VARIANT_LIMIT + 1];
    enum metric metrics[METRIC_LIMIT + 1];
    struct target targets[TARGET_LIMIT + 1];
};

struct result {
    const struct benchmark *benchmark;
    double seconds; /* that measuring it took */
    size_t count;
    struct outcome {
        struct variant variant;       /* within the effort's limits */
        double metrics[METRIC_COUNT]; /* NAN where nothing was measured */
        bool failed;
    } outcomes[VARIANT_LIMIT];
};

/* In an order that spares workers from being started twice. */
extern const struct benchmark benchmarks[];
extern const size_t benchmark_count;

static inline const char *benchmark_set(const struct benchmark *benchmark) {
    if (benchmark->flags & BENCHMARK_GROWS)
        return "growth";
    return benchmark->flags & BENCHMARK_DISTURBS ? "tenancy" : "speed";
}
