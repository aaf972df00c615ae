#include "daemon/supervisor/core/exit_reasons.h"

#include "daemon/supervisor/core/supervisor.h"

#include <stdlib.h>
#include <string.h>

void exit_reasons_record(struct supervisor *supervisor, uint64_t token, uid_t uid,
                         const char *text) {
    struct exit_reasons *reasons = &supervisor->exit_reasons;
    struct exit_reason *reason = &reasons->items[reasons->recorded++ % EXIT_REASON_LIMIT];
    free(reason->text);
    *reason = (struct exit_reason){token, uid, strdup(text)};
    supervisor->hooks->on_exit_reason(supervisor, token, uid, text);
}

const char *exit_reasons_find(const struct exit_reasons *reasons, uint64_t token, uid_t uid) {
    /* A context that is replaced keeps its token, so the newest counts. */
    for (size_t age = 1; age <= MIN(reasons->recorded, EXIT_REASON_LIMIT); age++) {
        const struct exit_reason *reason =
            &reasons->items[(reasons->recorded - age) % EXIT_REASON_LIMIT];
        if (reason->token == token && reason->uid == uid)
            return reason->text ? reason->text : "the context ended";
    }
    return NULL;
}
