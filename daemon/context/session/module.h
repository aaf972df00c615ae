/* A module is a source and the images built from it: one at first, and one more for each template
 * instance that is asked for later. A kernel is an id for one of their functions. */
#pragma once

#include "daemon/context/session/session.h"
#include "daemon/ipc/sealed_file.h"

struct module {
    struct object object;
    struct context *context;
    struct session *session; /* NULL once that has gone, and only a published variable is left */
    struct list in_session, in_published;
    msgpack_zone *zone;
    wire_source source;
    struct sealed_file file; /* in place of the source's text, until it is loaded */
    struct list images;
    struct bytes dependents; /* the ids of its kernels and variables */
    bool unloaded;
    bool has_run;            /* one of its kernels has been queued in this process */
    struct image *variables; /* the first image, once that is loaded, if it has any */
    size_t variables_size;
};

struct kernel {
    struct object object;
    const struct function *function;
};

extern const struct object_type module_type, kernel_type;

struct module *module_new(struct session *session, const wire_source *source, struct error *error);
void module_add_image(struct module *module, struct image *image);
/* The session is about to be freed. */
void modules_disown(struct session *session);
/* Ends the ids of the module and of its dependents. */
void module_unload(struct handle_table *table, struct handle *handle);
bool module_describe(const struct module *module, wire_module *info, msgpack_zone *zone,
                     struct error *error);

bool module_list_symbols(const struct module *module, wire_symbol_list *list, msgpack_zone *zone,
                         struct error *error);

struct image *module_first_image(const struct module *module);

const struct variable *module_find_variable(const struct module *module, const char *name,
                                            struct error *error);
/* With `*function` NULL, success means that `name` is a template instance to compile first. A
 * function without a handle is yet to be loaded. */
bool module_find(const struct module *module, const char *name, const struct function **function,
                 struct error *error);

/* Makes `handle` an id for the function. */
bool kernel_bind(struct handle *handle, struct module *module, const struct function *function,
                 struct error *error);
/* Makes `id` a buffer for a variable. */
struct buffer *module_add_global(struct handle_table *table, uint64_t id, struct module *module,
                                 const char *name, struct error *error);

/* For a pointer that holds no reference. */
void function_snapshot(struct snapshot *snapshot, const struct function **pointer);
/* These are in module_snapshot.c, for the types. */
void *module_snapshot(struct snapshot *snapshot, void *object);
void *kernel_snapshot(struct snapshot *snapshot, void *object);
/* For a restore. */
struct module *module_new_in(struct context *context, const wire_source *source,
                             struct error *error);
void module_join(struct module *module, struct session *session);
