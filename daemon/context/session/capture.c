#include "daemon/context/session/capture.h"

#include <stdlib.h>

/* A point in the order of the captured streams: an op, or the meeting of two branches. Points count
 * from 1, and 0 is the start. */
struct point {
    size_t after[2];
    bool is_op, reached;
};

struct capture {
    struct list in_session;
    uint64_t serial;
    struct list members; /* the first began it */
    struct graph *graph;
    struct ref_set next_refs;
    struct bytes points;
    struct error invalidated_by;
};

struct capture_member {
    struct list in_capture;
    struct capture *capture;
    struct stream *stream;
    size_t last_point;
};

static void capture_free(struct capture *capture) {
    for (struct capture_member *member;
         (member = list_pop(&capture->members, struct capture_member, in_capture));) {
        member->stream->capture = NULL;
        free(member);
    }
    list_remove(&capture->in_session);
    object_release(capture->graph ? &capture->graph->object : NULL);
    ref_set_clear(&capture->next_refs);
    bytes_clear(&capture->points);
    error_clear(&capture->invalidated_by);
    free(capture);
}

static bool join(struct capture *capture, struct stream *stream, struct error *error) {
    struct capture_member *member = malloc(sizeof *member);
    if (!member)
        return fail_no_memory(error);
    *member = (struct capture_member){.capture = capture, .stream = stream};
    list_append(&capture->members, &member->in_capture);
    stream->capture = member;
    return true;
}

bool capture_begin(struct stream *stream, struct error *error) {
    struct session *session = stream->session;
    if (stream->capture)
        return fail(error, STATUS_CAPTURE_ERROR, "the stream is being captured already");
    struct capture *capture = malloc(sizeof *capture);
    if (!capture)
        return fail_no_memory(error);
    *capture = (struct capture){.serial = ++session->context->capture_serial,
                                .graph = graph_new(session->account, error)};
    list_init(&capture->members);
    list_append(&session->captures, &capture->in_session);
    if (capture->graph && join(capture, stream, error))
        return true;
    capture_free(capture);
    return false;
}

/* Whether every op leads to the first stream's end. */
static bool is_joined(struct capture *capture, size_t end) {
    struct point *points = (void *)bytes_data(&capture->points);
    if (end > 0)
        points[end - 1].reached = true;
    for (size_t i = bytes_size(&capture->points) / sizeof *points; i-- > 0;) {
        if (!points[i].reached && points[i].is_op)
            return false;
        for (size_t k = 0; k < 2; k++)
            if (points[i].reached && points[i].after[k] > 0)
                points[points[i].after[k] - 1].reached = true;
    }
    return true;
}

struct graph *capture_end(struct stream *stream, struct error *error) {
    struct capture_member *member = stream->capture;
    if (!member ||
        member != list_first(&member->capture->members, struct capture_member, in_capture)) {
        error_set(error, STATUS_CAPTURE_ERROR, "this stream has not begun a capture");
        return NULL;
    }
    struct capture *capture = member->capture;
    struct graph *graph = NULL;
    if (capture->invalidated_by.status != STATUS_OK) {
        error_set(error, STATUS_CAPTURE_ERROR, "the capture was invalidated by: %s",
                  error_text(&capture->invalidated_by));
    } else if (!is_joined(capture, member->last_point)) {
        error_set(error, STATUS_CAPTURE_ERROR,
                  "work on a stream that forked from this one was never joined; record an event "
                  "there, and make this stream wait for it");
    } else {
        graph = capture->graph;
        capture->graph = NULL;
    }
    capture_free(capture);
    return graph;
}

void captures_clear(struct session *session) {
    for (struct capture *capture;
         (capture = list_pop(&session->captures, struct capture, in_session));)
        capture_free(capture);
}

struct ref_set *capture_refs(struct stream *stream) {
    return &stream->capture->capture->next_refs;
}

static bool add_point(struct capture_member *member, size_t other, bool is_op,
                      struct error *error) {
    struct bytes *points = &member->capture->points;
    struct point point = {{member->last_point, other}, is_op};
    if (bytes_size(points) > 16 * MIB)
        return fail(error, STATUS_OVER_LIMIT, "the capture has too many steps");
    bytes_append(points, &point, sizeof point);
    member->last_point = bytes_size(points) / sizeof point;
    return !points->failed || fail_no_memory(error);
}

bool capture_add(struct stream *stream, struct op *op, struct error *error) {
    struct capture *capture = stream->capture->capture;
    return graph_append(capture->graph, op, &capture->next_refs, error) &&
           add_point(stream->capture, 0, true, error);
}

bool capture_record(struct stream *stream, struct event *event, struct error *error) {
    if (event->counts)
        return fail(error, STATUS_CAPTURE_ERROR, "a published event cannot be captured");
    event->capture = stream->capture->capture->serial;
    event->captured_node = stream->capture->last_point;
    marker_release(event->latest);
    event->latest = NULL;
    return true;
}

void capture_invalidate(struct stream *stream, const struct error *error) {
    struct capture *capture = stream->capture->capture;
    if (capture->invalidated_by.status == STATUS_OK)
        error_copy(&capture->invalidated_by, error);
}

bool capture_forbid(struct stream *stream, const char *what, struct error *error) {
    if (!stream->capture)
        return true;
    error_set(error, STATUS_CAPTURE_ERROR,
              "%s is not possible while a stream that it concerns is being captured", what);
    capture_invalidate(stream, error);
    return false;
}

static struct capture *capture_of(const struct session *session, const struct event *event) {
    list_for_each(capture, &session->captures, struct capture, in_session)
        if (capture->serial == event->capture)
            return capture;
    return NULL;
}

bool captures_forbid(const struct session *session, bool only_blocking, const char *what,
                     struct error *error) {
    bool allowed = true;
    list_for_each(capture, &session->captures, struct capture, in_session)
        list_for_each(member, &capture->members, struct capture_member, in_capture)
            if (member->stream->queue->blocking || !only_blocking)
                allowed = capture_forbid(member->stream, what, error);
    return allowed;
}

bool captures_hold(const struct session *session, struct object *object, struct error *error) {
    list_for_each(capture, &session->captures, struct capture, in_session)
        if (!ref_set_add(&capture->graph->addressed, object, error))
            return false;
    return true;
}

bool capture_owns_event(const struct session *session, const struct event *event) {
    return capture_of(session, event) != NULL;
}

bool capture_forbid_event(const struct session *session, const struct event *event,
                          struct error *error) {
    struct capture *capture = capture_of(session, event);
    return !capture ||
           capture_forbid(list_first(&capture->members, struct capture_member, in_capture)->stream,
                          "a wait for an event recorded on it", error);
}

bool capture_wait(struct stream *stream, const struct event *event, struct error *error) {
    struct capture *capture = capture_of(stream->session, event);
    if (!capture || (stream->capture && stream->capture->capture != capture))
        return fail(error, STATUS_CAPTURE_ERROR, "the event belongs to another capture");
    return (stream->capture || join(capture, stream, error)) &&
           add_point(stream->capture, event->captured_node, false, error);
}

void captures_invalidate(struct session *session, const struct error *error) {
    list_for_each(capture, &session->captures, struct capture, in_session)
        capture_invalidate(list_first(&capture->members, struct capture_member, in_capture)->stream,
                           error);
}

static void member_snapshot(struct snapshot *snapshot, struct session *session,
                            struct capture *capture, const struct capture_member *member) {
    SCOPED_ERROR(error);
    struct stream *stream =
        member && member->stream != &session->default_stream ? member->stream : NULL;
    object_snapshot_unowned(snapshot, &stream);
    stream = stream ? stream : &session->default_stream;
    if (!member && !join(capture, stream, &error))
        snapshot_fail(snapshot, error_text(&error));
    SNAPSHOT(snapshot, stream->capture->last_point);
}

void captures_snapshot(struct snapshot *snapshot, struct session *session) {
    snapshot_for_each(snapshot, capture, &session->captures, struct capture, in_session) {
        if (!capture) {
            capture = snapshot_allocate(snapshot, sizeof *capture);
            list_init(&capture->members);
            list_append(&session->captures, &capture->in_session);
        }
        SNAPSHOT(snapshot, capture->serial);
        object_snapshot(snapshot, &capture->graph);
        ref_set_snapshot(snapshot, &capture->next_refs);
        snapshot_bytes(snapshot, &capture->points);
        snapshot_error(snapshot, &capture->invalidated_by);
        snapshot_for_each(snapshot, member, &capture->members, struct capture_member, in_capture)
            member_snapshot(snapshot, session, capture, member);
    }
}
