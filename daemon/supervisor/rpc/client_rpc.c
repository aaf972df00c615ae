/* The control methods that list and evict clients, and tell them why their context ended. */
#include "daemon/identity/process.h"
#include "daemon/supervisor/core/usage.h"
#include "daemon/supervisor/rpc/control_rpc.h"
#include "daemon/supervisor/rpc/metrics.h"
#include "daemon/supervisor/rpc/server.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A context that does not answer by then is listed with its last figures. */
#define USAGE_MILLISECONDS 1000
/* A dying context closes its clients' sockets a little before the supervisor learns of its end. */
#define EXIT_REASON_MILLISECONDS 2000

CONTROL_HANDLER(evict) {
    struct supervisor *supervisor = request->server->supervisor;
    const struct identity *asker = request->asker;
    uint64_t id = params->client;
    struct client *client = clients_find(supervisor, id);
    if (!client || !client->is_adopted || !client_is_visible(client, request))
        return fail(error, STATUS_NOT_FOUND,
                    "evict: there is no client %" PRIu64 " that user %u may end", id, asker->uid);
    /* Stopping a kernel pauses the whole context, which in a group's is for the admin to decide. */
    bool may_end_context =
        !client->context->key.shared || policy_is_admin(supervisor->policy, asker);
    char reason[80];
    snprintf(reason, sizeof reason, "this client was evicted by user %u (process %d)", asker->uid,
             asker->pid);
    client_evict(client, reason, may_end_context);
    request_reply(request, &(wire_nothing){0}, NULL);
    return true;
}

static wire_client describe(const struct client *client) {
    const wire_client_settings *settings = &client->settings;
    const wire_usage *usage = &client->usage;
    const struct context_key *key = &client->context->key;
    return (wire_client){settings->client,
                         settings->pid ? settings->pid : usage->pid,
                         settings->uid,
                         client->name,
                         key->device->info.id,
                         key->name,
                         usage->device_memory,
                         usage->pinned_memory,
                         usage->queued,
                         usage->gpu_us,
                         settings->priority,
                         settings->weight,
                         usage->reserved_units,
                         *client->slurm_job ? client->slurm_job : NULL,
                         usage->waiting_for,
                         !client->connected,
                         process_has_ended((pid_t)settings->pid),
                         *key->container.name ? key->container.name : NULL,
                         usage->shared_memory,
                         settings->memory_limit == UINT64_MAX ? 0 : MAX(settings->memory_limit, 1)};
}

static void answer(struct request *request) {
    struct supervisor *supervisor = request->server->supervisor;
    size_t count = 0;
    list_for_each(client, &supervisor->clients, struct client, in_all)
        count++;
    wire_client *clients = calloc(count + 1, sizeof *clients);
    wire_client_list list = {{0, clients}};
    list_for_each(client, &supervisor->clients, struct client, in_all)
        if (clients && client_is_visible(client, request))
            clients[list.clients.count++] = describe(client);
    request_reply(request, clients ? &list : NULL, &(struct error){STATUS_OUT_OF_MEMORY, NULL});
    free(clients);
}

static void query_usage(struct rpc_server *server);

static void answer_all(uv_timer_t *timer) {
    struct rpc_server *server = CONTAINER_OF(timer, struct rpc_server, usage_requests.timer);
    list_for_each(request, &server->usage_requests.list, struct request, in_waiting)
        (request->method == method_metrics() ? metrics_answer : answer)(request);
    if (!list_empty(&server->next_usage_requests))
        query_usage(server);
}

static void query_usage(struct rpc_server *server) {
    struct supervisor *supervisor = server->supervisor;
    struct waiting_requests *waiting = &server->usage_requests;
    list_splice(&waiting->list, &server->next_usage_requests);
    list_for_each(request, &waiting->list, struct request, in_waiting)
        list_for_each(client, &supervisor->clients, struct client, in_all)
            if (client_is_visible(client, request))
                usage_query(client->context);
    uv_timer_start(&waiting->timer, answer_all, supervisor->usage_queries ? USAGE_MILLISECONDS : 0,
                   0);
}

void rpc_server_on_usage_done(struct rpc_server *server) {
    uv_timer_start(&server->usage_requests.timer, answer_all, 0, 0);
}

static void answer_with_usage(struct request *request) {
    struct rpc_server *server = request->server;
    list_append(&server->next_usage_requests, &request->in_waiting);
    if (!uv_is_active((uv_handle_t *)&server->usage_requests.timer))
        query_usage(server);
}

CONTROL_HANDLER(clients) {
    (void)params, (void)error;
    answer_with_usage(request);
    return true;
}

CONTROL_HANDLER(metrics) {
    (void)params, (void)error;
    answer_with_usage(request);
    return true;
}

static void expire_exit_requests(uv_timer_t *timer) {
    struct waiting_requests *waiting = CONTAINER_OF(timer, struct waiting_requests, timer);
    list_for_each(request, &waiting->list, struct request, in_waiting) {
        uint64_t waited = uv_now(timer->loop) - request->asked_at;
        if (waited < EXIT_REASON_MILLISECONDS) {
            uv_timer_start(timer, expire_exit_requests, EXIT_REASON_MILLISECONDS - waited, 0);
            return;
        }
        request_reply(request, &(wire_text){""}, NULL);
    }
}

void rpc_server_on_exit_reason(struct rpc_server *server, uint64_t token, uid_t uid,
                               const char *reason) {
    list_for_each(request, &server->exit_requests.list, struct request, in_waiting)
        if (request->subject == token && request->asker->uid == uid)
            request_reply(request, &reason, NULL);
}

CONTROL_HANDLER(context_fate) {
    (void)error;
    struct supervisor *supervisor = request->server->supervisor;
    uid_t uid = request->asker->uid;
    const char *reason = exit_reasons_find(&supervisor->exit_reasons, params->token, uid);
    if (reason || !contexts_has(supervisor, params->token, uid)) {
        request_reply(request, &(wire_text){reason ? reason : ""}, NULL);
        return true;
    }
    struct waiting_requests *waiting = &request->server->exit_requests;
    request->subject = params->token;
    list_append(&waiting->list, &request->in_waiting);
    expire_exit_requests(&waiting->timer);
    return true;
}
