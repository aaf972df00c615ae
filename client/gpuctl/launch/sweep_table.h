#pragma once

#include "launch/sweep.h"

/* The ranking, as a table on the stream or into the JSON object. */
void sweep_table_show(const struct sweep *sweep, FILE *stream);
