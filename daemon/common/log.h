/* The daemon's log: one line for each event, on standard error. */
#pragma once

#include "proto/macros.h"

PRINTF_LIKE(1) void log_line(const char *format, ...);
