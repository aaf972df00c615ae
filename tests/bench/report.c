#include "tests/bench/report.h"

#include "proto/macros.h"

#include <err.h>
#include <math.h>
#include <stdio.h>

static const struct {
    const char *name, *unit;
    int decimals;
} metrics[METRIC_COUNT] = {
    [METRIC_P50] = {"p50", "us", 2},          [METRIC_P99] = {"p99", "us", 2},
    [METRIC_RATE] = {"rate", "jobs/s", 0},    [METRIC_BANDWIDTH] = {"bandwidth", "GB/s", 2},
    [METRIC_CPU] = {"cpu", "% of a core", 2},
};

static const struct {
    const char *key, *sign, *suffix;
} bounds[] = {
    [BOUND_RATIO_AT_MOST] = {"ratio_at_most", "<=", "x"},
    [BOUND_RATIO_AT_LEAST] = {"ratio_at_least", ">=", "x"},
    [BOUND_AT_MOST] = {"at_most", "<=", ""},
};

/* Not finite when the direct figure is 0. */
static double ratio_of(const struct result *result, const struct figure *figure) {
    return result->gpud[figure->metric] / result->direct[figure->metric];
}

static bool is_met(const struct result *result, const struct figure *figure) {
    if (figure->bound == BOUND_AT_MOST)
        return result->gpud[figure->metric] <= figure->target;
    double ratio = ratio_of(result, figure);
    return figure->bound == BOUND_RATIO_AT_MOST ? ratio <= figure->target : ratio >= figure->target;
}

static void print_figure(const struct result *result, const struct figure *figure) {
    enum metric metric = figure->metric;
    int decimals = metrics[metric].decimals;
    printf("  %-10s%-12s%11.*f%11.*f", metrics[metric].name, metrics[metric].unit, decimals,
           result->gpud[metric], decimals, result->direct[metric]);
    if (isfinite(ratio_of(result, figure)))
        printf("%9.2fx", ratio_of(result, figure));
    else
        printf("%10s", "-");
    if (figure->bound)
        printf("   %s %g%s, %s", bounds[figure->bound].sign, figure->target,
               bounds[figure->bound].suffix, is_met(result, figure) ? "met" : "MISSED");
    putchar('\n');
}

static void print_row(const struct result *result) {
    printf("%s: ", result->row->name);
    if (result->processes > 1)
        printf("%zu ", result->processes);
    puts(result->row->title);
    for (const struct figure *figure = result->row->figures; figure->metric; figure++)
        print_figure(result, figure);
    fflush(stdout);
}

static json_t *describe_figure(const struct result *result, const struct figure *figure) {
    enum metric metric = figure->metric;
    json_t *target = figure->bound ? json_pack("{sf sb}", bounds[figure->bound].key, figure->target,
                                               "met", is_met(result, figure))
                                   : NULL;
    return json_pack("{ss sf sf so? so*}", "unit", metrics[metric].unit, "gpud",
                     result->gpud[metric], "direct", result->direct[metric], "ratio",
                     json_real(ratio_of(result, figure)), "target", target);
}

static json_t *describe_row(const struct result *result) {
    json_t *figures = json_object();
    for (const struct figure *figure = result->row->figures; figure->metric; figure++)
        json_object_set_new(figures, metrics[figure->metric].name, describe_figure(result, figure));
    return json_pack("{ss ss si so}", "name", result->row->name, "title", result->row->title,
                     "processes", (int)result->processes, "figures", figures);
}

struct report report_begin(bool json, const gpud_device_info *device, size_t rounds,
                           const struct workload_sizes *sizes) {
    if (!json) {
        printf("%s, %s (%s). Medians of %zu rounds; copies of %zu MiB.\n\n", device->id,
               device->name, device->arch, rounds, (size_t)sizes->copy_bytes / MIB);
        printf("%35s%11s%10s   %s\n", "gpud", "direct", "ratio", "target");
        return (struct report){NULL};
    }
    json_t *document =
        json_pack("{s{ss ss ss} si sI sI s[]}", "device", "id", device->id, "name", device->name,
                  "arch", device->arch, "rounds", (int)rounds, "copy_bytes",
                  (json_int_t)sizes->copy_bytes, "job_ticks", (json_int_t)sizes->job_ticks, "rows");
    if (!document)
        errx(1, "cannot describe the device in JSON");
    return (struct report){document};
}

void report_add(struct report *report, const struct result *result) {
    if (report->document)
        json_array_append_new(json_object_get(report->document, "rows"), describe_row(result));
    else
        print_row(result);
}

void report_end(struct report *report) {
    if (!report->document)
        return;
    json_dumpf(report->document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(report->document);
}
