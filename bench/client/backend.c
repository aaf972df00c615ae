#include "bench/client/backend.h"

#include "util/clock.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gpud_connect_options options;
static const char *code_path; /* NULL to compile */
static gpud_connection *connection;
static gpud_module module;
/* Each is 0 until its first use. */
static gpud_kernel kernels[KERNEL_COUNT];
static gpud_event marks[MARK_COUNT];
static gpud_graph graph;
static gpud_stream streams[STREAM_LIMIT] = {GPUD_DEFAULT_STREAM};

void backend_check(gpud_status status) {
    if (status != GPUD_OK)
        backend_fail("%s", gpud_error_message());
}

const gpud_connect_options *backend_options(void) {
    return &options;
}

gpud_connection *backend_connection(void) {
    return connection;
}

static void load_kernels(void) {
    backend_check(code_path ? gpud_module_load_file(connection, code_path, &module)
                            : gpud_compile(connection, bench_kernels, NULL, &module));
    memset(kernels, 0, sizeof kernels);
}

void backend_open(const struct environment *environment, const struct client_settings *settings) {
    options = (gpud_connect_options){
        .struct_size = sizeof options,
        .socket = *environment->socket ? environment->socket : NULL,
        .device = environment->device,
        .context = settings->own_context ? "bench-apart" : environment->context,
        .flags = settings->over_socket ? GPUD_CONNECT_NO_RING : 0,
        .priority = settings->high_priority ? -1 : 0,
        .weight = settings->weight,
        .reserve_units = settings->reserve_units,
    };
    code_path = settings->from_source ? NULL : environment->code;
    backend_check(gpud_connect(&options, &connection));
    load_kernels();
}

void backend_open_streams(size_t count) {
    /* The default stream is among them, and must not hold up the others. */
    gpud_stream_options own_context = {.struct_size = sizeof own_context,
                                       .flags = GPUD_STREAM_NON_BLOCKING};
    for (size_t i = 1; i < count; i++)
        if (!streams[i])
            backend_check(gpud_stream_create(connection, &own_context, &streams[i]));
}

void backend_join_thread(void) {
    /* Any thread may use a connection. */
}

void backend_add_idle_connection(void) {
    static gpud_connection **idle;
    static size_t count;
    gpud_connection **longer = reallocarray(idle, count + 1, sizeof(gpud_connection *));
    if (!longer)
        errx(1, "out of memory");
    idle = longer;
    backend_check(gpud_connect(&options, &idle[count++]));
}

void backend_connect_anew(void) {
    gpud_disconnect(connection);
    backend_check(gpud_connect(&options, &connection));
}

void backend_reconnect(void) {
    backend_check(gpud_reconnect(&connection));
    memset(marks, 0, sizeof marks);
    load_kernels();
}

void backend_reload(void) {
    char define[64];
    snprintf(define, sizeof define, "-Dhog=hog%" PRIu64, clock_now());
    gpud_compile_options unseen = {
        .struct_size = sizeof unseen, .options = (const char *[]){define}, .option_count = 1};
    backend_check(gpud_module_unload(connection, module));
    backend_check(gpud_compile(connection, bench_kernels, &unseen, &module));
    memset(kernels, 0, sizeof kernels);
}

uint64_t backend_free_memory(void) {
    const gpud_device_info *device = NULL;
    backend_check(gpud_device_describe(connection, &device));
    uint64_t size = device ? device->free_memory : 0;
    gpud_info_free(device);
    return size;
}

struct memory backend_alloc(size_t size) {
    struct memory memory = {0};
    backend_check(gpud_alloc(connection, size, &memory.handle));
    return memory;
}

struct memory backend_alloc_pinned(size_t size) {
    struct memory memory = {0};
    backend_check(gpud_host_alloc(connection, size, &memory.handle, &memory.mapping));
    return memory;
}

void backend_free(struct memory memory) {
    backend_check(gpud_free(connection, memory.handle));
}

static gpud_ref ref_of(struct memory memory) {
    return memory.handle ? gpud_at(memory.handle, 0) : gpud_host(memory.mapping);
}

void backend_copy(struct memory to, struct memory from, size_t size) {
    backend_check(gpud_copy_async(connection, ref_of(to), ref_of(from), size, GPUD_DEFAULT_STREAM));
}

void backend_read(void *to, struct memory from, size_t size) {
    backend_check(gpud_read(connection, to, from.handle, 0, size));
}

/* Returns how many there are. */
static size_t arguments_of(const struct launch *launch, gpud_arg args[3]) {
    args[0] = gpud_arg_uint(launch->number);
    args[1] = gpud_arg_buffer(launch->memory.handle, 0);
    if (!launch->scratch.handle)
        return 2;
    args[2] = gpud_arg_buffer(launch->scratch.handle, 0);
    return 3;
}

gpud_kernel backend_kernel(enum kernel_id id) {
    gpud_kernel *kernel = &kernels[id];
    if (!*kernel)
        backend_check(gpud_kernel_find(connection, module, kernel_names[id], kernel));
    return *kernel;
}

static void launch_on(gpud_stream stream, const struct launch *launch) {
    gpud_launch_options shape = {.struct_size = sizeof shape,
                                 .grid = {launch->blocks},
                                 .block = {launch->threads},
                                 .stream = stream};
    gpud_arg args[3];
    size_t count = arguments_of(launch, args);
    backend_check(gpud_launch(connection, backend_kernel(launch->kernel), &shape, args, count));
}

void backend_launch(const struct launch *launch) {
    launch_on(streams[launch->stream], launch);
}

static void capture(const struct launch *chain, size_t length) {
    if (graph)
        backend_check(gpud_graph_destroy(connection, graph));
    backend_open_streams(2);
    backend_check(gpud_capture_begin(connection, streams[1]));
    for (size_t i = 0; i < length; i++)
        launch_on(streams[1], &chain[i]);
    backend_check(gpud_capture_end(connection, streams[1], &graph));
}

void backend_launch_graph(const struct launch *chain, size_t length) {
    static size_t built;
    if (built != length)
        capture(chain, length);
    built = length;
    gpud_arg args[CHAIN_LENGTH][3];
    gpud_node_args nodes[CHAIN_LENGTH];
    for (size_t i = 0; i < length; i++)
        nodes[i] = (gpud_node_args){args[i], arguments_of(&chain[i], args[i])};
    backend_check(gpud_graph_launch_with(connection, graph, GPUD_DEFAULT_STREAM, nodes, length));
}

void backend_mark(size_t mark) {
    gpud_event_options untimed = {.struct_size = sizeof untimed, .flags = GPUD_EVENT_NO_TIMING};
    if (!marks[mark])
        backend_check(gpud_event_create(connection, &untimed, &marks[mark]));
    backend_check(gpud_event_record(connection, marks[mark], GPUD_DEFAULT_STREAM));
}

void backend_wait_for_stream(size_t stream) {
    backend_check(gpud_stream_wait(connection, streams[stream]));
}

void backend_wait_for_mark(size_t mark) {
    backend_check(gpud_event_wait(connection, marks[mark], NULL));
}

void backend_wait_yielding(void) {
    /* libgpud's every wait is. */
    backend_wait();
}
