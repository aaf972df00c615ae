#include "daemon/compiler/llvm/nvidia_atomics.h"

#include "daemon/compiler/llvm/atomics.h"
#include "daemon/compiler/llvm/ir.h"

#include <string.h>

#define SYSTEM_SCOPE_MARK "// atomics have system scope"

static LLVMValueRef add_assembly(struct llvm_job *job, const char *text, const char *constraints,
                                 LLVMTypeRef type, LLVMValueRef *arguments, unsigned count) {
    LLVMValueRef assembly =
        llvm.GetInlineAsm(type, text, strlen(text), constraints, strlen(constraints), true, false,
                          LLVMInlineAsmDialectATT, false);
    LLVMValueRef call = llvm.BuildCall2(job->builder, type, assembly, arguments, count, "");
    static const char *const attributes[] = {"convergent", "nounwind", "willreturn"};
    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        llvm.AddCallSiteAttribute(
            call, FUNCTION_INDEX,
            llvm.CreateEnumAttribute(job->context, ir_attribute_kind(attributes[i]), 0));
    return call;
}

static void add_statement(struct llvm_job *job, LLVMValueRef before, const char *text) {
    llvm.PositionBuilderBefore(job->builder, before);
    add_assembly(job, text, "~{memory}",
                 llvm.FunctionType(llvm.VoidTypeInContext(job->context), NULL, 0, false), NULL, 0);
}

static void add_fence(struct llvm_job *job, LLVMValueRef before, enum scope scope) {
    static const char *const fences[] = {
        [SCOPE_THREAD] = "",
        [SCOPE_WAVE] = "{ .reg .b32 lanes; activemask.b32 lanes; bar.warp.sync lanes; }",
        [SCOPE_BLOCK] = "membar.cta;",
        [SCOPE_DEVICE] = "membar.gl;",
        [SCOPE_SYSTEM] = "membar.sys;",
    };
    add_statement(job, before, fences[scope]);
}

/* A volatile access is a relaxed one for the whole system. */
static void make_volatile(struct llvm_job *job, LLVMValueRef access) {
    LLVMValueRef first = llvm.GetOperand(access, 0);
    llvm.PositionBuilderBefore(job->builder, access);
    LLVMValueRef plain = ir_opcode(access) == LLVMLoad
                             ? llvm.BuildLoad2(job->builder, llvm.TypeOf(access), first, "")
                             : llvm.BuildStore(job->builder, first, llvm.GetOperand(access, 1));
    llvm.SetAlignment(plain, llvm.GetAlignment(access));
    llvm.SetVolatile(plain, true);
    ir_replace(access, plain);
}

/* The backend would make a loop of atomicInc and atomicDec. */
static bool replace_counter(struct llvm_job *job, LLVMValueRef update, const char *operation) {
    bool counts_up = strcmp(operation, "uinc_wrap") == 0;
    LLVMTypeRef result = llvm.TypeOf(update), types[] = {ir_pointer_type(job), result};
    if ((!counts_up && strcmp(operation, "udec_wrap") != 0) || llvm.GetIntTypeWidth(result) != 32)
        return false;
    llvm.PositionBuilderBefore(job->builder, update);
    LLVMValueRef arguments[] = {
        llvm.BuildPointerCast(job->builder, llvm.GetOperand(update, 0), types[0], ""),
        llvm.GetOperand(update, 1)};
    const char *text = counts_up ? "atom.inc.u32 $0, [$1], $2;" : "atom.dec.u32 $0, [$1], $2;";
    ir_replace(update, add_assembly(job, text, "=r,l,r,~{memory}",
                                    llvm.FunctionType(result, types, 2, false), arguments, 2));
    return true;
}

static void lower_update(struct llvm_job *job, LLVMValueRef update, const struct atomic *atomic) {
    bool is_for_system =
        atomic->scope == SCOPE_SYSTEM && ir_space(llvm.GetOperand(update, 0)) != SPACE_SHARED;
    if (is_for_system)
        add_statement(job, update, SYSTEM_SCOPE_MARK);
    if (replace_counter(job, update, atomic->operation))
        return;
    llvm.SetAtomicSingleThread(update, false);
    if (!is_for_system && llvm.SetAtomicSyncScopeID)
        llvm.SetAtomicSyncScopeID(update,
                                  llvm.GetSyncScopeID(job->context, "device", strlen("device")));
}

static void lower(struct llvm_job *job, LLVMValueRef instruction) {
    struct atomic atomic = atomic_read(instruction);
    unsigned opcode = ir_opcode(instruction);
    if (opcode == LLVMFence) {
        add_fence(job, instruction, atomic.scope);
        llvm.InstructionEraseFromParent(instruction);
        return;
    }
    enum scope scope = atomic.scope == SCOPE_WAVE ? SCOPE_BLOCK : atomic.scope;
    if (atomic.releases)
        add_fence(job, instruction, scope);
    if (atomic.acquires && opcode != LLVMStore)
        add_fence(job, llvm.GetNextInstruction(instruction), scope);
    if (opcode == LLVMLoad || opcode == LLVMStore)
        make_volatile(job, instruction);
    else
        lower_update(job, instruction, &atomic);
}

void nvidia_lower_atomics(struct llvm_job *job, LLVMValueRef function) {
    bool synchronizes = false;
    for_each_instruction(instruction, function) {
        if (atomic_is(instruction)) {
            synchronizes = true;
            lower(job, instruction);
        }
    }
    /* Later passes take it that only a fence lets others change what these point to. */
    for (unsigned i = 1; synchronizes && i <= llvm.CountParams(function); i++)
        if (!ir_attribute(function, i, "readonly"))
            ir_remove_attribute(function, i, "noalias");
}

static bool lacks_scope(const char *instruction) {
    static const char *const scopes[] = {".cta.", ".gpu.", ".sys."};
    size_t size = strcspn(instruction, " \t");
    for (size_t i = 0; i < COUNT_OF(scopes); i++)
        if (memmem(instruction, size, scopes[i], strlen(scopes[i])))
            return false;
    return true;
}

static const char *find(const char *at, const char *end, const char *text) {
    return memmem(at, (size_t)(end - at), text, strlen(text));
}

void nvidia_widen_atomics(const char *ptx, struct bytes *out) {
    static const char atom[] = "\tatom.", function_end[] = "\n}\n";
    for (const char *ptx_end = ptx + strlen(ptx), *end; ptx < ptx_end; ptx = end) {
        end = find(ptx + 1, ptx_end, function_end);
        end = end ? end : ptx_end;
        bool is_marked = find(ptx, end, SYSTEM_SCOPE_MARK);
        for (const char *found; is_marked && (found = find(ptx, end, atom));) {
            bytes_append(out, ptx, (size_t)(found - ptx));
            bytes_printf(out, "%s%s", atom, lacks_scope(found + 1) ? "sys." : "");
            ptx = found + strlen(atom);
        }
        bytes_append(out, ptx, (size_t)(end - ptx));
    }
}
