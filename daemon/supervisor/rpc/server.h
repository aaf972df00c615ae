/* The supervisor's side of the protocol: the socket, the connections that are not yet with a
 * context, and the control requests that wait for something.
 *
 * A request that cannot be answered at once waits on one of the lists here, until the core reports
 * the event through an rpc_server_on_*() function or a timer gives up. */
#pragma once

#include "daemon/supervisor/core/supervisor.h"
#include "daemon/supervisor/rpc/listener.h"
#include "daemon/supervisor/rpc/restart.h"
#include "daemon/supervisor/services/cache/cache.h"
#include "daemon/supervisor/services/compile_queue.h"
#include "daemon/supervisor/services/search.h"

struct waiting_requests {
    struct list list;
    uv_timer_t timer;
};

struct rpc_server {
    struct supervisor *supervisor;
    struct cache *cache;
    struct compile_queue *compiles;
    struct search *search;

    struct listener listener;
    struct restart restart;
    struct list connections;
    struct waiting_requests device_requests, exit_requests, usage_requests;
    /* A request that comes during a usage query waits for the next, so no figure is older than it.
     */
    struct list next_usage_requests;
    struct list share_removals;
};

void rpc_server_init(struct rpc_server *server, struct supervisor *supervisor, struct cache *cache,
                     struct compile_queue *compiles, struct search *search);

/* These answer to `struct supervisor_hooks`. Each is defined beside the methods that it serves. */
void rpc_server_on_context_call(struct rpc_server *server, struct context *context, uint32_t id,
                                const struct method *method, const union internal_params *params);
void rpc_server_on_context_replaced(struct rpc_server *server, struct context *old,
                                    struct context *successor);
void rpc_server_on_context_ended(struct rpc_server *server, struct context *context);
void rpc_server_on_exit_reason(struct rpc_server *server, uint64_t token, uid_t uid,
                               const char *reason);
void rpc_server_on_share_removed(struct rpc_server *server, uint64_t id);
void rpc_server_on_probes_done(struct rpc_server *server);
void rpc_server_on_usage_done(struct rpc_server *server);
