/* Moves a slot's data to the device and back, a chunk at a time. */
#pragma once

#include "launch/binding.h"

/* Fills the slot's place in its parameter, and for a pointer the buffer that it points to. */
bool transfer_upload(gpud_connection *connection, struct slot *slot);

typedef bool chunk_consumer(void *context, const struct array *array, const void *numbers,
                            uint64_t first, size_t count);

bool transfer_download(gpud_connection *connection, const struct slot *slot,
                       chunk_consumer *consume, void *context);
