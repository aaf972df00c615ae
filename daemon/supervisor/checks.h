/* The uses of gpud that check something and exit, and start no daemon. Each returns the exit
 * status. */
#pragma once

#include "daemon/supervisor/options.h"

/* The whole of --check-config. */
int supervisor_check_config(const struct daemon_options *options);
/* For a daemon that is about to restart. It says on standard error why it cannot take over. */
int supervisor_check_successor(const struct daemon_options *options);
