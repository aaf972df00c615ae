#include "daemon/context/rpc/supervisor_rpc.h"

#include "daemon/context/rpc/connection.h"
#include "daemon/context/rpc/server_snapshot.h"
#include "daemon/context/rpc/usage.h"
#include "daemon/context/session/loan.h"
#include "daemon/context/session/reclaim.h"
#include "daemon/ipc/log.h"

#include <poll.h>
#include <stdlib.h>

static struct connection *find(const struct server *server, uint64_t client) {
    list_for_each(connection, &server->connections, struct connection, in_server)
        if (connection->session.sched.id == client)
            return connection;
    return NULL;
}

static void evict(const struct server *server, const struct evict_client_params *params) {
    struct connection *connection = find(server, params->client);
    if (connection)
        connection_evict(connection, params);
}

static void update_settings(const struct server *server, const wire_client_settings *settings) {
    struct connection *connection = find(server, settings->client);
    if (!connection || connection->session.closed)
        return;
    connection_update_settings(connection, settings);
    connection_start_polling(connection); /* a quota may have held it back */
}

static void withdraw(const struct context *context, const char *name) {
    struct share *share = share_find(&context->shares, name);
    if (share)
        share_remove(share);
}

struct inheritance {
    struct server *server;
    msgpack_zone *zone;
    wire_share info;
    struct import import;
};

static void reply_to_restore(struct server *server) {
    if (server->inheriting > 0 || !server->restore_call)
        return;
    rpc_reply(server->context->config.supervisor, server->restore_call, method_restore(),
              &(wire_nothing){0}, NULL);
    server->restore_call = 0;
}

static void on_inherited(struct import *import, struct buffer *buffer,
                         const struct error *failure) {
    struct inheritance *inheritance = CONTAINER_OF(import, struct inheritance, import);
    struct server *server = inheritance->server;
    SCOPED_ERROR(error);
    if (buffer)
        import_charge(buffer);
    if (!buffer ||
        !share_add(&server->context->shares, &buffer->object, &inheritance->info, &error)) {
        log_line("the persistent buffer '%s' is lost: %s", inheritance->info.name,
                 error_text(buffer ? &error : failure));
        rpc_notify(server->context->config.supervisor, method_withdrawn(),
                   &(struct withdrawn_params){inheritance->info.name});
    }
    object_release(buffer ? &buffer->object : NULL);
    account_leave(import->pool->account);
    pool_close(import->pool);
    msgpack_zone_free(inheritance->zone);
    server->inheriting--;
    reply_to_restore(server);
}

/* Takes `fd`. */
static void inherit(struct server *server, const struct inherit_params *params, int fd) {
    struct context *context = server->context;
    SCOPED_ERROR(error);
    msgpack_zone *zone = msgpack_zone_new(KIB);
    struct inheritance *inheritance = zone ? zone_allocate(zone, 1, sizeof *inheritance) : NULL;
    struct account *account = account_for_client(&context->accounts, (uid_t)params->share.uid);
    struct pool *pool = account ? pool_new(&context->heap, account) : NULL;
    if (!inheritance || !pool ||
        !wire_clone(wire_share_type(), &params->share, &inheritance->info, zone, &error))
        _exit(EXIT_FAILURE);
    inheritance->server = server;
    inheritance->zone = zone;
    inheritance->import = (struct import){on_inherited, pool, params->storage};
    server->inheriting++;
    import_start(&inheritance->import, context, fd);
}

static void restore(struct server *server, uint32_t id, const struct restore_params *params,
                    int fd) {
    SCOPED_FD snapshot = fd;
    if (snapshot >= 0)
        server_restore(server, snapshot, params);
    server->restore_call = id;
    reply_to_restore(server);
}

/* A process has left the driver only some time after its descriptors have closed. */
static void await_exit(int fd) {
    SCOPED_FD process = fd;
    poll(&(struct pollfd){process, POLLIN}, 1, EXIT_MILLISECONDS);
}

void supervisor_rpc_handle(struct server *server, uint32_t id, const struct method *method,
                           const union internal_params *params) {
    static const wire_nothing nothing;
    struct context *context = server->context;
    struct rpc_peer *peer = context->config.supervisor;
    SCOPED_ERROR(error);
    wire_usage_list usages;
    bool ok;
    switch (method->index) {
    case METHOD_assign:
        context_assign(context, &params->assign);
        break;
    case METHOD_account:
        if (!account_open(&context->accounts, (uid_t)params->account.uid,
                          fd_queue_take(peer->socket.received), params->account.row,
                          params->account.record, &error))
            log_line("context: %s", error_text(&error));
        break;
    case METHOD_adopt:
        ok = connection_open(server, fd_queue_take(peer->socket.received), &params->adopt,
                             &error) != NULL;
        rpc_reply(peer, id, method, ok ? &nothing : NULL, &error);
        break;
    case METHOD_await_exit:
        await_exit(fd_queue_take(peer->socket.received));
        break;
    case METHOD_restore:
        restore(server, id, &params->restore,
                params->restore.has_snapshot ? fd_queue_take(peer->socket.received) : -1);
        break;
    case METHOD_inherit:
        inherit(server, &params->inherit, fd_queue_take(peer->socket.received));
        break;
    case METHOD_lend:
        loan_lend(context, params->lend.name, fd_queue_take(peer->socket.received));
        break;
    case METHOD_sync:
        rpc_reply(peer, id, method, &nothing, NULL);
        break;
    case METHOD_get_usage:
        ok = usage_collect(server, &usages, peer->socket.reader.zone, &error);
        rpc_reply(peer, id, method, ok ? &usages : NULL, &error);
        break;
    case METHOD_evict_client:
        evict(server, &params->evict_client);
        break;
    case METHOD_withdraw:
        withdraw(context, params->withdraw.name);
        break;
    case METHOD_update_settings:
        update_settings(server, &params->update_settings.settings);
        break;
    case METHOD_close_when_idle:
        server_close_when_idle(server, params->close_when_idle.reason);
        break;
    case METHOD_terminate:
        server_send_last_output(server);
        server_send_closing(server, (enum status)params->terminate.status,
                            params->terminate.reason);
        break;
    case METHOD_timeslice_grant:
        fairness_set_timeslice(&context->scheduler.fairness, params->timeslice_grant.granted,
                               params->timeslice_grant.contested);
        break;
    case METHOD_trim_memory:
        reclaim_for_others(context);
        break;
    default:
        break;
    }
}
