#include "formats/text/numeral.h"

#include "common/macros.h"
#include "common/number.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

struct translation {
    const char *from;
    char *to;
};

static size_t copy_digits(struct translation *t) {
    size_t count = 0;
    for (; *t->from >= '0' && *t->from <= '9'; count++)
        *t->to++ = *t->from++;
    return count;
}

static void copy_sign(struct translation *t) {
    if (*t->from == '-' || *t->from == '+')
        *t->to++ = *t->from++;
}

/* Returns the count of digits, and stops before a separator that makes no groups of three. */
static size_t copy_whole_part(struct translation *t, char mark, bool spaces_may_group) {
    bool starts_with_zero = *t->from == '0';
    size_t count = copy_digits(t);
    char separator = *t->from;
    bool may_group = separator == (mark == '.' ? ',' : '.') || separator == '\'' ||
                     (separator == ' ' && spaces_may_group);
    if (!may_group || starts_with_zero || count < 1 || count > 3)
        return count;
    while (*t->from == separator && strspn(t->from + 1, "0123456789") == 3) {
        t->from++;
        count += copy_digits(t);
    }
    return count;
}

static bool translate_decimal(const struct cell *cell, char mark, struct translation t) {
    copy_sign(&t);
    size_t digits = copy_whole_part(&t, mark, cell->spaces_may_group);
    bool has_mark = *t.from == mark;
    if (has_mark) {
        t.from++;
        *t.to++ = '.';
        digits += copy_digits(&t);
    }
    if (*t.from && strchr("eEdD", *t.from)) { /* Fortran writes 1.0D+03 */
        t.from++;
        *t.to++ = 'e';
        copy_sign(&t);
        if (copy_digits(&t) == 0)
            return false;
    }
    *t.to = '\0';
    return digits > 0 && (!*t.from || (has_mark && strcmp(t.from, "f") == 0));
}

bool numeral_translate(const struct cell *cell, char mark, char plain[CELL_SIZE]) {
    if (cell->is_cut)
        return false;
    if (translate_decimal(cell, mark, (struct translation){cell->text, plain}))
        return true;
    /* That leaves 0xff, NaN, Inf and TRUE. */
    if (starts_like_number(cell->text) && !strpbrk(cell->text, "xX"))
        return false;
    for (size_t i = 0; i <= cell->length; i++)
        plain[i] = (char)tolower((unsigned char)cell->text[i]);
    return number_is_valid(plain);
}

static bool marks_missing_value(const char *text) {
    static const char *const marks[] = {"", "-", "?", ".", "NA", "N/A", "null", "None"};
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strcasecmp(text, marks[i]) == 0)
            return true;
    return *text == '#';
}

enum spelling numeral_classify(const struct cell *cell, char mark) {
    char plain[CELL_SIZE];
    if (mark || !strpbrk(cell->text, ".,")) {
        if (numeral_translate(cell, (char)(mark ? mark : '.'), plain))
            return SPELLING_PLAIN;
    } else {
        bool with_point = numeral_translate(cell, '.', plain);
        bool with_comma = numeral_translate(cell, ',', plain);
        if (with_point && with_comma)
            return strchr(cell->text, ',') ? SPELLING_MAYBE_COMMA : SPELLING_MAYBE_POINT;
        if (with_point || with_comma)
            return with_point ? SPELLING_POINT : SPELLING_COMMA;
    }
    /* A currency's sign does not make a word of a number. */
    const char *text = cell->text + strspn(cell->text, "$€£¥( ");
    return starts_like_number(text) || marks_missing_value(cell->text) ? SPELLING_BROKEN
                                                                       : SPELLING_WORD;
}
