/* Results go to stdout, and everything about them to stderr. */
#pragma once

#include "common/memory.h"

#include <stdbool.h>
#include <stddef.h>

/* Makes a closed, full or broken output an error to report rather than a signal. */
void output_prepare(void);

/* Fails if anything written to stdout so far was lost. */
bool output_flush(void);

/* Escaped lines on stderr. */
PRINTF_LIKE(1) void output_note(const char *format, ...);

/* Aligned columns on stdout; `cells` holds one row after another. */
void output_table(const char *const *titles, size_t columns, const struct words *cells);
