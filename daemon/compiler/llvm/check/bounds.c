/* Gives each accessed pointer the bounds of its *root*: the pointer that it was computed from. So
 * an access is caught however far it strays, even into another buffer. */
#include "daemon/compiler/llvm/check/pass.h"
#include "util/text.h"

#include <string.h>

/* An array is given the widest alignment, so that its offsets alone show a misaligned access. */
#define ARRAY_ALIGNMENT 16
/* How many merges are followed in the hope of a single root. */
#define MERGE_LIMIT 64
#define PART_COUNT 3

static bool is_merge(LLVMValueRef value) {
    return llvm.IsAInstruction(value) &&
           (ir_opcode(value) == LLVMPHI || ir_opcode(value) == LLVMSelect);
}

/* The operands from this one on are what it merges. */
static unsigned first_merged(LLVMValueRef merge) {
    return ir_opcode(merge) == LLVMSelect;
}

/* A pointer that steps through one argument or array has that for its root. Else it is `merge`. */
static LLVMValueRef single_root(LLVMValueRef merge) {
    LLVMValueRef merges[MERGE_LIMIT] = {merge}, single = NULL;
    for (size_t done = 0, count = 1; done < count; done++) {
        for (unsigned i = first_merged(merges[done]);
             i < (unsigned)llvm.GetNumOperands(merges[done]); i++) {
            LLVMValueRef root = ir_root_of(llvm.GetOperand(merges[done], i));
            size_t place = 0;
            while (place < count && merges[place] != root)
                place++;
            if (place < count || root == single || llvm.IsUndef(root))
                continue;
            if (is_merge(root) && count < MERGE_LIMIT)
                merges[count++] = root;
            else if (single || (llvm.IsAInstruction(root) && ir_opcode(root) != LLVMAlloca))
                return merge;
            else
                single = root;
        }
    }
    return single ? single : merge;
}

static LLVMValueRef address_of(const struct check_pass *pass, LLVMValueRef pointer) {
    struct llvm_job *job = pass->job;
    return llvm.BuildPtrToInt(
        job->builder, llvm.BuildPointerCast(job->builder, pointer, ir_pointer_type(job), ""),
        pass->word, "");
}

static LLVMTypeRef bounds_type(const struct check_pass *pass) {
    LLVMTypeRef parts[] = {pass->word, pass->word, llvm.IntTypeInContext(pass->job->context, 32)};
    return llvm.StructTypeInContext(pass->job->context, parts, PART_COUNT, false);
}

static struct bounds unpack(struct llvm_job *job, LLVMValueRef packed) {
    return (struct bounds){llvm.BuildExtractValue(job->builder, packed, 0, ""),
                           llvm.BuildExtractValue(job->builder, packed, 1, ""),
                           llvm.BuildExtractValue(job->builder, packed, 2, "")};
}

/* `launch` is needed only for dynamic shared memory. */
static struct bounds of_variable(struct check_pass *pass, LLVMValueRef global,
                                 LLVMValueRef launch) {
    struct llvm_job *job = pass->job;
    return (struct bounds){
        address_of(pass, global),
        llvm.IsDeclaration(global)
            ? ir_call(job, "gpud.check.dynamic_shared_bytes", pass->word, &launch, 1)
            : check_word(pass, ir_size(job, global)),
        ir_i32(job, names_add_variable(pass, global))};
}

static bool has_bounds(LLVMValueRef global) {
    return (!llvm.IsDeclaration(global) || ir_space(global) == SPACE_SHARED) &&
           !text_starts_with(ir_name(global), "llvm.");
}

/* Tries the variables outside shared memory, or with `function` those in it which that can reach.
 */
static LLVMValueRef search_variables(struct check_pass *pass, LLVMValueRef address,
                                     const struct checked_function *function) {
    struct llvm_job *job = pass->job;
    LLVMValueRef none[] = {address, check_word(pass, 0), ir_i32(job, 0)};
    LLVMValueRef found = ir_call(job, "gpud.check.bounds", bounds_type(pass), none, COUNT_OF(none));
    for_each_item(struct escaping_variable, variable, &pass->escaping) {
        if (function ? !value_map_get(&variable->users, function->function)
                     : ir_space(variable->global) == SPACE_SHARED)
            continue;
        struct bounds own = of_variable(pass, variable->global, function ? function->launch : NULL);
        LLVMValueRef arguments[] = {found, address, own.base, own.size, own.object};
        found =
            ir_call(job, "gpud.check.consider", bounds_type(pass), arguments, COUNT_OF(arguments));
    }
    return found;
}

static struct bounds look_up(const struct checked_function *function, LLVMValueRef root) {
    struct check_pass *pass = function->pass;
    struct llvm_job *job = pass->job;
    LLVMValueRef arguments[] = {function->launch,
                                llvm.BuildPointerCast(job->builder, root, ir_pointer_type(job), ""),
                                search_variables(pass, address_of(pass, root), function)};
    return unpack(
        job, ir_call(job, "gpud.check.find", bounds_type(pass), arguments, COUNT_OF(arguments)));
}

static struct bounds of_argument(const struct checked_function *function, LLVMValueRef argument) {
    struct llvm_job *job = function->pass->job;
    unsigned index = 0;
    while (llvm.GetParam(function->function, index) != argument)
        index++;
    if (!function->is_kernel || index >= GPUD_CHECK_ARGUMENTS)
        return look_up(function, argument);
    LLVMValueRef arguments[] = {function->launch, ir_i32(job, index)};
    return unpack(job, ir_call(job, "gpud.check.argument", bounds_type(function->pass), arguments,
                               COUNT_OF(arguments)));
}

static struct bounds of_local(struct check_pass *pass, LLVMValueRef local) {
    struct llvm_job *job = pass->job;
    uint64_t size =
        llvm.ABISizeOfType(llvm.GetModuleDataLayout(job->module), llvm.GetAllocatedType(local));
    LLVMValueRef count =
        llvm.BuildIntCast2(job->builder, llvm.GetOperand(local, 0), pass->word, false, "");
    if (size >= ARRAY_ALIGNMENT)
        llvm.SetAlignment(local, MAX(llvm.GetAlignment(local), ARRAY_ALIGNMENT));
    return (struct bounds){
        address_of(pass, local),
        llvm.BuildBinOp(job->builder, LLVMMul, count, check_word(pass, size), ""),
        ir_i32(job,
               names_add(pass, "a local variable") << GPUD_CHECK_NAME_SHIFT | GPUD_CHECK_LOCAL)};
}

/* The call of the device's malloc that `root` is the result of, or NULL. */
static LLVMValueRef allocation_of(LLVMValueRef root) {
    LLVMValueRef call = ir_opcode(root) == LLVMIntToPtr ? llvm.GetOperand(root, 0) : root;
    return llvm.IsACallInst(call) && llvm.GetNumArgOperands(call) == 1 &&
                   strcmp(ir_name(llvm.GetCalledValue(call)), "__ockl_dm_alloc") == 0
               ? call
               : NULL;
}

static struct bounds of_allocation(struct check_pass *pass, LLVMValueRef root, LLVMValueRef call) {
    struct llvm_job *job = pass->job;
    LLVMValueRef base = address_of(pass, root), zero = check_word(pass, 0);
    LLVMValueRef has_failed = llvm.BuildICmp(job->builder, LLVMIntEQ, base, zero, "");
    return (struct bounds){
        base, llvm.BuildSelect(job->builder, has_failed, zero, llvm.GetOperand(call, 0), ""),
        ir_i32(job, names_add(pass, "a block from malloc") << GPUD_CHECK_NAME_SHIFT |
                        GPUD_CHECK_GLOBAL)};
}

/* Nothing is known of what lies in AMD's other address spaces, such as a kernel's arguments. */
static struct bounds of_source(const struct checked_function *function, LLVMValueRef root) {
    struct check_pass *pass = function->pass;
    bool is_instruction = llvm.IsAInstruction(root);
    llvm.PositionBuilderBefore(pass->job->builder,
                               is_instruction ? llvm.GetNextInstruction(root) : function->body);
    if (llvm.IsAGlobalVariable(root))
        return has_bounds(root) ? of_variable(pass, root, function->launch) : (struct bounds){0};
    if (ir_opcode(root) == LLVMAlloca)
        return of_local(pass, root);
    if (ir_space(root) > SPACE_GLOBAL)
        return (struct bounds){0};
    if (llvm.IsUndef(root) || llvm.IsNull(root))
        return (struct bounds){check_word(pass, 0), check_word(pass, 0), ir_i32(pass->job, 0)};
    if (allocation_of(root))
        return of_allocation(pass, root, allocation_of(root));
    return is_instruction || llvm.IsAConstant(root) ? look_up(function, root)
                                                    : of_argument(function, root);
}

static struct bounds everywhere(const struct check_pass *pass) {
    return (struct bounds){check_word(pass, 0), check_word(pass, UINT64_MAX),
                           ir_i32(pass->job, GPUD_CHECK_LOCAL)};
}

/* Its operands are filled in later, since they may depend on it. */
static struct bounds of_merge(const struct check_pass *pass, LLVMValueRef merge) {
    LLVMBuilderRef builder = pass->job->builder;
    struct bounds bounds = everywhere(pass);
    LLVMValueRef *parts[] = {&bounds.base, &bounds.size, &bounds.object};
    llvm.PositionBuilderBefore(builder, merge);
    for (size_t i = 0; i < PART_COUNT; i++) {
        /* The builder would fold a select of constants. */
        *parts[i] = ir_opcode(merge) == LLVMPHI
                        ? llvm.BuildPhi(builder, llvm.TypeOf(*parts[i]), "")
                        : llvm.BuildSelect(builder, llvm.GetOperand(merge, 0), *parts[i],
                                           llvm.BuildFreeze(builder, *parts[i], ""), "");
    }
    return bounds;
}

/* A merge that gets bounds of its own is added to `open`. */
static struct bounds of_pointer(struct checked_function *function, LLVMValueRef pointer,
                                struct bytes *open) {
    LLVMValueRef root = ir_root_of(pointer);
    if (is_merge(root) && !value_map_get(&function->root_numbers, root))
        root = single_root(root);
    size_t number = value_map_get(&function->root_numbers, root);
    if (number)
        return ((struct bounds *)(void *)bytes_data(&function->root_bounds))[number - 1];
    struct bounds bounds =
        is_merge(root) ? of_merge(function->pass, root) : of_source(function, root);
    bytes_append(&function->root_bounds, &bounds, sizeof bounds);
    if (!function->root_bounds.failed)
        value_map_set(&function->root_numbers, root,
                      bytes_size(&function->root_bounds) / sizeof bounds);
    function->pass->job->failed |= function->root_bounds.failed || function->root_numbers.failed;
    if (is_merge(root))
        bytes_append(open, &root, sizeof(LLVMValueRef));
    return bounds;
}

static void close_merge(struct checked_function *function, LLVMValueRef merge, struct bytes *open) {
    struct bounds own = of_pointer(function, merge, open);
    for (unsigned i = first_merged(merge); i < (unsigned)llvm.GetNumOperands(merge); i++) {
        struct bounds merged = of_pointer(function, llvm.GetOperand(merge, i), open);
        if (!merged.base)
            merged = everywhere(function->pass);
        LLVMValueRef to[] = {own.base, own.size, own.object};
        LLVMValueRef from[] = {merged.base, merged.size, merged.object};
        for (size_t part = 0; part < PART_COUNT; part++)
            if (ir_opcode(merge) == LLVMPHI)
                llvm.AddIncoming(to[part], &from[part],
                                 &(LLVMBasicBlockRef){llvm.GetIncomingBlock(merge, i)}, 1);
            else
                llvm.SetOperand(to[part], i, from[part]);
    }
}

/* The call of malloc whose block the instruction frees, or NULL. */
static LLVMValueRef freed_allocation(LLVMValueRef instruction) {
    if (!llvm.IsACallInst(instruction) || llvm.GetNumArgOperands(instruction) != 1 ||
        strcmp(ir_name(llvm.GetCalledValue(instruction)), "__ockl_dm_dealloc") != 0)
        return NULL;
    LLVMValueRef block = llvm.GetOperand(instruction, 0);
    return allocation_of(ir_opcode(block) == LLVMPtrToInt ? ir_root_of(llvm.GetOperand(block, 0))
                                                          : block);
}

/* The block's size is masked with a variable, which the call clears. */
static void follow_free(struct checked_function *function, LLVMValueRef call) {
    LLVMValueRef allocation = freed_allocation(call);
    struct check_pass *pass = function->pass;
    struct llvm_job *job = pass->job;
    LLVMBuilderRef builder = job->builder;
    ir_position_at_entry(job, function->function);
    LLVMValueRef mask = llvm.BuildAlloca(builder, pass->word, "");
    llvm.PositionBuilderBefore(builder, allocation);
    llvm.BuildStore(builder, check_word(pass, UINT64_MAX), mask);
    llvm.PositionBuilderBefore(builder, call);
    llvm.BuildStore(builder, check_word(pass, 0), mask);
    for_each_item(struct site, site, &function->sites) {
        if (!site->bounds.base ||
            allocation_of(ir_root_of(llvm.GetOperand(site->instruction, site->pointer))) !=
                allocation)
            continue;
        llvm.PositionBuilderBefore(builder, site->instruction);
        site->bounds.size = llvm.BuildBinOp(builder, LLVMAnd, site->bounds.size,
                                            llvm.BuildLoad2(builder, pass->word, mask, ""), "");
        /* Only an object that is no constant is reported with its address. */
        site->bounds.object = llvm.BuildFreeze(builder, site->bounds.object, "");
        site->word |= GPUD_CHECK_MAY_BE_FREED;
    }
}

void bounds_find(struct checked_function *function) {
    struct llvm_job *job = function->pass->job;
    SCOPED_BYTES(open);
    for_each_item(struct site, site, &function->sites) {
        LLVMValueRef pointer =
            site_is_access(site) ? llvm.GetOperand(site->instruction, site->pointer) : NULL;
        if (pointer && ir_space(pointer) <= SPACE_PRIVATE)
            site->bounds = of_pointer(function, pointer, &open);
    }
    for (LLVMValueRef merge; !job->failed && (merge = ir_dequeue(&open));)
        close_merge(function, merge, &open);
    job->failed |= open.failed;
    for_each_instruction(instruction, function->function)
        if (freed_allocation(instruction))
            follow_free(function, instruction);
}

static bool is_copy(LLVMValueRef user) {
    return llvm.IsACallInst(user) &&
           text_starts_with(ir_name(llvm.GetCalledValue(user)), "llvm.mem");
}

static bool escapes(LLVMValueRef pointer, struct value_map *seen) {
    for (LLVMUseRef use = llvm.GetFirstUse(pointer); use; use = llvm.GetNextUse(use)) {
        LLVMValueRef user = llvm.GetUser(use);
        unsigned opcode = ir_opcode(user);
        if (ir_derives_pointer(user) || is_merge(user)) {
            if (value_map_add(seen, user) && escapes(user, seen))
                return true;
        } else if (opcode == LLVMStore) {
            if (llvm.GetOperand(user, 0) == pointer)
                return true;
        } else if (opcode != LLVMLoad && opcode != LLVMAtomicRMW && opcode != LLVMAtomicCmpXchg &&
                   opcode != LLVMICmp && !is_copy(user)) {
            return true;
        }
    }
    return false;
}

void bounds_list_variables(struct check_pass *pass) {
    struct llvm_job *job = pass->job;
    for_each_global(global, job->module) {
        SCOPED_MAP(seen);
        if (!has_bounds(global))
            continue;
        if (llvm.IsDeclaration(global) || ir_size(job, global) >= ARRAY_ALIGNMENT)
            llvm.SetAlignment(global, MAX(llvm.GetAlignment(global), ARRAY_ALIGNMENT));
        if (!escapes(global, &seen) && !seen.failed)
            continue;
        struct escaping_variable variable = {global};
        if (ir_space(global) == SPACE_SHARED)
            ir_find_users(job, global, &variable.users);
        bytes_append(&pass->escaping, &variable, sizeof variable);
    }
    job->failed |= pass->escaping.failed;
}

void bounds_define_find_variable(struct check_pass *pass) {
    struct llvm_job *job = pass->job;
    LLVMValueRef function = llvm.GetNamedFunction(job->module, "gpud.check.find_variable");
    if (!function)
        return;
    llvm.PositionBuilderAtEnd(job->builder,
                              llvm.AppendBasicBlockInContext(job->context, function, ""));
    llvm.BuildRet(job->builder, search_variables(pass, llvm.GetParam(function, 0), NULL));
    ir_make_internal(function);
}
