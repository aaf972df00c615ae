/* Works out and checks a launch's grid and block. */
#pragma once

#include "daemon/context/ops/launch.h"

bool shape_resolve(const struct launch_params *request, const struct function *function,
                   const wire_device *device, struct launch_shape *shape, struct error *error);
