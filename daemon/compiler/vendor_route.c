#include "daemon/compiler/vendor_route.h"

#include "daemon/compiler/clang_route.h"
#include "daemon/compiler/codeobj/writable_data.h"
#include "daemon/compiler/commands.h"
#include "daemon/compiler/frontend/taken_address.h"
#include "daemon/compiler/merge.h"

#include <stdlib.h>
#include <string.h>

/* The prelude has the first entry: the pointer to the output ring. */
#define OUTPUT_ENTRY 0

bool vendor_route_serves(const struct build *build) {
    const struct unit *unit = build->units;
    return build->backend->compile && build->unit_count == 1 && !unit_uses_library(unit) &&
           !unit->frontend.needs.has_member_kernel &&
           (!build->options.assembly || build->backend->compiles_to_assembly);
}

static void confirm_layout(struct bytes *text, const struct layout *layout) {
    bytes_printf(text,
                 "static_assert(sizeof(%s) == %zu && alignof(%s) == %zu, \"gpud and the device's "
                 "compiler disagree on this parameter's layout\");\n",
                 layout->type, layout->size, layout->type, layout->alignment);
}

/* Adds one for each kernel that has an address, then for each variable. Returns the number of all.
 */
static size_t add_entries(struct bytes *text, const struct symbols *symbols) {
    size_t count = OUTPUT_ENTRY + 1;
    bytes_printf(text, "#line 1 \"<kernels>\"\n");
    for_each_listed(struct kernel, kernel, &symbols->kernels) {
        if (!kernel->address)
            continue;
        bytes_printf(text, "GPUD_ENTRY(%zu, %s)\n", count++, kernel->address);
        for (size_t i = 0; i < kernel->entry.signature.params.count; i++)
            confirm_layout(text, &kernel->layouts[i]);
    }
    for_each_listed(struct variable, variable, &symbols->variables)
        bytes_printf(text, "GPUD_VARIABLE(%zu, ::%s)\n", count++, variable->entry.param.name);
    return count;
}

/* Whether a printf or an assert is left in the code. The front end keeps those that never run. */
static bool prints(const struct bytes *code) {
    static const char writer[] = "__gpud_write_record";
    return memmem(bytes_data(code), bytes_size(code), writer, sizeof writer - 1) != NULL;
}

static bool keep_symbol(const char **kept, const char *symbol, msgpack_zone *zone,
                        struct error *error) {
    if (!*symbol)
        return fail(error, STATUS_INVALID_CODE, "the compiler's code lacks one of its entries");
    *kept = zone_text(zone, symbol, strlen(symbol));
    return *kept || fail_no_memory(error);
}

/* ROCm 5 gives no symbol to a variable in an anonymous namespace. Kernels can still use it. */
static bool keep_variables(struct build *build, char *const *names, struct bytes *log,
                           struct error *error) {
    bytes_truncate(log, strlen(bytes_text(log)));
    for_each_listed(struct variable, variable, &build->units->frontend.symbols.variables) {
        const char *name = *names++;
        if (*name && !keep_symbol(&variable->entry.symbol, name, build->zone, error))
            return false;
        if (*name)
            continue;
        bytes_printf(log,
                     "%s: warning: this compiler hides '%s' from clients; to copy to or from it, "
                     "move it out of its anonymous namespace\n",
                     build->source->name, variable->entry.param.name);
        if (tools_can_use_clang(build->tools) && !build->units->frontend.needs.has_errors)
            return fail(error, STATUS_COMPILE_FAILED, "clang's device pass does not");
    }
    return true;
}

/* The vendor's code cannot be searched, so clang's is. */
static bool may_store_addresses(struct build *build) {
    return taken_address_find(&build->units->frontend.parser) &&
           (!tools_can_use_clang(build->tools) || clang_route_finds_stored_address(build));
}

static bool keep_symbols(struct build *build, struct compile_output *output, wire_program *program,
                         struct error *error) {
    const struct symbols *symbols = &build->units->frontend.symbols;
    char *const *symbol = output->symbols + OUTPUT_ENTRY + 1;
    for_each_listed(struct kernel, kernel, &symbols->kernels)
        if (kernel->address && !keep_symbol(&kernel->entry.symbol, *symbol++, build->zone, error))
            return false;
    if ((prints(&output->code) &&
         !keep_symbol(&program->output_symbol, output->symbols[OUTPUT_ENTRY], build->zone,
                      error)) ||
        !keep_variables(build, symbol, &output->log, error) ||
        !merge_describe(build, program, error))
        return false;
    /* The front end does not see every variable, so the code itself has the last word. Code that
     * prints has a pointer to its client's ring. */
    struct constant_names constants = {(const void *)bytes_data(&symbols->constants),
                                       bytes_size(&symbols->constants) / sizeof(char *)};
    program->is_stateless = !program->has_globals && !program->output_symbol &&
                            !elf_has_writable_data(program->code, constants);
    program->lists_all_state = !elf_has_unlisted_data(program, constants);
    program->stores_addresses = may_store_addresses(build);
    return true;
}

static bool keep_output(struct build *build, struct compile_output *output, wire_program *program,
                        struct error *error) {
    program->code.size =
        build->options.assembly ? strlen(bytes_text(&output->code)) : bytes_size(&output->code);
    program->code.data = zone_text(build->zone, bytes_data(&output->code), program->code.size);
    return (program->code.data || fail_no_memory(error)) &&
           (build->options.assembly || keep_symbols(build, output, program, error)) &&
           build_keep_log(build, &output->log, program, error);
}

bool vendor_route_build(struct build *build, wire_program *program, struct error *error) {
    struct unit *unit = build->units;
    if (build->tools->no_vendor_compiler.status) {
        error_copy(error, &build->tools->no_vendor_compiler);
        return false;
    }
    SCOPED_STRV(options);
    command_for_vendor(build, unit, &options);
    size_t entry_count = add_entries(&unit->text, &unit->frontend.symbols);
    struct compile_input job = {
        .arch = build->source->arch,
        .source = bytes_text(&unit->text),
        .options = strv_items(&options),
        .option_count = options.count,
        .optimization = build->options.optimization,
        .fast_math = build->options.fast_math,
        .quiet = build->options.quiet,
        .debug = build->options.debug,
        .assembly = build->options.assembly,
        .entry_count = entry_count,
        .tmpdir = build->build_dir.tmpdir,
    };
    struct compile_output output = {
        .symbols = zone_allocate(build->zone, entry_count + 1, sizeof(char *))};
    if (!output.symbols || unit->text.failed || options.failed)
        return fail_no_memory(error);

    bool ok = build->backend->compile(&job, &output, error) &&
              keep_output(build, &output, program, error);
    if (!ok && error->status == STATUS_COMPILE_FAILED && *bytes_text(&output.log))
        build_fail(build, &output.log, error);
    for (size_t i = 0; i < entry_count; i++)
        free(output.symbols[i]);
    bytes_clear(&output.code);
    bytes_clear(&output.log);
    return ok;
}
