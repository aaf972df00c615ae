#include "daemon/compiler/llvm/assembly.h"

#include "daemon/compiler/llvm/ir.h"
#include "daemon/compiler/llvm/nvidia_assembly.h"
#include "daemon/compiler/llvm/unserved.h"

#include <fnmatch.h>
#include <string.h>

/* Longer than any that is served. It bounds the time that matching takes. */
#define TEXT_LIMIT 80

/* Patterns for the text as LLVM prints it, where a line ends with \0A and a tab is \09. */
#define GAP "*( |\\\\0A|\\\\09)"
#define WAIT "s_waitcnt *([a-z0-9()$ ])" GAP
#define LOAD(size) "@(@(flat|global)_load|ds_read)_@(" size ")"
#define STORE(size) "@(@(flat|global)_store|ds_write)_@(" size ")"
#define OPERANDS " $0, $1*( |off|glc|slc|dlc)" GAP "?(" WAIT ")"

static const struct access {
    const char *pattern;
    unsigned bits;
    bool is_signed;
} accesses[] = {
    {LOAD("sbyte") OPERANDS, 8, true},    {LOAD("ubyte") OPERANDS, 8},
    {LOAD("sshort") OPERANDS, 16, true},  {LOAD("ushort") OPERANDS, 16},
    {LOAD("dword|b32") OPERANDS, 32},     {LOAD("dwordx2|b64") OPERANDS, 64},
    {LOAD("dwordx4|b128") OPERANDS, 128}, {STORE("byte") OPERANDS, 8},
    {STORE("short") OPERANDS, 16},        {STORE("dword|b32") OPERANDS, 32},
    {STORE("dwordx2|b64") OPERANDS, 64},  {STORE("dwordx4|b128") OPERANDS, 128},
};

static bool matches(const char *pattern, const char *text) {
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* NULL if the type is no number of at least `bits`. */
static LLVMTypeRef integer_like(struct llvm_job *job, LLVMTypeRef type, unsigned bits) {
    unsigned kind = llvm.GetTypeKind(type);
    unsigned width = kind == LLVMIntegerTypeKind  ? llvm.GetIntTypeWidth(type)
                     : kind == LLVMDoubleTypeKind ? 64
                     : kind == LLVMFloatTypeKind  ? 32
                                                  : 0;
    return width >= bits ? llvm.IntTypeInContext(job->context, width) : NULL;
}

static bool replace_access(struct llvm_job *job, LLVMValueRef call, const struct access *access,
                           bool is_load) {
    LLVMBuilderRef builder = job->builder;
    if (llvm.GetNumArgOperands(call) < (is_load ? 1U : 2U) ||
        is_load == (llvm.TypeOf(call) == llvm.VoidTypeInContext(job->context)))
        return false;
    LLVMValueRef address = llvm.GetOperand(call, 0);
    LLVMValueRef value = is_load ? call : llvm.GetOperand(call, 1), moved;
    LLVMTypeRef wide = integer_like(job, llvm.TypeOf(value), access->bits);
    LLVMTypeRef narrow = llvm.IntTypeInContext(job->context, access->bits);
    /* As a vector, 16 bytes are moved at once. */
    LLVMTypeRef stored =
        access->bits == 128 ? llvm.VectorType(llvm.IntTypeInContext(job->context, 64), 2) : narrow;
    if (!wide || !ir_is_pointer(llvm.TypeOf(address)))
        return false;
    if (is_load) {
        moved = llvm.BuildLoad2(builder, stored, address, "");
        value = llvm.BuildIntCast2(builder, llvm.BuildBitCast(builder, moved, narrow, ""), wide,
                                   access->is_signed, "");
        value = llvm.BuildBitCast(builder, value, llvm.TypeOf(call), "");
    } else {
        value = llvm.BuildTrunc(builder, llvm.BuildBitCast(builder, value, wide, ""), narrow, "");
        moved = llvm.BuildStore(builder, llvm.BuildBitCast(builder, value, stored, ""), address);
    }
    llvm.SetVolatile(moved, true);
    llvm.SetAlignment(moved, access->bits / 8);
    ir_replace(call, value);
    return true;
}

static bool replace(struct llvm_job *job, LLVMValueRef call, const char *text) {
    LLVMTypeRef type = llvm.TypeOf(call);
    bool is_void = type == llvm.VoidTypeInContext(job->context);
    bool passes_value = !*text && llvm.GetNumArgOperands(call) == 1 &&
                        llvm.TypeOf(llvm.GetOperand(call, 0)) == type;
    llvm.PositionBuilderBefore(job->builder, call);
    llvm.BuildFence(job->builder, LLVMAtomicOrderingSequentiallyConsistent, true, "");
    if (passes_value || (is_void && matches("?(" WAIT ")", text))) {
        ir_replace(call, passes_value ? llvm.GetOperand(call, 0) : NULL);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(accesses); i++)
        if (matches(accesses[i].pattern, text))
            return replace_access(job, call, &accesses[i], strstr(accesses[i].pattern, "_load"));
    return false;
}

void assembly_replace(struct llvm_job *job, LLVMValueRef call) {
    char *printed = llvm.PrintValueToString(llvm.GetCalledValue(call));
    const char *start = strchr(printed, '"') ? strchr(printed, '"') + 1 : printed;
    const char *text = ir_printable(job, ir_printf(job, "%.*s", (int)strcspn(start, "\""), start));
    llvm.DisposeMessage(printed);
    if ((strlen(text) < TEXT_LIMIT && replace(job, call, text)) || nvidia_keep_assembly(job, call))
        return;
    unserved_replace(job, call, ir_printf(job, "the inline assembly \"%s\"", text));
}
