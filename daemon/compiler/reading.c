#include "daemon/compiler/reading.h"

#include "daemon/compiler/commands.h"
#include "daemon/compiler/frontend/cuda_arch.h"
#include "daemon/compiler/frontend/recovery.h"
#include "daemon/compiler/vendor_headers.h"

/* Leaving out a declaration makes errors of its uses, which go in the next round. */
#define RECOVERY_ROUND_LIMIT 8
/* An older card's branch may have assembly too. */
#define ASSEMBLY_ROUND_LIMIT 8

static bool parse(const struct build *build, struct unit *unit, struct error *error) {
    struct frontend *frontend = &unit->frontend;
    strv_clear(&frontend->command);
    command_for_libclang(build, unit, &frontend->command);
    frontend->command.failed |= unit->dialect.parts.failed;
    return frontend_parse(frontend, error);
}

static bool parse_all(const struct build *build, struct unit *unit, struct error *error) {
    unit->frontend.parser.skims = false;
    return parse(build, unit, error);
}

/* libclang has no other way to tell whether it knows a processor. */
static bool parse_first(const struct build *build, struct unit *unit, struct error *error) {
    /* The vendor's compiler may take a branch that libclang does not. */
    unit->frontend.parser.notes_skipped_code = build->backend->compile != NULL;
    if (parse(build, unit, error))
        return true;
    if (error->status != STATUS_COMPILE_FAILED || build->backend != &rocm_backend)
        return false;
    error_clear(error);
    unit->dialect.is_for_any_amd_gpu = true;
    return parse(build, unit, error);
}

/* These return whether they have changed anything. */
static bool set(bool *flag, bool is_needed) {
    bool changes = is_needed && !*flag;
    *flag |= is_needed;
    return changes;
}

static bool use(struct dialect *dialect, const char *part) {
    bool changes = !strv_contains(&dialect->parts, part) && !dialect->parts.failed;
    strv_add(&dialect->parts, changes ? part : NULL);
    return changes;
}

static bool misses(const struct needs *needs, enum vendor_header_kind kind) {
    for (size_t i = 0; i < needs->missing_headers.count; i++)
        if (vendor_header_classify(needs->missing_headers.items[i]).kind == kind)
            return true;
    return false;
}

static bool widen(const struct build *build, struct unit *unit) {
    const struct needs *needs = &unit->frontend.needs;
    struct dialect *dialect = &unit->dialect;
    bool changes = set(&dialect->opens_classes, needs->has_member_kernel);
    changes |=
        set(&dialect->uses_hip_headers, build->tools->hip.root && misses(needs, VENDOR_HEADER_HIP));
    changes |= set(&dialect->needs_cxx20, misses(needs, VENDOR_HEADER_CXX20));
    if (needs->has_host_code || needs->missing_headers.count > 0)
        changes |= use(dialect, "STD");
    if (!unit_uses_library(unit) &&
        (needs->has_errors || needs->has_more_than_kernels || needs->skips_code))
        changes |= use(dialect, "ALL");
    if (strv_contains(&needs->parts, "STDINT"))
        changes |= use(dialect, "STDINT");
    /* These come last, since a source may have a `std` or a `__half` of its own. */
    bool lacks_parts = needs->has_errors && !changes;
    for (size_t i = 0; lacks_parts && i < needs->parts.count; i++)
        changes |= use(dialect, needs->parts.items[i]);
    /* The stand-ins for the C library's headers may not be enough. */
    if (lacks_parts && build->tools->clang && strv_contains(&needs->parts, "C_LIBRARY"))
        changes |= use(dialect, "STD");
    return changes;
}

static bool refuse_missing_headers(const struct build *build, const struct unit *unit,
                                   struct error *error) {
    const struct needs *needs = &unit->frontend.needs;
    SCOPED_BYTES(log);
    for (size_t i = 0; i < needs->missing_headers.count; i++) {
        const char *header = needs->missing_headers.items[i];
        struct vendor_header known = vendor_header_classify(header);
        bytes_printf(&log, "%s: error: the header '%s' is not found; %s\n",
                     needs->missing_places.items[i], header,
                     known.advice ? known.advice : "name its directory with -I");
        if (known.kind == VENDOR_HEADER_HIP && !build->tools->hip.root)
            bytes_printf(&log,
                         "%s: note: it also needs HIP's headers; install libamdhip64-dev, or name "
                         "a ROCm in the daemon's ROCM_PATH\n",
                         needs->missing_places.items[i]);
    }
    return build_fail(build, &log, error);
}

static bool recover(const struct build *build, struct unit *unit, enum recovery_scope scope,
                    struct error *error) {
    struct frontend *frontend = &unit->frontend;
    bool changed = frontend->needs.has_host_code;
    for (int round = 0; round < RECOVERY_ROUND_LIMIT && changed && frontend->needs.has_errors;
         round++) {
        frontend_remember_host_code(frontend);
        if (!recovery_apply(&frontend->parser, scope, &changed, &unit->left_out, error) ||
            (changed && !parse(build, unit, error)))
            return false;
        frontend->needs.has_host_code = true;
    }
    return frontend_survey(frontend, build->source->kernels.items, build->source->kernels.count,
                           error);
}

static bool widen_until_settled(struct build *build, struct unit *unit, struct error *error) {
    struct frontend *frontend = &unit->frontend;
    while (widen(build, unit)) {
        /* Without clang there may be no library to read. */
        if (!build->tools->clang && misses(&unit->frontend.needs, VENDOR_HEADER_CUDA))
            break;
        if (!build->tools->clang && unit_uses_library(unit))
            return build_fail_without_clang(build, unit, error);
        frontend->parser.notes_skipped_code = false;
        frontend->parser.skims = unit_uses_library(unit);
        if (!parse(build, unit, error))
            return false;
    }
    return true;
}

static bool avoid_assembly(struct build *build, struct unit *unit, struct error *error) {
    struct frontend *frontend = &unit->frontend;
    bool changed = unit_is_cuda(unit) && build->backend != &cuda_backend;
    for (int round = 0; round < ASSEMBLY_ROUND_LIMIT && changed && frontend->needs.has_assembly;
         round++) {
        frontend->parser.notes_skipped_code = true;
        if (!parse_all(build, unit, error) ||
            !cuda_arch_avoid_assembly(&frontend->parser, &changed, &unit->warnings, error))
            return false;
        if (changed && !(unit_reload(unit, error) && parse(build, unit, error) &&
                         widen_until_settled(build, unit, error)))
            return false;
    }
    return true;
}

bool reading_read(struct build *build, struct unit *unit, struct error *error) {
    struct frontend *frontend = &unit->frontend;
    if (!parse_first(build, unit, error) || !widen_until_settled(build, unit, error) ||
        !avoid_assembly(build, unit, error))
        return false;
    if (frontend->needs.missing_headers.count == 0 && frontend->needs.has_errors &&
        frontend->parser.skims && !parse_all(build, unit, error))
        return false;
    return unit->frontend.needs.missing_headers.count > 0
               ? refuse_missing_headers(build, unit, error)
               : recover(build, unit, RECOVER_HOST_CODE, error);
}

bool reading_leave_out_device_errors(struct build *build, struct unit *unit, struct error *error) {
    return parse_all(build, unit, error) &&
           recover(build, unit,
                   build->source->kernels.count > 0 ? RECOVER_KERNELS : RECOVER_DEVICE_FUNCTIONS,
                   error);
}
