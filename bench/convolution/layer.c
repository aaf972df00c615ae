#include "bench/convolution/layer.h"

#include <err.h>
#include <stdint.h>
#include <stdlib.h>

void *layer_new_data(const struct layer *layer, size_t size) {
    size_t count = size / sizeof(uint32_t) + 1;
    uint32_t *words = malloc(count * sizeof *words);
    if (!words)
        err(EXIT_FAILURE, "cannot hold a tensor");
    /* Either sign, and a magnitude from 1/8 to 1/2, as two halves or as a float. */
    uint32_t random_bits = layer->is_half ? 0x87ff87ff : 0x80ffffff;
    uint32_t exponent = layer->is_half ? 0x30003000 : 0x3e000000;
    uint64_t state = size;
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005U + 1;
        words[i] = ((uint32_t)(state >> 32) & random_bits) | exponent;
    }
    return words;
}
