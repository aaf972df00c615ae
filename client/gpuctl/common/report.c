#include "common/report.h"

#include "common/escape.h"
#include "common/failure.h"

#include <assert.h>

bool report_wanted;

static char closers[8];
static size_t depth;
static bool needs_comma;

static void open_level(char opener, char closer) {
    assert(depth < sizeof closers);
    putchar(opener);
    closers[depth++] = closer;
    needs_comma = false;
}

static void begin_element(void) {
    if (depth == 0)
        open_level('{', '}');
    if (needs_comma)
        fputs(", ", stdout);
    needs_comma = true;
}

static void dump(json_t *value) {
    json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
    json_decref(value);
}

static void begin_member(const char *key) {
    begin_element();
    dump(report_text(key));
    fputs(": ", stdout);
}

void report_add(const char *key, json_t *value) {
    begin_member(key);
    dump(value ? value : json_null());
}

void report_open_object(const char *key) {
    begin_member(key);
    open_level('{', '}');
}

void report_open_array(const char *key) {
    begin_member(key);
    open_level('[', ']');
}

void report_add_element(const char *json_text) {
    begin_element();
    fputs(json_text, stdout);
}

void report_close(void) {
    putchar(closers[--depth]);
    needs_comma = true;
}

static const char *failure_kind(const struct failure *failure) {
    if (failure->status != GPUD_OK)
        return gpud_status_name(failure->status);
    return failure->exit_status == EXIT_USAGE ? "USAGE" : "FAILED";
}

void report_finish(void) {
    if (depth == 0)
        open_level('{', '}');
    while (depth > 1)
        report_close();
    const struct failure *failure = failure_get();
    if (failure->message)
        report_add("error", json_pack("{ss so}", "status", failure_kind(failure), "message",
                                      report_text(failure->message)));
    report_close();
    putchar('\n');
}

json_t *report_text(const char *text) {
    return text ? json_string(escape_invalid(text)) : json_null();
}

json_t *report_count(uint64_t count) {
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

json_t *report_dim3(gpud_dim3 size) {
    return json_pack("[ooo]", report_count(size.x), report_count(size.y), report_count(size.z));
}
