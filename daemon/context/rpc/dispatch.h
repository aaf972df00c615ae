#pragma once

#include "daemon/context/client.h"
#include "proto/message.h"

/* Handles one frame. A bad call gets an error; a frame that is no call breaks the channel. */
void dispatch(struct client *client, const msgpack_object *frame, msgpack_zone *zone);
