/* For `*(float4 *)&array[i]`, clang keeps the array's alignment and makes an access that works
 * anywhere. NVRTC and nvcc take the type's, and the kernel faults. So the checks need that too. */
#include "daemon/compiler/llvm/check/pass.h"
#include "util/text.h"

#define WIDEST_VECTOR 16

static LLVMValueRef metadata_of(struct llvm_job *job, LLVMValueRef instruction, const char *kind) {
    return llvm.GetMetadata(instruction, ir_metadata_kind(job, kind));
}

/* Such an array has no packed fields, so only a cast can lead to a wider access. */
static bool is_in_array_of_numbers(LLVMValueRef pointer) {
    LLVMValueRef root = ir_root_of(pointer);
    if (!llvm.IsAGlobalVariable(root) && ir_opcode(root) != LLVMAlloca)
        return false;
    LLVMTypeRef type =
        llvm.IsAGlobalVariable(root) ? llvm.GlobalGetValueType(root) : llvm.GetAllocatedType(root);
    if (llvm.GetTypeKind(type) != LLVMArrayTypeKind)
        return false;
    while (llvm.GetTypeKind(type) == LLVMArrayTypeKind)
        type = llvm.GetElementType(type);
    return llvm.GetTypeKind(type) != LLVMStructTypeKind;
}

static bool is_field(LLVMValueRef pointer) {
    for (LLVMValueRef root = ir_root_of(pointer); pointer != root;
         pointer = llvm.GetOperand(pointer, 0))
        if (ir_opcode(pointer) == LLVMGetElementPtr && llvm.GetNumOperands(pointer) > 2 &&
            llvm.GetTypeKind(llvm.GetGEPSourceElementType(pointer)) == LLVMStructTypeKind)
            return true;
    return false;
}

/* The tag of a field, which may be packed, has two different types. That of a `may_alias` type, as
 * unaligned ones are, has the root's child `char`. */
static bool is_of_plain_type(struct llvm_job *job, LLVMValueRef access) {
    LLVMValueRef tag = metadata_of(job, access, "tbaa");
    if (!tag || llvm.GetOperand(tag, 0) != llvm.GetOperand(tag, 1))
        return false;
    LLVMValueRef type = llvm.GetOperand(tag, 0);
    return llvm.GetNumOperands(type) > 1 && llvm.GetNumOperands(llvm.GetOperand(type, 1)) > 1;
}

/* Else an access that passes its check could still be misaligned. */
static void align_array(LLVMValueRef pointer, unsigned alignment) {
    LLVMValueRef array = ir_root_of(pointer);
    llvm.SetAlignment(array, MAX(llvm.GetAlignment(array), alignment));
}

static void align_access(struct llvm_job *job, LLVMValueRef access, LLVMValueRef pointer,
                         LLVMValueRef value) {
    unsigned alignment =
        llvm.ABIAlignmentOfType(llvm.GetModuleDataLayout(job->module), llvm.TypeOf(value));
    if (alignment > llvm.GetAlignment(access) && is_in_array_of_numbers(pointer) &&
        !is_field(pointer) && is_of_plain_type(job, access)) {
        align_array(pointer, alignment);
        llvm.SetAlignment(access, alignment);
    }
}

/* Only the other side of a struct's copy tells the type's alignment, unless it has that of a
 * variable or a struct around it. */
static void align_copy(struct llvm_job *job, LLVMValueRef copy, unsigned side) {
    LLVMValueRef pointer = llvm.GetOperand(copy, side), other = llvm.GetOperand(copy, !side);
    LLVMValueRef size = llvm.IsAConstantInt(llvm.GetOperand(copy, 2));
    uint64_t alignment = ir_argument_alignment(copy, !side);
    if (!size || llvm.ConstIntGetZExtValue(size) != alignment || alignment > WIDEST_VECTOR ||
        alignment <= ir_argument_alignment(copy, side) || !is_in_array_of_numbers(pointer) ||
        is_field(pointer) || is_in_array_of_numbers(other) || is_field(other))
        return;
    LLVMValueRef root = ir_root_of(other);
    /* An array or a global may be aligned beyond its type. */
    if (llvm.IsAGlobalVariable(root) ||
        (ir_opcode(root) == LLVMAlloca &&
         llvm.ABISizeOfType(llvm.GetModuleDataLayout(job->module), llvm.GetAllocatedType(root)) !=
             alignment))
        return;
    align_array(pointer, (unsigned)alignment);
    unsigned kind = ir_attribute_kind("align");
    llvm.RemoveCallSiteEnumAttribute(copy, side + 1, kind);
    llvm.AddCallSiteAttribute(copy, side + 1,
                              llvm.CreateEnumAttribute(job->context, kind, alignment));
}

void casts_align(struct llvm_job *job, LLVMValueRef function) {
    for_each_instruction(instruction, function) {
        unsigned opcode = ir_opcode(instruction);
        if (opcode == LLVMLoad) {
            align_access(job, instruction, llvm.GetOperand(instruction, 0), instruction);
        } else if (opcode == LLVMStore) {
            align_access(job, instruction, llvm.GetOperand(instruction, 1),
                         llvm.GetOperand(instruction, 0));
        } else if (opcode == LLVMCall && metadata_of(job, instruction, "tbaa.struct") &&
                   text_starts_with(ir_name(llvm.GetCalledValue(instruction)), "llvm.memcpy.")) {
            align_copy(job, instruction, 0);
            align_copy(job, instruction, 1);
        }
    }
}
