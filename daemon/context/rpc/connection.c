#include "daemon/context/rpc/connection.h"

#include "daemon/context/rpc/backpressure.h"
#include "daemon/context/rpc/call.h"
#include "daemon/context/rpc/fence.h"
#include "daemon/context/rpc/wait.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/spin.h"

#include <stdlib.h>
#include <sys/socket.h>

/* A handover that finds no free descriptor would end the context. */
#define SPARE_DESCRIPTORS 64

void connection_start_polling(struct connection *connection) {
    if (connection->session.closed)
        return;
    connection->last_active = 0;
    if (list_linked(&connection->in_polled))
        return;
    list_append(&connection->server->polled, &connection->in_polled);
    if (connection->channel.shared)
        ring_announce_awake(&connection->channel.ring);
}

void connection_note_output(struct connection *connection, bool written) {
    if (!written && !channel_is_broken(&connection->channel))
        error_set_no_memory(&connection->channel.error);
    backpressure_note_backlog(connection);
    connection_start_polling(connection);
}

void connection_send_output(struct connection *connection) {
    SCOPED_BYTES(text);
    printf_buffer_collect(&connection->session.output, &text);
    struct output_params params = {{bytes_data(&text), bytes_size(&text)}};
    if (params.text.size > 0 && !connection->session.closed)
        connection_note_output(connection,
                               message_write_notification(channel_output(&connection->channel),
                                                          method_output(), &params));
}

void connection_fail(struct connection *connection, enum status status, const char *reason) {
    error_set(&connection->channel.error, status, "%s", reason);
    connection_start_polling(connection);
}

static void on_socket(struct async_socket *socket) {
    struct connection *connection = CONTAINER_OF(socket, struct connection, channel.socket);
    channel_serve_socket(&connection->channel);
    connection_start_polling(connection);
}

static void on_progress(struct sched_client *sched) {
    struct connection *connection = CONTAINER_OF(sched, struct connection, session.sched);
    if (sched->variable_writes > 0)
        variable_copies_note_progress(&connection->session);
    if (connection->congested || connection->queued.amount > 0)
        connection_start_polling(connection);
}

static void on_output(struct sched_client *sched) {
    connection_send_output(CONTAINER_OF(sched, struct connection, session.sched));
}

static void on_released(struct session *session) {
    struct connection *connection = CONTAINER_OF(session, struct connection, session);
    list_remove(&connection->in_server);
    fences_free(connection->fences);
    channel_clear(&connection->channel);
    bytes_clear(&connection->record);
    for (struct repeat *repeat;
         (repeat = list_pop(&connection->repeats, struct repeat, in_connection));)
        repeat_free(repeat);
    charge_release(&connection->queued);
    timeline_remove_client(&session->sched);
    rpc_notify(session->context->config.supervisor, method_client_released(),
               &(struct client_released_params){
                   session->sched.id, sched_client_busy_time(&session->sched) / MICROSECOND});
    free(connection);
}

static bool init(struct connection *connection, struct context *context, int fd,
                 const wire_client_settings *settings, struct error *error) {
    static const struct session_ops ops = {{on_progress, on_output}, on_released};
    if (!fd_leaves_room(fd, SPARE_DESCRIPTORS))
        return fail(error, STATUS_OVER_LIMIT, "the context has no more descriptors");
    if (!session_init(&connection->session, context, &ops, settings, error))
        return false;
    if (async_socket_open(&connection->channel.socket, context->config.loop, fd, on_socket, error))
        return true;
    session_discard(&connection->session);
    return false;
}

void connection_evict(struct connection *connection, const struct evict_client_params *params) {
    if (params->grace_us)
        connection->session.sched.deadlines.grace = params->grace_us * MICROSECOND;
    connection->said_goodbye = false;
    if (connection->session.closed)
        sched_client_cancel(&connection->session.sched);
    else
        connection_fail(connection, STATUS_CANCELLED, params->reason);
}

void connection_update_settings(struct connection *connection,
                                const wire_client_settings *settings) {
    connection->settings = *settings;
    connection->settings.name = connection->session.name;
    session_update_settings(&connection->session, settings);
}

struct connection *connection_open(struct server *server, int fd, const struct adopt_params *params,
                                   struct error *error) {
    struct connection *connection = calloc(1, sizeof *connection);
    if (!(connection || fail_no_memory(error)) ||
        !init(connection, server->context, fd, &params->settings, error)) {
        free(connection);
        close(fd);
        return NULL;
    }
    session_retain(&connection->session); /* until the socket has closed */
    connection->server = server;
    connection->channel.import_socket = -1;
    connection->queued = (struct charge){connection->session.account, RESOURCE_QUEUED_WORK, 0};
    list_init(&connection->waits);
    list_init(&connection->repeatable);
    list_init(&connection->repeats);
    connection_update_settings(connection, &params->settings);
    connection->recorded_id = params->settings.client;
    bytes_append(&connection->record, params->record.data, params->record.size);
    list_append(&server->connections, &connection->in_server);
    list_init(&connection->in_polled);

    struct bytes *input = &connection->channel.socket.reader.bytes;
    bytes_append(input, params->received.data, params->received.size);
    if (input->failed || connection->record.failed)
        error_set_no_memory(&connection->channel.error);
    connection_start_polling(connection);
    return connection;
}

static void on_socket_closed(struct async_socket *socket) {
    session_release(&CONTAINER_OF(socket, struct connection, channel.socket)->session);
}

void connection_close(struct connection *connection) {
    struct session *session = &connection->session;
    struct rpc_peer *supervisor = session->context->config.supervisor;
    if (connection->channel.error.status != STATUS_DISCONNECTED)
        channel_send_closing(&connection->channel);
    rpc_notify(supervisor, method_client_disconnected(),
               &(struct client_disconnected_params){session->sched.id});
    if (connection->slow_calls > 0)
        rpc_notify(supervisor, method_cancel_builds(),
                   &(struct cancel_builds_params){session->sched.id});
    list_remove(&connection->in_polled);
    /* A predecessor may still have it open. */
    shutdown(connection->channel.socket.fd, SHUT_RDWR);
    async_socket_close(&connection->channel.socket, on_socket_closed);
    session_close(session, connection->said_goodbye);
    backpressure_note_backlog(connection);
    waits_fail(connection, NULL);
}

void connection_send_last_output(struct connection *connection, uint64_t deadline) {
    uint64_t start = clock_now();
    connection_send_output(connection);
    do {
        channel_flush(&connection->channel);
        spin_step(clock_now() - start);
    } while (channel_backlog(&connection->channel) > 0 && clock_now() < deadline);
}

void connection_interrupt(struct connection *connection, const char *reason) {
    struct session *session = &connection->session;
    if (session->sched.interruption)
        return;
    if (!session->closed && connection->allows_recovery) {
        connection_send_output(connection);
        connection_note_output(connection,
                               message_write_notification(channel_output(&connection->channel),
                                                          method_interrupted(),
                                                          &(struct interrupted_params){reason}));
        /* Before its fences pass, so that it need not ask a context that is moving. */
        channel_flush(&connection->channel);
    } else if (!session->closed) {
        connection_send_last_output(connection, clock_now() + LAST_OUTPUT_TIME);
        connection->said_goodbye = false;
        connection_fail(connection, STATUS_CONTEXT_LOST, reason);
    }
    session_retain(session);
    session_interrupt(session, reason);
    waits_fail(connection, &session->sched.interruption->error);
    session_release(session);
}
