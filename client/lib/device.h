#pragma once

#include "gpud.h"
#include "proto/protocol.h"

/* In `zone`, and with the same texts; NULL without memory. */
const gpud_device_info *const *devices_from_wire(const wire_device *devices, size_t count,
                                                 msgpack_zone *zone);
