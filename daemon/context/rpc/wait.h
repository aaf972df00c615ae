/* A call that is parked until a marker is done. It never holds up the client's other requests. */
#pragma once

#include "daemon/context/rpc/call.h"
#include "daemon/context/sched/marker.h"

/* `stream` is the one whose error the reply clears, or NULL. */
bool wait_start(struct call *call, struct marker *marker, struct stream *stream,
                uint64_t timeout_us, struct error *error);
