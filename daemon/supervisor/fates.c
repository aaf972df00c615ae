#include "daemon/supervisor/fates.h"

#include "daemon/supervisor/contexts.h"
#include "daemon/supervisor/control.h"
#include "daemon/supervisor/supervisor.h"

#include <stdlib.h>
#include <string.h>

#define REMEMBERED 1024
/* A dying context closes its clients' sockets a little before the supervisor learns of its end. */
#define PATIENCE_MILLISECONDS 2000

static struct fate {
    uint64_t token;
    uid_t uid;
    char *reason;
} fates[REMEMBERED];

static size_t recorded;
static struct list inquiries = LIST_INITIALIZER(inquiries);
static uv_timer_t patience;

void fates_record(uint64_t token, uid_t uid, const char *reason) {
    struct fate *fate = &fates[recorded++ % REMEMBERED];
    free(fate->reason);
    *fate = (struct fate){token, uid, strdup(reason)};
    list_for_each(request, &inquiries, struct request, in_waiting)
        if (request->subject == token && request->asker->uid == uid)
            request_reply(request, &reason, NULL);
}

static const char *find(uint64_t token, uid_t uid) {
    for (size_t i = 0; i < MIN(recorded, REMEMBERED); i++)
        if (fates[i].token == token && fates[i].uid == uid)
            return fates[i].reason ? fates[i].reason : "the context ended";
    return NULL;
}

static void on_patience(uv_timer_t *timer) {
    list_for_each(request, &inquiries, struct request, in_waiting) {
        uint64_t waited = uv_now(timer->loop) - request->asked_at;
        if (waited < PATIENCE_MILLISECONDS) {
            uv_timer_start(timer, on_patience, PATIENCE_MILLISECONDS - waited, 0);
            return;
        }
        request_reply(request, &(wire_text){""}, NULL);
    }
}

CONTROL_HANDLER(context_fate) {
    (void)error;
    const char *reason = find(params->token, request->asker->uid);
    if (reason || !contexts_has(params->token, request->asker->uid)) {
        request_reply(request, &(wire_text){reason ? reason : ""}, NULL);
        return true;
    }
    if (!patience.loop) {
        uv_timer_init(supervisor_loop(), &patience);
        uv_unref((uv_handle_t *)&patience);
    }
    request->subject = params->token;
    list_append(&inquiries, &request->in_waiting);
    on_patience(&patience);
    return true;
}
