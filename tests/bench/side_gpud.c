#include "tests/bench/side.h"

#include <err.h>
#include <gpud.h>
#include <string.h>

static gpud_connection *connection;
static gpud_kernel job;

static void check(gpud_status status) {
    if (status != GPUD_OK)
        errx(1, "%s", gpud_error_message());
}

void side_open(int count, char **arguments) {
    if (count != 2)
        errx(2, "a worker takes a socket's path, and 'ring' or 'socket'");
    gpud_connect_options options = {
        .struct_size = sizeof options,
        .socket = arguments[0],
        .device = "0",
        .flags = strcmp(arguments[1], "socket") == 0 ? GPUD_CONNECT_NO_RING : 0,
    };
    gpud_module module;
    check(gpud_connect(&options, &connection));
    check(gpud_compile(connection, bench_kernels, NULL, &module));
    check(gpud_kernel_find(connection, module, "job", &job));
}

struct memory side_alloc(size_t size) {
    struct memory memory = {0};
    check(gpud_alloc(connection, size, &memory.handle));
    return memory;
}

struct memory side_alloc_pinned(size_t size) {
    struct memory memory = {0};
    check(gpud_host_alloc(connection, size, &memory.handle, &memory.mapping));
    return memory;
}

void side_copy(struct memory to, struct memory from, size_t size) {
    check(gpud_copy_async(connection, gpud_at(to.handle, 0), gpud_at(from.handle, 0), size,
                          GPUD_DEFAULT_STREAM));
}

void side_launch_job(uint64_t ticks, struct memory runs) {
    static const gpud_launch_options shape = {
        .struct_size = sizeof shape, .grid = {1}, .block = {JOB_THREADS}};
    const gpud_arg args[] = {gpud_arg_uint(ticks), gpud_arg_buffer(runs.handle, 0)};
    check(gpud_launch(connection, job, &shape, args, 2));
}

void side_wait(void) {
    check(gpud_stream_wait(connection, GPUD_DEFAULT_STREAM));
}
