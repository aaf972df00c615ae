#include "daemon/context/session/module.h"

#include "daemon/context/session/buffer.h"
#include "proto/codec.h"

#include <stdlib.h>
#include <string.h>

static void destroy_module(struct object *object) {
    struct module *module = (struct module *)object;
    list_remove(&module->in_session);
    list_remove(&module->in_published);
    graph_cache_forget(&module->context->batcher.cache, object);
    for (struct image *image; (image = list_pop(&module->images, struct image, in_module));)
        image_release(image);
    sealed_file_close(&module->file);
    bytes_clear(&module->dependents);
    msgpack_zone_free(module->zone);
    free(module);
}

static void destroy_kernel(struct object *object) {
    struct kernel *kernel = (struct kernel *)object;
    object_release(kernel->function->module);
    free(kernel);
}

const struct object_type module_type = {"module", destroy_module, .snapshot = module_snapshot};
const struct object_type kernel_type = {"kernel", destroy_kernel, .snapshot = kernel_snapshot};
SNAPSHOT_CONSTANT(module_type);
SNAPSHOT_CONSTANT(kernel_type);

struct module *module_new_in(struct context *context, const wire_source *source,
                             struct error *error) {
    struct module *module = malloc(sizeof *module);
    if (!module) {
        error_set_no_memory(error);
        return NULL;
    }
    *module = (struct module){.object = object_new(&module_type),
                              .context = context,
                              .zone = msgpack_zone_new(KIB),
                              .file = SEALED_FILE_CLOSED};
    list_init(&module->images);
    list_init(&module->in_session);
    list_init(&module->in_published);
    if (!module->zone)
        error_set_no_memory(error);
    else if (wire_clone(wire_source_type(), source, &module->source, module->zone, error))
        return module;
    object_release(&module->object);
    return NULL;
}

void module_join(struct module *module, struct session *session) {
    module->session = session;
    list_append(&session->modules, &module->in_session);
}

struct module *module_new(struct session *session, const wire_source *source, struct error *error) {
    struct module *module = module_new_in(session->context, source, error);
    if (module)
        module_join(module, session);
    return module;
}

void modules_disown(struct session *session) {
    for (struct module *module; (module = list_pop(&session->modules, struct module, in_session));)
        module->session = NULL;
}

/* Only the first image can have variables. */
void module_add_image(struct module *module, struct image *image) {
    const wire_program *program = &image->program;
    bool is_first = list_empty(&module->images);
    list_append(&module->images, &image->in_module);
    for (size_t i = 0; is_first && i < program->variables.count; i++) {
        module->variables = image;
        module->variables_size += image->variables[i].size;
        if (module->session)
            module->session->variables.kernels_write |= !program->variables.items[i].is_constant;
    }
}

void module_unload(struct handle_table *table, struct handle *handle) {
    struct module *module = (struct module *)handle->object;
    module->unloaded = true;
    for (size_t at = 0; at < bytes_size(&module->dependents); at += sizeof(uint64_t)) {
        uint64_t id;
        memcpy(&id, bytes_data(&module->dependents) + at, sizeof id);
        struct handle *dependent = handle_table_lookup(table, id);
        if (dependent)
            handle_table_remove(table, dependent);
    }
    handle_table_remove(table, handle);
}

static bool add_dependent(struct module *module, uint64_t id, struct error *error) {
    if (!bytes_reserve(&module->dependents, sizeof id))
        return fail_no_memory(error);
    bytes_append(&module->dependents, &id, sizeof id);
    return true;
}

bool kernel_bind(struct handle *handle, struct module *module, const struct function *function,
                 struct error *error) {
    struct kernel *kernel =
        add_dependent(module, handle->id, error) ? malloc(sizeof *kernel) : NULL;
    if (!kernel)
        return fail_no_memory(error);
    *kernel = (struct kernel){object_new(&kernel_type), function};
    object_retain(&module->object);
    handle_bind(handle, &kernel->object);
    return true;
}

struct image *module_first_image(const struct module *module) {
    return list_first(&module->images, struct image, in_module);
}

bool module_describe(const struct module *module, wire_module *info, msgpack_zone *zone,
                     struct error *error) {
    const wire_program *program = &module_first_image(module)->program;
    size_t kernel_count = module->source.by_symbol ? 0 : program->entries.count;
    wire_signature *kernels = zone_allocate(zone, kernel_count, sizeof *kernels);
    wire_param *globals = zone_allocate(zone, program->variables.count, sizeof *globals);
    if (!kernels || !globals)
        return fail_no_memory(error);
    *info = (wire_module){program->log, {0, kernels}, {program->variables.count, globals}};
    for (size_t i = 0; i < program->variables.count; i++)
        globals[i] = program->variables.items[i].param;
    for (size_t i = 0; i < kernel_count; i++) {
        const wire_entry *entry = &program->entries.items[i];
        if (!entry->problem || !strchr(entry->signature.name, '<'))
            kernels[info->kernels.count++] = entry->signature;
    }
    return true;
}

bool module_list_symbols(const struct module *module, wire_symbol_list *list, msgpack_zone *zone,
                         struct error *error) {
    const wire_program *program = &module_first_image(module)->program;
    if (!module->source.by_symbol)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "%s was not loaded by symbol; its description lists its kernels",
                    module->source.name);
    const char **symbols = zone_allocate(zone, program->entries.count, sizeof *symbols);
    if (!symbols)
        return fail_no_memory(error);
    for (size_t i = 0; i < program->entries.count; i++)
        symbols[i] = entry_symbol(&program->entries.items[i]);
    *list = (wire_symbol_list){{program->entries.count, symbols}};
    return true;
}

struct buffer *module_add_global(struct handle_table *table, uint64_t id, struct module *module,
                                 const char *name, struct error *error) {
    const struct variable *variable = module_find_variable(module, name, error);
    struct buffer *buffer =
        variable ? buffer_new_global(module->context, &module->object, variable, error) : NULL;
    if (!buffer || !handle_table_add(table, id, &buffer->object, error))
        return NULL;
    if (add_dependent(module, id, error))
        return buffer;
    handle_table_remove(table, handle_table_lookup(table, id));
    return NULL;
}
