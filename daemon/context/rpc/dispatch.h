#pragma once

#include "daemon/context/rpc/connection.h"
#include "proto/message.h"

/* Handles one frame, whose bytes are `request`. `fd` is -1 but for a repeat.
 * A bad call gets an error; a frame that is no call breaks the channel. */
void dispatch(struct connection *connection, const msgpack_object *frame, msgpack_zone *zone,
              wire_bytes request, int fd);
/* In a successor: handles the requests that its predecessor has not answered. */
void dispatch_repeats(struct connection *connection);
