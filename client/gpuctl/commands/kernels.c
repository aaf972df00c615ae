#include "commands/command.h"
#include "common/escape.h"
#include "common/output.h"
#include "common/report.h"
#include "connection.h"
#include "source.h"

static json_t *params_json(const gpud_param *const *params, size_t count);

static json_t *param_json(const gpud_param *param) {
    static const char *const kinds[] = {[GPUD_PARAM_OPAQUE] = "opaque",
                                        [GPUD_PARAM_SCALAR] = "scalar",
                                        [GPUD_PARAM_POINTER] = "pointer",
                                        [GPUD_PARAM_STRUCT] = "struct"};
    size_t kind = (size_t)param->kind < COUNT_OF(kinds) ? param->kind : GPUD_PARAM_OPAQUE;
    json_t *json = json_object();
    json_object_set_new(json, "name", report_text(param->name));
    json_object_set_new(json, "type", report_text(param->type_name));
    json_object_set_new(json, "kind", report_text(kinds[kind]));
    json_object_set_new(json, "scalar", report_text(gpud_type_name(param->type)));
    json_object_set_new(json, "offset", report_count(param->offset));
    json_object_set_new(json, "size", report_count(param->size));
    if (param->count > 1)
        json_object_set_new(json, "count", report_count(param->count));
    if (kind == GPUD_PARAM_POINTER) {
        json_object_set_new(json, "element_size", report_count(param->element_size));
        json_object_set_new(json, "read_only", json_boolean(param->flags & GPUD_PARAM_READ_ONLY));
    }
    if (kind == GPUD_PARAM_STRUCT)
        json_object_set_new(json, "fields", params_json(param->fields, param->field_count));
    return json;
}

static json_t *params_json(const gpud_param *const *params, size_t count) {
    json_t *json = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(json, param_json(params[i]));
    return json;
}

static void report_kernels(const gpud_module_info *info) {
    json_t *kernels = json_array();
    for (size_t i = 0; i < info->kernel_count; i++) {
        const gpud_signature *kernel = info->kernels[i];
        json_array_append_new(kernels,
                              json_pack("{so so sb so}", "name", report_text(kernel->name),
                                        "declaration", report_text(kernel->declaration), "template",
                                        (kernel->flags & GPUD_SIGNATURE_TEMPLATE) != 0, "params",
                                        params_json(kernel->params, kernel->param_count)));
    }
    report_add("kernels", kernels);
    report_add("variables", params_json(info->globals, info->global_count));
    report_add("log", report_text(info->log));
}

static void print_kernels(const gpud_module_info *info) {
    for (size_t i = 0; i < info->kernel_count; i++)
        puts(escape_line(info->kernels[i]->declaration));
}

static bool run(const struct words *operands) {
    const char *path = source_path(operands->items[0]);
    SCOPED_CONNECTION(connection);
    SCOPED_INFO(gpud_module_info, info);
    gpud_module module;
    struct words flags = source_flags(NULL);
    if (!source_check(path) || !connection_open(&connection) ||
        !source_load(connection, path, NULL, &flags, &module, &info))
        return false;
    if (info->kernel_count == 0)
        output_note("gpuctl: %s defines no __global__ function", path);
    (report_wanted ? report_kernels : print_kernels)(info);
    return true;
}

const struct command command_kernels = {
    .name = "kernels",
    .operands = "FILE",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Show the signatures of the kernels in a source file or code object",
    .options = (const struct option *const[]){source_options, NULL},
    .reach = REACH_CONTEXT,
    .run = run,
};
