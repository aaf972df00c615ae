#include "formats/text/row.h"

#include "common/macros.h"

#include <stdlib.h>
#include <string.h>

static void keep_first(struct sample *sample, uint64_t line, uint64_t column, const char *text) {
    if (sample->line)
        return;
    *sample = (struct sample){line, column};
    size_t room = sizeof sample->text - sizeof "...";
    char *end = mempcpy(sample->text, text, strnlen(text, room));
    if (strlen(text) > room)
        memcpy(end, "...", sizeof "...");
}

static bool is_digits(const char *text) {
    return text[strspn(text, "0123456789")] == '\0';
}

static void add_number(struct row *row, const struct cell *cell, enum spelling spelling) {
    keep_first(&row->spellings[spelling], cell->line, cell->column, cell->text);
    row->counts_up =
        row->counts_up && is_digits(cell->text) && strtoull(cell->text, NULL, 10) == row->numbers;
    row->may_be_one_number = row->may_be_one_number && !cell->is_quoted && cell->column < 2 &&
                             is_digits(cell->text + (cell->column == 0 && *cell->text == '-'));
    row->has_leading_zero |= cell->column == 1 && cell->text[0] == '0' && cell->length > 1;
    row->numbers++;
}

static void add_filled_cell(struct row *row, const struct layout *layout, const struct cell *cell) {
    if (row->width == 0) {
        row->line = cell->line;
        row->indent = cell->column;
    }
    uint64_t expected = MAX(MAX(row->width, row->indent), layout->first_column);
    row->width = cell->column + 1;
    if (cell->column < layout->first_column || cell->column > layout->last_column)
        return;
    if (cell->column > expected)
        keep_first(&row->flaw, cell->line, expected, "");
    enum spelling spelling = numeral_classify(cell, layout->mark);
    if (spelling < SPELLING_BROKEN) {
        add_number(row, cell, spelling);
        return;
    }
    row->words += spelling == SPELLING_WORD;
    keep_first(&row->flaw, cell->line, cell->column, cell->text);
}

bool row_next(struct cells *cells, const struct layout *layout, struct row *row) {
    *row = (struct row){.counts_up = true, .may_be_one_number = true};
    struct cell cell;
    while (cells_next(cells, &cell)) {
        /* A lone "" is how a missing value is kept from looking like an empty row. */
        if (cell.length || cell.is_cut || (cell.is_quoted && cell.column == 0 && cell.ends_row))
            add_filled_cell(row, layout, &cell);
        if (!cell.ends_row || row->width == 0)
            continue;
        row->cells = cell.column + 1;
        if (row->numbers == 0)
            keep_first(&row->flaw, row->line, layout->first_column, "");
        return true;
    }
    return false;
}
