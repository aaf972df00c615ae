#include "daemon/compiler/llvm/stored_address.h"

#include "daemon/compiler/llvm/ir.h"

#include <string.h>

struct search {
    struct value_map seen, expanded;
    struct bytes queue;
    bool is_found;
};

static void add(struct search *search, LLVMValueRef address) {
    if (value_map_add(&search->seen, address))
        bytes_append(&search->queue, &address, sizeof(LLVMValueRef));
}

/* Adds those that have `opcode`, also behind casts. */
static void add_users(struct search *search, LLVMValueRef value, unsigned opcode) {
    if (!value_map_add(&search->expanded, value))
        return;
    for (LLVMUseRef use = llvm.GetFirstUse(value); use; use = llvm.GetNextUse(use)) {
        LLVMValueRef user = llvm.GetUser(use);
        if (ir_opcode(user) == opcode)
            add(search, user);
        else if (ir_opcode(user) == LLVMAddrSpaceCast)
            add_users(search, user, opcode);
    }
}

static void follow_store(struct search *search, LLVMValueRef place) {
    LLVMValueRef root = ir_root_of(place);
    if (ir_opcode(root) != LLVMAlloca)
        search->is_found |= ir_space(root) != SPACE_SHARED;
    else if (ir_is_pointer(llvm.GetAllocatedType(root)))
        add_users(search, root, LLVMLoad);
}

static void follow_call(struct search *search, LLVMValueRef call, LLVMValueRef address) {
    LLVMValueRef callee = llvm.GetCalledValue(call);
    if (!llvm.IsAFunction(callee) || llvm.IsDeclaration(callee))
        return;
    for (unsigned i = 0; i < MIN(llvm.CountParams(callee), llvm.GetNumArgOperands(call)); i++)
        if (llvm.GetOperand(call, i) == address)
            add(search, llvm.GetParam(callee, i));
}

static void follow(struct search *search, LLVMValueRef address, LLVMValueRef user) {
    switch (ir_opcode(user)) {
    case LLVMStore:
        if (llvm.GetOperand(user, 0) == address)
            follow_store(search, llvm.GetOperand(user, 1));
        break;
    case LLVMCall:
        follow_call(search, user, address);
        break;
    case LLVMRet:
        add_users(search, ir_function_of(user), LLVMCall);
        break;
    case LLVMGetElementPtr:
    case LLVMAddrSpaceCast:
    case LLVMPtrToInt:
    case LLVMIntToPtr:
    case LLVMSelect:
    case LLVMPHI:
        add(search, user);
        break;
    default:
        break;
    }
}

/* printf and assert store theirs, but only until they have printed. */
static bool is_text(struct llvm_job *job, LLVMValueRef global) {
    LLVMTypeRef type = llvm.GlobalGetValueType(global);
    return llvm.IsGlobalConstant(global) && llvm.GetTypeKind(type) == LLVMArrayTypeKind &&
           llvm.GetElementType(type) == llvm.IntTypeInContext(job->context, 8);
}

bool stored_address_find(struct llvm_job *job) {
    struct search search = {0};
    for_each_function(function, job->module)
        add(&search, function);
    for_each_global(global, job->module)
        if (ir_space(global) != SPACE_SHARED && !is_text(job, global))
            add(&search, global);
    while (bytes_size(&search.queue) > 0 && !search.is_found) {
        LLVMValueRef address;
        memcpy(&address, bytes_data(&search.queue), sizeof(LLVMValueRef));
        bytes_consume(&search.queue, sizeof(LLVMValueRef));
        for (LLVMUseRef use = llvm.GetFirstUse(address); use; use = llvm.GetNextUse(use))
            follow(&search, address, llvm.GetUser(use));
    }
    job->failed |= search.seen.failed || search.expanded.failed || search.queue.failed;
    value_map_clear(&search.seen);
    value_map_clear(&search.expanded);
    bytes_clear(&search.queue);
    return search.is_found;
}
