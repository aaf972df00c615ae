#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Chained, so that leak checkers still tell these blocks from real leaks. */
static struct block {
    struct block *next;
    max_align_t data[];
} * blocks;

void *allocate(size_t count, size_t size) {
    size_t bytes;
    struct block *block = NULL;
    if (!__builtin_mul_overflow(count, size, &bytes) &&
        !__builtin_add_overflow(bytes, sizeof *block, &bytes))
        block = calloc(1, bytes);
    if (!block) {
        fputs("gpuctl: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    block->next = blocks;
    blocks = block;
    return block->data;
}

const void *memory_mark(void) {
    return blocks;
}

void memory_release(const void *mark) {
    for (struct block *next; blocks != mark; blocks = next) {
        next = blocks->next;
        free(blocks);
    }
}

char *text_format_list(const char *format, va_list list) {
    char *formatted;
    int length = vasprintf(&formatted, format, list);
    if (length < 0)
        return text_copy(format, strlen(format));
    char *text = text_copy(formatted, (size_t)length);
    free(formatted);
    return text;
}

char *text_format(const char *format, ...) {
    va_list list;
    va_start(list, format);
    char *text = text_format_list(format, list);
    va_end(list);
    return text;
}

char *text_copy(const char *text, size_t length) {
    return memcpy(allocate(length + 1, 1), text, length);
}

void words_add(struct words *words, const char *word) {
    if (words->count == words->capacity) {
        words->capacity = 2 * words->capacity + 8;
        const char **items = allocate(words->capacity, sizeof *items);
        for (size_t i = 0; i < words->count; i++)
            items[i] = words->items[i];
        words->items = items;
    }
    words->items[words->count++] = word;
}

bool words_contain(const struct words *words, const char *word) {
    for (size_t i = 0; i < words->count; i++)
        if (strcmp(words->items[i], word) == 0)
            return true;
    return false;
}

char *words_join(const struct words *words, const char *separator) {
    size_t size = 1;
    for (size_t i = 0; i < words->count; i++)
        size += strlen(words->items[i]) + strlen(separator);
    char *text = allocate(size, 1), *end = text;
    for (size_t i = 0; i < words->count; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), words->items[i]);
    return text;
}

struct words words_split(const char *text, char separator) {
    struct words parts = {0};
    do {
        const char *end = strchrnul(text, separator);
        words_add(&parts, text_copy(text, (size_t)(end - text)));
        text = end;
    } while (*text++);
    return parts;
}
