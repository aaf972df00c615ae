/* The control methods that record a profile. */
#include "daemon/supervisor/core/profiles.h"
#include "daemon/supervisor/rpc/control_rpc.h"
#include "daemon/supervisor/rpc/server.h"

static void reply(struct request *request, struct profile *profile) {
    wire_profile result = profile_read(profile);
    request_reply(request, &result, NULL);
    profile_forget(profile);
}

CONTROL_HANDLER(profile_start) {
    struct supervisor *supervisor = request->server->supervisor;
    struct profile *profile = profile_start(supervisor, request->asker->uid, error);
    if (!profile)
        return false;
    list_for_each(client, &supervisor->clients, struct client, in_all)
        if (params->running && client_is_visible(client, request) &&
            !profile_find(supervisor, client->settings.profile))
            profile_add_client(profile, client);
    reply(request, profile);
    return true;
}

CONTROL_HANDLER(profile_read) {
    struct profile *profile = profile_find(request->server->supervisor, params->profile);
    if (!profile || profile->uid != request->asker->uid)
        return fail(error, STATUS_NOT_FOUND,
                    "the profile has ended: the daemon has restarted, or it was not read for 10 s");
    bool ends = params->end;
    reply(request, profile);
    if (ends)
        profile_end(profile);
    return true;
}
