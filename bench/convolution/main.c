/* gpud-bench-convolution: find and forward through the daemon, beside cuDNN called directly.
 *
 * Three processes go through the layers, one after the other: the direct one, a client that only
 * finds, and a second client. The daemon is the one that libgpud finds, and must serve the GPU that
 * is CUDA's first. */
#include "bench/convolution/side.h"
#include "bench/worker/statistics.h"
#include "proto/clock.h"
#include "proto/macros.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define BATCHES 5
#define BATCH_TIME (10 * MILLISECOND)
#define WARM_UP_RUNS 10

/* All but the first are layers of ResNet-50. */
static const struct layer shapes[] = {
    {"3x3, 3 to 64 at 32", 128, 3, 32, 64, 3, 1},
    {"7x7/2, 3 to 64 at 224", 32, 3, 224, 64, 7, 2},
    {"3x3, 64 to 64 at 56", 32, 64, 56, 64, 3, 1},
    {"1x1, 512 to 128 at 28", 32, 512, 28, 128, 1, 1},
    {"3x3, 256 to 256 at 14", 32, 256, 14, 256, 3, 1},
    {"1x1, 512 to 2048 at 7", 32, 512, 7, 2048, 1, 1},
};

#define LAYER_COUNT (2 * COUNT_OF(shapes))

/* Times are in microseconds. */
struct figures {
    double find, forward;
    char algorithm[40];
};

static struct layer layer_at(size_t index) {
    struct layer layer = shapes[index % COUNT_OF(shapes)];
    layer.is_half = index >= COUNT_OF(shapes);
    return layer;
}

static double time_runs(const struct side *side, unsigned count) {
    uint64_t start = clock_now();
    side->run(count);
    return (double)(clock_now() - start) / count;
}

static double time_forward(const struct side *side) {
    side->run(1);
    unsigned count = 1 + (unsigned)(BATCH_TIME / time_runs(side, WARM_UP_RUNS));
    double times[BATCHES];
    for (size_t i = 0; i < BATCHES; i++)
        times[i] = time_runs(side, count);
    return quantile(times, BATCHES, 0.5) / MICROSECOND;
}

static void measure(const struct side *side, bool forwards, struct figures *figures) {
    side->open();
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        struct layer layer = layer_at(i);
        side->describe(&layer);
        uint64_t start = clock_now();
        side->find();
        figures[i].find = (double)(clock_now() - start) / MICROSECOND;
        if (forwards) {
            snprintf(figures[i].algorithm, sizeof figures->algorithm, "%s", side->prepare());
            figures[i].forward = time_forward(side);
        }
        side->release();
        fprintf(stderr, "%s, %s, %s: find %.0f µs", side->name, layer.is_half ? "f16" : "f32",
                layer.name, figures[i].find);
        if (forwards)
            fprintf(stderr, ", %s %.1f µs", figures[i].algorithm, figures[i].forward);
        fputc('\n', stderr);
    }
}

static const struct figures *measure_apart(const struct side *side, bool forwards) {
    struct figures *figures = mmap(NULL, LAYER_COUNT * sizeof *figures, PROT_READ | PROT_WRITE,
                                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = figures == MAP_FAILED ? -1 : fork();
    if (child == 0) {
        measure(side, forwards, figures);
        _exit(EXIT_SUCCESS);
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        err(EXIT_FAILURE, "cannot run a process");
    if (status != 0)
        errx(EXIT_FAILURE, "the %s process has failed", side->name);
    return figures;
}

int main(int argc, char **argv) {
    if (argc > 1)
        errx(2, "takes no argument, not '%s'; $GPUD_SOCKET names the daemon", argv[1]);
    const struct figures *direct = measure_apart(&cudnn_side, true);
    const struct figures *first = measure_apart(&gpud_side, false);
    const struct figures *second = measure_apart(&gpud_side, true);
    puts("| Layer | Type | Direct, µs | gpud, µs | Speed | Direct find, ms | First find, ms | "
         "Second find, µs | Sooner | Algorithms |\n|---|---|--:|--:|--:|--:|--:|--:|--:|---|");
    double direct_finds = 0, second_finds = 0;
    for (size_t i = 0; i < LAYER_COUNT; i++) {
        struct layer layer = layer_at(i);
        direct_finds += direct[i].find;
        second_finds += second[i].find;
        printf("| %s | %s | %.1f | %.1f | %.2f× | %.1f | %.1f | %.0f | %.0f× | %s, %s |\n",
               layer.name, layer.is_half ? "f16" : "f32", direct[i].forward, second[i].forward,
               direct[i].forward / second[i].forward, direct[i].find / 1000, first[i].find / 1000,
               second[i].find, direct[i].find / second[i].find, direct[i].algorithm,
               second[i].algorithm);
    }
    printf("\nAll finds: %.0f ms directly, and %.2f ms in the second client, %.0f× sooner.\n",
           direct_finds / 1000, second_finds / 1000, direct_finds / second_finds);
    return EXIT_SUCCESS;
}
