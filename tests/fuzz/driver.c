/* Stands in for libFuzzer: `fuzz-TARGET [-runs=N] FILE...` replays the files, and then N mutations
 * of them, which are the same each time. */
#include "tests/fuzz/fuzz.h"

#include <string.h>

#define INPUT_LIMIT (1 << 20)

struct sample {
    size_t size;
    uint8_t data[INPUT_LIMIT];
};

static size_t random_below(size_t limit) {
    static unsigned short state[3] = {1, 2, 3};
    return (size_t)nrand48(state) % limit;
}

static void sample_read(struct sample *sample, const char *path) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    sample->size = fread(sample->data, 1, sizeof sample->data, file);
    fclose(file);
}

static void sample_mutate(struct sample *sample) {
    size_t at = random_below(sample->size), from = random_below(sample->size);
    size_t run = 1 + random_below(8), room = sample->size - (at > from ? at : from);
    run = run < room ? run : room;
    switch (random_below(8)) {
    case 0:
        sample->size = at;
        break;
    case 1:
        memmove(sample->data + at, sample->data + at + run, sample->size - at - run);
        sample->size -= run;
        break;
    case 2:
        memmove(sample->data + at, sample->data + from, run);
        break;
    case 3:
        memset(sample->data + at, random_below(2) ? 0 : 0xff, run);
        break;
    case 4:
        sample->data[at] ^= (uint8_t)(1 << random_below(8));
        break;
    default:
        sample->data[at] = (uint8_t)random_below(256);
    }
}

/* The copy has no room to spare, so that a sanitizer sees a read past its end. */
static void sample_run(const struct sample *sample) {
    uint8_t *copy = malloc(sample->size ? sample->size : 1);
    REQUIRE(copy);
    LLVMFuzzerTestOneInput(memcpy(copy, sample->data, sample->size), sample->size);
    free(copy);
}

int main(int argc, char **argv) {
    static const char runs_option[] = "-runs=";
    static struct sample sample;
    size_t runs = 0;
    char **paths = argv + 1;
    if (*paths && strncmp(*paths, runs_option, strlen(runs_option)) == 0)
        runs = strtoul(*paths++ + strlen(runs_option), NULL, 10);
    size_t count = (size_t)(argv + argc - paths);
    if (count == 0) {
        fprintf(stderr, "usage: %s [-runs=N] FILE...\n", argv[0]);
        return 2;
    }
    for (size_t run = 0; run < count + runs; run++) {
        sample_read(&sample, paths[run % count]);
        for (size_t left = run < count ? 0 : 1 + random_below(6); left && sample.size; left--)
            sample_mutate(&sample);
        sample_run(&sample);
    }
    return EXIT_SUCCESS;
}
