/* Turns a slot's values into data of its parameter's type, or refuses them by its name. */
#pragma once

#include "launch/binding.h"
#include "launch/generator.h"

/* Opens the slot's reader, and decides whether the data goes into a buffer. Only a shared buffer,
 * which is opened too, needs the connection. */
bool slot_open(struct slot *slot, gpud_connection *connection, struct random_source random);

/* What there is to fetch from a buffer, or from a variable whether or not it was given values. */
struct array slot_array(const struct slot *slot);

/* Puts the slot's name and type before the failure that is recorded, and returns false. */
bool slot_blame(const struct slot *slot);
