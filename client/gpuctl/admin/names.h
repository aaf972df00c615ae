/* Words that several commands show. */
#pragma once

#include <gpud.h>

/* The number, for a user without an account. */
const char *name_of_user(uint64_t uid);
/* "serving", "drained" or "failed" */
const char *name_of_state(const gpud_device_info *device);
