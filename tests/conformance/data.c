/* Host memory that lasts for one test, and the random data in it. */
#include "suite.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct block {
    struct block *next;
    max_align_t data[];
};

static struct block *blocks;
static uint64_t random_state;

void *zeros(size_t size) {
    struct block *block = calloc(1, sizeof *block + size);
    if (!block)
        fail_test("no memory for %zu bytes", size);
    block->next = blocks;
    blocks = block;
    return block->data;
}

void data_release(void) {
    while (blocks) {
        struct block *next = blocks->next;
        free(blocks);
        blocks = next;
    }
}

void *duplicate(const void *data, size_t size) {
    return memcpy(zeros(size), data, size);
}

char *text(const char *format, ...) {
    char *formatted = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&formatted, format, arguments);
    va_end(arguments);
    if (size < 0)
        fail_test("no memory for '%s'", format);
    char *kept = duplicate(formatted, (size_t)size + 1);
    free(formatted);
    return kept;
}

char *decimal(uint64_t number) {
    return text("%" PRIu64, number);
}

void random_restart(const char *test) {
    random_state = settings.seed;
    for (; *test; test++)
        random_state = random_bits() ^ (unsigned char)*test;
}

/* SplitMix64. */
uint64_t random_bits(void) {
    uint64_t bits = random_state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

uint32_t random_below(uint64_t limit) {
    return (uint32_t)(random_bits() % limit);
}

void *random_bytes(size_t size) {
    size_t count = size / sizeof(uint64_t) + 1;
    uint64_t *words = zeros(count * sizeof *words);
    for (size_t i = 0; i < count; i++)
        words[i] = random_bits();
    return words;
}

float *random_floats(size_t count) {
    float *values = zeros(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)random_below(1 << 24) / (1 << 23) - 1;
    return values;
}
