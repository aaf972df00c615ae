#include "formats/text/layout.h"

#include "common/failure.h"
#include "common/nearest.h"
#include "common/number.h"

#include <string.h>

enum {
    START_LINES = 1000,
    START_BYTES = 1 << 20
};

static bool is_near_start(const struct cells *cells) {
    return cells->text.line <= START_LINES && cells->text.offset <= START_BYTES;
}

/* The right delimiter yields the most numbers, and the fewest pieces of several. All are tried on
 * the same stretch of the file. */
static int64_t weigh_delimiter(struct cells *cells, char mark) {
    int64_t weight = 0;
    struct cell cell;
    for (cells_rewind(cells); is_near_start(cells) && cells_next(cells, &cell);) {
        enum spelling spelling = numeral_classify(&cell, mark);
        /* A decimal comma splits nothing, unless quotes keep the two uses apart. */
        if (mark == ',' && cells->delimiter == ',' && !cell.is_quoted)
            continue;
        if (spelling < SPELLING_BROKEN)
            weight++;
        else if (spelling == SPELLING_BROKEN && strpbrk(cell.text, " ,;|"))
            weight--;
    }
    return weight;
}

static void choose_delimiter(struct cells *cells, char mark) {
    /* The first wins a tie, so a single column is not split anywhere. */
    static const char delimiters[] = "\t;|, ";
    int64_t most = INT64_MIN;
    char best = delimiters[0];
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        cells->delimiter = *delimiter;
        int64_t weight = weigh_delimiter(cells, mark);
        if (weight > most) {
            most = weight;
            best = *delimiter;
        }
    }
    cells->delimiter = best;
}

/* pandas and R leave the corner above their row labels empty. */
static void skip_row_labels(struct cells *cells, struct layout *layout) {
    struct row above = {0}, row;
    for (cells_rewind(cells); is_near_start(cells) && row_next(cells, layout, &row); above = row) {
        if (row.numbers == 0 || row.indent > 0)
            continue;
        if (above.indent == 1 && above.width == row.width &&
            (above.numbers == 0 || above.counts_up)) {
            layout->first_column = 1;
            layout->header_line = above.line;
        }
        if (layout->header_line || !row.flaw.line)
            return;
    }
}

/* numpy.savetxt writes its header as a comment, right above the numbers and as wide as they are. */
static uint64_t find_commented_header(struct cells *cells, const struct layout *layout) {
    struct row first = {0}, above = {0};
    cells_rewind(cells);
    if (!row_next(cells, layout, &first) || !first.numbers)
        return 0;
    cells->uncommented_line = first.line - 1;
    cells_rewind(cells);
    row_next(cells, layout, &above);
    return above.line < first.line && above.width == first.width ? above.line : 0;
}

static bool find_named_column(struct cells *cells, const char *name, struct layout *layout) {
    const char *path = cells->text.input.path;
    struct words names = {0}, row = {0};
    bool has_number = false;
    struct cell cell;
    cells->uncommented_line = find_commented_header(cells, layout);
    for (cells_rewind(cells); is_near_start(cells) && cells_next(cells, &cell);) {
        if (strcmp(cell.text, name) == 0) {
            if (layout->header_line)
                return fail("%s has two columns named '%s'; give a position, as in @%s:2", path,
                            name, path);
            layout->header_line = cell.line;
            layout->first_column = layout->last_column = cell.column;
        }
        has_number |= numeral_classify(&cell, layout->mark) < SPELLING_BROKEN;
        if (cell.length && !has_number)
            words_add(&row, text_copy(cell.text, cell.length));
        if (!cell.ends_row)
            continue;
        if (layout->header_line)
            return true;
        if (!has_number && row.count >= names.count)
            names = row;
        row = (struct words){0};
        has_number = false;
    }
    return fail("%s has no column '%s'%s", path, name,
                nearest_hint_or_list(name, &names, "its header names"));
}

bool layout_find(struct cells *cells, const char *column, struct layout *layout) {
    choose_delimiter(cells, layout->mark);
    *layout = (struct layout){layout->mark, .last_column = UINT64_MAX};
    uint64_t position;
    if (!column)
        skip_row_labels(cells, layout);
    else if (number_parse_counts(column, "", &position, 1) && position > 0)
        layout->first_column = layout->last_column = position - 1;
    else
        return find_named_column(cells, column, layout);
    return true;
}
