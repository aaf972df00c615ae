/* Remembers why recent contexts ended, for their clients to ask. */
#pragma once

#include "proto/list.h"

#include <stdint.h>
#include <sys/types.h>

struct fate_inquiry {
    struct list in_waiting;
    uint64_t token;
    uid_t uid;
    void (*done)(struct fate_inquiry *inquiry, const char *reason);
};

void fates_record(uint64_t token, uid_t uid, const char *reason);
/* NULL when it is not known to have ended. */
const char *fates_find(uint64_t token, uid_t uid);
/* Calls back when that context ends. Take the inquiry off its list to cancel it. */
void fates_await(struct fate_inquiry *inquiry);
