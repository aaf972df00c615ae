/* What contexts send to the supervisor. None of it is trusted. */
#include "daemon/supervisor/core/handover.h"
#include "daemon/supervisor/core/profiles.h"
#include "daemon/supervisor/core/shares.h"
#include "daemon/supervisor/core/shutdown.h"
#include "daemon/supervisor/core/usage.h"
#include "daemon/supervisor/rpc/server.h"

/* With `client` 0 the context is gone. */
static void cancel_requests(struct rpc_server *server, struct context *context, uint64_t client) {
    compile_queue_cancel_client(server->compiles, &context->child.peer, client);
    search_cancel(server->search, context, client);
}

static void answer_build(void *peer, uint32_t id, const wire_program *program,
                         const struct error *error) {
    rpc_reply(peer, id, method_build(), program, error);
}

static void build(struct rpc_server *server, struct context *context, uint32_t id,
                  const struct build_params *params) {
    struct rpc_peer *peer = &context->child.peer;
    const struct client *client = client_find(context, params->client);
    SCOPED_FD file = params->source.in_file ? fd_queue_take(peer->socket.received) : -1;
    if (client)
        compile_queue_add(
            server->compiles, &params->source,
            (struct compile_request){client->user, params->client, answer_build, peer, id, &file});
    else
        answer_build(peer, id, NULL, &(struct error){STATUS_CANCELLED, NULL});
}

static void trim_others(const struct context *context, const struct trim_memory_params *params) {
    standby_give_way(context->key.device);
    list_for_each(other, &context->supervisor->contexts, struct context, in_all)
        if (other != context && context_has_started(other) && !context_is_standby(other) &&
            other->key.device == context->key.device)
            rpc_notify(&other->child.peer, method_trim_memory(), params);
}

static void locate(struct context *context, uint32_t id, const struct locate_params *params) {
    struct rpc_peer *peer = &context->child.peer;
    int lease = params->borrows ? fd_queue_take(peer->socket.received) : -1;
    SCOPED_BYTES(places);
    shares_locate(context, params->name, &places);
    wire_whereabouts found = {bytes_text(&places)};
    struct context *lender =
        lease >= 0 ? shares_find_lender(context, params->name, &found.is_unsure) : NULL;
    found.is_asked = lender != NULL;
    if (lender)
        rpc_notify_with(&lender->child.peer, method_lend(), &(struct lend_params){params->name},
                        lease);
    fd_close_aside(lease);
    rpc_reply(peer, id, method_locate(), &found, NULL);
}

static void disconnect_client(struct context *context, uint64_t id) {
    struct client *client = client_find(context, id);
    if (client) {
        client_disconnect(client);
        shutdown_review(context);
    }
}

static void release_client(struct context *context, const struct client_released_params *params) {
    struct client *client = client_find(context, params->client);
    list_for_each(handover, &context->handovers, struct handover, in_context)
        if (handover->settings.client == params->client)
            return;
    if (client) {
        usage_note_time(client, params->gpu_us);
        client_remove(client);
        context_count_uses(context, -1);
    }
}

void rpc_server_on_context_call(struct rpc_server *server, struct context *context, uint32_t id,
                                const struct method *method, const union internal_params *params) {
    if (context_is_standby(context) || context->state == CONTEXT_ENDED)
        return;
    switch (method->index) {
    case METHOD_build:
        build(server, context, id, &params->build);
        break;
    case METHOD_find:
        search_find(server->search, context, id, &params->find);
        break;
    case METHOD_cancel_builds:
        cancel_requests(server, context, params->cancel_builds.client);
        break;
    case METHOD_timeslice_request:
        timeslice_request(context, &params->timeslice_request);
        break;
    case METHOD_trim_memory:
        trim_others(context, &params->trim_memory);
        break;
    case METHOD_published:
        shares_add(context, &params->published, context->child.peer.socket.received);
        break;
    case METHOD_withdrawn:
        shares_remove(context, params->withdrawn.name);
        break;
    case METHOD_locate:
        locate(context, id, &params->locate);
        break;
    case METHOD_spans:
        profiles_add_spans(context, &params->spans);
        break;
    case METHOD_client_disconnected:
        disconnect_client(context, params->client_disconnected.client);
        break;
    case METHOD_client_released:
        release_client(context, &params->client_released);
        break;
    default:
        break;
    }
}

/* If they began anew each time, a neighbour's faults could keep them from ever finishing. */
void rpc_server_on_context_replaced(struct rpc_server *server, struct context *old,
                                    struct context *successor) {
    compile_queue_move(server->compiles, &old->child.peer, &successor->child.peer);
    search_move(server->search, old, successor);
}

void rpc_server_on_context_ended(struct rpc_server *server, struct context *context) {
    cancel_requests(server, context, 0);
}
