/* The ways in which people and programs spell a number. */
#pragma once

#include "formats/text/cells.h"

enum spelling {
    SPELLING_PLAIN,       /* 12 */
    SPELLING_POINT,       /* 1.5 or 1,234.5 */
    SPELLING_COMMA,       /* 1,5 or 1.234,5 */
    SPELLING_MAYBE_POINT, /* 1.234, which may be a thousand times more */
    SPELLING_MAYBE_COMMA, /* 1,234 */
    SPELLING_BROKEN,      /* meant for a value, but no number: 1.2.3, 5% or NA */
    SPELLING_WORD
};

/* `mark` is the decimal mark, or 0 when that is not known. */
enum spelling numeral_classify(const struct cell *cell, char mark);

/* Spells it for number_parse(). False when it is no number with that decimal mark. */
bool numeral_translate(const struct cell *cell, char mark, char plain[CELL_SIZE]);
