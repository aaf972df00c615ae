#include "daemon/context/rpc/call.h"

#include "daemon/context/session/capture.h"
#include "proto/message.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool call_reply(struct call *call, const void *result) {
    struct connection *connection = call->connection;
    call->answered = true;
    if (call->wants_reply && !call->session->closed)
        connection_note_output(connection,
                               message_write_result(channel_output(&connection->channel), call->id,
                                                    call->method, result));
    return true;
}

bool call_reply_with_descriptor(struct call *call, const void *result, int fd,
                                struct error *error) {
    struct async_socket *socket = &call->connection->channel.socket;
    if (!async_socket_attach(socket, fd, error))
        return false;
    call->answered = true;
    connection_note_output(call->connection,
                           message_write_result(&socket->output, call->id, call->method, result));
    return true;
}

/* Takes `fd`. */
static bool add_repeat(struct connection *connection, wire_bytes request, int fd) {
    struct repeat *repeat = malloc(sizeof *repeat + request.size);
    if (!repeat) {
        fd_close(&fd);
        return false;
    }
    *repeat = (struct repeat){.fd = fd, .size = request.size};
    memcpy(repeat->request, request.data, request.size);
    list_append(&connection->repeats, &repeat->in_connection);
    connection->repeat_count++;
    return true;
}

void repeat_free(struct repeat *repeat) {
    fd_close_aside(repeat->fd);
    free(repeat);
}

bool call_repeat(struct call *call) {
    call->answered = true;
    int fd = call->fd < 0 ? -1 : fcntl(call->fd, F_DUPFD_CLOEXEC, 0);
    if (!add_repeat(call->connection, call->request, fd))
        connection_note_output(call->connection, false);
    return true;
}

bool call_will_repeat(const struct call *call, const struct error *error) {
    return error && call->request.size > 0 && call->wants_reply && !call->session->closed &&
           (error->status == STATUS_DEVICE_ERROR || error->status == STATUS_INVALID_CODE ||
            error->status == STATUS_OUT_OF_MEMORY) &&
           !scheduler_device_works(&call->session->context->scheduler);
}

void call_fail(struct call *call, struct stream *stream, const struct error *error) {
    struct connection *connection = call->connection;
    call->answered = true;
    if (call->session->closed || (call_will_repeat(call, error) && call_repeat(call)))
        return;
    counter_add(&call->session->sched.stats->refusals, error->status == STATUS_OVER_LIMIT);
    if (call->wants_reply)
        connection_note_output(
            connection, message_write_error(channel_output(&connection->channel), call->id, error));
    if (stream && stream->capture) {
        capture_invalidate(stream, error);
    } else if (!call->wants_reply) {
        struct failure *failure = failure_new(error);
        queue_push_failure((stream ? stream : &call->session->default_stream)->queue, failure);
        failure_release(failure);
    }
}

bool call_park(struct call *parked, struct call *call, bool slow) {
    *parked = *call;
    parked->zone = NULL;
    parked->slow = slow;
    parked->parked_at = call->session->context->scheduler.now;
    list_init(&parked->in_connection);
    if (slow)
        list_append(&call->connection->repeatable, &parked->in_connection);
    else
        parked->request.size = 0;
    call->answered = true;
    call->connection->slow_calls += slow;
    session_retain(call->session);
    return true;
}

void call_commit(struct call *parked) {
    list_remove(&parked->in_connection);
    if (parked->owns_request)
        free((void *)parked->request.data);
    parked->owns_request = false;
    parked->request.size = 0;
}

void calls_keep_request(struct connection *connection) {
    struct call *parked = list_last(&connection->repeatable, struct call, in_connection);
    if (!parked || parked->owns_request)
        return;
    void *copy = malloc(parked->request.size);
    if (copy) {
        parked->request.data = memcpy(copy, parked->request.data, parked->request.size);
        parked->owns_request = true;
    } else {
        call_commit(parked);
        connection_note_output(connection, false);
    }
}

void call_finish(struct call *parked, const void *result, const struct error *error) {
    if (error)
        call_fail(parked, NULL, error);
    else
        call_reply(parked, result);
    timeline_note(&parked->session->sched, "call", parked->method->params.name, parked->parked_at);
    call_commit(parked);
    parked->connection->slow_calls -= parked->slow;
    session_release(parked->session);
}

void call_finish_failed(struct call *parked, const struct error *error) {
    SCOPED_ERROR(named);
    error_copy(&named, error);
    error_prefix(&named, "%s: ", parked->method->params.name);
    call_finish(parked, NULL, &named);
}

void call_snapshot(struct snapshot *snapshot, struct call *parked) {
    char name[64] = "";
    snprintf(name, sizeof name, "%s", parked->method ? parked->method->params.name : "");
    snapshot_name(snapshot, name, sizeof name);
    session_ref(snapshot, &parked->session);
    SNAPSHOT(snapshot, parked->id);
    SNAPSHOT(snapshot, parked->wants_reply);
    SNAPSHOT(snapshot, parked->slow);
    if (!snapshot->is_restoring)
        return;
    parked->method = snapshot_need(snapshot, (void *)schema_find(&protocol, name, strlen(name)));
    parked->connection = CONTAINER_OF(parked->session, struct connection, session);
    parked->connection->slow_calls += parked->slow;
    parked->fd = -1;
    parked->parked_at = 0;
    list_init(&parked->in_connection);
    session_retain(parked->session);
}

static void save_request(struct snapshot *snapshot, wire_bytes request, int fd) {
    snapshot_span(snapshot, request.data, request.size);
    snapshot_fd(snapshot, &fd);
}

void calls_snapshot_requests(struct snapshot *snapshot, struct connection *connection) {
    if (!snapshot->is_restoring && !connection->session.closed) {
        list_for_each(repeat, &connection->repeats, struct repeat, in_connection)
            save_request(snapshot, (wire_bytes){repeat->request, repeat->size}, repeat->fd);
        list_for_each(parked, &connection->repeatable, struct call, in_connection)
            save_request(snapshot, parked->request, parked->fd);
    }
    for (wire_bytes request; (request = snapshot_span(snapshot, NULL, 0)).size > 0;) {
        int fd;
        snapshot_fd(snapshot, &fd);
        snapshot_need(snapshot, add_repeat(connection, request, fd) ? connection : NULL);
    }
}
