/* Splits text into cells, so that not even a line has to fit in memory. */
#pragma once

#include "formats/text/characters.h"

enum {
    CELL_SIZE = 400 /* holds the largest double with all its digits */
};

struct cell {
    uint64_t line;   /* from 1 */
    uint64_t column; /* from 0 */
    bool is_quoted, ends_row;
    bool is_cut;           /* too long, or its quote never closes */
    bool spaces_may_group; /* as in 1 000 000 */
    size_t length;
    char text[CELL_SIZE]; /* UTF-8, without quotes, comments and blanks around it */
};

struct cells {
    struct characters text;
    char delimiter; /* a space stands for any run of blanks */
    uint64_t column;
    uint64_t uncommented_line; /* is read without the # that opens it; 0 for none */
};

void cells_rewind(struct cells *cells);

/* False at the end. */
bool cells_next(struct cells *cells, struct cell *cell);

/* Whether the text starts with a digit, after any sign and decimal mark. */
bool starts_like_number(const char *text);
