/* A client that uses device addresses as pointers must keep its own mappings away from them. Linux
 * puts every process's mappings into the same terabyte or so, and the drivers get their addresses
 * from it. So a context moves its later mappings to a region that is its device's own. */
#pragma once

#include "daemon/device/selector.h"

#define LAYOUT_REGION_COUNT 20

/* A number below that, which differs between a machine's devices. */
size_t layout_region(const struct device_spec *spec);
/* Call it before the runtime is loaded. Where it cannot be done, clients' retries have to serve. */
void layout_move_mappings(const struct device_spec *spec);
