/* A growing array of strings that ends with NULL, such as a command line. Zeroed, it is empty. */
#pragma once

#include "proto/macros.h"

#include <stdbool.h>

struct words {
    char **items;
    size_t count, capacity;
    bool failed; /* a word found no memory */
};

#define SCOPED_WORDS(name) CLEANUP(words_clear) struct words name = {0}

/* Each copies its words. A NULL word is skipped. */
void words_add(struct words *words, const char *word);
void words_add_all(struct words *words, const char *const *items, size_t count);
PRINTF_LIKE(2) void words_printf(struct words *words, const char *format, ...);
void words_clear(struct words *words);

static inline const char *const *words_items(const struct words *words) {
    return (const char *const *)words->items;
}
