/* With GPUD_TRACE=1, prints each message on standard error. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool trace_is_on(void);
void trace_frame(const char *arrow, const char *frame, size_t size);
