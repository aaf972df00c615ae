#include "tests/fuzz/dispatch/stand_ins.h"

#include "daemon/ipc/shared_memory.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>
#include <sys/socket.h>

#define LIST_OF(array)                                                                             \
    { COUNT_OF(array), array }

static struct context context;
static struct server server;

static const wire_param span_fields[] = {
    {.name = "data", .type_name = "float *", .kind = "pointer", .size = 8},
    {"size", "short[2]", "scalar", .offset = 8, .size = 4, .scalar = "i16", .count = 2},
};
static const wire_param plain_params[] = {
    {"x", "float *", "pointer", .size = 8, .scalar = "f32", .element_size = 4},
    {"n", "int", "scalar", .offset = 8, .size = 4, .scalar = "i32"},
};
static const wire_param struct_params[] = {
    {"span", "Span", "struct", .size = 16, .fields = LIST_OF(span_fields)},
    {"by", "half", "scalar", .offset = 16, .size = 2, .scalar = "f16"},
};
/* The last is there only when it is asked for. */
static const wire_entry entries[] = {
    {{"scale", "scale(float *x, int n)", LIST_OF(plain_params)}, "scale", "(float *, int)"},
    {{"ns::move", "ns::move(Span span, half by)", LIST_OF(struct_params)}, "move", "(Span, half)"},
    {{"each", "each<N>(float *x, int n)", .is_template = true}},
    {{"each<1>", "each<1>(float *x, int n)", LIST_OF(plain_params)}, "each1", "(float *, int)"},
};
static float table[64];
static const wire_variable variables[] = {
    {{"table", "float[64]", "opaque", .size = sizeof table}, "table"},
};

static void answer_build(struct rpc_peer *peer, uint32_t id, const wire_source *source) {
    SCOPED_ERROR(error);
    error_set(&error, STATUS_COMPILE_FAILED, "the source is empty");
    wire_program program = {.code = {"code", 4},
                            .log = "",
                            .entries = {COUNT_OF(entries) - (source->kernels.count == 0), entries},
                            .variables = LIST_OF(variables),
                            .foreign = source->precompiled};
    rpc_reply(peer, id, method_build(), source->text.size > 0 || source->in_file ? &program : NULL,
              &error);
    fd_queue_clear(peer->socket.received);
}

static void on_supervisor_call(struct rpc_peer *peer, uint32_t id, const struct method *method,
                               const union internal_params *params) {
    if (method == method_build())
        answer_build(peer, id, &params->build.source);
    else if (method == method_locate())
        rpc_reply(peer, id, method, &(wire_whereabouts){""}, NULL);
}

static void on_end(struct rpc_peer *peer, const struct error *error) {
    (void)peer;
    require_failed(__FILE__, __LINE__, error_text(error));
}

static void on_fault(void *owner, const char *cause) {
    (void)owner;
    require_failed(__FILE__, __LINE__, cause);
}

/* A module is a block of its own, so that a sanitizer sees one that is used late or never freed. */
static hipError_t load(hipModule_t *module, const void *image) {
    *module = (hipModule_t)strdup(image);
    return hipSuccess;
}

static hipError_t unload(hipModule_t module) {
    free(module);
    return hipSuccess;
}

static hipError_t get_function(hipFunction_t *function, hipModule_t module, const char *name) {
    (void)name;
    *function = (hipFunction_t)module;
    return hipSuccess;
}

static hipError_t get_global(hipDeviceptr_t *address, size_t *size, hipModule_t module,
                             const char *name) {
    (void)module, (void)name;
    *address = table;
    *size = sizeof table;
    return hipSuccess;
}

static hipError_t get_attribute(int *value, hipFunction_attribute attribute,
                                hipFunction_t function) {
    (void)function;
    *value = attribute == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 512 : 0;
    return hipSuccess;
}

static hipError_t get_occupancy(int *blocks, hipFunction_t function, int block_threads,
                                size_t shared_bytes) {
    (void)function, (void)block_threads, (void)shared_bytes;
    *blocks = 1;
    return hipSuccess;
}

/* Runs nothing, and holds the daemon to the device's limits. */
static hipError_t launch(hipFunction_t function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                         unsigned block_x, unsigned block_y, unsigned block_z,
                         unsigned shared_bytes, hipStream_t stream, void **arguments,
                         void **extra) {
    const wire_device *device = &context.device;
    uint64_t block_threads = (uint64_t)block_x * block_y * block_z;
    REQUIRE(strcmp((const char *)function, "code") == 0 && stream && arguments && !extra);
    REQUIRE(grid_x > 0 && grid_y > 0 && grid_z > 0 && block_threads > 0 && block_threads <= 512);
    REQUIRE(grid_x <= device->max_grid.x && grid_y <= device->max_grid.y &&
            grid_z <= device->max_grid.z && shared_bytes <= device->max_shared_bytes);
    return hipSuccess;
}

static hipError_t launch_cooperative(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                     unsigned grid_z, unsigned block_x, unsigned block_y,
                                     unsigned block_z, unsigned shared_bytes, hipStream_t stream,
                                     void **arguments) {
    return launch(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream,
                  arguments, NULL);
}

static struct rpc_peer *start_supervisor(void) {
    static const struct rpc_handlers ours = {on_supervisor_call, on_end}, theirs = {NULL, on_end};
    static struct rpc_peer supervisor, in_context;
    SCOPED_ERROR(error);
    int pair[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0);
    REQUIRE(rpc_peer_open(&supervisor, uv_default_loop(), pair[0], &ours, &error));
    REQUIRE(rpc_peer_open(&in_context, uv_default_loop(), pair[1], &theirs, &error));
    static struct fd_queue code_files;
    supervisor.socket.received = &code_files;
    return &in_context;
}

static void start_context(void) {
    static struct context_page page;
    SCOPED_ERROR(error);
    struct device_spec spec;
    struct context_config config = {uv_default_loop(), start_supervisor(), &page};
    if (!device_spec_parse("cpu:0", &spec, &error) ||
        !context_init(&context, &config, &spec, &(struct start_params){.protects = true}, &error))
        on_fault(NULL, error_text(&error));
    server_init(&server, &context);
    hip.hipModuleLoadData = load;
    hip.hipModuleUnload = unload;
    hip.hipModuleGetFunction = get_function;
    hip.hipModuleGetGlobal = get_global;
    hip.hipFuncGetAttribute = get_attribute;
    hip.hipModuleOccupancyMaxActiveBlocksPerMultiprocessor = get_occupancy;
    hip.hipModuleLaunchKernel = launch;
    hip.hipModuleLaunchCooperativeKernel = launch_cooperative;
}

struct stand_ins stand_ins_start(void) {
    start_context();

    SCOPED_ERROR(error);
    int fd;
    struct quota_table *quotas = shared_memory_create(sizeof *quotas, &fd, &error);
    REQUIRE(quotas &&
            account_open(&context.accounts, STAND_IN_UID, fd, 0, (wire_bytes){0}, &error));
    quotas->rows_in_use = 1;
    quotas->limits[RESOURCE_DEVICE_MEMORY] = quotas->limits[RESOURCE_PINNED_MEMORY] = 2 * MIB;
    quotas->limits[RESOURCE_QUEUED_WORK] = 512 * MIB;
    quotas->limits[RESOURCE_OBJECTS] = 24;
    return (struct stand_ins){&server, quotas};
}

void stand_ins_turn(bool patient) {
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    uint64_t now = clock_now();
    bool worked = server_serve(&server, now);
    worked |= scheduler_run(&context.scheduler, now);
    worked |= server_flush(&server);
    if (worked || !patient)
        return;
    if (!scheduler_prepare_sleep(&context.scheduler))
        reaper_hurry(&context.reaper);
    nanosleep(&(struct timespec){.tv_nsec = 10 * MICROSECOND}, NULL);
}
