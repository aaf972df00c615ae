#include "daemon/compiler/clang_route.h"

#include "daemon/compiler/commands.h"
#include "daemon/compiler/frontend/inline_ptx.h"
#include "daemon/compiler/frontend/recovery.h"
#include "daemon/compiler/llvm/finish.h"
#include "daemon/compiler/merge.h"
#include "daemon/compiler/reading.h"
#include "daemon/device/tool.h"
#include "util/file.h"
#include "util/text.h"

#include <string.h>

struct route {
    struct build *build;
    bool only_searches;   /* as in the job */
    struct bytes modules; /* of wire_bytes, one for each unit */
    struct bytes exports; /* of struct export: those of the units' kernels and variables */
    struct bytes log;
    struct bytes errors; /* clang's, of the device functions that were then left out */
};

static void route_clear(struct route *route) {
    bytes_clear(&route->modules);
    bytes_clear(&route->exports);
    bytes_clear(&route->log);
    bytes_clear(&route->errors);
}

/* Clang emits a static or inline variable only if something uses it. */
static bool write_tail(const struct unit *unit, struct error *error) {
    const struct frontend *frontend = &unit->frontend;
    SCOPED_BYTES(tail);
    bytes_printf(&tail, "#line 1 \"<kernels>\"\n");
    bytes_append(&tail, bytes_data(&frontend->tail), bytes_size(&frontend->tail));
    size_t count = 0;
    for_each_listed(struct variable, variable, &frontend->symbols.variables)
        if (!frontend->needs.has_errors)
            bytes_printf(&tail,
                         "__attribute__((device, used)) static const volatile void *__gpud_use_%zu "
                         "= __builtin_addressof(::%s);\n",
                         count++, variable->entry.param.name);
    return tail.failed ? fail_no_memory(error)
                       : file_write(unit->tail_path, bytes_data(&tail), bytes_size(&tail), error);
}

static bool run_clang(const struct build *build, const struct unit *unit, wire_bytes *module,
                      struct bytes *log, struct error *error) {
    SCOPED_TEXT output = text_format("%s/unit.bc", build->build_dir.tmpdir);
    SCOPED_TEXT log_path = text_format("%s/log", build->build_dir.tmpdir);
    SCOPED_STRV(command);
    SCOPED_BYTES(bitcode);
    if (!output || !log_path)
        return fail_no_memory(error);
    bytes_truncate(log, 0);
    command_for_device_pass(build, unit, output, &command);
    if (!write_tail(unit, error) || !tool_run(&command, log_path, log, error) ||
        !bytes_read_file(&bitcode, output, GIB, error))
        return false;
    module->size = bytes_size(&bitcode);
    module->data = zone_text(build->zone, bytes_data(&bitcode), module->size);
    return module->data || fail_no_memory(error);
}

/* Its last line counts the errors, and names the processor that stands in for the device. */
static void append_log(struct bytes *to, struct bytes *log) {
    const char *text = bytes_text(log), *end = strstr(text, " generated when compiling for ");
    while (end && end > text && end[-1] != '\n')
        end--;
    bytes_append(to, text, end ? (size_t)(end - text) : strlen(text));
}

/* In a whole program, the errors of a device function count only if a kernel reaches it. */
static bool run_clang_tolerantly(struct route *route, struct unit *unit, wire_bytes *module,
                                 struct error *error) {
    struct build *build = route->build;
    const struct needs *needs = &unit->frontend.needs;
    SCOPED_BYTES(log);
    bool ok = run_clang(build, unit, module, &log, error);
    if (!ok && error->status == STATUS_COMPILE_FAILED) {
        append_log(&route->errors, &log);
        bytes_printf(&route->errors, "%s", bytes_text(&unit->left_out));
        ok = needs->has_host_code && reading_leave_out_device_errors(build, unit, error) &&
             !needs->has_errors && run_clang(build, unit, module, &log, error);
    }
    if (ok) {
        error_clear(error);
        append_log(&route->log, &log);
    } else if (error->status == STATUS_COMPILE_FAILED && bytes_size(&route->errors) > 0) {
        build_fail(build, &route->errors, error);
    }
    return ok;
}

static bool has_template(const struct symbols *symbols) {
    for_each_listed(struct kernel, kernel, &symbols->kernels)
        if (kernel->entry.signature.is_template)
            return true;
    return false;
}

static bool compile_unit(struct route *route, struct unit *unit, struct error *error) {
    struct frontend *frontend = &unit->frontend;
    wire_bytes module;
    SCOPED_STRV(emitted);
    if ((route->build->backend == &cuda_backend && frontend->needs.has_assembly &&
         !inline_ptx_adapt(&frontend->parser, error)) ||
        !run_clang_tolerantly(route, unit, &module, error))
        return false;
    bytes_append(&route->modules, &module, sizeof module);
    if (!frontend->needs.has_host_code || !has_template(&frontend->symbols))
        return true;
    finish_list_kernels(module, &emitted);
    return frontend_add_emitted(frontend, &emitted, error);
}

static bool only_the_host_sets(const struct build *build, const struct unit *own,
                               const struct variable *variable) {
    for_each_unit(unit, build)
        if (!variable->has_initializer && (unit == own || !variable->is_local) &&
            strv_contains(&unit->frontend.host_references, variable->mangled))
            return true;
    return false;
}

static void list_exports(struct route *route) {
    const struct build *build = route->build;
    for_each_unit(unit, build) {
        size_t module = (size_t)(unit - build->units);
        for_each_listed(struct kernel, kernel, &unit->frontend.symbols.kernels) {
            struct export export = {module, kernel->mangled, kernel->is_local, &kernel->entry};
            if (kernel->address)
                bytes_append(&route->exports, &export, sizeof export);
        }
        for_each_listed(struct variable, variable, &unit->frontend.symbols.variables) {
            struct export export = {module, variable->mangled, variable->is_local,
                                    .variable = &variable->entry,
                                    .is_hosts = only_the_host_sets(build, unit, variable)};
            bytes_append(&route->exports, &export, sizeof export);
        }
    }
}

/* A name may lack its namespaces, and have the parameters' types after it. */
static bool is_named(const wire_source *source, const struct kernel *kernel) {
    const char *name = kernel->entry.signature.name;
    for (size_t i = 0; i < source->kernels.count; i++) {
        const char *wanted = source->kernels.items[i];
        size_t size = strcspn(wanted, "( "), name_size = strlen(name);
        if (size <= name_size && memcmp(name + name_size - size, wanted, size) == 0 &&
            (size == name_size || name[name_size - size - 1] == ':'))
            return true;
    }
    return kernel->is_asked_for;
}

/* One kernel that cannot be built need not keep a client from those that it has named. */
static bool judge_kernels(struct route *route, struct error *error) {
    const struct build *build = route->build;
    SCOPED_BYTES(problems);
    bool has_named = false, lacks_named = false, reaches_errors = false;
    for_each_unit(unit, build) {
        for_each_listed(struct kernel, kernel, &unit->frontend.symbols.kernels) {
            wire_entry *entry = &kernel->entry;
            bool named = kernel->address && is_named(build->source, kernel);
            has_named |= named;
            if (!kernel->address || !entry->problem)
                continue;
            lacks_named |= named;
            if (strstr(entry->problem, RECOVERY_STUB)) {
                reaches_errors = true;
                entry->problem = "it does not compile, and was left out for the sake of those "
                                 "that were named; name it for the compile to see why";
            } else {
                bytes_printf(&problems, "%s: error: kernel '%s' cannot be built: %s\n",
                             kernel->place, entry->signature.name, entry->problem);
            }
        }
    }
    if (!reaches_errors && bytes_size(&problems) == 0)
        return true;
    if (reaches_errors)
        bytes_printf(&problems, "%s", bytes_text(&route->errors));
    if (!has_named || lacks_named)
        return build_fail(build, &problems, error);
    bytes_printf(&route->log,
                 "%s: warning: the kernels that were not named are left out where they do not "
                 "compile\n",
                 build->source->name);
    return true;
}

static bool finish(struct route *route, wire_program *program, struct error *error) {
    const struct build *build = route->build;
    list_exports(route);
    if (route->modules.failed || route->exports.failed)
        return fail_no_memory(error);
    struct linkage linkage = {(const void *)bytes_data(&route->modules), build->unit_count,
                              (void *)bytes_data(&route->exports),
                              bytes_size(&route->exports) / sizeof(struct export)};
    struct llvm_job job = {.arch = build->source->arch,
                           .directory = build->build_dir.tmpdir,
                           .checked = build->source->checked,
                           .keeps_lines = build->options.debug,
                           .optimization = build->options.optimization,
                           .assembly = build->options.assembly,
                           .only_searches = route->only_searches,
                           .linkage = &linkage,
                           .zone = build->zone};
    if (finish_link(&job, program, error))
        return true;
    if (error->status != STATUS_COMPILE_FAILED)
        return fail_within(error, "%s: ", build->source->name);
    SCOPED_BYTES(log);
    bytes_printf(&log, "%s: error: %s\n", build->source->name, error_text(error));
    return build_fail(build, &log, error);
}

bool clang_route_build(struct build *build, wire_program *program, struct error *error) {
    if (!build->tools->clang)
        return build_fail_without_clang(build, build->units, error);
    if (build->tools->no_llvm.status) {
        error_copy(error, &build->tools->no_llvm);
        return fail_within(error, "%s: ", build->source->name);
    }
    CLEANUP(route_clear) struct route route = {build};
    *program = (wire_program){0};
    for_each_unit(unit, build)
        if (!compile_unit(&route, unit, error))
            return false;
    merge_drop_repeats(build);
    return finish(&route, program, error) && judge_kernels(&route, error) &&
           merge_describe(build, program, error) &&
           build_keep_log(build, &route.log, program, error);
}

bool clang_route_finds_stored_address(struct build *build) {
    CLEANUP(route_clear) struct route route = {build, .only_searches = true};
    SCOPED_ERROR(error);
    wire_program program = {0};
    return !compile_unit(&route, build->units, &error) || !finish(&route, &program, &error) ||
           program.stores_addresses;
}
