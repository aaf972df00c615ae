#include "formats/text/table.h"

#include "common/failure.h"
#include "common/output.h"

#include <inttypes.h>

#define DECIMAL_CURE "add --decimal point or --decimal comma"

struct survey {
    struct table *table;
    const char *path;
    char delimiter;
    struct row heading; /* the last row above the numbers */
    struct row suspect; /* the first of the rows there that hold numbers too */
    struct row first;   /* of the numbers, with the spellings of them all */
};

static bool reads_one_column(const struct layout *layout) {
    return layout->first_column == layout->last_column;
}

static bool fail_gap(const struct survey *survey, uint64_t line, uint64_t column) {
    return fail("%s, line %" PRIu64 ": column %" PRIu64 " is empty; write a number or nan there",
                survey->path, line, column + 1);
}

static bool fail_flaw(const struct survey *survey, const struct row *row) {
    const struct sample *flaw = &row->flaw;
    if (!*flaw->text)
        return fail_gap(survey, flaw->line, flaw->column);
    failure_set(EXIT_FAILED,
                "%s, line %" PRIu64 ": '%s' in column %" PRIu64
                " is not a number; correct it, or start the line with # if it holds no data",
                survey->path, flaw->line, flaw->text, flaw->column + 1);
    if (row->numbers)
        failure_append(", or take one column by name or position, as in @%s:%d", survey->path,
                       flaw->column ? 1 : 2);
    return false;
}

static bool fail_ragged(const struct survey *survey, const struct row *row) {
    const struct row *first = &survey->first;
    const struct row *shorter = row->width < first->width ? row : first;
    if (survey->delimiter != ' ' && row->cells == first->cells)
        return fail_gap(survey, shorter->line, shorter->width);
    failure_set(EXIT_FAILED,
                "%s, line %" PRIu64 ": it has %" PRIu64 " columns, but line %" PRIu64
                " has %" PRIu64 "; make all rows as long",
                survey->path, row->line, row->width, first->line, first->width);
    if (survey->delimiter == ',' && row->width + first->width == 3)
        failure_append(", or add --decimal comma if 1,5 is one number");
    return false;
}

/* A row of data with a mistake in it must not be left out as a heading. */
static bool check_heading(const struct survey *survey, const struct row *first) {
    const struct row *heading = &survey->heading;
    if (!heading->line || (heading->words && !heading->numbers))
        return true;
    bool is_title =
        heading->words && heading->words >= heading->numbers && heading->width != first->width;
    return is_title || fail_flaw(survey, survey->suspect.line ? &survey->suspect : heading);
}

static bool check_same_columns(const struct survey *survey, const struct row *row) {
    const struct row *first = &survey->first;
    if (reads_one_column(&survey->table->layout))
        return row->width == first->width ||
               (row->cells == first->cells && survey->delimiter != ' ') || fail_ragged(survey, row);
    uint64_t start = survey->table->layout.first_column;
    if (MAX(row->indent, start) != MAX(first->indent, start))
        return fail_gap(survey, row->indent > first->indent ? row->line : first->line,
                        MAX(MIN(row->indent, first->indent), start));
    return row->width == first->width || fail_ragged(survey, row);
}

static bool add_row(struct survey *survey, const struct row *row) {
    struct table *table = survey->table;
    if (row->flaw.line && (table->rows || table->layout.header_line))
        return fail_flaw(survey, row);
    if (row->flaw.line) {
        survey->heading = *row;
        if (!row->numbers && row->words)
            survey->suspect.line = 0;
        else if (!survey->suspect.line)
            survey->suspect = *row;
        return true;
    }
    struct row *first = &survey->first;
    if (table->rows++ == 0) {
        *first = *row;
        return check_heading(survey, row);
    }
    for (size_t i = 0; i < COUNT_OF(row->spellings); i++)
        if (!first->spellings[i].line)
            first->spellings[i] = row->spellings[i];
    first->may_be_one_number &= row->may_be_one_number;
    first->has_leading_zero |= row->has_leading_zero;
    return check_same_columns(survey, row);
}

static bool choose_mark(struct survey *survey) {
    const struct sample *spellings = survey->first.spellings;
    const struct sample *point = &spellings[SPELLING_POINT], *comma = &spellings[SPELLING_COMMA];
    if (point->line && comma->line)
        return fail("%s has a decimal point in '%s' on line %" PRIu64
                    ", but a decimal comma in '%s' on line %" PRIu64 "; use one of them",
                    survey->path, point->text, point->line, comma->text, comma->line);
    /* Semicolons come from the countries where 1.234 is more than a thousand. */
    const struct sample *doubtful = &spellings[SPELLING_MAYBE_COMMA];
    if (!doubtful->line && survey->delimiter == ';')
        doubtful = &spellings[SPELLING_MAYBE_POINT];
    if (doubtful->line && !point->line && !comma->line)
        return fail("%s, line %" PRIu64
                    ": '%s' is ambiguous, since its mark may set off decimals or thousands; %s",
                    survey->path, doubtful->line, doubtful->text, DECIMAL_CURE);
    survey->table->layout.mark = comma->line ? ',' : '.';
    return true;
}

/* Two columns of whole numbers look just like one with decimal commas. */
static bool check_pairs(const struct survey *survey, bool wants_reals) {
    const struct row *first = &survey->first;
    if (survey->delimiter != ',' || first->numbers != 2 || !first->may_be_one_number ||
        survey->heading.width == 2)
        return true;
    if (first->has_leading_zero || (wants_reals && survey->heading.width == 1))
        return fail("%s, line %" PRIu64
                    ": the commas are ambiguous, since they may split two columns or be part of "
                    "one number; add --decimal point for columns, or --decimal comma",
                    survey->path, first->line);
    if (wants_reals)
        output_note("%s is read as two columns; add --decimal comma if 1,5 is one number",
                    survey->path);
    return true;
}

static void tell_what_was_chosen(const struct survey *survey) {
    const struct table *table = survey->table;
    const struct row *first = &survey->first;
    if (reads_one_column(&table->layout))
        return;
    struct words choices = {0};
    if (survey->heading.line || table->layout.header_line)
        words_add(&choices, text_format("from line %" PRIu64, table->first_line));
    if (table->layout.first_column)
        words_add(&choices, "without the row labels");
    if (first->spellings[SPELLING_COMMA].line)
        words_add(&choices, "with decimal commas");
    if (choices.count)
        output_note("%s is read as %" PRIu64 "x%" PRIu64 " numbers, %s", survey->path, table->rows,
                    table->columns, words_join(&choices, ", "));
    else if (first->counts_up && table->columns > 1 && first->spellings[SPELLING_POINT].line)
        output_note("%s starts with 0, 1, ..., which is read as data; start that line with # if "
                    "it is a header",
                    survey->path);
}

bool table_survey(struct cells *cells, bool wants_reals, struct table *table) {
    const struct characters *text = &cells->text;
    struct survey survey = {table, text->input.path, cells->delimiter};
    struct row row;
    uint64_t shown = 0;
    for (cells_rewind(cells); row_next(cells, &table->layout, &row);) {
        if (row.line > table->layout.header_line && !add_row(&survey, &row))
            return false;
        if (shown != text->offset)
            progress_show(survey.path, shown = text->offset, text->input.size);
    }
    progress_end();
    if (text->has_failed)
        return false;
    if (table->rows == 0)
        return survey.suspect.line ? fail_flaw(&survey, &survey.suspect)
                                   : fail("%s holds no numbers", survey.path);
    table->first_line = survey.first.line;
    table->columns = survey.first.numbers;
    if (!table->layout.mark && !(check_pairs(&survey, wants_reals) && choose_mark(&survey)))
        return false;
    tell_what_was_chosen(&survey);
    return true;
}
