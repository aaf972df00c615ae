/* Holds much device memory, as a service does its model's weights, and checks every word of it. */
#include "bench/worker/workload.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

#define BUFFER_LIMIT 1024

static struct memory buffers[BUFFER_LIMIT];

static size_t buffer_count(void) {
    return MIN(workload_sizes.amount, BUFFER_LIMIT);
}

static size_t words_per_buffer(void) {
    return workload_sizes.held_bytes / buffer_count() / sizeof(uint64_t);
}

static void prepare(void) {
    size_t words = words_per_buffer(), size = words * sizeof(uint64_t);
    uint64_t *data = workload_allocate(words, sizeof *data);
    for (size_t i = 0; i < buffer_count(); i++) {
        for (size_t k = 0; k < words; k++)
            data[k] = scramble(i * words + k);
        buffers[i] = backend_alloc(size);
        backend_copy(buffers[i], pageable_memory(data), size);
        backend_wait();
    }
    free(data);
}

static void check(void) {
    size_t words = words_per_buffer();
    uint64_t *data = workload_allocate(words, sizeof *data);
    for (size_t i = 0; i < buffer_count(); i++) {
        backend_read(data, buffers[i], words * sizeof *data);
        for (size_t k = 0; k < words; k++)
            if (data[k] != scramble(i * words + k))
                errx(1, "wrong result: word %zu of buffer %zu is %#" PRIx64, k, i, data[k]);
    }
    free(data);
}

const struct workload workload_weights = {prepare, NULL, check};
