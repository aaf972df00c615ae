/* Writes spans in Chrome's trace format as they come. A client is a process there, and each of its
 * streams has a thread for its work and one for its delays. */
#pragma once

#include <gpud.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct trace_file {
    FILE *stream;
    uint64_t origin; /* the time that becomes 0, in nanoseconds */
    uint64_t count;  /* of events so far */
    uint64_t pairs;  /* the last pair of thread numbers that a stream has got */
    json_t *streams; /* the pair of each */
    json_t *names;   /* of processes and threads, that have been written */
};

void trace_file_begin(struct trace_file *trace, FILE *stream, uint64_t origin);
void trace_file_add(struct trace_file *trace, const gpud_span *span);
void trace_file_end(struct trace_file *trace, uint64_t dropped, bool is_complete);
