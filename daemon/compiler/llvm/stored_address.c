#include "daemon/compiler/llvm/stored_address.h"

#include "daemon/compiler/llvm/ir.h"
#include "util/text.h"

#include <string.h>

struct work_list {
    struct value_map seen;
    struct bytes queue;
};

struct search {
    struct llvm_job *job;
    struct work_list addresses;
    struct work_list holders; /* pointers to memory that holds one */
    struct value_map returning;
    bool is_found;
};

static void add(struct work_list *list, LLVMValueRef value) {
    if (value_map_add(&list->seen, value))
        bytes_append(&list->queue, &value, sizeof(LLVMValueRef));
}

static void work_list_clear(struct work_list *list, struct llvm_job *job) {
    job->failed |= list->seen.failed || list->queue.failed;
    value_map_clear(&list->seen);
    bytes_clear(&list->queue);
}

/* printf and assert store addresses, but only until they have printed. */
static bool is_for_printing(LLVMValueRef function) {
    return strstr(ir_name(function), "__gpud_item") != NULL;
}

static void follow_store(struct search *search, LLVMValueRef place) {
    LLVMValueRef root = ir_root_of(place);
    if (ir_opcode(root) == LLVMAlloca ||
        (llvm.IsAGlobalVariable(root) && ir_space(root) == SPACE_SHARED))
        add(&search->holders, root);
    else
        search->is_found = true;
}

/* What the callee makes of `value` joins `list`. A function without a body stores nothing. */
static void follow_call(struct search *search, LLVMValueRef call, LLVMValueRef value,
                        struct work_list *list) {
    LLVMValueRef callee = llvm.GetCalledValue(call);
    for (unsigned i = 0; i < llvm.GetNumArgOperands(call); i++) {
        if (llvm.GetOperand(call, i) != value)
            continue;
        if (!llvm.IsAFunction(callee))
            search->is_found = true;
        else if (!llvm.IsDeclaration(callee) && i < llvm.CountParams(callee))
            add(list, llvm.GetParam(callee, i));
        else if (ir_is_pointer(llvm.TypeOf(call)))
            add(list, call);
    }
}

static void follow_return(struct search *search, LLVMValueRef function) {
    if (!value_map_add(&search->returning, function))
        return;
    for (LLVMUseRef use = llvm.GetFirstUse(function); use; use = llvm.GetNextUse(use)) {
        if (ir_opcode(llvm.GetUser(use)) == LLVMCall)
            add(&search->addresses, llvm.GetUser(use));
        else
            search->is_found = true;
    }
}

static bool is_small_mask(LLVMValueRef value) {
    return llvm.IsAConstantInt(value) && llvm.GetIntTypeWidth(llvm.TypeOf(value)) <= 64 &&
           llvm.ConstIntGetZExtValue(value) <= UINT32_MAX;
}

static void follow_address(struct search *search, LLVMValueRef address, LLVMValueRef user) {
    switch (ir_opcode(user)) {
    case LLVMStore:
        if (llvm.GetOperand(user, 0) == address)
            follow_store(search, llvm.GetOperand(user, 1));
        break;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
        search->is_found |= llvm.GetOperand(user, 0) != address;
        break;
    case LLVMCall:
        follow_call(search, user, address, &search->addresses);
        break;
    case LLVMRet:
        follow_return(search, ir_function_of(user));
        break;
    case LLVMSub:
        /* The difference of two addresses is none. */
        if (ir_opcode(llvm.GetOperand(user, 1)) != LLVMPtrToInt &&
            llvm.GetOperand(user, 1) != address)
            add(&search->addresses, user);
        break;
    case LLVMAnd:
        if (!is_small_mask(llvm.GetOperand(user, 1)))
            add(&search->addresses, user);
        break;
    case LLVMGetElementPtr:
    case LLVMAddrSpaceCast:
    case LLVMPtrToInt:
    case LLVMIntToPtr:
    case LLVMBitCast:
    case LLVMAdd:
    case LLVMOr:
    case LLVMSelect:
    case LLVMPHI:
    case LLVMFreeze:
    case LLVMInsertValue:
    case LLVMExtractValue:
        add(&search->addresses, user);
        break;
    default:
        /* A constant that is no expression is an initializer, or a part of one. */
        if (llvm.IsAGlobalVariable(user))
            add(&search->holders, user);
        else if (llvm.IsAConstant(user) && !llvm.IsAConstantExpr(user))
            add(&search->addresses, user);
    }
}

static bool can_hold_address(struct llvm_job *job, LLVMTypeRef type) {
    return llvm.GetTypeKind(type) != LLVMDoubleTypeKind &&
           llvm.ABISizeOfType(llvm.GetModuleDataLayout(job->module), type) >= sizeof(uint64_t);
}

static void follow_holder(struct search *search, LLVMValueRef holder, LLVMValueRef user) {
    unsigned opcode = ir_opcode(user);
    if (ir_derives_pointer(user) || opcode == LLVMSelect || opcode == LLVMPHI) {
        add(&search->holders, user);
    } else if (opcode == LLVMLoad || opcode == LLVMAtomicRMW) {
        if (can_hold_address(search->job, llvm.TypeOf(user)))
            add(&search->addresses, user);
    } else if (opcode == LLVMStore) {
        search->is_found |= llvm.GetOperand(user, 0) == holder;
    } else if (opcode == LLVMCall) {
        const char *callee = ir_name(llvm.GetCalledValue(user));
        if (text_starts_with(callee, "llvm.mem") && llvm.GetOperand(user, 1) == holder)
            follow_store(search, llvm.GetOperand(user, 0));
        else
            follow_call(search, user, holder, &search->holders);
    } else if (opcode != LLVMICmp) {
        search->is_found |= llvm.IsAInstruction(user) != NULL;
    }
}

typedef void follower(struct search *search, LLVMValueRef value, LLVMValueRef user);

static bool follow_next(struct search *search, struct work_list *list, follower *follow) {
    LLVMValueRef value = ir_dequeue(&list->queue);
    for (LLVMUseRef use = value ? llvm.GetFirstUse(value) : NULL; use; use = llvm.GetNextUse(use)) {
        LLVMValueRef user = llvm.GetUser(use);
        if (!llvm.IsAInstruction(user) || !is_for_printing(ir_function_of(user)))
            follow(search, value, user);
    }
    return value != NULL;
}

static bool search_module(struct llvm_job *job) {
    struct search search = {job};
    for_each_function(function, job->module)
        add(&search.addresses, function);
    for_each_global(global, job->module)
        if (ir_space(global) != SPACE_SHARED)
            add(&search.addresses, global);
    while (!search.is_found && (follow_next(&search, &search.addresses, follow_address) ||
                                follow_next(&search, &search.holders, follow_holder)))
        continue;
    job->failed |= search.returning.failed;
    value_map_clear(&search.returning);
    work_list_clear(&search.addresses, job);
    work_list_clear(&search.holders, job);
    return search.is_found;
}

/* Before inlining, a constructor or a lambda that keeps a pointer looks like any other store. */
static bool search_optimized_copy(struct llvm_job *job) {
    LLVMModuleRef original = job->module;
    job->module = llvm.CloneModule(original);
    for_each_function(function, job->module)
        if (is_for_printing(function))
            ir_add_attribute(job, function, FUNCTION_INDEX, "noinline", 0);
    SCOPED_ERROR(error);
    bool is_found = !ir_run_passes(job, "default<O1>", &error) || search_module(job);
    llvm.DisposeModule(job->module);
    job->module = original;
    return is_found;
}

bool stored_address_find(struct llvm_job *job) {
    return search_module(job) && search_optimized_copy(job);
}
