/* Shows a daemon that requires it that this process may use a GPU. */
#pragma once

#include "client/lib/dial.h"

/* Asks which nodes would do for `device`, and returns the first that opens, or else -1. */
int node_open(const struct endpoint *endpoint, const char *device);
