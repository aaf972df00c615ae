/* For the workloads that only gpud's backend has. */
#pragma once

#include "bench/worker/backend.h"

#include <gpud.h>

const gpud_connect_options *backend_options(void);
gpud_connection *backend_connection(void);
/* Unlike a reconnection, it reads the environment again. */
void backend_connect_anew(void);
gpud_kernel backend_kernel(enum kernel_id id);
/* Passes a failure to backend_fail(). */
void backend_check(gpud_status status);
