/* What the fuzz targets share. Each links with libFuzzer, or else with driver.c. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

_Noreturn static inline void require_failed(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

/* Unlike assert, it stays in every build. */
#define REQUIRE(condition) ((condition) ? (void)0 : require_failed(__FILE__, __LINE__, #condition))

/* An input, read as a series of choices. Past its end every choice is 0. */
struct choices {
    const uint8_t *data;
    size_t size;
};

/* Returns a number below `count`, from as few bytes as can hold one. */
static inline uint64_t choose(struct choices *choices, uint64_t count) {
    uint64_t value = 0;
    for (uint64_t rest = count - 1; rest > 0 && choices->size > 0; rest >>= 8, choices->size--)
        value = value << 8 | *choices->data++;
    return value % count;
}

#define CHOOSE_FROM(choices, array) ((array)[choose(choices, sizeof(array) / sizeof((array)[0]))])
