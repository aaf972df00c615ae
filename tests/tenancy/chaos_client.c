/* tenancy-chaos-client CODE SEED works and checks its results until SIGTERM, and reconnects when
 * its context is lost. It prints a dot for each right result, an 'i' when it recovers from an
 * interruption, and an 'r' when it reconnects. One buffer stays throughout a connection. */
#include <gpud.h>

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SMALL_COUNT 2000
/* Enough to go through the library's staging buffers. */
#define LARGE_COUNT 200000
#define MOST_STEPS 8

static volatile sig_atomic_t stopping;
static unsigned seed;
static uint32_t expected[LARGE_COUNT], found[LARGE_COUNT], kept[SMALL_COUNT];

static void stop(int signal) {
    stopping = signal;
}

static uint32_t draw(uint32_t limit) {
    return (uint32_t)rand_r(&seed) % limit;
}

_Noreturn static void die(const char *what, const char *why) {
    fprintf(stderr, "chaos client %d: %s: %s\n", getpid(), what, why);
    exit(EXIT_FAILURE);
}

/* The loss of the context is the only failure that may happen. */
static bool survives(gpud_status status) {
    if (status != GPUD_OK && status != GPUD_CONTEXT_LOST)
        die(gpud_status_name(status), gpud_error_message());
    return status == GPUD_OK;
}

static void report(char event) {
    putchar(event);
    fflush(stdout);
}

static bool check_contents(gpud_connection *gpu, gpud_buffer buffer, size_t size,
                           const char *what) {
    memset(found, 0xa5, size);
    if (!survives(gpud_read(gpu, found, buffer, 0, size)))
        return false;
    if (memcmp(found, expected, size) != 0)
        die(what, "it holds the wrong data");
    return true;
}

static bool advance(gpud_connection *gpu, gpud_kernel kernel, gpud_stream stream,
                    gpud_buffer buffer, uint32_t count) {
    uint32_t addend = draw(UINT32_MAX);
    for (uint32_t i = 0; i < count; i++)
        expected[i] = expected[i] * 31 + addend;
    gpud_launch_options options = {sizeof options, .threads = {count}, .stream = stream};
    gpud_arg args[] = {gpud_arg_buffer(buffer, 0), gpud_arg_uint(count), gpud_arg_uint(addend)};
    return survives(gpud_launch(gpu, kernel, &options, args, 3));
}

static bool run_round(gpud_connection *gpu, gpud_kernel kernel) {
    uint32_t count = 1 + draw(draw(16) == 0 ? LARGE_COUNT : SMALL_COUNT);
    size_t size = count * sizeof *expected;
    gpud_buffer buffer = 0;
    gpud_stream stream = 0;
    void *mapping = NULL;
    memset(expected, 0, size);
    if (!survives(draw(4) == 0 ? gpud_host_alloc(gpu, size, &buffer, &mapping)
                               : gpud_alloc(gpu, size, &buffer)) ||
        !check_contents(gpu, buffer, size, "a new buffer") ||
        !survives(gpud_stream_create(gpu, NULL, &stream)))
        return false;

    for (uint32_t i = 0; i < count; i++)
        expected[i] = draw(UINT32_MAX);
    bool alive =
        survives(gpud_copy_async(gpu, gpud_at(buffer, 0), gpud_host(expected), size, stream));
    for (uint32_t steps = 1 + draw(MOST_STEPS); alive && steps > 0; steps--)
        alive = advance(gpu, kernel, stream, buffer, count);
    if (!alive || !survives(gpud_stream_wait(gpu, stream)))
        return false;
    if (mapping && memcmp(mapping, expected, size) != 0)
        die("a wait", "it reported work that was not done");
    return check_contents(gpu, buffer, size, "a result") &&
           survives(gpud_stream_destroy(gpu, stream)) && survives(gpud_free(gpu, buffer));
}

static bool check_kept(gpud_connection *gpu, gpud_buffer buffer) {
    memcpy(expected, kept, sizeof kept);
    return check_contents(gpu, buffer, sizeof kept, "the buffer that stays");
}

/* What the round has left behind is freed with the connection. */
static bool recover(gpud_connection *gpu) {
    bool ok = survives(gpud_recover(gpu, NULL));
    if (ok)
        report('i');
    return ok;
}

static void work(gpud_connection *gpu, const char *code_path) {
    gpud_module module = 0;
    gpud_kernel kernel = 0;
    gpud_buffer buffer = 0;
    for (size_t i = 0; i < SMALL_COUNT; i++)
        kept[i] = draw(UINT32_MAX);
    while (!survives(gpud_module_load_file(gpu, code_path, &module)) ||
           !survives(gpud_kernel_find(gpu, module, "advance", &kernel)) ||
           !survives(gpud_alloc(gpu, sizeof kept, &buffer)) ||
           !survives(gpud_write(gpu, buffer, 0, kept, sizeof kept)))
        if (!recover(gpu))
            return;
    while (!stopping) {
        if (run_round(gpu, kernel) && check_kept(gpu, buffer))
            report('.');
        else if (!recover(gpu))
            return;
    }
}

int main(int argc, char **argv) {
    if (argc != 3)
        die("usage", "tenancy-chaos-client CODE SEED");
    seed = (unsigned)strtoul(argv[2], NULL, 10);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = stop}, NULL);

    gpud_connect_options options = {sizeof options, .flags = draw(3) ? 0 : GPUD_CONNECT_NO_RING};
    gpud_connection *gpu = NULL;
    while (!stopping) {
        if (gpu)
            report('r');
        if (survives(gpu ? gpud_reconnect(&gpu) : gpud_connect(&options, &gpu)))
            work(gpu, argv[1]);
    }
    gpud_disconnect(gpu);
    return EXIT_SUCCESS;
}
