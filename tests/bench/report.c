#include "tests/bench/report.h"

#include <err.h>
#include <math.h>

static const struct {
    const char *name, *unit;
    int decimals;
} metrics[METRIC_COUNT] = {
#define METRIC(id, name, unit, decimals) [METRIC_##id] = {name, unit, decimals},
#include "tests/bench/metrics.def"
#undef METRIC
};

static const struct {
    const char *key, *sign, *suffix;
    enum side against;   /* gpud's own side for a bound on the figure itself */
    double below, above; /* how far from the target it may lie */
} bounds[] = {
    [BOUND_RATIO_AT_MOST] = {"ratio_at_most", "<=", "x", SIDE_DIRECT, INFINITY, 0},
    [BOUND_RATIO_AT_LEAST] = {"ratio_at_least", ">=", "x", SIDE_DIRECT, 0, INFINITY},
    [BOUND_MPS_RATIO_AT_MOST] = {"mps_ratio_at_most", "<=", "x mps", SIDE_MPS, INFINITY, 0},
    [BOUND_AT_MOST] = {"at_most", "<=", "", SIDE_GPUD, INFINITY, 0},
    [BOUND_AT_LEAST] = {"at_least", ">=", "", SIDE_GPUD, 0, INFINITY},
    [BOUND_WITHIN_5] = {"within_5_of", "within 5 of", "", SIDE_GPUD, 5, 5},
};

/* Not finite when the other side's figure is 0, or when one is missing. */
static double ratio_to(enum side side, const struct result *result, const struct figure *figure) {
    return result->metrics[SIDE_GPUD][figure->metric] / result->metrics[side][figure->metric];
}

/* What the target applies to; NAN if that was not measured. */
static double judged_value(const struct result *result, const struct figure *figure) {
    enum side against = bounds[figure->bound].against;
    return against == SIDE_GPUD ? result->metrics[SIDE_GPUD][figure->metric]
                                : ratio_to(against, result, figure);
}

static bool is_met(double value, const struct figure *figure) {
    return value >= figure->target - bounds[figure->bound].below &&
           value <= figure->target + bounds[figure->bound].above;
}

static void print_cell(FILE *table, double value, int decimals, const char *suffix) {
    if (isfinite(value))
        fprintf(table, " %*.*f%s", *suffix ? 9 : 10, decimals, value, suffix);
    else
        fprintf(table, " %10s", "-");
}

static void print_figure(const struct report *report, const struct result *result,
                         const struct figure *figure) {
    FILE *table = report->table;
    enum metric metric = figure->metric;
    fprintf(table, "  %-15s%-12s", metrics[metric].name, metrics[metric].unit);
    print_cell(table, result->metrics[SIDE_GPUD][metric], metrics[metric].decimals, "");
    for (enum side side = SIDE_DIRECT; side <= (report->with_mps ? SIDE_MPS : SIDE_DIRECT);
         side++) {
        print_cell(table, result->metrics[side][metric], metrics[metric].decimals, "");
        print_cell(table, ratio_to(side, result, figure), 2, "x");
    }
    if (figure->bound) {
        double value = judged_value(result, figure);
        const char *verdict = is_met(value, figure) ? "met" : "MISSED";
        fprintf(table, "   %s %g%s, %s", bounds[figure->bound].sign, figure->target,
                bounds[figure->bound].suffix, isnan(value) ? "not measured" : verdict);
    }
    fputc('\n', table);
}

static void print_row(const struct report *report, const struct result *result) {
    fprintf(report->table, "%s: ", result->row->name);
    if (result->processes > 1)
        fprintf(report->table, "%zu ", result->processes);
    fprintf(report->table, "%s\n", result->row->title);
    for (const struct figure *figure = result->row->figures; figure->metric; figure++)
        print_figure(report, result, figure);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        if (result->failed[side])
            fprintf(report->table, "  FAILED on the %s side\n", side_names[side]);
    fflush(report->table);
}

static json_t *describe_target(const struct result *result, const struct figure *figure) {
    if (!figure->bound)
        return NULL;
    double value = judged_value(result, figure);
    return json_pack("{sf so}", bounds[figure->bound].key, figure->target, "met",
                     isnan(value) ? json_null() : json_boolean(is_met(value, figure)));
}

/* json_real() refuses what is not finite, which leaves a null. */
static json_t *describe_figure(const struct result *result, const struct figure *figure) {
    enum metric metric = figure->metric;
    return json_pack("{ss so? so? so? so? so? so*}", "unit", metrics[metric].unit, "gpud",
                     json_real(result->metrics[SIDE_GPUD][metric]), "direct",
                     json_real(result->metrics[SIDE_DIRECT][metric]), "ratio",
                     json_real(ratio_to(SIDE_DIRECT, result, figure)), "mps",
                     json_real(result->metrics[SIDE_MPS][metric]), "mps_ratio",
                     json_real(ratio_to(SIDE_MPS, result, figure)), "target",
                     describe_target(result, figure));
}

static json_t *describe_row(const struct result *result) {
    json_t *figures = json_object(), *failed = json_array();
    for (const struct figure *figure = result->row->figures; figure->metric; figure++)
        json_object_set_new(figures, metrics[figure->metric].name, describe_figure(result, figure));
    for (size_t side = 0; side < SIDE_COUNT; side++)
        if (result->failed[side])
            json_array_append_new(failed, json_string(side_names[side]));
    json_t *processes = result->processes ? json_integer((json_int_t)result->processes) : NULL;
    return json_pack("{ss ss so* so so}", "name", result->row->name, "title", result->row->title,
                     "processes", processes, "figures", figures, "failed", failed);
}

struct report report_begin(bool json, bool with_mps, const gpud_device_info *device, size_t rounds,
                           const struct workload_sizes *sizes) {
    struct report report = {json ? stderr : stdout, NULL, with_mps};
    fprintf(report.table,
            "%s, %s (%s). Speed rows are medians of %zu rounds; copies of %zu MiB.\n\n", device->id,
            device->name, device->arch, rounds, (size_t)sizes->copy_bytes / MIB);
    fprintf(report.table, "%40s%11s%11s", "gpud", "direct", "ratio");
    if (with_mps)
        fprintf(report.table, "%11s%11s", "mps", "ratio");
    fputs("   target\n", report.table);
    fflush(report.table);
    if (!json)
        return report;
    report.document = json_pack(
        "{s{ss ss ss} si sI sI sI sI s[]}", "device", "id", device->id, "name", device->name,
        "arch", device->arch, "rounds", (int)rounds, "copy_bytes", (json_int_t)sizes->copy_bytes,
        "job_ticks", (json_int_t)sizes->job_ticks, "hog_blocks", (json_int_t)sizes->hog_blocks,
        "hog_rounds", (json_int_t)sizes->hog_rounds, "rows");
    if (!report.document)
        errx(1, "cannot describe the device in JSON");
    return report;
}

void report_add(struct report *report, const struct result *result) {
    print_row(report, result);
    if (report->document)
        json_array_append_new(json_object_get(report->document, "rows"), describe_row(result));
}

void report_end(struct report *report) {
    if (!report->document)
        return;
    json_dumpf(report->document, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    putchar('\n');
    json_decref(report->document);
}
