/* Options are rows of a table, which the parser, --help, the man page and completion read. */
#pragma once

#include "common/memory.h"

#include <stdbool.h>

struct option {
    const char *name;       /* "--grid" or "-D"; NULL ends a table */
    const char *value_name; /* NULL for a flag */
    const char *help;       /* NULL for another spelling, which is taken but not listed */
    bool (*take)(const struct option *option, const char *value);
    void *target;
    const char *choices; /* values to complete, with spaces between them; may be NULL */
};

/* `tables` ends with a NULL, or is NULL. */
const struct option *option_find(const struct option *const *tables, const char *name);
void option_list_names(const struct option *const *tables, struct words *names);

/* Ways to take a value, each for a target of the type named. */
bool option_take_flag(const struct option *option, const char *value);     /* bool */
bool option_take_text(const struct option *option, const char *value);     /* const char * */
bool option_take_words(const struct option *option, const char *value);    /* struct words */
bool option_take_count(const struct option *option, const char *value);    /* uint64_t */
bool option_take_positive(const struct option *option, const char *value); /* uint64_t */
bool option_take_bytes(const struct option *option, const char *value);    /* uint64_t */
bool option_take_seconds(const struct option *option, const char *value);  /* uint64_t, in µs */
bool option_take_dim3(const struct option *option, const char *value);     /* gpud_dim3 */
