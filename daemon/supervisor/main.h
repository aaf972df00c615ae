/* The supervisor process. core/supervisor.h describes its design. */
#pragma once

#include "daemon/supervisor/options.h"

_Noreturn void supervisor_main(const struct daemon_options *options);
/* The whole of --check-config. */
int supervisor_check_config(const struct daemon_options *options);
/* For a daemon that is about to restart. It says on standard error why it cannot take over. */
int supervisor_check_successor(const struct daemon_options *options);
