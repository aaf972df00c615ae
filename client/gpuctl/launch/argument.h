/* The syntax of a kernel argument, [NAME=][TYPE:]VALUE[,VALUE]..., apart from any signature. */
#pragma once

#include "formats/format.h"

enum value_kind {
    VALUE_NUMBER,
    VALUE_NULL,
    VALUE_FILE,
    VALUE_GENERATED,
    VALUE_SHARED
};

struct value {
    enum value_kind kind;
    gpud_type type;                    /* from TYPE:, which holds for the numbers after it too */
    const char *text;                  /* as written, less the type */
    const char *path;                  /* of a file */
    const struct format *format;       /* of a file */
    const struct generator *generator; /* with the shape */
    const struct shape *shape;
    const char *shared_name;
};

struct argument {
    const char *word;
    const char *name; /* NULL for one that is given in order */
    struct value *values;
    size_t value_count;
};

/* Fails as wrong usage. */
bool argument_parse(const char *word, struct argument *argument);

/* Whether the word has the form of a kernel's name, and of no argument. */
bool word_is_kernel_name(const char *word);
