#include "daemon/supervisor/fates.h"

#include <stdlib.h>
#include <string.h>

#define REMEMBERED 1024

static struct fate {
    uint64_t token;
    uid_t uid;
    char *reason;
} fates[REMEMBERED];

static size_t recorded;
static struct list inquiries = LIST_INITIALIZER(inquiries);

void fates_record(uint64_t token, uid_t uid, const char *reason) {
    struct fate *fate = &fates[recorded++ % REMEMBERED];
    free(fate->reason);
    *fate = (struct fate){token, uid, strdup(reason)};
    list_for_each(inquiry, &inquiries, struct fate_inquiry, in_waiting) {
        if (inquiry->token == token && inquiry->uid == uid) {
            list_remove(&inquiry->in_waiting);
            inquiry->done(inquiry, reason);
        }
    }
}

const char *fates_find(uint64_t token, uid_t uid) {
    for (size_t i = 0; i < MIN(recorded, REMEMBERED); i++)
        if (fates[i].token == token && fates[i].uid == uid)
            return fates[i].reason ? fates[i].reason : "the context ended";
    return NULL;
}

void fates_await(struct fate_inquiry *inquiry) {
    list_append(&inquiries, &inquiry->in_waiting);
}
