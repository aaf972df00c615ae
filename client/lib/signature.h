#pragma once

#include "gpud.h"
#include "proto/protocol.h"

/* The result is in `zone`, and shares the original's strings. NULL when memory runs out. */
const gpud_signature *signature_from_wire(const wire_signature *signature, msgpack_zone *zone);
