/* NVIDIA's target: a cubin, or where there is no ptxas, PTX for the driver to compile. */
#include "daemon/compiler/llvm/interface.h"
#include "daemon/compiler/llvm/ir.h"
#include "daemon/compiler/llvm/library.h"
#include "daemon/compiler/llvm/nvidia_assembly.h"
#include "daemon/compiler/llvm/nvidia_atomics.h"
#include "daemon/compiler/llvm/nvidia_loops.h"
#include "daemon/compiler/llvm/nvidia_math.h"
#include "daemon/compiler/llvm/nvidia_memory.h"
#include "daemon/compiler/llvm/output.h"
#include "daemon/compiler/llvm/retarget.h"
#include "daemon/compiler/llvm/unserved.h"
#include "daemon/device/backend.h"
#include "daemon/device/cuda/toolkit.h"
#include "proto/limits.h"
#include "util/embed.h"
#include "util/text.h"

#include <ctype.h>
#include <string.h>

#define STATIC_SHARED_LIMIT (48 * KIB)

EMBED_TEXT(nvidia_ll, LIBRARY_DIRECTORY "/nvidia.ll");

/* HIP's shuffles and votes name no lanes, and count on a wave's running in lockstep. From sm_70 on
 * a lane that loops may be left behind, unless the PTX is for an earlier GPU. So it is for sm_60,
 * and only the cubin is for the device. */
static const struct machine machine = {"nvptx64-nvidia-cuda", "sm_60", "+ptx73",
                                       LLVMCodeGenLevelAggressive};

/* Found before the sandbox closes the file system, like LLVM itself. */
static struct {
    struct bytes libdevice;
    char *ptxas;
} toolkit;

static bool owns(const char *arch) {
    return cuda_backend.owns_arch(arch);
}

static bool load(const char *arch, struct finish_needs *needs, struct error *error) {
    static const char *const options[] = {
        "gpud",
        /* nvcc inlines and unrolls more than LLVM would, and programs are tuned for that. */
        "-inline-threshold=2000",
        "-unroll-threshold-aggressive=350",
        "-unroll-partial-threshold=200",
        "-unroll-max-count=4",
        /* Unrolled loops have many accesses, whose values should still stay in registers. */
        "-licm-mssa-max-acc-promotion=2000",
        "-licm-mssa-optimization-cap=1000",
        /* Arithmetic that sinks to its use leaves its loads behind, each holding a register. */
        "-instcombine-code-sinking=false",
        "-disable-machine-sink",
    };
    static bool is_loaded;
    (void)arch;
    if (!is_loaded) {
        SCOPED_TEXT libdevice = toolkit_find(TOOLKIT_LIBDEVICE);
        if (!libllvm_start_backend("NVPTX", error) ||
            (libdevice && !bytes_read_file(&toolkit.libdevice, libdevice, GIB, error)))
            return false;
        llvm.ParseCommandLineOptions(COUNT_OF(options), options, NULL);
        toolkit.ptxas = toolkit_find(TOOLKIT_PTXAS);
        is_loaded = true;
    }
    needs->runs_programs = toolkit.ptxas != NULL;
    needs->program = toolkit.ptxas;
    return true;
}

/* LLVM reads the annotation up to release 20, and the attribute after. */
static void annotate(struct llvm_job *job, LLVMValueRef kernel, const char *annotation,
                     const char *attribute, unsigned value) {
    LLVMMetadataRef items[] = {
        llvm.ValueAsMetadata(kernel),
        llvm.MDStringInContext2(job->context, annotation, strlen(annotation)),
        llvm.ValueAsMetadata(ir_i32(job, value))};
    LLVMMetadataRef node = llvm.MDNodeInContext2(job->context, items, COUNT_OF(items));
    llvm.AddNamedMetadataOperand(job->module, "nvvm.annotations",
                                 llvm.MetadataAsValue(job->context, node));
    ir_add_text_attribute(job, kernel, attribute, ir_printf(job, "%u", value));
}

static void declare_kernel(struct llvm_job *job, struct llvm_kernel *kernel) {
    const struct kernel_param *end = kernel->params + kernel->param_count;
    if (kernel->param_count > 0 && end[-1].offset + end[-1].size > ARGUMENTS_SIZE_LIMIT) {
        interface_drop_kernel(kernel, "its arguments take more bytes than a launch has; pass "
                                      "large ones in a buffer");
        return;
    }
    llvm.SetFunctionCallConv(kernel->function, LLVMPTXKernelCallConv);
    for (unsigned i = 0; i < kernel->param_count; i++) {
        LLVMTypeRef bytes = llvm.ArrayType(llvm.IntTypeInContext(job->context, 8),
                                           (unsigned)MAX(kernel->params[i].size, 1));
        if (kernel->params[i].by_reference)
            llvm.AddAttributeAtIndex(
                kernel->function, i + 1,
                llvm.CreateTypeAttribute(job->context, ir_attribute_kind("byval"), bytes));
        else if (kernel->params[i].is_pointer)
            nvidia_mark_global(job, llvm.GetParam(kernel->function, i), kernel->function);
    }
    /* Checks take registers, which must not leave the kernel with smaller blocks than it had. */
    if (job->checked && !kernel->max_threads)
        annotate(job, kernel->function, "maxntidx", "nvvm.maxntid", 1024);
    if (kernel->max_threads)
        annotate(job, kernel->function, "maxntidx", "nvvm.maxntid", kernel->max_threads);
    if (kernel->max_threads && kernel->min_blocks)
        annotate(job, kernel->function, "minctasm", "nvvm.minctasm", kernel->min_blocks);
}

static const char *find_libdevice_call(struct llvm_job *job) {
    for_each_function(function, job->module)
        if (llvm.IsDeclaration(function) && text_starts_with(ir_name(function), "__nv_"))
            return ir_name(function) + strlen("__nv_");
    return NULL;
}

static bool link_libdevice(struct llvm_job *job, const char *needed, struct error *error) {
    if (bytes_size(&toolkit.libdevice) == 0)
        return fail(error, STATUS_UNSUPPORTED,
                    "it uses %s, for which the daemon needs nvvm/libdevice of the CUDA toolkit; "
                    "install that, or name the toolkit in the daemon's CUDA_PATH",
                    needed);
    LLVMModuleRef libdevice;
    LLVMMemoryBufferRef buffer = llvm.CreateMemoryBufferWithMemoryRange(
        bytes_data(&toolkit.libdevice), bytes_size(&toolkit.libdevice), "libdevice", false);
    if (llvm.GetBitcodeModuleInContext2(job->context, buffer, &libdevice))
        return ir_fail(job, error);
    /* Its tables are only read, and so aligned, two doubles at a time. */
    for_each_global(table, libdevice) {
        llvm.SetGlobalConstant(table, true);
        llvm.SetAlignment(table, MAX(llvm.GetAlignment(table), 16));
    }
    return library_link_module(job, libdevice, error);
}

/* PTX allows fewer characters in a name than clang uses. */
static const char *give_name(struct llvm_job *job, LLVMValueRef global, const char *name) {
    SCOPED_BYTES(valid);
    for (const char *at = name; *at; at++)
        if (isalnum((unsigned char)*at) || *at == '_')
            bytes_append(&valid, at, 1);
        else
            bytes_printf(&valid, "%s$%02x", at == name ? "_" : "", (unsigned char)*at);
    ir_rename(global, bytes_text(&valid));
    job->failed |= valid.failed;
    return ir_printf(job, "%s", ir_name(global));
}

static void give_names(struct llvm_job *job) {
    size_t count = 0;
    for_each_kernel(kernel, job)
        if (kernel->function)
            kernel->symbol = give_name(job, kernel->function, kernel->name);
    for_each_variable(variable, job)
        variable->symbol = give_name(job, variable->global, variable->name);
    for_each_function(function, job->module)
        if (llvm.GetLinkage(function) == LLVMInternalLinkage)
            give_name(job, function, ir_name(function));
    for_each_global(global, job->module)
        if (strcmp(ir_name(global), "gpud.output.writers") == 0)
            ir_rename(global, "__gpud_writers");
        else if (llvm.IsDeclaration(global) || llvm.GetLinkage(global) != LLVMExternalLinkage)
            ir_rename(global, ir_printf(job, "__gpud_data_%zu", count++));
}

static bool lower(struct llvm_job *job, struct error *error) {
    if (!retarget(job, &machine, error))
        return false;
    for_each_kernel(kernel, job)
        if (kernel->function)
            declare_kernel(job, kernel);
    nvidia_place_variables(job);
    for_each_function(function, job->module)
        nvidia_lower_math(job, function);
    return library_link(job, &(struct library){nvidia_ll, "__nv_", 32}, error);
}

/* Address spaces are found early, or loads from two of them would be merged into a generic one. The
 * math library comes late: a call is easier to hoist, and to unroll, than its body. */
static bool optimize(struct llvm_job *job, struct error *error) {
    if (!ir_run_passes(job,
                       "globaldce,always-inline,cgscc(inline,function(sroa,early-cse,simplifycfg)),"
                       "function(infer-address-spaces),default<O3>",
                       error))
        return false;
    /* Unlike a fence, what replaces it lets a thread's own arrays stay in registers. */
    for_each_function(function, job->module) {
        nvidia_lower_atomics(job, function);
        nvidia_mark_strided_loops(job, function);
    }
    const char *needed = find_libdevice_call(job);
    /* From LLVM 18 on it is two passes, and named alone it checks itself, at times in vain. */
    const char *combine =
        llvm.major >= 18 ? "instcombine<no-verify-fixpoint>,infer-alignment" : "instcombine";
    const char *cleanup = ir_printf(
        job,
        "%s,always-inline,function(sroa,early-cse,%s,"
        "simplifycfg,gvn,loop-mssa(licm),%s,adce,simplifycfg),globaldce",
        llvm.major >= 21 ? "nvvm-reflect" : "globaldce,function(nvvm-reflect)", combine, combine);
    return ir_run_passes(job, "function(loop-unroll<no-partial;no-runtime;no-peeling>)", error) &&
           (!needed || link_libdevice(job, needed, error)) && ir_run_passes(job, cleanup, error);
}

static bool finish(struct llvm_job *job, struct bytes *code, struct error *error) {
    if (!lower(job, error) || !optimize(job, error))
        return false;
    interface_measure_shared(job, STATIC_SHARED_LIMIT);
    if (!unserved_drop_kernels(job, error))
        return false;
    for_each_function(function, job->module) {
        nvidia_approximate_divisions(job, function);
        nvidia_expand_copies(job, function);
    }
    output_export(job);
    give_names(job);

    SCOPED_BYTES(emitted);
    SCOPED_BYTES(ptx);
    if (!ir_emit(job, LLVMAssemblyFile, &emitted, error))
        return false;
    bool assembles = toolkit.ptxas && !job->assembly;
    nvidia_allow_assembly(job, &emitted);
    nvidia_widen_atomics(bytes_text(&emitted), assembles ? &ptx : code);
    if (emitted.failed || ptx.failed)
        return fail_no_memory(error);
    return !assembles ||
           toolkit_assemble(toolkit.ptxas, job->arch, &ptx, job->directory, code, error);
}

const struct llvm_target nvidia_target = {owns, load, finish};
