#include "daemon/context/rpc/server_snapshot.h"

#include "daemon/context/memory/heap_snapshot.h"
#include "daemon/context/rpc/dispatch.h"
#include "daemon/context/rpc/fence.h"
#include "daemon/context/rpc/wait.h"
#include "daemon/context/session/loan.h"
#include "util/clock.h"
#include "util/text.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* A client that has gone may have left work for others. It gets a socket that is hung up. */
static int hung_up_socket(struct snapshot *snapshot) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        snapshot_fail(snapshot, strerror(errno));
    close(ends[1]);
    return ends[0];
}

static void open_again(struct snapshot *snapshot, struct server *server, int fd,
                       struct adopt_params *params) {
    SCOPED_ERROR(error);
    uint64_t units = params->settings.reserve_units;
    params->settings.reserve_units = 0;
    struct connection *connection =
        connection_open(server, fd < 0 ? hung_up_socket(snapshot) : fd, params, &error);
    if (!connection)
        snapshot_fail(snapshot, error_text(&error));
    struct session *session = snapshot_add(snapshot, &connection->session, NULL);
    connection->settings.reserve_units = units;
    if (!session_reserve_units(session, units, &error))
        error_set(&session->restore_error, STATUS_CONTEXT_LOST,
                  "its reservation cannot be made again: %s", error_text(&error));
}

/* `connection` is NULL while restoring. */
static void introduce(struct snapshot *snapshot, struct server *server,
                      struct connection *connection) {
    struct adopt_params params = {0};
    int fd = connection ? connection->channel.socket.fd : -1;
    if (connection)
        params = (struct adopt_params){
            connection->settings,
            .record = {bytes_data(&connection->record), bytes_size(&connection->record)}};
    params.settings.client = connection ? connection->recorded_id : 0;
    snapshot_ref(snapshot, &(struct session *){connection ? &connection->session : NULL});
    snapshot_wire(snapshot, wire_client_settings_type(), &params.settings);
    params.record = snapshot_span(snapshot, params.record.data, params.record.size);
    snapshot_fd(snapshot, &fd);
    if (!connection)
        open_again(snapshot, server, fd, &params);
}

static void connection_snapshot(struct snapshot *snapshot, struct connection *connection) {
    struct session *session = &connection->session;
    SNAPSHOT(snapshot, connection->greeted);
    SNAPSHOT(snapshot, connection->allows_recovery);
    SNAPSHOT(snapshot, connection->said_goodbye);
    if (!snapshot_number(snapshot, session->closed))
        channel_snapshot(snapshot, &connection->channel, &session->context->host_heap);
    fences_snapshot(snapshot, connection);
    session_snapshot(snapshot, session);
    connection->queued.account = session->account;
    waits_snapshot(snapshot, connection);
    calls_snapshot_requests(snapshot, connection);
}

/* Objects of one session can lead to another, so all sessions come first. */
static void server_snapshot(struct snapshot *snapshot, struct server *server) {
    struct context *context = server->context;
    context_snapshot(snapshot, context);
    snapshot_for_each(
        snapshot, connection, &server->connections, struct connection,
        in_server) if (snapshot_number(snapshot, connection && connection->session.is_saved))
        introduce(snapshot, server, connection);
    list_for_each(connection, &server->connections, struct connection, in_server)
        if (snapshot->is_restoring || connection->session.is_saved)
            connection_snapshot(snapshot, connection);
    share_table_snapshot(snapshot, &context->shares);
    loans_snapshot_lent(snapshot, context);
}

int server_save(struct server *server, int *sender, struct bytes *clients,
                void (*on_error)(struct snapshot *snapshot, const char *cause)) {
    CLEANUP(snapshot_clear) struct snapshot snapshot = {.owner = server->context, on_error};
    list_for_each(connection, &server->connections, struct connection, in_server) {
        struct session *session = &connection->session;
        session->is_saved = !session->closed || !session->sched.interruption;
        if (!session->is_saved)
            continue;
        connection_send_output(connection);
        bytes_append(
            clients,
            &(wire_bytes){bytes_data(&connection->record), bytes_size(&connection->record)},
            sizeof(wire_bytes));
    }
    snapshot_need(&snapshot, clients->failed ? NULL : clients);
    server_snapshot(&snapshot, server);
    return snapshot_send(&snapshot, sender);
}

static void on_restore_error(struct snapshot *snapshot, const char *cause) {
    struct context_page *page = ((struct context *)snapshot->owner)->config.page;
    snprintf(page->cause, sizeof page->cause, "a new process could not take the context over: %s",
             cause);
    context_page_finish();
    _exit(EXIT_FAILURE);
}

static void on_suspects_timer(uv_timer_t *timer) {
    uint64_t left = suspects_expire(CONTAINER_OF(timer, struct server, suspects_timer)->context);
    if (left)
        uv_timer_start(timer, on_suspects_timer, left / MILLISECOND + 1, 0);
}

static void settle(struct connection *connection, const struct restore_params *params) {
    struct session *session = &connection->session;
    for (size_t i = 0; i < params->renumbered.count; i++)
        if (params->renumbered.items[i].from == connection->recorded_id)
            connection->settings.client = params->renumbered.items[i].to;
    session->sched.id = connection->settings.client;
    if (session->restore_error.status != STATUS_OK) {
        connection_fail(connection, STATUS_CONTEXT_LOST, error_text(&session->restore_error));
        session_interrupt(session, error_text(&session->restore_error));
    } else if (session_note_moved_addresses(session)) {
        SCOPED_TEXT reason = interruption_explain(&session->interruption, PLANNED_CAUSE);
        connection_interrupt(connection, reason ? reason : PLANNED_CAUSE);
    }
    channel_wake(&connection->channel);
}

void server_restore(struct server *server, int socket, const struct restore_params *params) {
    CLEANUP(snapshot_clear) struct snapshot snapshot = {.owner = server->context, on_restore_error};
    /* The predecessor holds the other end for as long as any of its threads runs. */
    if (params->awaits_exit)
        poll(&(struct pollfd){socket, POLLRDHUP}, 1, EXIT_MILLISECONDS);
    if (!snapshot_receive(&snapshot, socket, false))
        snapshot_fail(&snapshot, "its snapshot has another version");
    server_snapshot(&snapshot, server);
    heap_finish_restore(&snapshot, &server->context->heap);
    snapshot_finish(&snapshot);
    on_suspects_timer(&server->suspects_timer);
    list_for_each(connection, &server->connections, struct connection, in_server)
        settle(connection, params);
    list_for_each(connection, &server->connections, struct connection, in_server)
        dispatch_repeats(connection);
}
