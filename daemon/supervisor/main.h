/* The supervisor process. core/supervisor.h describes its design. */
#pragma once

#include "daemon/supervisor/options.h"

_Noreturn void supervisor_main(const struct daemon_options *options);
