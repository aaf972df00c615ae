#include "common/nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    LONGEST_NAME = 63,
    MOST_LISTED = 20
};

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* How many letters are missing, extra, wrong or swapped with their neighbour. */
static size_t count_slips(const char *a, const char *b) {
    size_t rows = strlen(a), columns = strlen(b), slips[LONGEST_NAME + 1][LONGEST_NAME + 1];
    if (rows > LONGEST_NAME || columns > LONGEST_NAME)
        return SIZE_MAX;
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t least = i + j;
            if (i > 0 && j > 0)
                least = MIN(MIN(slips[i - 1][j], slips[i][j - 1]) + 1,
                            slips[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                least = MIN(least, slips[i - 2][j - 2] + 1);
            slips[i][j] = least;
        }
    return slips[rows][columns];
}

const char *nearest_hint(const char *word, const struct words *names) {
    word += strspn(word, "-");
    size_t length = strlen(word), tolerated = length < 2 ? 0 : (length + 3) / 4, fewest = SIZE_MAX;
    const char *nearest = NULL;
    for (size_t i = 0; i < names->count; i++) {
        const char *name = names->items[i] + strspn(names->items[i], "-");
        size_t slips = count_slips(word, name);
        if (length >= 3 && strncmp(word, name, length) == 0)
            slips = MIN(slips, 1);
        if (slips <= tolerated && slips < fewest) {
            fewest = slips;
            nearest = names->items[i];
        }
    }
    return nearest ? text_format("; did you mean '%s'?", nearest) : "";
}

const char *nearest_hint_or_list(const char *word, const struct words *names, const char *lead) {
    const char *hint = nearest_hint(word, names);
    if (*hint)
        return hint;
    struct words listed = {names->items, MIN(names->count, MOST_LISTED)};
    return text_format("; %s %s%s", lead, listed.count ? words_join(&listed, ", ") : "none",
                       listed.count < names->count ? ", ..." : "");
}
