#include "formats/text/cells.h"

#include <ctype.h>
#include <string.h>

bool starts_like_number(const char *text) {
    text += *text == '-' || *text == '+';
    text += *text == '.' || *text == ',';
    return isdigit((unsigned char)*text);
}

static bool ends_line(int32_t c) {
    return c == '\n' || c == END_OF_TEXT;
}

static bool is_blank(int32_t c) {
    return c == ' ' || c == '\t' || c == '\f';
}

/* As around a list that a program has printed. */
static bool is_bracket(int32_t c) {
    return c == '[' || c == ']' || c == '{' || c == '}';
}

static bool ends_cell(const struct cells *cells, int32_t c) {
    return ends_line(c) || (cells->delimiter == ' ' ? is_blank(c) : c == cells->delimiter);
}

static void skip_padding(struct cells *cells) {
    for (int32_t c; c = cells->text.current, is_blank(c) || is_bracket(c) || c == NO_BREAK_SPACE;
         characters_advance(&cells->text))
        if (c == '\t' && cells->delimiter == '\t')
            return;
}

static void skip_line(struct characters *text) {
    while (!ends_line(text->current))
        characters_advance(text);
}

static void append(struct cell *cell, int32_t c) {
    cell->spaces_may_group |= c == NO_BREAK_SPACE;
    if (is_blank(c) || c == NO_BREAK_SPACE || c == '\n') {
        if (cell->length == 0 || cell->text[cell->length - 1] == ' ')
            return;
        c = ' ';
    }
    int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
    cell->is_cut |= cell->length + (size_t)more + 1 >= CELL_SIZE;
    if (cell->is_cut)
        return;
    cell->text[cell->length++] = (char)(more ? 0xff80 >> more | c >> 6 * more : c);
    while (more--)
        cell->text[cell->length++] = (char)(0x80 | (c >> 6 * more & 0x3f));
    cell->text[cell->length] = '\0';
}

static void take_quoted(struct characters *text, struct cell *cell) {
    cell->is_quoted = cell->spaces_may_group = true;
    for (characters_advance(text); text->current != END_OF_TEXT; characters_advance(text)) {
        if (text->current == '"') {
            characters_advance(text);
            if (text->current != '"')
                return;
        }
        append(cell, text->current);
    }
    cell->is_cut = true;
}

static void take_plain(struct cells *cells, struct cell *cell) {
    struct characters *text = &cells->text;
    for (; !ends_cell(cells, text->current); characters_advance(text)) {
        if (text->current == '#' && starts_like_number(cell->text) &&
            cell->text[cell->length - 1] == ' ') {
            skip_line(text);
            return;
        }
        append(cell, text->current);
    }
}

/* #N/A and #DIV/0! stand for a value, and must not pass for a comment. */
static bool is_spreadsheet_error(const char *text) {
    size_t length = strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    return length >= 2 && (strcmp(text, "#N/A") == 0 || strcmp(text, "#NV") == 0 ||
                           text[1 + length] == '!' || text[1 + length] == '?');
}

static bool opens_comment(const struct cell *cell) {
    if (cell->is_quoted)
        return false;
    if (cell->text[0] == '#')
        return !is_spreadsheet_error(cell->text);
    return strncmp(cell->text, "//", 2) == 0 || (cell->text[0] == '%' && cell->column == 0);
}

static void trim(struct cell *cell) {
    /* A name keeps the end of its "[s]". */
    bool keeps_brackets = strpbrk(cell->text, "[{") != NULL;
    while (cell->length && (cell->text[cell->length - 1] == ' ' ||
                            (!keeps_brackets && is_bracket(cell->text[cell->length - 1]))))
        cell->text[--cell->length] = '\0';
}

void cells_rewind(struct cells *cells) {
    characters_rewind(&cells->text);
    cells->column = 0;
}

bool cells_next(struct cells *cells, struct cell *cell) {
    struct characters *text = &cells->text;
    if (text->current == END_OF_TEXT && cells->column == 0)
        return false;
    memset(cell, 0, offsetof(struct cell, text) + 1);
    cell->line = text->line;
    cell->column = cells->column;
    cell->spaces_may_group = cells->delimiter == ';';

    skip_padding(cells);
    if (cell->line == cells->uncommented_line && cell->column == 0 && text->current == '#') {
        characters_advance(text);
        skip_padding(cells);
    }
    if (text->current == '"')
        take_quoted(text, cell);
    take_plain(cells, cell);
    trim(cell);
    if (opens_comment(cell)) {
        skip_line(text);
        cell->is_cut = false;
        cell->text[cell->length = 0] = '\0';
    }
    cell->ends_row = ends_line(text->current);
    cells->column = cell->ends_row ? 0 : cells->column + 1;
    characters_advance(text);
    return true;
}
