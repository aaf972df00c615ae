#include "util/strv.h"

#include "util/text.h"

#include <string.h>

static bool make_room(struct strv *strv) {
    if (strv->count + 2 <= strv->capacity)
        return true;
    size_t capacity = MAX(2 * strv->capacity, 16);
    char **items = reallocarray(strv->items, capacity, sizeof *items);
    if (!items)
        return false;
    strv->items = items;
    strv->capacity = capacity;
    return true;
}

void strv_printf(struct strv *strv, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *string = text_format_list(format, arguments);
    va_end(arguments);
    if (!string || !make_room(strv)) {
        free(string);
        strv->failed = true;
        return;
    }
    strv->items[strv->count++] = string;
    strv->items[strv->count] = NULL;
}

void strv_add(struct strv *strv, const char *string) {
    if (string)
        strv_printf(strv, "%s", string);
}

void strv_add_all(struct strv *strv, const char *const *items, size_t count) {
    for (size_t i = 0; i < count; i++)
        strv_add(strv, items[i]);
}

void strv_split(struct strv *strv, const char *list, const char *separators) {
    for (size_t size; list && *(list += strspn(list, separators)); list += size) {
        size = strcspn(list, separators);
        strv_printf(strv, "%.*s", (int)size, list);
    }
}

void strv_clear(struct strv *strv) {
    for (size_t i = 0; i < strv->count; i++)
        free(strv->items[i]);
    free(strv->items);
    *strv = (struct strv){0};
}

bool strv_contains(const struct strv *strv, const char *string) {
    for (size_t i = 0; i < strv->count; i++)
        if (strcmp(strv->items[i], string) == 0)
            return true;
    return false;
}
