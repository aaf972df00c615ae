/* Remembers why recent contexts ended, for their clients to ask. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

void fates_record(uint64_t token, uid_t uid, const char *reason);
