/* Which device a client gets. */
#pragma once

#include "daemon/supervisor/devices.h"

#include <sys/types.h>

/* `name` is as in `hello`, and `proof` is from proof_take(). A failed device is the last resort, so
 * a client that names one gives it another try. */
struct device *placement_choose(const char *name, uid_t uid, dev_t proof, struct error *error);
