/* The supervisor: lets clients in, hands each to its context process, and runs the compilers. It
 * never loads a GPU runtime, so it outlives every fault, and it trusts none of its children. */
#pragma once

#include "daemon/supervisor/policy.h"
#include "daemon/supervisor/settings.h"

#include <uv.h>

int supervisor_main(const struct settings *settings);

uv_loop_t *supervisor_loop(void);
const struct policy *supervisor_policy(void);
/* Counts a client's arrival or departure, for --idle-exit. */
void supervisor_count_clients(int change);
