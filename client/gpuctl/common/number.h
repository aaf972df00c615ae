/* Numbers as text, in both directions. */
#pragma once

#include <gpud.h>
#include <stdbool.h>

enum {
    MICROSECONDS_PER_SECOND = 1000000,
    NUMBER_TEXT_SIZE = 32,
    NUMBER_MAX_SIZE = 8 /* of any gpud_type */
};

/* GPUD_TYPE_NONE when `name` is not "f32" or its like. */
gpud_type type_from_name(const char *name);

/* The bits of a real type's significand, and 0 for the others. */
int type_precision(gpud_type type);

/* Decimal or hexadecimal, an integer or a real, "inf", "nan", "true" or "false". */
bool number_is_valid(const char *text);

/* Stores a valid number, or fails when the type cannot hold it. */
bool number_parse(const char *text, gpud_type type, void *to);

/* Reads up to `capacity` counts, such as 64 or 1e6, with one of `separators` between them. Returns
 * how many, or 0 when the text is anything else. */
size_t number_parse_counts(const char *text, const char *separators, uint64_t *counts,
                           size_t capacity);

/* A real gets the fewest digits that read back exactly. Returns whether the number is finite. */
bool number_format(const void *from, gpud_type type, char text[NUMBER_TEXT_SIZE]);

/* gpud_convert(), and many times quicker for the usual types. After a failure `to` is undefined. */
gpud_status numbers_convert(void *to, gpud_type to_type, const void *from, gpud_type from_type,
                            size_t count);

/* "1.5 MiB" */
const char *number_size_text(uint64_t bytes);
