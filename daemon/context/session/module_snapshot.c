/* Saves and restores modules and their kernels. A successor loads the code again at once. */
#include "daemon/context/session/module.h"

#include <stdlib.h>

/* Only now do the addresses in the copies lead to where their memory has gone. */
static void apply_copies(void *subject) {
    struct module *module = subject;
    const struct image *image = module->variables;
    SCOPED_ERROR(error);
    for (size_t i = 0; image && i < image->program.variables.count; i++)
        if (!variable_apply_copy(&image->variables[i], module->context->heap.worker_stream,
                                 &error) &&
            module->session)
            error_set(&module->session->restore_error, STATUS_CONTEXT_LOST,
                      "the variables of %s cannot be set again: %s", module->source.name,
                      error_text(&error));
    object_release(&module->object);
}

static void images_snapshot(struct snapshot *snapshot, struct module *module) {
    struct context *context = module->context;
    struct session *session = module->session;
    struct image_site site = {&context->code_cache,
                              &module->object,
                              &context->device,
                              &context->heap,
                              session ? &session->output : NULL,
                              &context->accounts,
                              !session || !session->variables.is_copying};
    SCOPED_ERROR(error);
    snapshot_for_each(snapshot, image, &module->images, struct image, in_module) {
        image_snapshot(snapshot, &site, &image, &error);
        if (snapshot->is_restoring)
            module_add_image(module, image);
    }
    if (error.status != STATUS_OK && session)
        error_set(&session->restore_error, STATUS_CONTEXT_LOST, "%s cannot be loaded again: %s",
                  module->source.name, error_text(&error));
}

void *module_snapshot(struct snapshot *snapshot, void *object) {
    struct module *module = object;
    SCOPED_ERROR(error);
    wire_source source = module ? module->source : (wire_source){0};
    struct session *session =
        module && module->session && module->session->is_saved ? module->session : NULL;
    snapshot_wire(snapshot, wire_source_type(), &source);
    session_ref(snapshot, &session);
    if (!module) {
        module =
            snapshot_add(snapshot, module_new_in(snapshot->owner, &source, &error), apply_copies);
        if (session)
            module_join(module, session);
    }
    snapshot_bytes(snapshot, &module->dependents);
    SNAPSHOT(snapshot, module->unloaded);
    if (snapshot_number(snapshot, list_linked(&module->in_published)))
        variable_copies_note_published(module);
    images_snapshot(snapshot, module);
    return module;
}

void function_snapshot(struct snapshot *snapshot, const struct function **pointer) {
    const struct function *function = snapshot->is_restoring ? NULL : *pointer;
    struct module *module = function ? (struct module *)function->module : NULL;
    object_snapshot_unowned(snapshot, &module);
    size_t index =
        snapshot_number(snapshot, function ? (size_t)(function - function->image->functions) : 0);
    list_for_each(image, &module->images, struct image, in_module) {
        if (snapshot_number(snapshot, function && function->image == image)) {
            *pointer = &image->functions[index];
            return;
        }
    }
    snapshot_fail(snapshot, "a kernel is in none of its module's images");
}

void *kernel_snapshot(struct snapshot *snapshot, void *object) {
    struct kernel *kernel = object;
    if (!kernel) {
        kernel = object_restored(snapshot, calloc(1, sizeof *kernel));
        kernel->object = object_new(&kernel_type);
    }
    function_snapshot(snapshot, &kernel->function);
    if (snapshot->is_restoring)
        object_retain(kernel->function->module);
    return kernel;
}
