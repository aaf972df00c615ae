/* Brings the module into the form that the checks need. No pass here changes the shape of a branch
 * or a loop, or removes an access whose value is used. */
#include "daemon/compiler/llvm/check/pass.h"

/* A function that would be larger is inlined only into a single caller, or code could grow
 * exponentially. In instructions. */
#define INLINED_SIZE_LIMIT 4000

enum progress {
    UNSEEN,
    VISITING,
    RECURSIVE, /* and still being visited */
    IRRELEVANT,
    OUT_OF_LINE,
    INLINED, /* plus its size */
};

static bool has_pointer(LLVMValueRef value) {
    for (int i = 0; i < llvm.GetNumOperands(value); i++) {
        LLVMValueRef operand = llvm.GetOperand(value, (unsigned)i);
        if (ir_is_pointer(llvm.TypeOf(operand)) && !llvm.IsAFunction(operand))
            return true;
    }
    return false;
}

/* Functions of numbers alone are left to the optimizer. */
static size_t visit(struct llvm_job *job, LLVMValueRef function, struct value_map *progress) {
    size_t known = value_map_get(progress, function), size = 0;
    if (sites_is_exempt(function))
        return OUT_OF_LINE;
    if (llvm.IsDeclaration(function) || progress->failed)
        return IRRELEVANT;
    if (known == VISITING)
        value_map_set(progress, function, RECURSIVE);
    if (known != UNSEEN)
        return known;
    value_map_set(progress, function, VISITING);
    bool matters = false;
    for_each_instruction(instruction, function) {
        LLVMValueRef callee = ir_opcode(instruction) == LLVMCall
                                  ? llvm.IsAFunction(llvm.GetCalledValue(instruction))
                                  : NULL;
        size_t called = callee ? visit(job, callee, progress) : IRRELEVANT;
        size += called >= INLINED ? called - INLINED : 1;
        matters |= called != IRRELEVANT || has_pointer(instruction);
    }
    LLVMUseRef use = llvm.GetFirstUse(function);
    size_t result = INLINED + size;
    if (!matters)
        result = IRRELEVANT;
    else if (value_map_get(progress, function) == RECURSIVE || !use ||
             llvm.GetLinkage(function) != LLVMInternalLinkage ||
             (size > INLINED_SIZE_LIMIT && llvm.GetNextUse(use)))
        result = OUT_OF_LINE;
    else
        ir_force_inline(job, function);
    value_map_set(progress, function, result);
    return result;
}

static void mark_own_reads(struct llvm_job *job, LLVMValueRef function) {
    unsigned kind = ir_metadata_kind(job, CHECK_OWN_READ);
    LLVMValueRef mark =
        llvm.MetadataAsValue(job->context, llvm.MDNodeInContext2(job->context, NULL, 0));
    for_each_instruction(instruction, function)
        if (ir_opcode(instruction) == LLVMLoad || ir_opcode(instruction) == LLVMCall)
            llvm.SetMetadata(instruction, kind, mark);
}

/* clang casts a kernel's pointer through memory, of which LLVM makes a cast through an integer. */
static void restore_cast(struct llvm_job *job, LLVMValueRef to_pointer) {
    LLVMValueRef integer = llvm.GetOperand(to_pointer, 0);
    if (ir_opcode(integer) != LLVMPtrToInt || ir_space(to_pointer) != SPACE_GENERIC ||
        llvm.GetIntTypeWidth(llvm.TypeOf(integer)) != 64)
        return;
    LLVMValueRef pointer = llvm.GetOperand(integer, 0);
    if (ir_space(pointer) > SPACE_GLOBAL)
        return;
    llvm.PositionBuilderBefore(job->builder, to_pointer);
    ir_replace(to_pointer,
               llvm.BuildPointerCast(job->builder, pointer, llvm.TypeOf(to_pointer), ""));
}

/* A product is fused with its sum only within a block. A test between the two would end the block,
 * and a checked kernel would round otherwise than an unchecked one. */
static void keep_fusable(struct llvm_job *job, LLVMValueRef sum) {
    for (unsigned i = 0; i < 2; i++) {
        LLVMValueRef product = llvm.GetOperand(sum, i);
        if (ir_opcode(product) != LLVMFMul || !llvm.IsAInstruction(product) ||
            llvm.GetNextUse(llvm.GetFirstUse(product)) ||
            llvm.GetInstructionParent(product) != llvm.GetInstructionParent(sum))
            continue;
        llvm.InstructionRemoveFromParent(product);
        llvm.PositionBuilderBefore(job->builder, sum);
        llvm.InsertIntoBuilder(job->builder, product);
    }
}

static void tidy(struct llvm_job *job, LLVMValueRef function) {
    for_each_instruction(instruction, function) {
        unsigned opcode = ir_opcode(instruction);
        if (opcode == LLVMIntToPtr && ir_is_pointer(llvm.TypeOf(instruction)))
            restore_cast(job, instruction);
        else if (opcode == LLVMFAdd || opcode == LLVMFSub)
            keep_fusable(job, instruction);
        /* Or the optimizer could conclude that every test passes. */
        else if (opcode == LLVMGetElementPtr)
            llvm.SetIsInBounds(instruction, false);
    }
}

/* All threads may read a shared word of which only some make use, as in rocPRIM's scan. That is no
 * race, so such a load moves into the branch that needs it. The others are held where they are. */
static bool sink_shared_loads(struct llvm_job *job, struct error *error) {
    SCOPED_BYTES(held);
    for_each_function(function, job->module)
        for_each_instruction(load, function)
            if (ir_opcode(load) == LLVMLoad && !llvm.GetVolatile(load) &&
                ir_space(ir_root_of(llvm.GetOperand(load, 0))) != SPACE_SHARED)
                bytes_append(&held, &load, sizeof(LLVMValueRef));
    job->failed |= held.failed;
    for_each_item(LLVMValueRef, load, &held)
        llvm.SetVolatile(*load, true);
    bool ok = ir_run_passes(job, "function(sink)", error);
    for_each_item(LLVMValueRef, load, &held)
        llvm.SetVolatile(*load, false);
    return ok;
}

bool prepare_module(struct llvm_job *job, struct error *error) {
    SCOPED_MAP(progress);
    for_each_function(function, job->module) {
        ir_remove_attribute(function, FUNCTION_INDEX, "optnone");
        mark_own_reads(job, function);
        casts_align(job, function);
    }
    if (!ir_run_passes(job, "function(sroa)", error))
        return false;
    for_each_function(function, job->module)
        visit(job, function, &progress);
    job->failed |= progress.failed;
    /* Each round finds the variables that only the last one's pointed to, as a lambda's do. */
    if (!ir_run_passes(job, "always-inline,globaldce,function(sroa,sroa,dce)", error) ||
        !sink_shared_loads(job, error))
        return false;
    for_each_function(function, job->module)
        tidy(job, function);
    return ir_run_passes(job, "function(dce)", error);
}
