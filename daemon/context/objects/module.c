#include "daemon/context/objects/module.h"

#include "proto/codec.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define CANDIDATES_SHOWN 20

static void destroy_module(struct object *object) {
    struct module *module = (struct module *)object;
    for (struct image *image; (image = list_pop(&module->images, struct image, in_module));)
        image_release(image);
    msgpack_zone_free(module->zone);
    free(module);
}

static void destroy_kernel(struct object *object) {
    struct kernel *kernel = (struct kernel *)object;
    list_remove(&kernel->in_module);
    object_release(&kernel->module->object);
    free(kernel);
}

const struct object_type module_type = {"module", destroy_module};
const struct object_type kernel_type = {"kernel", destroy_kernel};

struct module *module_new(const wire_source *source, struct error *error) {
    struct module *module = malloc(sizeof *module);
    if (!module) {
        error_set_no_memory(error);
        return NULL;
    }
    *module = (struct module){.object = object_new(&module_type), .zone = msgpack_zone_new(KIB)};
    list_init(&module->images);
    list_init(&module->kernels);
    if (!module->zone)
        error_set_no_memory(error);
    else if (wire_clone(wire_source_type(), source, &module->source, module->zone, error))
        return module;
    object_release(&module->object);
    return NULL;
}

void module_unload(struct table *table, struct handle *handle) {
    struct module *module = (struct module *)handle->object;
    module->unloaded = true;
    for (struct kernel *kernel; (kernel = list_pop(&module->kernels, struct kernel, in_module));)
        table_remove(table, kernel->handle);
    table_remove(table, handle);
}

bool kernel_bind(struct handle *handle, struct module *module, const struct function *function,
                 struct error *error) {
    struct kernel *kernel = malloc(sizeof *kernel);
    if (!kernel)
        return fail_no_memory(error);
    *kernel = (struct kernel){object_new(&kernel_type), module, function, handle};
    object_retain(&module->object);
    list_append(&module->kernels, &kernel->in_module);
    handle->object = &kernel->object;
    return true;
}

static const struct image *first_image(const struct module *module) {
    return list_first(&module->images, struct image, in_module);
}

bool module_describe(const struct module *module, wire_module *info, msgpack_zone *zone,
                     struct error *error) {
    const wire_program *program = &first_image(module)->program;
    wire_signature *kernels = zone_allocate(zone, program->entries.count, sizeof *kernels);
    if (!kernels)
        return fail_no_memory(error);
    *info = (wire_module){.log = program->log, .kernels.items = kernels};
    for (size_t i = 0; i < program->entries.count; i++) {
        const wire_entry *entry = &program->entries.items[i];
        if (!entry->problem || !strchr(entry->signature.name, '<'))
            kernels[info->kernels.count++] = entry->signature;
    }
    return true;
}

/* Returns what follows `prefix` in `text`, with white space ignored in both; or NULL. */
static const char *skip_prefix(const char *text, const char *prefix) {
    for (;; text++, prefix++) {
        while (isspace((unsigned char)*text))
            text++;
        while (isspace((unsigned char)*prefix))
            prefix++;
        if (!*prefix)
            return text;
        if (*text != *prefix)
            return NULL;
    }
}

enum match {
    MATCH_NONE,
    MATCH_TEMPLATE,    /* it could be an instance of this template */
    MATCH_UNQUALIFIED, /* but for its namespaces */
    MATCH_EXACT,
};

static enum match match_entry(const wire_entry *entry, const char *wanted) {
    const char *name = entry->signature.name;
    if (!*wanted)
        return strchr(name, '<') ? MATCH_NONE : MATCH_EXACT;
    const char *arguments = name + strcspn(name, "<");
    for (const char *tail = name; tail && tail < arguments;) {
        const char *rest = skip_prefix(wanted, tail);
        if (rest && *rest == '<' && entry->signature.is_template)
            return MATCH_TEMPLATE;
        if (rest && *rest && entry->overload)
            rest = skip_prefix(rest, entry->overload);
        if (rest && !*rest)
            return tail == name ? MATCH_EXACT : MATCH_UNQUALIFIED;
        tail = strstr(tail, "::");
        tail = tail ? tail + 2 : NULL;
    }
    return MATCH_NONE;
}

/* Lists the entries that match at least as well as `least`. */
static void append_candidates(const struct image *image, const char *wanted, enum match least,
                              struct error *error) {
    size_t count = 0;
    for (size_t i = 0; i < image->program.entries.count; i++) {
        const wire_entry *entry = &image->program.entries.items[i];
        if (match_entry(entry, wanted) < least || strchr(entry->signature.name, '<') ||
            ++count > CANDIDATES_SHOWN)
            continue;
        error_append(error, "\n  %s", entry->signature.declaration);
        if (least != MATCH_NONE && entry->overload)
            error_append(error, "  as '%s%s'", entry->signature.name, entry->overload);
    }
    if (count > CANDIDATES_SHOWN)
        error_append(error, "\n  and %zu more", count - CANDIDATES_SHOWN);
    if (count == 0)
        error_append(error, " none");
}

struct search {
    const struct image *image;
    const struct function *function;
    enum match match;
    bool ambiguous;
};

static void search_image(const struct image *image, const char *wanted, struct search *best) {
    for (size_t i = 0; i < image->program.entries.count; i++) {
        const struct function *function = &image->functions[i];
        enum match match = match_entry(function->entry, wanted);
        if (match > best->match)
            *best = (struct search){image, function, match, false};
        /* An instance may have been asked for twice, which is no ambiguity. */
        else if (match == best->match && image == best->image && !strchr(wanted, '<'))
            best->ambiguous = true;
    }
}

static bool refuse(const struct module *module, const char *name, const struct search *best,
                   struct error *error) {
    const char *file = module->source.name;
    if (best->match == MATCH_NONE)
        error_set(error, STATUS_NOT_FOUND, "%s has no kernel%s%s%s; it has:", file,
                  *name ? " '" : "", name, *name ? "'" : "");
    else if (!*name)
        error_set(error, STATUS_INVALID_ARGUMENT, "%s has several kernels; name one:", file);
    else
        error_set(error, STATUS_INVALID_ARGUMENT, "'%s' names several kernels in %s:", name, file);
    append_candidates(first_image(module), name, *name ? best->match : MATCH_NONE, error);
    return false;
}

bool module_find(const struct module *module, const char *name, const struct function **function,
                 struct error *error) {
    struct search best = {0};
    list_for_each(image, &module->images, struct image, in_module)
        search_image(image, name, &best);
    if (best.match == MATCH_NONE || best.ambiguous)
        return refuse(module, name, &best, error);

    const wire_entry *entry = best.function->entry;
    if (best.match == MATCH_TEMPLATE && best.image->program.has_globals)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "'%s' must be among the `kernels` when %s is compiled: the source has device "
                    "variables, which a later compile would not share",
                    name, module->source.name);
    if (best.match != MATCH_TEMPLATE && entry->signature.is_template)
        return fail(error, STATUS_INVALID_ARGUMENT,
                    "'%s' is a template; give its arguments, as in '%s<...>':\n  %s",
                    entry->signature.name, entry->signature.name, entry->signature.declaration);
    if (best.match != MATCH_TEMPLATE && !best.function->handle)
        return fail(error, STATUS_COMPILE_FAILED, "kernel '%s' cannot be used: %s",
                    entry->signature.name, entry->problem ? entry->problem : "it has no code");
    *function = best.match == MATCH_TEMPLATE ? NULL : best.function;
    return true;
}
