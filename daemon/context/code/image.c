#include "daemon/context/code/image.h"

#include "daemon/context/memory/heap.h"
#include "proto/codec.h"
#include "proto/limits.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

/* An image with no more kernels than this loads them all at once, even by symbol. On NVIDIA each
 * later one needs an idle window of its own. */
#define EAGER_FUNCTION_LIMIT 64

struct param_class param_class_of(const wire_param *param) {
    bool is_scalar = strcmp(param->kind, "scalar") == 0;
    bool may_be_pointer = strcmp(param->kind, "pointer") == 0 || strcmp(param->kind, "opaque") == 0;
    return (struct param_class){is_scalar ? scalar_from_name(param->scalar) : SCALAR_NONE,
                                may_be_pointer && param->size == sizeof(void *)};
}

/* A program comes from a process that ran a client's input, so its figures are checked. */
static bool param_fits(const wire_param *param, uint64_t room) {
    if (param->size == 0 || param->size > room || param->offset > room - param->size ||
        param->count > param->size ||
        scalar_size(param_class_of(param).scalar) * MAX(param->count, 1) > param->size)
        return false;
    for (size_t i = 0; i < param->fields.count; i++)
        if (!param_fits(&param->fields.items[i], param->size))
            return false;
    return true;
}

static bool expand_layout(const wire_entry *entry, wire_signature *signature, msgpack_zone *zone) {
    struct param_place place;
    size_t count = MIN(entry->layout.size / sizeof place, ARGUMENTS_SIZE_LIMIT + 1);
    wire_param *params = zone_allocate(zone, count, sizeof *params);
    for (size_t i = 0; params && i < count; i++) {
        memcpy(&place, (const char *)entry->layout.data + i * sizeof place, sizeof place);
        params[i] =
            (wire_param){"", "", place.is_pointer ? "pointer" : "opaque", place.offset, place.size};
    }
    *signature = (wire_signature){signature->name, signature->name, {count, params}};
    return params != NULL;
}

/* The function has a label only if this succeeds. */
static bool prepare_function(struct function *function, const struct image *image,
                             struct error *error) {
    const wire_entry *entry = function->entry;
    msgpack_zone *zone = image->zone;
    wire_signature *signature = &function->info.signature;
    *signature = entry->signature;
    if (image->by_symbol && !expand_layout(entry, signature, zone))
        return fail_no_memory(error);
    SCOPED_TEXT label = text_format("kernel '%s'", signature->name);
    struct param_class *classes = zone_allocate(zone, signature->params.count, sizeof *classes);
    function->classes = classes;
    function->cost = zone_allocate(zone, 1, sizeof *function->cost);
    function->arguments_size = 0;
    if (!classes || !function->cost || !label)
        return fail_no_memory(error);
    for (size_t i = 0; entry->symbol && i < signature->params.count; i++) {
        const wire_param *param = &signature->params.items[i];
        if (!param_fits(param, ARGUMENTS_SIZE_LIMIT) || param->offset < function->arguments_size)
            return fail(error, STATUS_INVALID_CODE,
                        "parameter %zu of %s does not fit the %zu bytes of a launch", i + 1, label,
                        ARGUMENTS_SIZE_LIMIT);
        classes[i] = param_class_of(param);
        function->arguments_size = param->offset + param->size;
    }
    function->label = zone_text(zone, label, strlen(label));
    return function->label || fail_no_memory(error);
}

static bool is_lazy(const struct image *image) {
    return image->by_symbol && image->program.entries.count > EAGER_FUNCTION_LIMIT;
}

static enum printing printing_of(const wire_program *program) {
    if (program->prints_to_runtime)
        return PRINTS_TO_RUNTIME;
    return program->output_symbol ? PRINTS_TO_RING : PRINTS_NOTHING;
}

static bool prepare(struct code_cache *cache, struct image *image, struct object *module,
                    const wire_program *program, struct error *error) {
    wire_program without_code = *program;
    without_code.code.size = 0;
    if (!wire_clone(wire_program_type(), &without_code, &image->program, image->zone, error))
        return false;
    size_t count = image->program.entries.count;
    image->functions = zone_allocate(image->zone, count, sizeof *image->functions);
    image->variables =
        zone_allocate(image->zone, program->variables.count, sizeof *image->variables);
    if (!image->functions || !image->variables)
        return fail_no_memory(error);
    image->printing = printing_of(program);
    for (size_t i = 0; i < count; i++) {
        struct function *function = &image->functions[i];
        const wire_entry *entry = &image->program.entries.items[i];
        bool is_silent = entry->silent && image->printing == PRINTS_TO_RUNTIME;
        *function =
            (struct function){module, is_silent ? PRINTS_NOTHING : image->printing, entry, image};
        if (!is_lazy(image) && !prepare_function(function, image, error))
            return false;
    }
    image->code = loaded_code_get(cache, program, error);
    return image->code != NULL;
}

struct image *image_new(struct code_cache *cache, struct object *module,
                        const wire_program *program, bool by_symbol, struct error *error) {
    msgpack_zone *zone = msgpack_zone_new(4 * KIB);
    struct image *image = zone ? zone_allocate(zone, 1, sizeof *image) : NULL;
    if (image)
        *image = (struct image){.zone = zone, .by_symbol = by_symbol};
    else
        error_set_no_memory(error);
    if (image && prepare(cache, image, module, program, error))
        return image;
    msgpack_zone_free(zone);
    return NULL;
}

bool image_charge(struct image *image, struct account *account, size_t source_size,
                  struct error *error) {
    const wire_program *program = &image->program;
    uint64_t size = source_size + MIN(image->code->size, CODE_SIZE_LIMIT);
    for (size_t i = 0; i < program->variables.count; i++)
        size += MIN(program->variables.items[i].param.size, 1024 * GIB);
    return charge_take(&image->charge, account, RESOURCE_DEVICE_MEMORY, size, error);
}

bool function_occupancy(const struct function *function, uint64_t block_threads,
                        uint64_t shared_bytes, uint64_t *blocks, struct error *error) {
    int count = 0;
    hipError_t result = hip.hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        &count, function->handle, (int)block_threads, shared_bytes);
    *blocks = (unsigned)count;
    return hip_check(result, function->label, error);
}

/* Of those that keep the most threads resident, the largest, as HIP chooses. */
static bool find_best_block(struct function *function, uint64_t wave_size, struct error *error) {
    wire_kernel *info = &function->info;
    uint64_t most = 0, blocks;
    info->best_block_threads = info->max_block_threads;
    for (uint64_t threads = wave_size; threads <= info->max_block_threads; threads += wave_size) {
        if (!function_occupancy(function, threads, 0, &blocks, error))
            return false;
        if (blocks * threads >= most) {
            most = blocks * threads;
            info->best_block_threads = threads;
        }
    }
    return true;
}

bool function_load(struct function *function, const struct image *image, const wire_device *device,
                   struct error *error) {
    wire_kernel *info = &function->info;
    const struct {
        hipFunction_attribute attribute;
        uint64_t *value;
    } attributes[] = {
        {HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &info->max_block_threads},
        {HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &info->static_shared_bytes},
        {HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &info->local_bytes},
        {HIP_FUNC_ATTRIBUTE_NUM_REGS, &info->registers},
    };
    hipError_t result =
        hip.hipModuleGetFunction(&function->handle, image->code->handle, function->entry->symbol);
    for (size_t i = 0; i < COUNT_OF(attributes) && result == hipSuccess; i++) {
        int value = 0;
        result = hip.hipFuncGetAttribute(&value, attributes[i].attribute, function->handle);
        *attributes[i].value = (unsigned)value;
    }
    info->partial_blocks = function->entry->partial_blocks && hip.hipExtModuleLaunchKernel;
    info->max_dynamic_shared_bytes =
        device->max_shared_bytes - MIN(info->static_shared_bytes, device->max_shared_bytes);
    return hip_check(result, function->label, error) &&
           find_best_block(function, device->wave_size, error);
}

static bool connect_output(struct image *image, const struct heap *heap,
                           struct printf_buffer *output, struct error *error) {
    struct variable pointer = {0};
    void *ring = printf_buffer_ring(output, error);
    return ring &&
           hip_check(hip.hipModuleGetGlobal(&pointer.address, &pointer.size, image->code->handle,
                                            image->program.output_symbol),
                     "cannot find where the code prints", error) &&
           device_copy(pointer.address, &ring, MIN(sizeof ring, pointer.size), heap->worker_stream,
                       error);
}

bool image_load(struct image *image, const wire_device *device, const struct heap *heap,
                struct printf_buffer *output, struct error *error) {
    const wire_program *program = &image->program;
    bool ok = loaded_code_load(image->code, error);
    hipModule_t module = image->code->handle;
    for (size_t i = 0; ok && !is_lazy(image) && i < program->entries.count; i++)
        if (image->functions[i].entry->symbol)
            ok = function_load(&image->functions[i], image, device, error);
    /* One that the runtime does not find is reported when a client asks for it. */
    for (size_t i = 0; ok && i < program->variables.count; i++)
        if (hip.hipModuleGetGlobal(&image->variables[i].address, &image->variables[i].size, module,
                                   program->variables.items[i].symbol) != hipSuccess)
            image->variables[i].address = NULL;
    for (size_t i = 0; ok && i < program->variables.count; i++)
        ok = variable_note_pointers(&image->variables[i], heap->worker_stream, error);
    ok = ok && (image->printing != PRINTS_TO_RING || !output ||
                connect_output(image, heap, output, error));
    if (!ok && error->status == STATUS_DEVICE_ERROR)
        error->status = STATUS_INVALID_CODE;
    return ok;
}

static int compare_symbol(const void *symbol, const void *function) {
    return strcmp(symbol, entry_symbol(((const struct function *)function)->entry));
}

struct function *image_find_symbol(struct image *image, const char *symbol, struct error *error) {
    struct function *function = bsearch(symbol, image->functions, image->program.entries.count,
                                        sizeof *function, compare_symbol);
    if (!function)
        error_set(error, STATUS_NOT_FOUND, "no kernel has the symbol '%s'", symbol);
    else if (!function->entry->symbol)
        error_set(error, STATUS_INVALID_CODE, "kernel '%s' cannot be used: %s",
                  function->entry->signature.name,
                  function->entry->problem ? function->entry->problem : "it has no code");
    else if (function->label || prepare_function(function, image, error))
        return function;
    return NULL;
}

void image_release(struct image *image) {
    if (!image)
        return;
    for (size_t i = 0; i < image->program.variables.count; i++)
        variable_clear(&image->variables[i]);
    loaded_code_release(image->code, &image->charge);
    msgpack_zone_free(image->zone);
}

static void snapshot_kernel(struct snapshot *snapshot, struct image *image,
                            struct function *function, const wire_device *device,
                            struct error *error) {
    if (!snapshot_number(snapshot, function->label != NULL))
        return;
    bool is_loaded = snapshot_number(snapshot, function->handle != NULL);
    if (snapshot->is_restoring && !function->label && !prepare_function(function, image, error))
        snapshot_fail(snapshot, error_text(error));
    snapshot_raw(snapshot, function->cost, sizeof *function->cost);
    if (snapshot->is_restoring && is_loaded && !function->handle && error->status == STATUS_OK)
        function_load(function, image, device, error);
}

static struct image *restore_image(struct snapshot *snapshot, const struct image_site *site,
                                   wire_program *program, wire_bytes code, bool by_symbol,
                                   struct error *error) {
    program->code = program->is_unwrapped ? (wire_bytes){0} : code;
    struct image *image = image_new(site->cache, site->module, program, by_symbol, error);
    if (!image || !loaded_code_set_image(image->code, code, error))
        snapshot_fail(snapshot, error_text(error));
    if (error->status == STATUS_OK)
        image_load(image, site->device, site->heap, site->output, error);
    return image;
}

void image_snapshot(struct snapshot *snapshot, const struct image_site *site,
                    struct image **pointer, struct error *error) {
    const struct image *saved = *pointer;
    wire_program program = saved ? saved->program : (wire_program){0};
    snapshot_wire(snapshot, wire_program_type(), &program);
    bool by_symbol = snapshot_number(snapshot, saved && saved->by_symbol);
    wire_bytes code = loaded_code_snapshot(snapshot, saved ? saved->code : NULL);
    if (!saved)
        *pointer = restore_image(snapshot, site, &program, code, by_symbol, error);
    struct image *image = *pointer;
    charge_snapshot(snapshot, site->accounts, &image->charge);
    for (size_t i = 0; i < program.entries.count; i++)
        snapshot_kernel(snapshot, image, &image->functions[i], site->device, error);
    for (size_t i = 0; i < program.variables.count; i++)
        variable_snapshot(snapshot, &image->variables[i], site->has_copies);
}
