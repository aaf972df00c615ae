/* Prints results as a table, row by row. With JSON, which comes at the end, the table goes to
 * standard error. */
#pragma once

#include "tests/bench/rows.h"

#include <gpud.h>
#include <jansson.h>
#include <stdio.h>

struct report {
    FILE *table;
    json_t *document; /* NULL without JSON */
    bool with_mps;
};

struct report report_begin(bool json, bool with_mps, const gpud_device_info *device, size_t rounds,
                           const struct workload_sizes *sizes);
void report_add(struct report *report, const struct result *result);
void report_end(struct report *report);
