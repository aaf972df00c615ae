#include "daemon/compiler/llvm/ir.h"

#include "util/text.h"

#include <string.h>

#define PRINTABLE_LIMIT 400

void *ir_allocate(struct llvm_job *job, size_t count, size_t size) {
    void *memory = zone_allocate(job->zone, count + 1, size);
    job->failed |= !memory;
    return memory;
}

const char *ir_printf(struct llvm_job *job, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    SCOPED_TEXT text = text_format_list(format, arguments);
    va_end(arguments);
    const char *kept = text ? zone_text(job->zone, text, strlen(text)) : NULL;
    job->failed |= !kept;
    return kept ? kept : "";
}

const char *ir_printable(struct llvm_job *job, const char *text) {
    char line[PRINTABLE_LIMIT];
    size_t size = 0;
    for (; *text && size < sizeof line; text++)
        if (*text > ' ' && *text <= '~')
            line[size++] = *text;
        else if (size > 0 && line[size - 1] != ' ' && text[1])
            line[size++] = ' ';
    return ir_printf(job, "%.*s%s", (int)size, line, *text ? "..." : "");
}

const char *ir_name(LLVMValueRef value) {
    size_t size;
    const char *name = llvm.GetValueName2(value, &size);
    return size ? name : "";
}

void ir_rename(LLVMValueRef value, const char *name) {
    llvm.SetValueName2(value, name, strlen(name));
}

unsigned ir_space(LLVMValueRef value) {
    return llvm.GetPointerAddressSpace(llvm.TypeOf(value));
}

bool ir_is_pointer(LLVMTypeRef type) {
    return llvm.GetTypeKind(type) == LLVMPointerTypeKind;
}

LLVMTypeRef ir_pointer_type(struct llvm_job *job) {
    return llvm.PointerTypeInContext(job->context, SPACE_GENERIC);
}

LLVMValueRef ir_i32(struct llvm_job *job, uint64_t number) {
    return llvm.ConstInt(llvm.IntTypeInContext(job->context, 32), number, false);
}

unsigned ir_opcode(LLVMValueRef value) {
    return llvm.IsAConstantExpr(value) ? llvm.GetConstOpcode(value)
                                       : llvm.GetInstructionOpcode(value);
}

LLVMValueRef ir_function_of(LLVMValueRef instruction) {
    return llvm.GetBasicBlockParent(llvm.GetInstructionParent(instruction));
}

uint64_t ir_size(struct llvm_job *job, LLVMValueRef global) {
    return llvm.ABISizeOfType(llvm.GetModuleDataLayout(job->module),
                              llvm.GlobalGetValueType(global));
}

unsigned ir_metadata_kind(struct llvm_job *job, const char *name) {
    return llvm.GetMDKindIDInContext(job->context, name, (unsigned)strlen(name));
}

unsigned ir_attribute_kind(const char *name) {
    return llvm.GetEnumAttributeKindForName(name, strlen(name));
}

uint64_t ir_argument_alignment(LLVMValueRef call, unsigned argument) {
    LLVMAttributeRef alignment =
        llvm.GetCallSiteEnumAttribute(call, argument + 1, ir_attribute_kind("align"));
    return alignment ? llvm.GetEnumAttributeValue(alignment) : 1;
}

LLVMAttributeRef ir_attribute(LLVMValueRef function, unsigned index, const char *name) {
    return llvm.GetEnumAttributeAtIndex(function, index, ir_attribute_kind(name));
}

void ir_add_attribute(struct llvm_job *job, LLVMValueRef function, unsigned index, const char *name,
                      uint64_t value) {
    llvm.AddAttributeAtIndex(
        function, index, llvm.CreateEnumAttribute(job->context, ir_attribute_kind(name), value));
}

void ir_remove_attribute(LLVMValueRef function, unsigned index, const char *name) {
    llvm.RemoveEnumAttributeAtIndex(function, index, ir_attribute_kind(name));
}

const char *ir_text_attribute(struct llvm_job *job, LLVMValueRef function, const char *name) {
    LLVMAttributeRef attribute =
        llvm.GetStringAttributeAtIndex(function, FUNCTION_INDEX, name, (unsigned)strlen(name));
    unsigned size = 0;
    const char *value = attribute ? llvm.GetStringAttributeValue(attribute, &size) : "";
    return size ? ir_printf(job, "%.*s", (int)size, value) : "";
}

void ir_add_text_attribute(struct llvm_job *job, LLVMValueRef function, const char *name,
                           const char *value) {
    llvm.AddAttributeAtIndex(function, FUNCTION_INDEX,
                             llvm.CreateStringAttribute(job->context, name, (unsigned)strlen(name),
                                                        value, (unsigned)strlen(value)));
}

void ir_force_inline(struct llvm_job *job, LLVMValueRef function) {
    ir_remove_attribute(function, FUNCTION_INDEX, "noinline");
    ir_add_attribute(job, function, FUNCTION_INDEX, "alwaysinline", 0);
}

void ir_make_internal(LLVMValueRef global) {
    llvm.SetVisibility(global, LLVMDefaultVisibility);
    llvm.SetLinkage(global, LLVMInternalLinkage);
}

void ir_make_external(LLVMValueRef global) {
    llvm.SetLinkage(global, LLVMExternalLinkage);
    llvm.SetVisibility(global, LLVMProtectedVisibility);
}

LLVMValueRef ir_call(struct llvm_job *job, const char *name, LLVMTypeRef result,
                     LLVMValueRef *arguments, unsigned count) {
    LLVMTypeRef types[16];
    count = MIN(count, (unsigned)COUNT_OF(types));
    for (unsigned i = 0; i < count; i++)
        types[i] = llvm.TypeOf(arguments[i]);
    LLVMTypeRef type = llvm.FunctionType(result ? result : llvm.VoidTypeInContext(job->context),
                                         types, count, false);
    LLVMValueRef function = llvm.GetNamedFunction(job->module, name);
    if (!function || llvm.GlobalGetValueType(function) != type)
        function = llvm.AddFunction(job->module, name, type);
    return llvm.BuildCall2(job->builder, type, function, arguments, count, "");
}

void ir_replace(LLVMValueRef instruction, LLVMValueRef value) {
    if (llvm.GetFirstUse(instruction))
        llvm.ReplaceAllUsesWith(instruction, value);
    llvm.InstructionEraseFromParent(instruction);
}

void ir_position_at_entry(struct llvm_job *job, LLVMValueRef function) {
    llvm.PositionBuilderBefore(job->builder,
                               llvm.GetFirstInstruction(llvm.GetFirstBasicBlock(function)));
}

bool ir_derives_pointer(LLVMValueRef value) {
    unsigned opcode = ir_opcode(value);
    return opcode == LLVMGetElementPtr || opcode == LLVMAddrSpaceCast;
}

/* Unreachable code may compute a pointer from itself. */
LLVMValueRef ir_root_of(LLVMValueRef pointer) {
    for (unsigned steps = 0; steps < UINT16_MAX && ir_derives_pointer(pointer); steps++)
        pointer = llvm.GetOperand(pointer, 0);
    return pointer;
}

LLVMValueRef ir_dequeue(struct bytes *queue) {
    LLVMValueRef value = NULL;
    if (bytes_size(queue) > 0) {
        memcpy(&value, bytes_data(queue), sizeof(LLVMValueRef));
        bytes_consume(queue, sizeof(LLVMValueRef));
    }
    return value;
}

void ir_find_users(struct llvm_job *job, LLVMValueRef value, struct value_map *users) {
    SCOPED_BYTES(queue);
    if (value_map_add(users, value))
        bytes_append(&queue, &value, sizeof(LLVMValueRef));
    while ((value = ir_dequeue(&queue))) {
        for (LLVMUseRef use = llvm.GetFirstUse(value); use; use = llvm.GetNextUse(use)) {
            LLVMValueRef user = llvm.GetUser(use);
            if (llvm.IsAInstruction(user))
                user = ir_function_of(user);
            if (value_map_add(users, user))
                bytes_append(&queue, &user, sizeof(LLVMValueRef));
        }
    }
    job->failed |= queue.failed || users->failed;
}

static bool fail_with(struct llvm_job *job, char *message, struct error *error) {
    bytes_printf(&job->diagnostics, "%s", ir_printable(job, message));
    llvm.DisposeMessage(message);
    return ir_fail(job, error);
}

bool ir_set_machine(struct llvm_job *job, const char *triple, const char *processor,
                    const char *features, unsigned level, struct error *error) {
    LLVMTargetRef target;
    char *message;
    if (llvm.GetTargetFromTriple(triple, &target, &message))
        return fail_with(job, message, error);
    job->machine = llvm.CreateTargetMachine(target, triple, processor, features, level,
                                            LLVMRelocPIC, LLVMCodeModelDefault);
    LLVMTargetDataRef layout = llvm.CreateTargetDataLayout(job->machine);
    llvm.SetTarget(job->module, triple);
    llvm.SetModuleDataLayout(job->module, layout);
    llvm.DisposeTargetData(layout);
    return true;
}

static bool check(struct llvm_job *job, struct error *error) {
    if (job->failed)
        return fail_no_memory(error);
    return bytes_size(&job->diagnostics) == 0 || ir_fail(job, error);
}

bool ir_run_passes(struct llvm_job *job, const char *passes, struct error *error) {
    if (!check(job, error))
        return false;
    LLVMPassBuilderOptionsRef options = llvm.CreatePassBuilderOptions();
    LLVMErrorRef failure = llvm.RunPasses(job->module, passes, job->machine, options);
    llvm.DisposePassBuilderOptions(options);
    if (failure) {
        char *message = llvm.GetErrorMessage(failure);
        bytes_printf(&job->diagnostics, "%s", ir_printable(job, message));
        llvm.DisposeErrorMessage(message);
    }
    return check(job, error);
}

bool ir_emit(struct llvm_job *job, unsigned file_type, struct bytes *code, struct error *error) {
    LLVMMemoryBufferRef buffer;
    char *message;
    if (!ir_verify(job) || job->failed)
        return check(job, error);
    if (llvm.TargetMachineEmitToMemoryBuffer(job->machine, job->module, file_type, &message,
                                             &buffer))
        return fail_with(job, message, error);
    bytes_append(code, llvm.GetBufferStart(buffer), llvm.GetBufferSize(buffer));
    llvm.DisposeMemoryBuffer(buffer);
    job->failed |= code->failed;
    return check(job, error);
}

bool ir_verify(struct llvm_job *job) {
    char *message = NULL;
    bool is_broken = llvm.VerifyModule(job->module, LLVMReturnStatusAction, &message);
    if (is_broken)
        bytes_printf(&job->diagnostics, "%s", ir_printable(job, message));
    llvm.DisposeMessage(message);
    return !is_broken;
}

bool ir_fail(struct llvm_job *job, struct error *error) {
    return fail(error, STATUS_COMPILE_FAILED, "LLVM %u cannot finish it for %s: %s", llvm.major,
                job->arch, bytes_text(&job->diagnostics));
}
