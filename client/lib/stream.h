#pragma once

#include "client/lib/connection.h"

/* gpud_stream_wait(), on a connection that has been checked. */
bool stream_wait(gpud_connection *connection, gpud_stream stream, struct error *error);
