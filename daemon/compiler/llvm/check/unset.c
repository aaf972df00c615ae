/* Follows what is read from unset shared memory, and reports the read only if the value comes to
 * matter: if it decides a branch or an address, goes to global memory, or is printed. A scan often
 * reads such words in lanes whose results nobody uses.
 *
 * Each value that may depend on such a read gets an *origin* beside it: the number that the
 * detector has given the read, or 0. Origins pass through arithmetic, shuffles and shared memory. A
 * local array has one origin for all of it. */
#include "daemon/compiler/llvm/check/pass.h"
#include "util/text.h"

#include <string.h>

#define OPERAND_LIMIT 8

struct tracking {
    struct checked_function *function;
    const struct value_map *hooks; /* see unset_track() */
    struct value_map is_followed;  /* the instructions that have such an operand, and the reads */
    struct value_map origins;
    struct value_map choices;       /* from the block where a choice ends to its condition */
    struct value_map accesses;      /* from an access of a local array to its site */
    struct value_map array_origins; /* variables, by the base of their array */
    struct bytes queue;             /* of the followed instructions whose users are not yet */
    struct bytes open_phis;         /* pairs of a phi and that of its origin */
};

static LLVMValueRef value_at(const struct value_map *map, const void *key) {
    return (LLVMValueRef)value_map_get(map, key); // NOLINT(performance-no-int-to-ptr)
}

static const char *callee_of(LLVMValueRef instruction) {
    return ir_opcode(instruction) == LLVMCall ? ir_name(llvm.GetCalledValue(instruction)) : "";
}

/* Which operand the instruction passes to another lane; -1 if it is no shuffle of a word. */
static int shuffled_operand(struct llvm_job *job, LLVMValueRef instruction) {
    static const struct {
        const char *prefix;
        int operand;
    } shuffles[] = {
        {"__gpud_sync_shuffle", 1},    {"llvm.amdgcn.ds.bpermute", 1},
        {"llvm.amdgcn.ds.permute", 1}, {"llvm.amdgcn.ds.swizzle", 0},
        {"llvm.amdgcn.readlane", 0},   {"llvm.amdgcn.readfirstlane", 0},
    };
    for (size_t i = 0; i < COUNT_OF(shuffles); i++)
        if (text_starts_with(callee_of(instruction), shuffles[i].prefix) &&
            llvm.TypeOf(instruction) == llvm.IntTypeInContext(job->context, 32))
            return shuffles[i].operand;
    return -1;
}

/* Whether it does something with its operands, beyond computing a value of them. */
static bool has_effect(LLVMValueRef instruction) {
    unsigned opcode = ir_opcode(instruction);
    return !llvm.GetFirstUse(instruction) || opcode == LLVMAtomicRMW || opcode == LLVMAtomicCmpXchg;
}

/* The checks' own instructions are no uses, but for the test of an address. */
static bool is_ours(const struct tracking *tracking, LLVMValueRef user) {
    return strcmp(callee_of(user), "gpud.check.access") == 0 ||
           strcmp(callee_of(user), "gpud.check.judge") == 0 ||
           (ir_opcode(user) == LLVMStore && !value_map_get(tracking->hooks, user) &&
            llvm.GetOperand(user, 1) == tracking->function->written_value);
}

/* Where one side of a branch leads, if it only computes values; else the side itself. */
static LLVMBasicBlockRef end_of_side(LLVMBasicBlockRef side) {
    LLVMValueRef branch = llvm.GetBasicBlockTerminator(side);
    for_each_in_block(instruction, side) {
        unsigned opcode = ir_opcode(instruction);
        if (opcode == LLVMPHI || opcode == LLVMLoad ||
            (instruction != branch && has_effect(instruction)))
            return side;
    }
    return llvm.GetNumSuccessors(branch) == 1 ? llvm.GetSuccessor(branch, 0) : side;
}

/* A *choice* is a branch that only picks a value, as in `a < b ? a : b`. Returns the block that has
 * the value, or NULL. */
static LLVMBasicBlockRef end_of_choice(LLVMValueRef branch) {
    if (ir_opcode(branch) != LLVMBr)
        return NULL;
    LLVMBasicBlockRef sides[] = {llvm.GetSuccessor(branch, 0), llvm.GetSuccessor(branch, 1)};
    LLVMBasicBlockRef end = end_of_side(sides[0]);
    LLVMValueRef phi = llvm.GetFirstInstruction(end);
    for (size_t i = 0; i < COUNT_OF(sides); i++)
        if (sides[i] != end && llvm.GetNextUse(llvm.GetFirstUse(llvm.BasicBlockAsValue(sides[i]))))
            return NULL;
    return end == end_of_side(sides[1]) && ir_opcode(phi) == LLVMPHI &&
                   llvm.GetNumOperands(phi) == 2
               ? end
               : NULL;
}

static const struct site *local_access(const struct tracking *tracking, LLVMValueRef instruction) {
    return (const void *)value_at(&tracking->accesses, instruction);
}

static void follow(struct tracking *tracking, LLVMValueRef instruction) {
    if (value_map_add(&tracking->is_followed, instruction))
        bytes_append(&tracking->queue, &instruction, sizeof(LLVMValueRef));
}

static void follow_array(struct tracking *tracking, LLVMValueRef base) {
    struct checked_function *function = tracking->function;
    struct llvm_job *job = function->pass->job;
    if (value_map_get(&tracking->array_origins, base))
        return;
    ir_position_at_entry(job, function->function);
    LLVMValueRef variable = llvm.BuildAlloca(job->builder, llvm.TypeOf(ir_i32(job, 0)), "");
    llvm.BuildStore(job->builder, ir_i32(job, 0), variable);
    value_map_set(&tracking->array_origins, base, (size_t)variable);
    for_each_item(struct site, site, &function->sites)
        if (local_access(tracking, site->instruction) == site && site->bounds.base == base)
            follow(tracking, site->instruction);
}

static void follow_users(struct tracking *tracking, LLVMValueRef value) {
    LLVMBasicBlockRef end = end_of_choice(value);
    if (end) {
        value_map_set(&tracking->choices, end, (size_t)llvm.GetCondition(value));
        for_each_in_block(phi, end)
            if (ir_opcode(phi) == LLVMPHI)
                follow(tracking, phi);
    }
    if (local_access(tracking, value))
        follow_array(tracking, local_access(tracking, value)->bounds.base);
    for (LLVMUseRef use = llvm.GetFirstUse(value); use; use = llvm.GetNextUse(use))
        if (ir_opcode(llvm.GetUser(use)) != LLVMLoad && !is_ours(tracking, llvm.GetUser(use)))
            follow(tracking, llvm.GetUser(use));
}

/* The variable that holds the origin of the array that it accesses, or NULL. */
static LLVMValueRef array_origin(const struct tracking *tracking, LLVMValueRef instruction) {
    const struct site *site = local_access(tracking, instruction);
    return site ? value_at(&tracking->array_origins, site->bounds.base) : NULL;
}

static LLVMValueRef origin_of(struct tracking *tracking, LLVMValueRef value);

static LLVMValueRef either(struct llvm_job *job, LLVMValueRef a, LLVMValueRef b) {
    if (llvm.IsNull(a) || llvm.IsNull(b))
        return llvm.IsNull(a) ? b : a;
    return llvm.BuildSelect(
        job->builder, llvm.BuildICmp(job->builder, LLVMIntEQ, a, ir_i32(job, 0), ""), b, a, "");
}

/* The origin that its operands give it. Leaves the builder before the instruction. */
static LLVMValueRef combine(struct tracking *tracking, LLVMValueRef instruction) {
    struct llvm_job *job = tracking->function->pass->job;
    LLVMValueRef origins[OPERAND_LIMIT], origin = ir_i32(job, 0);
    unsigned count = MIN((unsigned)llvm.GetNumOperands(instruction), OPERAND_LIMIT);
    for (unsigned i = 0; i < count; i++)
        origins[i] = origin_of(tracking, llvm.GetOperand(instruction, i));
    llvm.PositionBuilderBefore(job->builder, instruction);
    int shuffled = shuffled_operand(job, instruction);
    if (shuffled >= 0 && (unsigned)shuffled < count) {
        LLVMValueRef twin = llvm.InstructionClone(instruction);
        llvm.SetOperand(twin, (unsigned)shuffled, origins[shuffled]);
        llvm.InsertIntoBuilder(job->builder, twin);
        origins[shuffled] = twin;
    } else if (ir_opcode(instruction) == LLVMSelect && count == 3 &&
               llvm.GetTypeKind(llvm.TypeOf(llvm.GetOperand(instruction, 0))) ==
                   LLVMIntegerTypeKind) {
        origins[1] = llvm.BuildSelect(job->builder, llvm.GetOperand(instruction, 0), origins[1],
                                      origins[2], "");
        count = 2;
    }
    for (unsigned i = 0; i < count; i++)
        origin = either(job, origin, origins[i]);
    return origin;
}

static LLVMValueRef of_phi(struct tracking *tracking, LLVMValueRef phi) {
    struct llvm_job *job = tracking->function->pass->job;
    LLVMValueRef condition = value_at(&tracking->choices, llvm.GetInstructionParent(phi));
    LLVMValueRef chooser = condition ? origin_of(tracking, condition) : ir_i32(job, 0);
    llvm.PositionBuilderBefore(job->builder, phi);
    LLVMValueRef pair[] = {phi, llvm.BuildPhi(job->builder, llvm.TypeOf(chooser), "")};
    bytes_append(&tracking->open_phis, pair, sizeof pair);
    while (ir_opcode(phi) == LLVMPHI)
        phi = llvm.GetNextInstruction(phi);
    llvm.PositionBuilderBefore(job->builder, phi);
    return either(job, chooser, pair[1]);
}

static LLVMValueRef origin_of(struct tracking *tracking, LLVMValueRef value) {
    struct llvm_job *job = tracking->function->pass->job;
    LLVMValueRef origin = value_at(&tracking->origins, value), none = ir_i32(job, 0);
    if (origin || tracking->origins.failed || !value_map_get(&tracking->is_followed, value))
        return origin ? origin : none;
    /* Unreachable code may compute a value from itself. */
    value_map_set(&tracking->origins, value, (size_t)none);
    if (ir_opcode(value) == LLVMPHI) {
        origin = of_phi(tracking, value);
    } else if (ir_opcode(value) != LLVMLoad) {
        origin = combine(tracking, value);
    } else if (array_origin(tracking, value)) {
        llvm.PositionBuilderBefore(job->builder, value);
        origin =
            llvm.BuildLoad2(job->builder, llvm.TypeOf(none), array_origin(tracking, value), "");
    } else {
        origin = value_at(tracking->hooks, value);
    }
    value_map_set(&tracking->origins, value, (size_t)origin);
    return origin;
}

static void use(struct tracking *tracking, LLVMValueRef instruction) {
    struct llvm_job *job = tracking->function->pass->job;
    LLVMValueRef origin = origin_of(tracking, instruction);
    LLVMValueRef hook = value_at(tracking->hooks, instruction);
    LLVMValueRef variable = array_origin(tracking, instruction);
    bool is_store = ir_opcode(instruction) == LLVMStore;
    llvm.PositionBuilderBefore(job->builder, instruction);
    const struct site *site = local_access(tracking, instruction);
    if (variable &&
        !(is_store && site->bounds.size == check_word(tracking->function->pass, site->bytes)))
        origin =
            either(job, origin, llvm.BuildLoad2(job->builder, llvm.TypeOf(origin), variable, ""));
    if (is_store && variable)
        llvm.BuildStore(job->builder, origin, variable);
    else if (is_store && hook)
        llvm.SetOperand(hook, llvm.GetNumArgOperands(hook) - 1, origin);
    else if (!llvm.IsNull(origin))
        ir_call(job, "gpud.check.use", NULL, (LLVMValueRef[]){tracking->function->launch, origin},
                2);
}

static void use_printed(struct tracking *tracking, LLVMValueRef call) {
    struct llvm_job *job = tracking->function->pass->job;
    LLVMValueRef values = ir_root_of(llvm.GetOperand(call, 0));
    for_each_item(struct site, site, &tracking->function->sites) {
        LLVMValueRef variable = array_origin(tracking, site->instruction);
        if (!variable || ir_root_of(llvm.GetOperand(site->instruction, site->pointer)) != values)
            continue;
        llvm.PositionBuilderBefore(job->builder, call);
        LLVMValueRef arguments[] = {
            tracking->function->launch,
            llvm.BuildLoad2(job->builder, llvm.TypeOf(ir_i32(job, 0)), variable, "")};
        ir_call(job, "gpud.check.use", NULL, arguments, COUNT_OF(arguments));
        return;
    }
}

static void close_phis(struct tracking *tracking) {
    while (bytes_size(&tracking->open_phis) > 0) {
        LLVMValueRef pair[2];
        memcpy(pair, bytes_data(&tracking->open_phis), sizeof pair);
        bytes_consume(&tracking->open_phis, sizeof pair);
        for (unsigned i = 0; i < (unsigned)llvm.GetNumOperands(pair[0]); i++)
            llvm.AddIncoming(pair[1],
                             &(LLVMValueRef){origin_of(tracking, llvm.GetOperand(pair[0], i))},
                             &(LLVMBasicBlockRef){llvm.GetIncomingBlock(pair[0], i)}, 1);
    }
}

static bool is_in_local_array(const struct site *site) {
    return site->bounds.base && llvm.IsAConstantInt(site->bounds.object) &&
           (llvm.ConstIntGetZExtValue(site->bounds.object) & GPUD_CHECK_KIND_MASK) ==
               GPUD_CHECK_LOCAL &&
           (site->word & GPUD_CHECK_READS || ir_opcode(site->instruction) == LLVMStore);
}

static void find_followed(struct tracking *tracking) {
    for_each_item(struct site, site, &tracking->function->sites) {
        if (is_in_local_array(site))
            value_map_set(&tracking->accesses, site->instruction, (size_t)site);
        if (ir_opcode(site->instruction) == LLVMLoad &&
            value_map_get(tracking->hooks, site->instruction))
            follow(tracking, site->instruction);
    }
    for (LLVMValueRef value; (value = ir_dequeue(&tracking->queue));)
        follow_users(tracking, value);
}

static void tracking_clear(struct tracking *tracking) {
    struct value_map *maps[] = {&tracking->is_followed, &tracking->origins, &tracking->choices,
                                &tracking->accesses, &tracking->array_origins};
    bool *failed = &tracking->function->pass->job->failed;
    *failed |= tracking->queue.failed || tracking->open_phis.failed;
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        *failed |= maps[i]->failed;
        value_map_clear(maps[i]);
    }
    bytes_clear(&tracking->queue);
    bytes_clear(&tracking->open_phis);
}

void unset_track(struct checked_function *function, const struct value_map *hooks) {
    CLEANUP(tracking_clear) struct tracking tracking = {function, hooks};
    find_followed(&tracking);
    if (tracking.array_origins.failed)
        return;
    /* The code changes from here on, so what it does with each value is settled first. */
    SCOPED_BYTES(values);
    SCOPED_BYTES(uses);
    for_each_instruction(instruction, function->function) {
        unsigned opcode = ir_opcode(instruction);
        bool is_use = opcode != LLVMLoad && opcode != LLVMPHI && has_effect(instruction);
        if (value_map_get(&tracking.is_followed, instruction) && !end_of_choice(instruction))
            bytes_append(is_use ? &uses : &values, &instruction, sizeof(LLVMValueRef));
    }
    /* In the order of the code, an operand's origin is nearly always there already. */
    for_each_item(LLVMValueRef, instruction, &values)
        origin_of(&tracking, *instruction);
    for_each_item(LLVMValueRef, instruction, &uses)
        use(&tracking, *instruction);
    for_each_instruction(instruction, function->function)
        if (text_starts_with(callee_of(instruction), CHECK_PRINT_FUNCTION))
            use_printed(&tracking, instruction);
    close_phis(&tracking);
    function->pass->job->failed |= values.failed || uses.failed;
}
