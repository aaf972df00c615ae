/* A first pass over a text: where its numbers are, how many, and how they are spelt. It refuses
 * what could be read in two ways, and says what it leaves out. */
#pragma once

#include "formats/text/row.h"

struct table {
    struct layout layout;
    uint64_t first_line;
    uint64_t rows, columns;
};

/* Takes the table with only its layout filled in. `wants_reals` is whether fractions could be
 * meant. */
bool table_survey(struct cells *cells, bool wants_reals, struct table *table);
