/* The frame of a child that answers one request and exits. */
#pragma once

#include "daemon/common/internal.h"
#include "proto/error.h"

/* What it points `result` at goes into `zone`. */
typedef bool task_function(const union internal_params *params, void *result, msgpack_zone *zone,
                           struct error *error);

/* Returns the exit status. */
int task_serve(const struct method *method, task_function *function);
