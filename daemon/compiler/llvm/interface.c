#include "daemon/compiler/llvm/interface.h"

#include "daemon/compiler/codeobj/symbol_builder.h"
#include "daemon/compiler/codeobj/writable_data.h"
#include "daemon/compiler/llvm/ir.h"
#include "daemon/compiler/llvm/linkage.h"
#include "daemon/compiler/llvm/output.h"
#include "util/text.h"

#include <inttypes.h>

static void read_params(struct llvm_job *job, struct llvm_kernel *kernel) {
    LLVMTargetDataRef layout = llvm.GetModuleDataLayout(job->module);
    unsigned count = llvm.CountParams(kernel->function);
    kernel->params = ir_allocate(job, count, sizeof *kernel->params);
    kernel->param_count = kernel->params ? count : 0;
    uint64_t end = 0;
    for (unsigned i = 0; i < kernel->param_count; i++) {
        LLVMAttributeRef reference = ir_attribute(kernel->function, i + 1, "byref");
        LLVMAttributeRef aligned = ir_attribute(kernel->function, i + 1, "align");
        LLVMTypeRef type = reference ? llvm.GetTypeAttributeValue(reference)
                                     : llvm.TypeOf(llvm.GetParam(kernel->function, i));
        unsigned alignment = reference && aligned ? (unsigned)llvm.GetEnumAttributeValue(aligned)
                                                  : llvm.ABIAlignmentOfType(layout, type);
        struct kernel_param *param = &kernel->params[i];
        *param = (struct kernel_param){ROUND_UP(end, MAX(alignment, 1)),
                                       llvm.ABISizeOfType(layout, type), alignment,
                                       reference != NULL, ir_is_pointer(type)};
        end = param->offset + param->size;
    }
}

/* Without __launch_bounds__, gpud-cc has clang say "1,0". */
static void read_kernel(struct llvm_job *job, LLVMValueRef function) {
    struct llvm_kernel *kernel = &job->kernels[job->kernel_count++];
    const char *name = ir_printf(job, "%s", ir_name(function));
    const char *most = strchr(ir_text_attribute(job, function, "amdgpu-flat-work-group-size"), ',');
    *kernel = (struct llvm_kernel){
        .name = name,
        .symbol = name,
        .function = function,
        .max_threads = most ? (unsigned)strtoul(most + 1, NULL, 10) : 0,
        .min_blocks =
            (unsigned)strtoul(ir_text_attribute(job, function, "amdgpu-waves-per-eu"), NULL, 10),
    };
    read_params(job, kernel);
    ir_make_external(function);
}

/* clang lists there the variables that only the host refers to. */
static void take_used_list(struct llvm_job *job, const char *name, struct value_map *used) {
    LLVMValueRef list = llvm.GetNamedGlobal(job->module, name);
    LLVMValueRef items = list ? llvm.GetInitializer(list) : NULL;
    for (int i = 0; items && i < llvm.GetNumOperands(items); i++) {
        LLVMValueRef item = llvm.GetOperand(items, (unsigned)i);
        while (llvm.IsAConstantExpr(item))
            item = llvm.GetOperand(item, 0);
        value_map_add(used, item);
    }
    if (list)
        llvm.DeleteGlobal(list);
    job->failed |= used->failed;
}

static bool host_may_name(LLVMValueRef global, const struct value_map *used) {
    const char *name = ir_name(global);
    unsigned linkage = llvm.GetLinkage(global);
    if (!*name || ir_space(global) == SPACE_SHARED || text_starts_with(name, "__hip_cuid_") ||
        text_starts_with(name, "__oclc_") || text_starts_with(name, "__clang_") ||
        text_starts_with(name, "_ZT"))
        return false;
    return value_map_get(used, global) || linkage == LLVMExternalLinkage ||
           linkage == LLVMWeakAnyLinkage || linkage == LLVMWeakODRLinkage ||
           linkage == LLVMCommonLinkage;
}

static void read_variables(struct llvm_job *job) {
    SCOPED_MAP(used);
    take_used_list(job, "llvm.used", &used);
    take_used_list(job, "llvm.compiler.used", &used);
    for_each_global(global, job->module) {
        if (llvm.IsDeclaration(global) || text_starts_with(ir_name(global), "llvm."))
            continue;
        llvm.SetComdat(global, NULL);
        if (job->linkage ? !linkage_exports(job->linkage, ir_name(global))
                         : !host_may_name(global, &used)) {
            ir_make_internal(global);
            llvm.SetExternallyInitialized(global, false);
            continue;
        }
        const char *name = ir_printf(job, "%s", ir_name(global));
        job->variables[job->variable_count++] =
            (struct llvm_variable){name, name, global, ir_size(job, global),
                                   .is_constant = ir_space(global) == SPACE_CONSTANT};
        ir_make_external(global);
    }
}

bool interface_read(struct llvm_job *job, struct error *error) {
    size_t functions = 0, globals = 0;
    for_each_function(function, job->module)
        functions += llvm.GetFunctionCallConv(function) == LLVMAMDGPUKERNELCallConv;
    for_each_global(global, job->module)
        globals++;
    job->kernels = ir_allocate(job, functions, sizeof *job->kernels);
    job->variables = ir_allocate(job, globals, sizeof *job->variables);
    if (job->failed)
        return fail_no_memory(error);

    FOR_EACH_(LLVMValueRef, alias, llvm.GetFirstGlobalAlias(job->module), llvm.GetNextGlobalAlias) {
        llvm.ReplaceAllUsesWith(alias, llvm.AliasGetAliasee(alias));
        ir_make_internal(alias);
    }
    for_each_function(function, job->module) {
        if (llvm.IsDeclaration(function))
            continue;
        llvm.SetComdat(function, NULL);
        if (llvm.GetFunctionCallConv(function) == LLVMAMDGPUKERNELCallConv)
            read_kernel(job, function);
        else
            ir_make_internal(function);
    }
    read_variables(job);
    return ir_run_passes(job, "globaldce", error);
}

void interface_drop_kernel(struct llvm_kernel *kernel, const char *problem) {
    llvm.ReplaceAllUsesWith(kernel->function, llvm.ConstNull(llvm.TypeOf(kernel->function)));
    llvm.DeleteFunction(kernel->function);
    kernel->function = NULL;
    kernel->problem = problem;
}

void interface_measure_shared(struct llvm_job *job, uint64_t limit) {
    for_each_global(global, job->module) {
        if (ir_space(global) != SPACE_SHARED || llvm.IsDeclaration(global))
            continue;
        SCOPED_MAP(users);
        ir_find_users(job, global, &users);
        uint64_t size = MIN(ir_size(job, global), GIB);
        uint64_t alignment = MAX(llvm.GetAlignment(global), 1);
        for_each_kernel(kernel, job)
            if (kernel->function && value_map_get(&users, kernel->function))
                kernel->shared_bytes = ROUND_UP(kernel->shared_bytes, alignment) + size;
    }
    for_each_kernel(kernel, job)
        if (kernel->function && kernel->shared_bytes > limit)
            interface_drop_kernel(kernel, ir_printf(job,
                                                    "its __shared__ variables take %" PRIu64
                                                    " bytes, and %s has "
                                                    "%" PRIu64 " for them; make them smaller",
                                                    kernel->shared_bytes, job->arch, limit));
}

static void describe_kernel(const struct llvm_kernel *kernel, struct symbol_builder *builder) {
    for (unsigned i = 0; i < kernel->param_count; i++) {
        const struct kernel_param *param = &kernel->params[i];
        symbol_builder_add_param(builder, (wire_param){.kind = param->is_pointer ? "pointer" : NULL,
                                                       .offset = param->offset,
                                                       .size = param->size});
    }
    symbol_builder_add_kernel(builder, kernel->name);
    if (builder->entries.failed)
        return;
    wire_entry *entry =
        (wire_entry *)(void *)(bytes_data(&builder->entries) + bytes_size(&builder->entries)) - 1;
    if (kernel->problem)
        entry->problem = kernel->problem;
    entry->symbol = entry->problem ? NULL : kernel->symbol;
    if (entry->problem || strcmp(kernel->symbol, kernel->name) != 0)
        entry->mangled = kernel->name;
}

static void describe_variable(const struct llvm_variable *variable,
                              struct symbol_builder *builder) {
    size_t listed = bytes_size(&builder->variables);
    symbol_builder_add_variable(builder, variable->name, (wire_param){.size = variable->size});
    if (bytes_size(&builder->variables) == listed)
        return;
    wire_variable *added = (void *)(bytes_data(&builder->variables) + listed);
    added->symbol = variable->symbol;
    added->is_constant = variable->is_constant;
    if (strcmp(variable->symbol, variable->name) != 0)
        added->mangled = variable->name;
}

static bool is_writable(LLVMValueRef global) {
    return !llvm.IsDeclaration(global) && !llvm.IsGlobalConstant(global) &&
           !llvm.IsThreadLocal(global) && ir_space(global) != SPACE_SHARED &&
           !text_starts_with(ir_name(global), "llvm.");
}

static void describe_state(struct llvm_job *job, wire_program *program) {
    SCOPED_MAP(listed);
    for_each_variable(variable, job)
        value_map_add(&listed, llvm.GetNamedGlobal(job->module, variable->symbol));
    program->is_stateless = job->variable_count == 0;
    program->lists_all_state = true;
    for_each_global(global, job->module) {
        if (!is_writable(global))
            continue;
        program->is_stateless = false;
        /* Ours: the CPU's storage for listed variables, and what a printf uses while it runs. */
        bool is_ours = text_starts_with(ir_name(global), "gpud.variable") ||
                       text_starts_with(ir_name(global), "gpud.output.");
        program->lists_all_state &=
            is_ours || value_map_get(&listed, global) || symbol_is_never_written(ir_name(global));
    }
}

static bool describe_symbols(struct llvm_job *job, wire_program *program, struct error *error) {
    CLEANUP(symbol_builder_clear)
    struct symbol_builder builder = {.zone = job->zone, .by_symbol = job->by_symbol};
    for_each_kernel(kernel, job)
        describe_kernel(kernel, &builder);
    for_each_variable(variable, job)
        describe_variable(variable, &builder);
    return symbol_builder_finish(&builder, program, error);
}

bool interface_describe(struct llvm_job *job, wire_program *program, struct error *error) {
    if (job->linkage)
        linkage_describe(job);
    else if (!describe_symbols(job, program, error))
        return false;
    program->foreign = false;
    describe_state(job, program);
    if (llvm.GetNamedGlobal(job->module, OUTPUT_SYMBOL))
        program->output_symbol = OUTPUT_SYMBOL;
    return true;
}
