#include "client/lib/module.h"

#include "client/lib/info.h"
#include "client/lib/signature.h"

#include <inttypes.h>
#include <search.h>
#include <string.h>

/* Kept as an info, for the sake of its zone. */
struct module {
    gpud_module id;
    wire_module description;
    const char *const *headers;
    size_t header_count;
};

static int compare_ids(const void *left, const void *right) {
    const struct module *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static struct module *module_find(gpud_connection *connection, gpud_module id) {
    struct module **found = tfind(&(struct module){id}, &connection->modules, compare_ids);
    return found ? *found : NULL;
}

static void module_free(void *module) {
    gpud_info_free(module);
}

void modules_clear(void **modules) {
    tdestroy(*modules, module_free);
    *modules = NULL;
}

static const char *const *copy_texts(const char *const *texts, size_t count, msgpack_zone *zone) {
    const char **copies = zone_allocate(zone, count, sizeof *copies);
    for (size_t i = 0; copies && i < count; i++) {
        copies[i] = zone_text(zone, texts[i], strlen(texts[i]));
        if (!copies[i])
            return NULL;
    }
    return copies;
}

static bool module_unload(gpud_connection *connection, gpud_module id, struct error *error) {
    struct unload_params params = {id};
    if (!connection_call(connection, (struct call){method_unload(), &params}, error))
        return false;
    connection_lock(connection);
    struct module *module = module_find(connection, id);
    if (module)
        tdelete(module, &connection->modules, compare_ids);
    connection_unlock(connection);
    module_free(module);
    return true;
}

bool module_create(gpud_connection *connection, struct call call, const char *const *headers,
                   size_t header_count, gpud_module *created, struct error *error) {
    SCOPED_INFO(kept);
    if (!info_create(&kept, sizeof(struct module), error))
        return false;
    struct module *module = kept.value;
    module->header_count = header_count;
    module->headers = copy_texts(headers, header_count, kept.zone);
    if (!module->headers)
        return fail_no_memory(error);
    call.result = &module->description;
    call.zone = kept.zone;
    if (!connection_create(connection, call, &module->id, error))
        return false;

    gpud_module id = module->id;
    connection_lock(connection);
    bool added = tsearch(module, &connection->modules, compare_ids);
    connection_unlock(connection);
    if (!added) {
        module_unload(connection, id, error);
        return fail_no_memory(error);
    }
    info_take(&kept);
    *created = id;
    return true;
}

gpud_status gpud_module_unload(gpud_connection *connection, gpud_module module) {
    SCOPED_ERROR(error);
    return api_status(module_unload(connection, module, &error), &error);
}

static bool describe(const struct module *module, struct info *result, struct error *error) {
    wire_module copy;
    if (!wire_clone(wire_module_type(), &module->description, &copy, result->zone, error))
        return false;
    const gpud_signature **kernels =
        zone_allocate(result->zone, copy.kernels.count, sizeof(void *));
    const char *const *headers = copy_texts(module->headers, module->header_count, result->zone);
    if (!kernels || !headers)
        return fail_no_memory(error);
    for (size_t i = 0; i < copy.kernels.count; i++) {
        kernels[i] = signature_from_wire(&copy.kernels.items[i], result->zone);
        if (!kernels[i])
            return fail_no_memory(error);
    }
    *(gpud_module_info *)result->value =
        (gpud_module_info){copy.log, copy.kernels.count, kernels, module->header_count, headers};
    return true;
}

gpud_status gpud_module_describe(gpud_connection *connection, gpud_module module,
                                 const gpud_module_info **info) {
    SCOPED_ERROR(error);
    SCOPED_INFO(result);
    if (!connection_check(connection, &error) || !api_require(info, "info", &error) ||
        !info_create(&result, sizeof **info, &error))
        return api_status(false, &error);

    connection_lock(connection);
    const struct module *found = module_find(connection, module);
    bool ok =
        found ? describe(found, &result, &error)
              : fail(&error, STATUS_INVALID_ID, "this connection has no module %" PRIu64, module);
    connection_unlock(connection);
    if (ok)
        *info = info_take(&result);
    return api_status(ok, &error);
}
