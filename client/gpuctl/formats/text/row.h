/* What a row of cells holds, in sum. */
#pragma once

#include "formats/text/numeral.h"

/* A cell, for a message. */
struct sample {
    uint64_t line; /* 0 when there is none */
    uint64_t column;
    char text[48];
};

/* How a text is to be read. */
struct layout {
    char mark;                          /* the decimal mark; 0 until it is known */
    uint64_t first_column, last_column; /* the others are passed over */
    uint64_t header_line;               /* where the names are, if that is certain */
};

struct row {
    uint64_t line;
    uint64_t cells;         /* empty ones too */
    uint64_t indent, width; /* where its filled cells start and end */
    /* These concern only the columns that are read. */
    uint64_t numbers, words;
    struct sample flaw;                       /* the first gap, or cell that is no number */
    struct sample spellings[SPELLING_BROKEN]; /* the first of each */
    bool counts_up;                           /* it is 0, 1, 2 and so on */
    bool may_be_one_number;                   /* as 1,5 may */
    bool has_leading_zero;                    /* as 1,05 has */
};

/* Passes over empty rows. False at the end. */
bool row_next(struct cells *cells, const struct layout *layout, struct row *row);
