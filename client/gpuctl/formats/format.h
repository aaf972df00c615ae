/* A file format is one file in this folder and one row of the table in format.c. */
#pragma once

#include "formats/array.h"
#include "formats/input.h"

#include <stdio.h>

/* What the reader of a file should take its contents for, if the file does not say. */
struct element {
    gpud_type type;
    uint64_t lanes; /* the numbers in one element: 4 for a float4 */
};

struct format {
    const char *extension;
    bool states_type;
    /* NULL when the format is only written. */
    bool (*open)(const struct input *input, struct element element, struct reader **reader);
    /* These leave errors in the stream. `write_header` may be NULL. */
    void (*write_header)(FILE *file, const struct array *array);
    void (*write)(FILE *file, const struct array *array, const void *numbers, uint64_t first,
                  size_t count);
};

extern const struct format format_npy, format_bin, format_txt, format_csv;

/* By the extension, in any case. NULL when there is no such format. */
const struct format *format_find(const char *path);

/* These fail as wrong usage, and list the formats. */
bool format_for_reading(const char *path, const struct format **format);
bool format_for_writing(const char *path, const struct format **format);
