/* Moves a slot's data to the device and back, a chunk at a time. */
#pragma once

#include "launch/binding.h"

/* Fills the slot's place in its parameter or variable, and for a pointer the buffer that it points
 * to, which is made unless it exists. */
bool transfer_upload(gpud_connection *connection, struct slot *slot);

/* Yields what the slot's buffer or variable holds at the time of reading. */
struct reader *transfer_reader(gpud_connection *connection, const struct slot *slot);
