#include "daemon/compiler/compiler.h"

#include "daemon/compiler/clang_route.h"
#include "daemon/compiler/codeobj/code.h"
#include "daemon/compiler/confinement.h"
#include "daemon/compiler/llvm/finish.h"
#include "daemon/compiler/reading.h"
#include "daemon/compiler/source_text.h"
#include "daemon/compiler/tools.h"
#include "daemon/compiler/vendor_route.h"
#include "daemon/ipc/file_stamp.h"
#include "daemon/ipc/oneshot.h"
#include "daemon/ipc/sealed_file.h"
#include "daemon/sandbox/rlimits.h"

/* Only clang's code can be instrumented. The vendor's is left with the guards around buffers. */
static bool generate_checked(struct build *build, wire_program *program, struct error *error) {
    SCOPED_ERROR(cause);
    if (clang_route_build(build, program, &cause))
        return true;
    if (!vendor_route_build(build, program, error))
        return false;
    SCOPED_BYTES(log);
    bytes_printf(&log,
                 "%s%s: warning: only writes next to a buffer are checked in its kernels: %s\n",
                 program->log, build->source->name, error_text(&cause));
    program->log = zone_text(build->zone, bytes_text(&log), bytes_size(&log));
    return (program->log && !log.failed) || fail_no_memory(error);
}

typedef bool route(struct build *build, wire_program *program, struct error *error);

/* The errors are those of the first, unless the second succeeds. */
static bool generate_with_either(route *first, route *second, struct build *build,
                                 wire_program *program, struct error *error) {
    SCOPED_ERROR(unused);
    if (first(build, program, error))
        return true;
    if (error->status != STATUS_COMPILE_FAILED || !second(build, program, &unused))
        return false;
    error_clear(error);
    return true;
}

static bool generate(struct build *build, wire_program *program, struct error *error) {
    const struct needs *needs = &build->units->frontend.needs;
    if (!vendor_route_serves(build))
        return clang_route_build(build, program, error);
    if (build->source->checked)
        return generate_checked(build, program, error);
    bool has_clang = tools_can_use_clang(build->tools);
    /* A source's own __shfl that calls __shfl_sync may compile for the vendor, and call itself. */
    if (needs->has_own_intrinsic && has_clang)
        return needs->has_errors ? generate_with_either(clang_route_build, vendor_route_build,
                                                        build, program, error)
                                 : clang_route_build(build, program, error);
    /* NVRTC's code leaves lanes behind that HIP's shuffles and votes count on. */
    if (needs->counts_on_lockstep && build->backend == &cuda_backend && has_clang)
        return generate_with_either(clang_route_build, vendor_route_build, build, program, error);
    /* The language is clang's. NVRTC knows less of it, and ROCm 5's hipRTC is an older clang. */
    return needs->has_errors
               ? vendor_route_build(build, program, error)
               : generate_with_either(vendor_route_build, clang_route_build, build, program, error);
}

static bool list_system_headers(const struct build *build, wire_program *program,
                                struct error *error) {
    SCOPED_STRV(paths);
    for_each_unit(unit, build)
        parser_list_system_headers(&unit->frontend.parser, &paths);
    struct arena arena = {build->zone, paths.failed};
    const char **kept = arena_allocate(&arena, paths.count + 1, sizeof *kept);
    for (size_t i = 0; kept && i < paths.count; i++)
        kept[i] = arena_printf(&arena, "%s", paths.items[i]);
    program->system_headers.items = kept;
    program->system_headers.count = paths.count;
    program->system_stamp = paths.count > 0 ? file_stamp(strv_items(&paths), paths.count) : 0;
    return !arena.failed || fail_no_memory(error);
}

/* The process's work, without its confinement. It fills the empty `directory` and moves into it. */
static bool compiler_build(wire_source source, const struct tools *tools, const char *directory,
                           wire_program *program, msgpack_zone *zone, struct error *error) {
    if (finish_recognize(&source))
        return finish_build(&source, directory, program, zone, error);
    if (source.precompiled)
        return code_inspect(&source, program, zone, error);
    CLEANUP(build_clear) struct build build = {&source, tools, zone};
    if (!source_text_clean(&source, zone, error) || !build_prepare(&build, directory, error))
        return false;
    for_each_unit(unit, &build)
        if (!reading_read(&build, unit, error))
            return false;
    return generate(&build, program, error) && list_system_headers(&build, program, error) &&
           (!source.portable || build.options.assembly ||
            code_attach_description(source.arch, program, zone, error));
}

/* The file stays mapped until the process ends. */
static bool map_text(wire_source *source, int fd, struct error *error) {
    struct sealed_file file;
    if (!sealed_file_open(&file, fd, error))
        return false;
    source->text = file.content;
    return true;
}

static bool build_confined(const union internal_params *params, int fd, void *program,
                           msgpack_zone *zone, struct error *error) {
    wire_source source = params->build.source;
    const char *directory = params->build.directory;
    CLEANUP(tools_clear) struct tools tools = {0};
    if ((!source.in_file || map_text(&source, fd, error)) &&
        confinement_enter(&source, directory, params->build.memory_limit, &tools, error) &&
        compiler_build(source, &tools, directory, program, zone, error) &&
        (!source.precompiled || code_prepare_reply(&source, program, zone, error)))
        return true;
    /* The protocol's `load` is older than that status. */
    if (error->status == STATUS_WRONG_TARGET && !source.in_file)
        error->status = STATUS_INVALID_CODE;
    rlimits_explain(params->build.memory_limit, error);
    return false;
}

int compiler_main(void) {
    return oneshot_serve(method_build(), build_confined);
}
