/* A growing array of strings that ends with NULL, such as a command line. Zeroed, it is empty. */
#pragma once

#include "util/macros.h"

#include <stdbool.h>

struct strv {
    char **items;
    size_t count, capacity;
    bool failed; /* a string found no memory */
};

#define SCOPED_STRV(name) CLEANUP(strv_clear) struct strv name = {0}

/* Each copies its strings. A NULL string is skipped. */
void strv_add(struct strv *strv, const char *string);
void strv_add_all(struct strv *strv, const char *const *items, size_t count);
PRINTF_LIKE(2) void strv_printf(struct strv *strv, const char *format, ...);
/* Adds the parts of `list` that are not empty. Any character of `separators` ends a part. */
void strv_split(struct strv *strv, const char *list, const char *separators);
void strv_clear(struct strv *strv);
bool strv_contains(const struct strv *strv, const char *string);

static inline const char *const *strv_items(const struct strv *strv) {
    return (const char *const *)strv->items;
}
