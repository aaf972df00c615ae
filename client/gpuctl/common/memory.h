/* gpuctl runs one command and ends, so what describes that command lives until the exit and is
 * never freed. Data passes through in chunks and does not pile up here. */
#pragma once

#include "common/macros.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* Zeroed. Ends the program when there is no memory. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);

/* For a command that loops: frees all that was allocated since the mark, a failure's message too.
 */
const void *memory_mark(void);
void memory_release(const void *mark);

#define NEW(type) ((type *)allocate(1, sizeof(type)))

PRINTF_LIKE(1) char *text_format(const char *format, ...);
__attribute__((format(printf, 1, 0))) char *text_format_list(const char *format, va_list list);
char *text_copy(const char *text, size_t length);

struct words {
    const char **items;
    size_t count, capacity;
};

void words_add(struct words *words, const char *word);
bool words_contain(const struct words *words, const char *word);
char *words_join(const struct words *words, const char *separator);
/* Empty parts count too. */
struct words words_split(const char *text, char separator);
