/* Where handlers put work: into its stream's queue, or into the capture that the stream is in. */
#pragma once

#include "daemon/context/objects/event.h"
#include "daemon/context/ops/launch.h"
#include "daemon/context/rpc/call.h"

/* Look the stream up first: a capture holds whatever the call looks up after it. */
struct stream *work_stream(struct client *client, uint64_t id, struct error *error);
/* Takes `op`, which may be NULL after a failure to make it. */
bool work_push(struct client *client, struct stream *stream, struct op *op, struct error *error);
bool work_record(struct stream *stream, struct event *event, struct error *error);

/* A launch that has been checked, and is not yet queued. */
struct prepared_launch {
    struct launch_op *op;
    struct event *start, *stop;
};

/* Ignores the stream and the kernel in `params`. */
bool launch_prepare(struct client *client, const struct function *function,
                    const struct launch_params *params, struct prepared_launch *launch,
                    struct error *error);
/* Takes the op. */
bool launch_push(struct client *client, struct stream *stream, const struct prepared_launch *launch,
                 struct error *error);
