/* The supervisor: lets clients in, hands each to its context process, and runs the compilers. It
 * never loads a GPU runtime, so it outlives every fault, and it trusts none of its children. */
#pragma once

#include "daemon/supervisor/policy.h"
#include "daemon/supervisor/settings.h"

#include <uv.h>

#define STOPPING_REASON "the daemon is stopping"

int supervisor_main(const struct settings *settings);
/* The whole of --check-config. */
int supervisor_check_config(const struct settings *settings);

uv_loop_t *supervisor_loop(void);
/* A reload replaces it, so keep no pointer into it. */
const struct policy *supervisor_policy(void);
/* Why the last reload was refused, or NULL. */
const char *supervisor_config_problem(void);
bool supervisor_is_stopping(void);
uint64_t supervisor_uptime(void);
/* Counts a client's arrival or departure, for --idle-exit. */
void supervisor_count_clients(int change);
