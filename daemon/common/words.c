#include "daemon/common/words.h"

#include "proto/text.h"

static bool make_room(struct words *words) {
    if (words->count + 2 <= words->capacity)
        return true;
    size_t capacity = MAX(2 * words->capacity, 16);
    char **items = reallocarray(words->items, capacity, sizeof *items);
    if (!items)
        return false;
    words->items = items;
    words->capacity = capacity;
    return true;
}

void words_printf(struct words *words, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *word = text_format_list(format, arguments);
    va_end(arguments);
    if (!word || !make_room(words)) {
        free(word);
        words->failed = true;
        return;
    }
    words->items[words->count++] = word;
    words->items[words->count] = NULL;
}

void words_add(struct words *words, const char *word) {
    if (word)
        words_printf(words, "%s", word);
}

void words_add_all(struct words *words, const char *const *items, size_t count) {
    for (size_t i = 0; i < count; i++)
        words_add(words, items[i]);
}

void words_clear(struct words *words) {
    for (size_t i = 0; i < words->count; i++)
        free(words->items[i]);
    free(words->items);
    *words = (struct words){0};
}
