#include "tests/bench/side.h"

#include "tests/bench/server.h"

#include <gpud.h>
#include <limits.h>
#include <stdio.h>

static gpud_connection *connection;
static char code_path[PATH_MAX]; /* empty to compile */
static gpud_module module;
static gpud_kernel kernels[KERNEL_COUNT];
static gpud_event marks[MARK_COUNT];

static void check(gpud_status status) {
    if (status != GPUD_OK)
        side_fail("%s", gpud_error_message());
}

static void find_kernels(void) {
    check(gpud_kernel_find(connection, module, "job", &kernels[KERNEL_JOB]));
    check(gpud_kernel_find(connection, module, "hog", &kernels[KERNEL_HOG]));
}

static void furnish_connection(void) {
    check(*code_path ? gpud_module_load_file(connection, code_path, &module)
                     : gpud_compile(connection, bench_kernels, NULL, &module));
    find_kernels();
    gpud_event_options untimed = {.struct_size = sizeof untimed, .flags = GPUD_EVENT_NO_TIMING};
    for (size_t i = 0; i < MARK_COUNT; i++)
        check(gpud_event_create(connection, &untimed, &marks[i]));
}

void side_open(const char *address, const char *folder, const struct tenant *tenant) {
    gpud_connect_options options = {
        .struct_size = sizeof options,
        .socket = address,
        .device = "0",
        .context = *tenant->context ? tenant->context : "default",
        .flags = tenant->over_socket ? GPUD_CONNECT_NO_RING : 0,
        .priority = tenant->high_priority ? -1 : 0,
        .weight = tenant->weight,
        .reserve_units = tenant->reserve_units,
    };
    if (tenant->precompiled)
        snprintf(code_path, sizeof code_path, "%s/" SERVER_CODE_FILE, folder);
    check(gpud_connect(&options, &connection));
    furnish_connection();
}

void side_reconnect(void) {
    check(gpud_reconnect(&connection));
    furnish_connection();
}

void side_recompile(void) {
    check(gpud_module_unload(connection, module));
    check(gpud_compile(connection, bench_kernels_anew(), NULL, &module));
    find_kernels();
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

void side_free(struct memory memory) {
    check(gpud_free(connection, memory.handle));
}

void side_copy(struct memory to, struct memory from, size_t size) {
    check(gpud_copy_async(connection, gpud_at(to.handle, 0), gpud_at(from.handle, 0), size,
                          GPUD_DEFAULT_STREAM));
}

void side_launch(enum kernel_id kernel, unsigned blocks, unsigned threads, uint64_t number,
                 struct memory memory) {
    gpud_launch_options shape = {.struct_size = sizeof shape, .grid = {blocks}, .block = {threads}};
    const gpud_arg args[] = {gpud_arg_uint(number), gpud_arg_buffer(memory.handle, 0)};
    check(gpud_launch(connection, kernels[kernel], &shape, args, COUNT_OF(args)));
}

void side_mark(size_t mark) {
    check(gpud_event_record(connection, marks[mark], GPUD_DEFAULT_STREAM));
}

void side_wait(void) {
    check(gpud_stream_wait(connection, GPUD_DEFAULT_STREAM));
}

void side_wait_for_mark(size_t mark) {
    check(gpud_event_wait(connection, marks[mark], NULL));
}
