#include "profile/summary.h"

#include "common/json_output.h"
#include "common/output.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct summary_row {
    const char *name;
    uint64_t calls, nanoseconds, queued_nanoseconds;
    struct summary_row *older;
};

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct summary_row *)a)->name, ((const struct summary_row *)b)->name);
}

static struct summary_row *row_for(struct summary *summary, const char *name) {
    struct summary_row **found = tfind(&(struct summary_row){name}, &summary->tree, compare_names);
    if (found)
        return *found;
    struct summary_row *row = NEW(struct summary_row);
    *row = (struct summary_row){arena_printf("%s", name), .older = summary->newest};
    tsearch(row, &summary->tree, compare_names);
    summary->count++;
    return summary->newest = row;
}

void summary_add(struct summary *summary, const gpud_span *span) {
    if (strcmp(span->kind, "kernel") != 0 && strcmp(span->kind, "plan") != 0 &&
        strcmp(span->kind, "copy") != 0)
        return;
    struct summary_row *row = row_for(summary, span->name);
    row->calls++;
    row->nanoseconds += span->nanoseconds;
    row->queued_nanoseconds += span->queued_nanoseconds;
    summary->nanoseconds += span->nanoseconds;
}

static int compare_times(const void *a, const void *b) {
    uint64_t left = (*(struct summary_row *const *)a)->nanoseconds,
             right = (*(struct summary_row *const *)b)->nanoseconds;
    return (left < right) - (left > right);
}

static void keep(void *row) {
    (void)row;
}

void summary_show(struct summary *summary, FILE *stream) {
    static const char *const titles[] = {"CALLS", "DEVICE TIME", "SHARE",
                                         "MEAN",  "MEAN QUEUED", "WORK"};
    struct string_list cells = {0};
    json_auto_t *work = json_array();
    tdestroy(summary->tree, keep);
    struct summary_row **rows = arena_calloc(summary->count, sizeof(void *));
    size_t left = summary->count;
    for (struct summary_row *row = summary->newest; row; row = row->older)
        rows[--left] = row;
    qsort((void *)rows, summary->count, sizeof(void *), compare_times);
    for (size_t i = 0; i < summary->count; i++) {
        const struct summary_row *row = rows[i];
        double time = (double)row->nanoseconds, queued = (double)row->queued_nanoseconds;
        string_list_add(&cells, arena_printf("%" PRIu64, row->calls));
        string_list_add(&cells, arena_printf("%.3f ms", time / 1e6));
        string_list_add(&cells,
                        arena_printf("%.1f%%", 100 * time / (double)MAX(summary->nanoseconds, 1)));
        string_list_add(&cells, arena_printf("%.1f us", time / 1e3 / (double)row->calls));
        string_list_add(&cells, arena_printf("%.1f us", queued / 1e3 / (double)row->calls));
        string_list_add(&cells, row->name);
        json_array_append_new(work,
                              json_pack("{s:o, s:o, s:f, s:f}", "name", json_from_text(row->name),
                                        "calls", json_from_count(row->calls), "device_microseconds",
                                        time / 1e3, "queued_microseconds", queued / 1e3));
    }
    if (json_output_enabled)
        json_output_add("work", json_incref(work));
    else
        output_table_to(stream, titles, COUNT_OF(titles), &cells, NULL);
}
