/* An event stands for the point at which it was last recorded. */
#pragma once

#include "daemon/context/sched/marker.h"

struct event {
    struct object object;
    bool timed;
    struct marker *latest; /* NULL until it is recorded */
};

extern const struct object_type event_type;

struct event *event_new(bool timed, struct error *error);
bool event_record(struct event *event, struct stream *stream, struct error *error);
bool event_elapsed(const struct event *start, const struct event *stop, double *milliseconds,
                   struct error *error);
