/* The control methods that list and remove published buffers. */
#include "daemon/ipc/log.h"
#include "daemon/supervisor/core/shares.h"
#include "daemon/supervisor/rpc/control_rpc.h"
#include "daemon/supervisor/rpc/server.h"

#include <inttypes.h>

static bool is_askers(const struct share *share, const struct request *request) {
    const struct context_key *key = &share->context->key;
    if (!key->shared)
        return request_owns(request, key->owner, key->uid, &key->container);
    return !*request->asker->container.name &&
           identity_has_group(request->asker, key->shared->group);
}

CONTROL_HANDLER(remove_share) {
    list_for_each(share, &request->server->supervisor->shares, struct share, in_all) {
        if (share->info.id != params->share ||
            !(is_askers(share, request) || request_is_admin(request)))
            continue;
        struct context *context = share->context;
        SCOPED_STRV(fields);
        context_list_fields(context, &fields);
        log_event(LOG_NOTICE, &fields, "'%s' of user %" PRIu64 " is removed by user %u",
                  share->name, share->info.uid, request->asker->uid);
        request->subject = share->info.id;
        share->is_withdrawn = true;
        list_append(&request->server->share_removals, &request->in_waiting);
        rpc_notify(&context->child.peer, method_withdraw(), &(struct withdraw_params){share->name});
        return true;
    }
    return fail(error, STATUS_NOT_FOUND,
                "remove_share: nothing that user %u may remove is published with id %" PRIu64,
                request->asker->uid, params->share);
}

CONTROL_HANDLER(shares) {
    struct supervisor *supervisor = request->server->supervisor;
    if (params->all_users && !request_require_admin(request, error))
        return false;
    size_t count = 0;
    list_for_each(share, &supervisor->shares, struct share, in_all)
        count++;
    wire_share *shares = zone_allocate(request->zone, count, sizeof *shares);
    if (!shares)
        return fail_no_memory(error);
    wire_share_list list = {{0, shares}};
    list_for_each(share, &supervisor->shares, struct share, in_all)
        if (params->all_users || is_askers(share, request))
            shares[list.shares.count++] = share->info;
    request_reply(request, &list, NULL);
    return true;
}

void rpc_server_on_share_removed(struct rpc_server *server, uint64_t id) {
    list_for_each(request, &server->share_removals, struct request, in_waiting)
        if (request->subject == id)
            request_reply(request, &(wire_nothing){0}, NULL);
}
