#include "profile/trace_file.h"

#include "common/json_output.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

void trace_file_begin(struct trace_file *trace, FILE *stream, uint64_t origin) {
    *trace = (struct trace_file){
        .stream = stream, .origin = origin, .streams = json_object(), .names = json_object()};
    fputs("{\"traceEvents\": [", stream);
}

/* Takes `event`. */
static void write_event(struct trace_file *trace, json_t *event, uint64_t client,
                        json_int_t track) {
    json_object_set_new(event, "pid", json_from_count(client));
    json_object_set_new(event, "tid", json_integer(track));
    fputs(trace->count++ ? ",\n" : "\n", trace->stream);
    json_dumpf(event, trace->stream, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(event);
}

/* Each stream gets two numbers in a row, since Perfetto sorts threads by number. Neither is the
 * client's, which would make it the main thread and put it first. */
static json_int_t track_of(struct trace_file *trace, const gpud_span *span, bool is_delay) {
    char key[64];
    snprintf(key, sizeof key, "%" PRIu64 " %" PRIu64, span->client, span->stream);
    json_t *pair = json_object_get(trace->streams, key);
    if (!pair) {
        trace->pairs += trace->pairs + 1 == span->client / 2 ? 2 : 1;
        json_object_set_new_nocheck(trace->streams, key, json_from_count(trace->pairs));
    }
    return 2 * (pair ? json_integer_value(pair) : (json_int_t)trace->pairs) + is_delay;
}

/* `what` is "process_name" or "thread_name". */
static void name_once(struct trace_file *trace, uint64_t client, json_int_t track, const char *what,
                      const char *name) {
    char key[256];
    snprintf(key, sizeof key, "%" PRIu64 " %s %s", client, what, name);
    if (json_object_get(trace->names, key))
        return;
    json_object_set_new_nocheck(trace->names, key, json_true());
    write_event(trace,
                json_pack("{s:s, s:s, s:{s:o}}", "ph", "M", "name", what, "args", "name",
                          json_from_text(name)),
                client, track);
}

/* A narrow slice shows only its first letters, so those must tell it from the others. */
static json_t *label_of(const gpud_span *span) {
    static const char prefix[] = "kernel '";
    char label[256];
    if (strcmp(span->kind, "load") == 0) {
        const char *slash = strrchr(span->name, '/');
        snprintf(label, sizeof label, "load %s", slash ? slash + 1 : span->name);
    } else if (text_starts_with(span->name, prefix)) {
        const char *kernel = span->name + strlen(prefix);
        bool is_closed = *kernel && kernel[strlen(kernel) - 1] == '\''; /* a long name is cut */
        snprintf(label, sizeof label, "%.*s", (int)(strlen(kernel) - is_closed), kernel);
    } else {
        return json_from_text(span->name);
    }
    return json_from_text(label);
}

static double microseconds(uint64_t nanoseconds) {
    return (double)(int64_t)nanoseconds / 1000;
}

static json_t *event_at(const struct trace_file *trace, const gpud_span *span, const char *phase,
                        uint64_t time) {
    return json_pack("{s:s, s:o, s:o, s:f}", "ph", phase, "cat", json_from_text(span->kind), "name",
                     label_of(span), "ts", microseconds(time - trace->origin));
}

/* These belong to no stream, and a client's threads can have several at once. */
static void add_overlapping(struct trace_file *trace, const gpud_span *span, json_int_t track) {
    json_int_t id = (json_int_t)trace->count;
    for (int is_end = 0; is_end < 2; is_end++) {
        json_t *event = event_at(trace, span, is_end ? "e" : "b",
                                 span->start_nanoseconds + (is_end ? span->nanoseconds : 0));
        json_object_set_new(event, "id", json_integer(id));
        write_event(trace, event, span->client, track);
    }
}

void trace_file_add(struct trace_file *trace, const gpud_span *span) {
    char name[128];
    snprintf(name, sizeof name, "%s (process %" PRIu64 ")", span->client_name, span->pid);
    json_int_t process = (json_int_t)span->client;
    name_once(trace, span->client, process, "process_name", name);
    if (strcmp(span->kind, "call") == 0 || strcmp(span->kind, "load") == 0 ||
        strcmp(span->kind, "pause") == 0) {
        add_overlapping(trace, span, process);
        return;
    }
    bool is_delay = strcmp(span->kind, "delay") == 0;
    /* Perfetto appends the thread's number, which must not read as a part of the name. */
    snprintf(name, sizeof name, "stream %" PRIu64 " (%s)", span->stream,
             is_delay ? "delays" : "work");
    json_int_t track = track_of(trace, span, is_delay);
    name_once(trace, span->client, track, "thread_name", name);
    json_t *event = event_at(trace, span, "X", span->start_nanoseconds);
    json_object_set_new(event, "dur", json_real(microseconds(span->nanoseconds)));
    if (!is_delay)
        json_object_set_new(
            event, "args",
            json_pack("{s:f}", "queued_microseconds", microseconds(span->queued_nanoseconds)));
    write_event(trace, event, span->client, track);
}

void trace_file_end(struct trace_file *trace, uint64_t dropped, bool is_complete) {
    fprintf(trace->stream,
            "\n], \"otherData\": {\"dropped_events\": %" PRIu64 ", \"complete\": %s}}\n", dropped,
            is_complete ? "true" : "false");
    json_decref(trace->streams);
    json_decref(trace->names);
}
