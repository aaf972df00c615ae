#include "client/hip/code/module.h"

#include "client/hip/code/function.h"
#include "client/hip/memory/memory.h"
#include "util/text.h"

#include <search.h>
#include <string.h>

/* The compiler keeps a managed variable's initial value under its name and this. */
#define MANAGED_SUFFIX ".managed"

struct variable {
    const char *name;         /* first, as in a function */
    void *address, *stand_in; /* each NULL until it is needed */
    size_t size;
    gpud_buffer buffer;
    bool is_managed;
};

static void say_wrong_target(const struct device *device) {
    /* The daemon's sentence starts with a method's name, and ends with advice for other users. */
    const char *message = gpud_error_message(), *start = strstr(message, ": ");
    start = start ? start + 2 : message;
    const char *end = strstr(start, "; compile it for");
    bool is_amd = text_starts_with(device->info->arch, "gfx");
    if (!end)
        hip_say("%s", start);
    else
        hip_say("%.*s; build it with gpud-cc, whose code runs on every device%s%s",
                (int)(end - start), start, is_amd ? ", or with hipcc --offload-arch=" : "",
                is_amd ? device->info->arch : "");
}

static hipError_t check_load(struct device *device, gpud_status status) {
    if (status == GPUD_WRONG_TARGET) {
        say_wrong_target(device);
        return hipErrorNoBinaryForGpu;
    }
    return device_check(device, status);
}

static hipError_t wrap(struct device *device, gpud_module id, struct module **module) {
    if (!(*module = malloc(sizeof **module))) {
        gpud_module_unload(device->connection, id);
        return hipErrorOutOfMemory;
    }
    **module = (struct module){device, device->generation, id, .lock = PTHREAD_MUTEX_INITIALIZER};
    return hipSuccess;
}

hipError_t module_load(struct device *device, const void *image, const char *name,
                       struct module **module) {
    TRY(device_connect(device));
    uint64_t size = gpud_code_size(image);
    if (size == 0) {
        hip_say("%s is no code object; make one with gpud-cc --genco, hipcc --genco or hipRTC",
                name);
        return hipErrorInvalidImage;
    }
    gpud_load_options options = {sizeof options, GPUD_LOAD_BY_SYMBOL, name};
    gpud_module id = 0;
    TRY(check_load(device, gpud_module_load_with(device->connection, image, size, &options, &id)));
    return wrap(device, id, module);
}

hipError_t module_load_file(struct device *device, const char *path, struct module **module) {
    TRY(device_connect(device));
    gpud_load_options options = {sizeof options, GPUD_LOAD_BY_SYMBOL};
    gpud_module id = 0;
    TRY(check_load(device, gpud_module_load_file_with(device->connection, path, &options, &id)));
    return wrap(device, id, module);
}

static void release_variable(void *variable) {
    memory_release(((struct variable *)variable)->address);
    memory_release(((struct variable *)variable)->stand_in);
    free(variable);
}

/* Device memory has ended with its connection, and its address may be in use again. */
static void release_old_variable(void *variable) {
    if (((struct variable *)variable)->is_managed)
        release_variable(variable);
    else
        free(variable);
}

void module_unload(struct module *module) {
    if (!module)
        return;
    tdestroy(module->functions, function_free);
    tdestroy(module->variables,
             module_is_current(module) ? release_variable : release_old_variable);
    if (module_is_current(module) && !module->device->lost)
        gpud_module_unload(module->device->connection, module->id);
    pthread_mutex_destroy(&module->lock);
    free(module);
}

/* Under the lock. Returns NULL when memory runs out. */
static struct variable *add_variable(struct module *module, struct variable known) {
    size_t name_size = strlen(known.name) + 1;
    struct variable *variable = malloc(sizeof *variable + name_size);
    if (!variable)
        return NULL;
    known.name = memcpy(variable + 1, known.name, name_size);
    *variable = known;
    if (tsearch(variable, &module->variables, compare_names))
        return variable;
    free(variable);
    return NULL;
}

static hipError_t look_up_variable(struct module *module, const char *name,
                                   struct variable **variable) {
    struct device *device = module->device;
    struct variable **found = tfind(&name, &module->variables, compare_names);
    if (found) {
        *variable = *found;
        return hipSuccess;
    }
    gpud_buffer buffer = 0;
    const gpud_buffer_info *info = NULL;
    TRY(device_check(device, gpud_global_find(device->connection, module->id, name, &buffer)));
    TRY(device_check(device, gpud_buffer_describe(device->connection, buffer, &info)));
    struct variable known = {name, .size = info->size, buffer};
    gpud_info_free(info);
    *variable = add_variable(module, known);
    return *variable ? hipSuccess : hipErrorOutOfMemory;
}

static hipError_t take_address(struct module *module, struct variable *variable,
                               enum address_use use, void **address) {
    void **known = use == ADDRESS_FOR_KERNELS || variable->is_managed ? &variable->address
                                                                      : &variable->stand_in;
    if (!*known)
        TRY(memory_add_variable(module->device, variable->buffer, variable->size, use, known));
    *address = *known;
    return hipSuccess;
}

hipError_t module_find_variable(struct module *module, const char *name, enum address_use use,
                                void **address, size_t *size) {
    struct variable *variable = NULL;
    pthread_mutex_lock(&module->lock);
    hipError_t error = look_up_variable(module, name, &variable);
    if (error == hipSuccess)
        error = take_address(module, variable, use, address);
    pthread_mutex_unlock(&module->lock);
    TRY(error);
    *size = variable->size;
    return hipSuccess;
}

/* On a stream of its own, since the program's streams may be waiting for the caller. */
static hipError_t copy_variable(struct module *module, const char *name, void *host, size_t size,
                                bool is_write) {
    gpud_connection *connection = module->device->connection;
    struct stream *stream = NULL;
    TRY(stream_create_internal(module->device, &stream));
    gpud_copy_options options = {sizeof options, stream->id};
    hipError_t error = device_check(
        module->device,
        is_write
            ? gpud_global_write(connection, module->id, name, 0, gpud_host(host), size, &options)
            : gpud_global_read(connection, gpud_host(host), module->id, name, 0, size, &options));
    stream_destroy(stream);
    return error;
}

hipError_t module_bind_managed(struct module *module, const char *name, void *memory) {
    void *address = memory;
    TRY(memory_kernel_address(module->device, &address));
    hipError_t error = copy_variable(module, name, &address, sizeof address, true);
    /* The compiler may have dropped one that no kernel uses. */
    return error == hipErrorNotFound ? hipSuccess : error;
}

static hipError_t create_managed(struct module *module, const gpud_param *initial) {
    SCOPED_TEXT name = strndup(initial->name, strlen(initial->name) - strlen(MANAGED_SUFFIX));
    struct variable known = {name, .size = initial->size, .is_managed = true};
    if (!name)
        return hipErrorOutOfMemory;
    TRY(memory_alloc_managed(known.size, &known.address));
    if (!add_variable(module, known)) {
        memory_release(known.address);
        return hipErrorOutOfMemory;
    }
    TRY(copy_variable(module, initial->name, known.address, known.size, false));
    return module_bind_managed(module, name, known.address);
}

hipError_t module_create_managed(struct module *module) {
    const gpud_module_info *info = NULL;
    hipError_t error = device_check(
        module->device, gpud_module_describe(module->device->connection, module->id, &info));
    for (size_t i = 0; error == hipSuccess && i < info->global_count; i++)
        if (text_ends_with(info->globals[i]->name, MANAGED_SUFFIX))
            error = create_managed(module, info->globals[i]);
    gpud_info_free(info);
    return error;
}
