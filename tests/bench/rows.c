#include "tests/bench/rows.h"

#include "proto/macros.h"

const struct row rows[] = {
    {
        .name = "launch",
        .title = "launch + wait",
        .workload = WORKLOAD_LAUNCH,
        .processes = 1,
        .figures = {{METRIC_P50, BOUND_RATIO_AT_MOST, 1.25}, {METRIC_P99}, {METRIC_CPU}},
    },
    {
        .name = "socket",
        .title = "launch + wait, over the plain socket",
        .workload = WORKLOAD_LAUNCH,
        .processes = 1,
        .over_socket = true,
        .figures = {{METRIC_P50}, {METRIC_P99}, {METRIC_CPU}},
    },
    {
        .name = "upload",
        .title = "a host buffer to the device",
        .workload = WORKLOAD_UPLOAD,
        .processes = 1,
        .figures = {{METRIC_BANDWIDTH, BOUND_RATIO_AT_LEAST, 0.95}, {METRIC_CPU}},
    },
    {
        .name = "download",
        .title = "the device to a host buffer",
        .workload = WORKLOAD_DOWNLOAD,
        .processes = 1,
        .figures = {{METRIC_BANDWIDTH, BOUND_RATIO_AT_LEAST, 0.95}, {METRIC_CPU}},
    },
    {
        .name = "jobs",
        .title = "processes looping a 50 us job",
        .workload = WORKLOAD_JOB,
        .processes = 8,
        .figures =
            {{METRIC_RATE, BOUND_RATIO_AT_LEAST, 15}, {METRIC_P50}, {METRIC_P99}, {METRIC_CPU}},
    },
    {
        .name = "idle",
        .title = "processes connected and idle",
        .workload = WORKLOAD_IDLE,
        .processes = 8,
        /* Not 0, because a vendor's runtime has threads that wake by themselves. */
        .figures = {{METRIC_CPU, BOUND_AT_MOST, 0.1}},
    },
};

const size_t row_count = COUNT_OF(rows);
