/* Prints results as a table, row by row, or as one JSON document at the end. */
#pragma once

#include "tests/bench/team.h"

#include <gpud.h>
#include <jansson.h>

struct report {
    json_t *document; /* NULL for a table */
};

/* Medians over the rounds. */
struct result {
    const struct row *row;
    size_t processes;
    double gpud[METRIC_COUNT], direct[METRIC_COUNT];
};

struct report report_begin(bool json, const gpud_device_info *device, size_t rounds,
                           const struct workload_sizes *sizes);
void report_add(struct report *report, const struct result *result);
void report_end(struct report *report);
