/* What the benchmark measures, and what gpud should reach. */
#pragma once

#include "tests/bench/workload.h"

#include <stdbool.h>
#include <stddef.h>

enum metric {
    METRIC_NONE,
    METRIC_P50,
    METRIC_P99,
    METRIC_RATE,
    METRIC_BANDWIDTH,
    METRIC_CPU, /* of the workers, and on gpud's side of the daemon too */
    METRIC_COUNT
};

enum bound {
    BOUND_NONE,
    BOUND_RATIO_AT_MOST, /* gpud's figure over the direct one */
    BOUND_RATIO_AT_LEAST,
    BOUND_AT_MOST /* gpud's figure itself */
};

struct figure {
    enum metric metric;
    enum bound bound;
    double target;
};

struct row {
    const char *name;
    const char *title;
    size_t processes;
    enum workload_id workload;
    bool over_socket;
    struct figure figures[METRIC_COUNT]; /* up to the first METRIC_NONE */
};

extern const struct row rows[];
extern const size_t row_count;
