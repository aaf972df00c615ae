#include "client/lib/connection.h"
#include "client/lib/info.h"
#include "client/lib/signature.h"

gpud_status gpud_kernel_find(gpud_connection *connection, gpud_module module, const char *name,
                             gpud_kernel *kernel) {
    SCOPED_ERROR(error);
    struct kernel_params params = {.module = module, .name = name};
    bool ok =
        api_require(kernel, "kernel", &error) &&
        connection_create(connection, (struct call){method_kernel(), &params}, kernel, &error);
    return api_status(ok, &error);
}

static bool describe(gpud_connection *connection, gpud_kernel kernel, struct info *result,
                     struct error *error) {
    wire_kernel reply = {0};
    struct kernel_info_params params = {kernel};
    struct call call = {method_kernel_info(), &params, .result = &reply, .zone = result->zone};
    if (!connection_call(connection, call, error))
        return false;
    gpud_kernel_info *info = result->value;
    *info = (gpud_kernel_info){
        .signature = signature_from_wire(&reply.signature, result->zone),
        .max_block_threads = reply.max_block_threads,
        .static_shared_bytes = reply.static_shared_bytes,
        .max_dynamic_shared_bytes = reply.max_dynamic_shared_bytes,
    };
    return info->signature || fail_no_memory(error);
}

gpud_status gpud_kernel_describe(gpud_connection *connection, gpud_kernel kernel,
                                 const gpud_kernel_info **info) {
    SCOPED_ERROR(error);
    SCOPED_INFO(result);
    if (!api_require(info, "info", &error) || !info_create(&result, sizeof **info, &error) ||
        !describe(connection, kernel, &result, &error))
        return api_status(false, &error);
    *info = info_take(&result);
    return GPUD_OK;
}
