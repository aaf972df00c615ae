/* The characters of a text file in UTF-8, UTF-16, UTF-32 or Latin-1, with any kind of line end. */
#pragma once

#include "formats/input.h"

enum {
    END_OF_TEXT = -1,
    NO_BREAK_SPACE = 0xa0 /* stands for its narrow kinds too */
};

struct characters {
    struct input input;
    size_t unit_size;
    bool is_big_endian;
    bool has_failed; /* a read has, and the text seems to end there */

    int32_t current;
    uint64_t line;   /* of the current character, from 1 */
    uint64_t offset; /* of the block's end, in the file */
    size_t at, end;
    unsigned char block[1 << 15];
};

/* Fails when the file is no text. */
bool characters_open(struct characters *text, const struct input *input);

void characters_rewind(struct characters *text);
void characters_advance(struct characters *text);
