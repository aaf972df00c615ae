/* With GPUD_TRACE=1, prints each message on standard error. */
#pragma once

#include <stddef.h>

void trace_frame(const char *arrow, const char *frame, size_t size);
