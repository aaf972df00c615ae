#include "daemon/compiler/llvm/host_variables.h"

#include "daemon/compiler/llvm/ir.h"
#include "util/text.h"

static void follow(LLVMValueRef pointer, struct value_map *seen, struct bytes *pending) {
    if (value_map_add(seen, pointer))
        bytes_append(pending, &pointer, sizeof(LLVMValueRef));
}

static bool call_may_write(LLVMValueRef call, LLVMValueRef pointer, struct value_map *seen,
                           struct bytes *pending) {
    LLVMValueRef callee = llvm.GetCalledValue(call);
    if (text_starts_with(ir_name(callee), "llvm.mem"))
        return llvm.GetOperand(call, 0) == pointer;
    if (!llvm.IsAFunction(callee) || llvm.IsDeclaration(callee) ||
        llvm.CountParams(callee) != llvm.GetNumArgOperands(call))
        return true;
    for (unsigned i = 0; i < llvm.CountParams(callee); i++)
        if (llvm.GetOperand(call, i) == pointer)
            follow(llvm.GetParam(callee, i), seen, pending);
    return false;
}

/* Whatever loses track of the address counts as a write. */
static bool may_be_written(LLVMValueRef global) {
    SCOPED_MAP(seen);
    SCOPED_BYTES(pending);
    follow(global, &seen, &pending);
    for (LLVMValueRef pointer; (pointer = ir_dequeue(&pending));) {
        FOR_EACH_(LLVMUseRef, use, llvm.GetFirstUse(pointer), llvm.GetNextUse) {
            LLVMValueRef user = llvm.GetUser(use);
            unsigned opcode = ir_opcode(user);
            if (opcode == LLVMGetElementPtr || opcode == LLVMAddrSpaceCast || opcode == LLVMPHI ||
                opcode == LLVMSelect)
                follow(user, &seen, &pending);
            else if (opcode == LLVMCall
                         ? call_may_write(user, pointer, &seen, &pending)
                         : opcode != LLVMLoad && !llvm.IsAICmpInst(user) &&
                               (opcode || llvm.GetFirstUse(user) || llvm.IsAGlobalValue(user)))
                return true;
        }
    }
    return seen.failed || pending.failed;
}

static void add_to_readers(struct llvm_job *job, LLVMValueRef global, const char *name) {
    SCOPED_MAP(users);
    ir_find_users(job, global, &users);
    for_each_export(export, job->linkage) {
        LLVMValueRef function = llvm.GetNamedFunction(job->module, export->name);
        if (!export->kernel || !function || !value_map_get(&users, function))
            continue;
        wire_signature *signature = &export->kernel->signature;
        const char **names = (const char **)signature->host_variables.items;
        if (!names)
            names = ir_allocate(job, job->variable_count, sizeof *names);
        if (names)
            names[signature->host_variables.count++] = name;
        signature->host_variables.items = names;
    }
}

bool host_variables_list(struct llvm_job *job, struct error *error) {
    bool has_any = false;
    for_each_export(export, job->linkage)
        has_any |= export->is_hosts;
    if (!has_any)
        return true;
    /* Clang's code keeps every address in a local variable first. */
    LLVMModuleRef original = job->module;
    job->module = llvm.CloneModule(original);
    bool ok = ir_run_passes(
        job, "always-inline,cgscc(inline,function(sroa,early-cse,simplifycfg)),globaldce", error);
    for_each_export(export, job->linkage) {
        LLVMValueRef global =
            export->is_hosts ? llvm.GetNamedGlobal(job->module, export->name) : NULL;
        if (ok && global && !llvm.IsDeclaration(global) &&
            llvm.IsNull(llvm.GetInitializer(global)) &&
            (ir_space(global) == SPACE_CONSTANT || !may_be_written(global)))
            add_to_readers(job, global, export->variable->param.name);
    }
    llvm.DisposeModule(job->module);
    job->module = original;
    return ok;
}
