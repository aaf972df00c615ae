/* Finds the #include lines of a source. It knows comments and literals, but no macros or #if. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct directive_scan {
    const char *at, *end;
};

struct include_directive {
    const char *name;
    size_t name_size;
    bool is_quoted;
};

struct directive_scan directive_scan_start(const char *text, size_t size);
bool directive_scan_next(struct directive_scan *scan, struct include_directive *include);
/* Whether `text` is the first thing after white space and comments. */
bool directive_scan_opens_with(struct directive_scan *scan, const char *text);
