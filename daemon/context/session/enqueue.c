#include "daemon/context/session/enqueue.h"

#include "daemon/context/sched/default_stream.h"
#include "daemon/context/session/arguments.h"
#include "daemon/context/session/capture.h"
#include "daemon/context/session/guard_check.h"
#include "daemon/context/session/launch_dims.h"
#include "daemon/context/session/module.h"

struct lookup stream_lookup(struct stream *stream) {
    return (struct lookup){&stream->session->handles,
                           stream->capture ? capture_refs(stream) : NULL};
}

static bool push_checked(struct session *session, struct queue *queue, struct launch_op *launch,
                         struct error *error) {
    const struct image *image = launch->function->image;
    if (image->program.is_checked) {
        session->checks.has_heap |= image->program.uses_heap;
        return launch_check_push(session, queue, launch, error);
    }
    session->checks.has_heap |= image->code->may_use_heap;
    return guard_check_push(queue, launch, &session->handles, error);
}

static bool push_launch(struct stream *stream, struct launch_op *launch, struct error *error) {
    struct session *session = stream->session;
    bool prints = launch->function->printing == PRINTS_TO_RUNTIME && session->takes_runtime_output;
    ((struct module *)launch->function->module)->has_run = true;
    bool needs_flush = prints && hip.prints_at_synchronize;
    if (prints)
        printf_buffer_add_runtime(&session->output, &session->context->runtime_output);
    if (prints && !needs_flush)
        launch_collect_output(launch);
    bool ok = session->checked ? push_checked(session, stream->queue, launch, error)
                               : queue_push_work(stream->queue, &launch->op, error);
    return ok && (!needs_flush || launch_push_printf_flush(stream->queue, error));
}

bool stream_enqueue(struct stream *stream, struct op *op, struct error *error) {
    if (!op)
        return false;
    op->changes_memory = true;
    if (stream->capture)
        return capture_add(stream, op, error);
    op->writes_variables |= stream->session->variables.kernels_write;
    struct launch_op *launch = launch_op_from(op);
    return launch ? push_launch(stream, launch, error) : queue_push_work(stream->queue, op, error);
}

bool stream_record(struct stream *stream, struct event *event, struct error *error) {
    return stream->capture ? capture_record(stream, event, error)
                           : event_record(event, stream->queue, error);
}

bool stream_wait_event(struct stream *stream, struct event *event, uint64_t value,
                       struct error *error) {
    if (capture_owns_event(stream->session, event))
        return capture_wait(stream, event, error);

    SCOPED_MARKER marker = event_marker(event, value, error);
    if (!marker)
        return false;
    if (marker->done && !marker->failure)
        return true;
    if (!capture_forbid(stream, "waiting for work outside the capture", error) ||
        !queue_before_work(stream->queue, error) ||
        !marker_push_await(stream->queue, marker, error))
        return false;
    queue_after_work(stream->queue);
    return true;
}

/* An id of 0 is no event. */
static bool find_event(const struct session *session, uint64_t id, struct event **event,
                       struct error *error) {
    *event = id ? handle_table_get(&session->handles, id, &event_type, error) : NULL;
    return *event || id == 0;
}

static bool pack(struct lookup lookup, const struct launch_params *params, struct launch_op *op,
                 struct error *error) {
    if (params->packed.size == 0)
        return arguments_pack(op->function, params->args.items, params->args.count, lookup,
                              op->arguments, error);
    if (params->args.count > 0)
        return fail(error, STATUS_INVALID_LAUNCH, "give the arguments singly or packed, not both");
    return arguments_copy_packed(op->function, params->packed, op->arguments, error);
}

bool launch_prepare(struct session *session, struct lookup lookup, const struct function *function,
                    const struct launch_params *params, struct prepared_launch *launch,
                    struct error *error) {
    struct context *context = session->context;
    struct launch_dims dims;
    launch->op = NULL;
    launch->checks_guards = params->check_guards;
    if (launch_dims_resolve(params, function, &context->device, &dims, error) &&
        find_event(session, params->start, &launch->start, error) &&
        find_event(session, params->stop, &launch->stop, error) &&
        (launch->op = launch_op_new(&context->scheduler, function, &dims, error)) &&
        pack(lookup, params, launch->op, error))
        return true;
    op_free(launch->op ? &launch->op->op : NULL);
    return fail_within(error, "%s: ", function->info.signature.name);
}

static bool launch_between_events(struct stream *stream, const struct prepared_launch *launch,
                                  struct error *error) {
    if (launch->start && !stream_record(stream, launch->start, error)) {
        op_free(&launch->op->op);
        return false;
    }
    return stream_enqueue(stream, &launch->op->op, error) &&
           (!launch->stop || stream_record(stream, launch->stop, error));
}

bool stream_launch(struct stream *stream, const struct prepared_launch *launch,
                   struct error *error) {
    if (!launch->checks_guards || stream->session->checked)
        return launch_between_events(stream, launch, error);
    struct guard_check check = {0};
    bool ok =
        capture_forbid(stream, "a check of guards", error) &&
        guard_check_begin(&check, stream->queue, launch->op, &stream->session->handles, error);
    if (ok)
        ok = launch_between_events(stream, launch, error);
    else
        op_free(&launch->op->op);
    guard_check_end(&check);
    return ok;
}
