#include "launch/sweep_table.h"

#include "common/escape.h"
#include "common/number.h"
#include "common/output.h"

#include <inttypes.h>
#include <string.h>

static const char *const outcome_names[] = {"ok", "wrong", "failed", "refused"};
static const char *const figure_titles[] = {"MEDIAN",    "MIN",    "SPREAD",   "RELATIVE",
                                            "REGISTERS", "SHARED", "OCCUPANCY"};

static bool has_figures(const struct entry *entry) {
    return entry->outcome <= OUTCOME_WRONG;
}

static json_t *entry_json(const struct entry *entry, const struct words *axes, size_t rank) {
    json_t *settings = json_object(), *json = json_object();
    for (size_t i = 0; i < axes->count; i++)
        json_object_set_new(settings, escape_invalid(axes->items[i]),
                            report_text(entry->variant->values.items[i]));
    json_object_set_new(json, "rank",
                        entry->outcome == OUTCOME_OK ? report_count(rank) : json_null());
    json_object_set_new(json, "settings", settings);
    json_object_set_new(json, "result", report_text(outcome_names[entry->outcome]));
    json_object_set_new(json, "problem", report_text(entry->problem));
    if (has_figures(entry))
        json_object_set_new(json, "timing", timing_json(&entry->timing));
    if (has_figures(entry) && expect_is_wanted())
        json_object_set_new(json, "expected", verdict_json(&entry->verdict));
    return json;
}

static void add_figures(struct words *cells, const struct timing *timing, double best_median) {
    words_add(cells, timing_duration_text(timing->median));
    words_add(cells, timing_duration_text(timing->min));
    words_add(cells, text_format("%.1f%%", 100 * timing->spread));
    words_add(cells, best_median > 0 ? text_format("%.2fx", timing->median / best_median) : "-");
    words_add(cells, timing->registers ? text_format("%" PRIu64, timing->registers) : "-");
    words_add(cells, number_size_text(timing->shared_bytes));
    words_add(cells, text_format("%.0f%%", 100 * timing->occupancy));
}

/* Of a compiler's log that is the first error, and else the first line. */
static const char *gist(const char *problem) {
    const char *error = strstr(problem, "error: "),
               *line = error ? error + strlen("error: ") : problem;
    return text_copy(line, strcspn(line, "\n"));
}

static const char *result_text(const struct entry *entry) {
    if (entry->outcome == OUTCOME_OK)
        return expect_is_wanted() ? "ok" : "not checked";
    if (entry->outcome == OUTCOME_WRONG)
        return text_format("wrong: %" PRIu64 " differ", entry->verdict.mismatches);
    return text_format("%s: %s", outcome_names[entry->outcome], gist(entry->problem));
}

static void add_row(struct words *cells, const struct sweep *sweep, size_t row) {
    const struct entry *entry = &sweep->entries[row];
    words_add(cells, entry->outcome == OUTCOME_OK ? text_format("%zu", row + 1) : "-");
    for (size_t i = 0; i < entry->variant->values.count; i++)
        words_add(cells, entry->variant->values.items[i]);
    if (has_figures(entry))
        add_figures(cells, &entry->timing, sweep->entries->timing.median);
    for (size_t i = 0; !has_figures(entry) && i < COUNT_OF(figure_titles); i++)
        words_add(cells, "-");
    words_add(cells, result_text(entry));
}

static void print_table(const struct sweep *sweep, FILE *stream) {
    static const enum style outcome_styles[] = {STYLE_PLAIN, STYLE_BAD, STYLE_BAD, STYLE_WARNING};
    const struct variants *variants = sweep->variants;
    struct words titles = {0}, cells = {0};
    words_add(&titles, "RANK");
    for (size_t i = 0; i < variants->axes.count; i++)
        words_add(&titles, variants->axes.items[i]);
    for (size_t i = 0; i < COUNT_OF(figure_titles); i++)
        words_add(&titles, figure_titles[i]);
    words_add(&titles, "RESULT");

    enum style *styles = allocate(variants->count, sizeof *styles);
    for (size_t row = 0; row < variants->count; row++) {
        enum outcome outcome = sweep->entries[row].outcome;
        styles[row] = row == 0 && outcome == OUTCOME_OK ? STYLE_GOOD : outcome_styles[outcome];
        add_row(&cells, sweep, row);
    }
    output_table_to(stream, titles.items, titles.count, &cells, styles);
    fflush(stream);
}

void sweep_table_show(const struct sweep *sweep, FILE *stream) {
    if (!report_wanted) {
        print_table(sweep, stream);
        return;
    }
    json_t *entries = json_array();
    for (size_t i = 0; i < sweep->variants->count; i++)
        json_array_append_new(entries,
                              entry_json(&sweep->entries[i], &sweep->variants->axes, i + 1));
    report_add("sweep", entries);
}
