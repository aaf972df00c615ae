/* What the benchmark measures, and what gpud should reach. */
#pragma once

#include "tests/bench/team.h"

enum metric {
    METRIC_NONE,
#define METRIC(id, name, unit, decimals) METRIC_##id,
#include "tests/bench/metrics.def"
#undef METRIC
    METRIC_COUNT
};

enum bound {
    BOUND_NONE,
    BOUND_RATIO_AT_MOST, /* gpud's figure over the direct one */
    BOUND_RATIO_AT_LEAST,
    BOUND_MPS_RATIO_AT_MOST,
    BOUND_AT_MOST, /* gpud's figure itself */
    BOUND_AT_LEAST,
    BOUND_WITHIN_5
};

struct figure {
    enum metric metric;
    enum bound bound;
    double target;
};

#define ROUND_LIMIT 5

/* How much is measured. Times are nanoseconds. */
struct effort {
    size_t rounds, process_limit;
    uint64_t copy_bytes, warm_up, duration;
    uint64_t contest, stall_watch, long_job;
    size_t faults;
    uint64_t patience;
};

/* Either a loop, in which equal workers run one workload, or a scene among unequal ones. */
struct row {
    const char *name, *set;
    const char *title;

    size_t processes;
    enum workload_id workload;
    bool over_socket;

    bool with_mps;

    /* Plays on one side, and sets those of the metrics that it could measure. */
    void (*scene)(struct team *team, const struct effort *effort, double *metrics);

    struct figure figures[METRIC_COUNT]; /* up to the first METRIC_NONE */
};

struct result {
    const struct row *row;
    size_t processes;
    double metrics[SIDE_COUNT][METRIC_COUNT]; /* NAN where nothing was measured */
    bool failed[SIDE_COUNT];
};

extern const struct row rows[];
extern const size_t row_count;
