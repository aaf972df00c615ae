#include "daemon/conv/builtin/builtin.h"

#include "daemon/conv/builtin/geometry.h"
#include "proto/codec.h"
#include "util/embed.h"

#include <stdatomic.h>
#include <string.h>

/* Every device takes this many blocks. */
#define GRID_LIMIT (UINT64_C(1) << 20)

EMBED_TEXT(builtin_kernels_text, BUILTIN_DIRECTORY "/kernels.hip");
EMBED_TEXT(builtin_geometry_text, BUILTIN_DIRECTORY "/geometry.h");

struct builtin_solver {
    struct solver solver;
    struct geometry geometry;
};

static const char *const algorithms[BUILTIN_COUNT] = {"gpud-plain", "gpud-tiled", "gpud-pooling",
                                                      "gpud-matmul"};
static const char *const kernel_names[BUILTIN_COUNT] = {"plain", "tiled", "pooling", "matmul"};

static struct {
    msgpack_zone *zone;
    wire_program program;
    hipModule_t module;
    hipFunction_t functions[BUILTIN_COUNT];
    atomic_bool loaded;
} builtin;

wire_source builtin_source(const char *arch) {
    static wire_file header;
    header = (wire_file){"geometry.h", {builtin_geometry_text, strlen(builtin_geometry_text)}};
    return (wire_source){.arch = arch,
                         .name = "gpud-convolution.hip",
                         .text = {builtin_kernels_text, strlen(builtin_kernels_text)},
                         .headers = {1, &header}};
}

bool builtin_keep(const wire_program *program, struct error *error) {
    if (builtin.zone)
        return true;
    SCOPED_ZONE(zone);
    wire_program *copy = &builtin.program;
    /* The runtimes read an image in place, so it must be aligned. */
    if (!zone || !wire_clone(wire_program_type(), program, copy, zone, error) ||
        !(copy->code.data = zone_text(zone, program->code.data, program->code.size)))
        return fail_no_memory(error);
    builtin.zone = zone;
    zone = NULL;
    return true;
}

static bool find_function(enum builtin_algorithm algorithm, struct error *error) {
    for (size_t i = 0; i < builtin.program.entries.count; i++) {
        const wire_entry *entry = &builtin.program.entries.items[i];
        if (entry->symbol && strcmp(entry->signature.name, kernel_names[algorithm]) == 0)
            return hip_check(hip.hipModuleGetFunction(&builtin.functions[algorithm], builtin.module,
                                                      entry->symbol),
                             algorithms[algorithm], error);
    }
    return fail(error, STATUS_INVALID_CODE, "the compiler has made no kernel for %s",
                algorithms[algorithm]);
}

bool builtin_load(struct error *error) {
    if (builtin.loaded)
        return true;
    hipModule_t module = builtin.module;
    if (!module && !hip_check(hip.hipModuleLoadData(&module, builtin.program.code.data),
                              "the device does not load gpud's own kernels", error))
        return false;
    builtin.module = module;
    for (enum builtin_algorithm algorithm = 0; algorithm < BUILTIN_COUNT; algorithm++)
        if (!find_function(algorithm, error))
            return false;
    builtin.loaded = true;
    return true;
}

bool builtin_is_loaded(void) {
    return builtin.loaded;
}

const wire_program *builtin_program(void) {
    return &builtin.program;
}

static struct strides strides_of(const struct tensor *tensor) {
    struct strides strides = {(int64_t)tensor->strides[0], (int64_t)tensor->strides[1],
                              .vector_shift = __builtin_ctzll(tensor->vector_length)};
    for (size_t axis = 2; axis < tensor->rank; axis++)
        strides.spatial[axis + SPATIAL_LIMIT - tensor->rank] = (int64_t)tensor->strides[axis];
    return strides;
}

static struct geometry matmul_geometry(const struct problem *problem) {
    return (struct geometry){.input = strides_of(&problem->input),
                             .weights = strides_of(&problem->weights),
                             .output = strides_of(&problem->output),
                             .axes = {{.output = (int64_t)problem->output.lengths[1]}},
                             .batch = (int64_t)problem->output.lengths[0],
                             .group_inputs = (int64_t)problem->input.lengths[2],
                             .group_outputs = (int64_t)problem->output.lengths[2]};
}

static bool open_solver(struct solver *solver, struct error *error) {
    (void)error;
    static const enum element elements[] = {[SCALAR_F32] = ELEMENT_FLOAT,
                                            [SCALAR_F16] = ELEMENT_HALF,
                                            [SCALAR_BF16] = ELEMENT_BFLOAT16};
    const struct problem *problem = &solver->problem;
    const struct window *window = &problem->window;
    struct geometry *geometry = &((struct builtin_solver *)solver)->geometry;
    if (problem_is_matmul(problem)) {
        *geometry = matmul_geometry(problem);
        geometry->element = (int32_t)elements[problem->input.type];
        return true;
    }
    *geometry = (struct geometry){
        .input = strides_of(&problem->input),
        .output = strides_of(&problem->output),
        .axes = {{.input = 1, .output = 1, .window = 1}},
        .batch = (int64_t)problem->input.lengths[0],
        .groups = (int64_t)window->groups,
        .group_inputs = (int64_t)(problem->input.lengths[1] / window->groups),
        .group_outputs = (int64_t)(problem->output.lengths[1] / window->groups),
        .element = (int32_t)elements[problem->input.type],
        .takes_maximum = window->operation == OPERATION_MAX,
        .counts_padding = window->operation == OPERATION_AVERAGE_PADDED,
    };
    if (problem_is_convolution(problem))
        geometry->weights = strides_of(&problem->weights);
    for (size_t i = 0; i < window->dimensions; i++)
        geometry->axes[i + SPATIAL_LIMIT - window->dimensions] =
            (struct axis){(int64_t)problem->input.lengths[2 + i],
                          (int64_t)problem->output.lengths[2 + i],
                          (int64_t)window->lengths[i],
                          (int64_t)problem->shape.padding_before[i],
                          (int64_t)window->stride[i],
                          (int64_t)window->dilation[i]};
    return true;
}

static uint64_t count_positions(const struct problem *problem) {
    return problem->output.element_count / problem->output.lengths[1];
}

static bool query(struct solver *solver, unsigned algorithm, uint64_t *size, struct error *error) {
    const struct problem *problem = &solver->problem;
    *size = 0;
    if (problem_is_convolution(problem) != (algorithm <= BUILTIN_TILED) ||
        problem_is_matmul(problem) != (algorithm == BUILTIN_MATMUL))
        return fail(error, STATUS_INVALID_ARGUMENT, "%s is for another operation",
                    algorithms[algorithm]);
    return algorithm != BUILTIN_TILED ||
           MAX(problem->weights.element_count, count_positions(problem)) <= INT32_MAX ||
           fail(error, STATUS_UNSUPPORTED, "%s takes under 2^31 weights and output positions",
                algorithms[algorithm]);
}

static uint64_t count_tiles(uint64_t length) {
    return (length - 1) / TILE_LENGTH + 1;
}

static bool run(struct solver *solver, unsigned algorithm, const struct operands *operands,
                hipStream_t stream, struct error *error) {
    const struct problem *problem = &solver->problem;
    struct geometry *geometry = &((struct builtin_solver *)solver)->geometry;
    uint64_t blocks = (problem->output.element_count - 1) / BLOCK_THREADS + 1;
    if (algorithm == BUILTIN_TILED)
        blocks = problem->window.groups * count_tiles((uint64_t)geometry->group_outputs) *
                 count_tiles(count_positions(problem));
    if (algorithm == BUILTIN_MATMUL)
        blocks = problem->output.lengths[0] * count_tiles(problem->output.lengths[1]) *
                 count_tiles(problem->output.lengths[2]);
    struct operands values = *operands;
    void *arguments[] = {geometry, &values.input, &values.weights, &values.output};
    return hip_check(hip.hipModuleLaunchKernel(builtin.functions[algorithm],
                                               (unsigned)MIN(blocks, GRID_LIMIT), 1, 1,
                                               BLOCK_THREADS, 1, 1, 0, stream, arguments, NULL),
                     algorithms[algorithm], error);
}

const struct provider builtin_provider = {
    .name = "gpud",
    .algorithms = algorithms,
    .algorithm_count = BUILTIN_COUNT,
    .solver_size = sizeof(struct builtin_solver),
    .open = open_solver,
    .query = query,
    .run = run,
};
