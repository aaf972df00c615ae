#include "daemon/compiler/llvm/finish.h"

#include "daemon/compiler/codeobj/archive.h"
#include "daemon/compiler/llvm/check.h"
#include "daemon/compiler/llvm/host_variables.h"
#include "daemon/compiler/llvm/interface.h"
#include "daemon/compiler/llvm/ir.h"
#include "daemon/compiler/llvm/shared_tables.h"
#include "daemon/compiler/llvm/stored_address.h"
#include "util/text.h"

#include <setjmp.h>

#define DIAGNOSTICS_LIMIT (4 * KIB)

static const struct llvm_target *const targets[] = {&amd_target, &cpu_target, &nvidia_target};

/* LLVM's handler of fatal errors gets no argument, and must not return. */
static struct {
    jmp_buf exit;
    struct llvm_job job;
    struct bytes code;
} current;

bool finish_recognize(const wire_source *source) {
    return source->precompiled && bundle_holds_bitcode(source->text, source->arch);
}

static const struct llvm_target *find_target(const char *arch, struct error *error) {
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (targets[i]->owns(arch))
            return targets[i];
    error_set(error, STATUS_UNSUPPORTED, "code from gpud-cc cannot be finished for '%s'", arch);
    return NULL;
}

bool finish_load(const char *arch, struct finish_needs *needs, struct error *error) {
    const struct llvm_target *target = find_target(arch, error);
    *needs = (struct finish_needs){.libraries = ""};
    return target && libllvm_load(error) && target->load(arch, needs, error);
}

static void add_diagnostic(struct llvm_job *job, const char *text) {
    size_t size = bytes_size(&job->diagnostics);
    if (size < DIAGNOSTICS_LIMIT)
        bytes_printf(&job->diagnostics, "%s%s", size ? "; " : "", ir_printable(job, text));
}

static void on_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *job) {
    if (llvm.GetDiagInfoSeverity(diagnostic) != LLVMDSError)
        return;
    char *text = llvm.GetDiagInfoDescription(diagnostic);
    add_diagnostic(job, text);
    llvm.DisposeMessage(text);
}

static void ignore_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *data) {
    (void)diagnostic, (void)data;
}

static void on_fatal_error(const char *text) {
    add_diagnostic(&current.job, text);
    longjmp(current.exit, 1);
}

static bool fail_too_new(unsigned long major, struct error *error) {
    return fail(error, STATUS_UNSUPPORTED,
                "clang %lu built it, but the daemon's LLVM is %u, which cannot read that; install "
                "libllvm%lu, or build it with an older clang",
                major, llvm.major, major);
}

/* LLVM often reads a later release's bitcode without complaint, and may then mistake it. */
static bool check_producer(struct llvm_job *job, struct error *error) {
    unsigned count = llvm.GetNamedMetadataNumOperands(job->module, "llvm.ident");
    LLVMValueRef *nodes = ir_allocate(job, count, sizeof(LLVMValueRef));
    if (!nodes)
        return fail_no_memory(error);
    llvm.GetNamedMetadataOperands(job->module, "llvm.ident", nodes);
    for (unsigned i = 0; i < count; i++) {
        unsigned size;
        const char *text = llvm.GetMDString(llvm.GetOperand(nodes[i], 0), &size);
        const char *version = strstr(ir_printf(job, "%.*s", (int)size, text), "clang version ");
        unsigned long major = version ? strtoul(version + strlen("clang version "), NULL, 10) : 0;
        if (major > llvm.major)
            return fail_too_new(major, error);
    }
    return true;
}

static bool fail_unreadable(struct llvm_job *job, struct error *error) {
    static const char producer[] = "Producer: 'LLVM";
    const char *cause = bytes_text(&job->diagnostics), *version = strstr(cause, producer);
    unsigned long major = version ? strtoul(version + strlen(producer), NULL, 10) : 0;
    return major > llvm.major
               ? fail_too_new(major, error)
               : fail_code(error, "its bitcode is damaged (%s); build it again", cause);
}

static bool parse(struct llvm_job *job, wire_bytes bitcode, struct error *error) {
    LLVMMemoryBufferRef buffer =
        llvm.CreateMemoryBufferWithMemoryRange(bitcode.data, bitcode.size, "bitcode", false);
    bool is_unreadable = llvm.ParseBitcodeInContext2(job->context, buffer, &job->module);
    llvm.DisposeMemoryBuffer(buffer);
    if (is_unreadable)
        return fail_unreadable(job, error);
    if (!job->keeps_lines && !job->checked)
        llvm.StripModuleDebugInfo(job->module);
    if (!ir_verify(job))
        return fail_unreadable(job, error);
    const char *triple = llvm.GetTarget(job->module);
    if (!text_starts_with(triple, "amdgcn-"))
        return fail_code(error, "its bitcode is for %s; build it with gpud-cc",
                         ir_printable(job, triple));
    return check_producer(job, error);
}

static bool link_modules(struct llvm_job *job, struct error *error) {
    LLVMModuleRef whole = NULL;
    for (size_t i = 0; i < job->linkage->module_count; i++) {
        if (!parse(job, job->linkage->modules[i], error))
            return false;
        linkage_prepare_module(job, i);
        LLVMModuleRef part = job->module;
        job->module = whole = whole ? whole : part;
        if (part != whole && llvm.LinkModules2(whole, part))
            return fail(error, STATUS_COMPILE_FAILED, "the sources cannot be linked: %s",
                        bytes_text(&job->diagnostics));
    }
    return true;
}

static bool run(struct llvm_job *job, wire_bytes bitcode, wire_program *program,
                struct error *error) {
    const struct llvm_target *target = find_target(job->arch, error);
    if (!target || !(job->linkage ? link_modules(job, error) : parse(job, bitcode, error)) ||
        !interface_read(job, error) || (job->linkage && !host_variables_list(job, error)))
        return false;
    bool stores_addresses = program->stores_addresses = stored_address_find(job);
    if (job->only_searches)
        return !job->failed || fail_no_memory(error);
    shared_tables_expand(job);
    if (target->prepare)
        target->prepare(job);
    wire_program checks = {0};
    if ((job->checked && !check_instrument(job, &checks, error)) ||
        !target->finish(job, &current.code, error))
        return false;
    check_hide_parameters(job, &checks);
    if (!interface_describe(job, program, error))
        return false;
    check_describe(&checks, program);
    program->stores_addresses = stores_addresses;
    program->log = "";
    program->code.size = bytes_size(&current.code);
    program->code.data = zone_text(job->zone, bytes_data(&current.code), program->code.size);
    return (program->code.data && !current.code.failed && !job->failed) || fail_no_memory(error);
}

static void job_clear(struct llvm_job *job) {
    llvm.DisposeBuilder(job->builder);
    llvm.ContextDispose(job->context);
    if (job->machine)
        llvm.DisposeTargetMachine(job->machine);
    bytes_clear(&job->diagnostics);
}

static bool run_guarded(wire_bytes bitcode, wire_program *program, struct error *error) {
    struct llvm_job *job = &current.job;
    if (setjmp(current.exit))
        return job->module ? ir_fail(job, error) : fail_unreadable(job, error);
    job->context = llvm.ContextCreate();
    job->builder = llvm.CreateBuilderInContext(job->context);
    llvm.ContextSetDiagnosticHandler(job->context, on_diagnostic, job);
    llvm.InstallFatalErrorHandler(on_fatal_error);
    bool ok = run(job, bitcode, program, error);
    llvm.ResetFatalErrorHandler();
    job_clear(job);
    bytes_clear(&current.code);
    return ok;
}

bool finish_build(const wire_source *source, const char *directory, wire_program *program,
                  msgpack_zone *zone, struct error *error) {
    wire_bytes bitcode = source->text;
    if (!llvm.library)
        return fail(error, STATUS_SYSTEM_ERROR, "%s: the compiler has not loaded LLVM for it",
                    source->name);
    /* The linker may write nowhere else. */
    if (setenv("TMPDIR", directory, 1) < 0)
        return fail_no_memory(error);
    current.job = (struct llvm_job){.arch = source->arch,
                                    .directory = directory,
                                    .by_symbol = source->by_symbol,
                                    .checked = source->checked,
                                    .optimization = '3',
                                    .zone = zone};
    return (bundle_unwrap(&bitcode, source->arch, zone, error) &&
            run_guarded(bitcode, program, error)) ||
           fail_within(error, "%s: ", source->name);
}

bool finish_link(const struct llvm_job *job, wire_program *program, struct error *error) {
    current.job = *job;
    return run_guarded((wire_bytes){0}, program, error);
}

void finish_list_kernels(wire_bytes bitcode, struct strv *symbols) {
    struct llvm_job job = {.context = llvm.ContextCreate()};
    LLVMMemoryBufferRef buffer =
        llvm.CreateMemoryBufferWithMemoryRange(bitcode.data, bitcode.size, "bitcode", false);
    /* What cannot be read is reported when it is finished. */
    llvm.ContextSetDiagnosticHandler(job.context, ignore_diagnostic, NULL);
    if (!llvm.GetBitcodeModuleInContext2(job.context, buffer, &job.module))
        for_each_function(function, job.module)
            if (llvm.GetFunctionCallConv(function) == LLVMAMDGPUKERNELCallConv)
                strv_add(symbols, ir_name(function));
    llvm.ContextDispose(job.context);
}
