#pragma once

#include "client/lib/connection.h"

/* A host buffer for the library's own use, mapped. NULL if it cannot be had. */
struct mapping *buffer_create_own(gpud_connection *connection, size_t size);
/* Maps a new host buffer for the caller, whose addresses are recognised from then on. */
bool buffer_map_or_free(gpud_connection *connection, gpud_buffer buffer, void **start,
                        struct error *error);
/* Frees a buffer on a path that has no use for a second error. */
void buffer_discard(gpud_connection *connection, gpud_buffer buffer);
