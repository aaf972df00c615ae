/* Small things that every step does with LLVM's IR. A lack of memory is noted in the job. */
#pragma once

#include "daemon/compiler/llvm/target.h"
#include "daemon/compiler/llvm/value_map.h"

/* Each of these loops may delete the item that it is at. */
#define FOR_EACH_(type, item, first, next)                                                         \
    for (type item = (first), item##_next; item && (item##_next = next(item), 1);                  \
         item = item##_next)
#define for_each_function(function, module)                                                        \
    FOR_EACH_(LLVMValueRef, function, llvm.GetFirstFunction(module), llvm.GetNextFunction)
#define for_each_global(global, module)                                                            \
    FOR_EACH_(LLVMValueRef, global, llvm.GetFirstGlobal(module), llvm.GetNextGlobal)
#define for_each_block(block, function)                                                            \
    FOR_EACH_(LLVMBasicBlockRef, block, llvm.GetFirstBasicBlock(function), llvm.GetNextBasicBlock)
#define for_each_in_block(instruction, block)                                                      \
    FOR_EACH_(LLVMValueRef, instruction, llvm.GetFirstInstruction(block), llvm.GetNextInstruction)
#define for_each_instruction(instruction, function)                                                \
    for_each_block(instruction##_block, function)                                                  \
        for_each_in_block(instruction, instruction##_block)

/* Memory in the job's zone. Texts are never NULL; arrays are zeroed, and may be. */
void *ir_allocate(struct llvm_job *job, size_t count, size_t size);
PRINTF_LIKE(2) const char *ir_printf(struct llvm_job *job, const char *format, ...);
/* A client's text, made fit for a message: one short line. */
const char *ir_printable(struct llvm_job *job, const char *text);

const char *ir_name(LLVMValueRef value);
void ir_rename(LLVMValueRef value, const char *name);
/* Of a pointer. */
unsigned ir_space(LLVMValueRef value);
bool ir_is_pointer(LLVMTypeRef type);
LLVMTypeRef ir_pointer_type(struct llvm_job *job);
LLVMValueRef ir_i32(struct llvm_job *job, uint64_t number);
/* Of an instruction or a constant expression; otherwise 0. */
unsigned ir_opcode(LLVMValueRef value);
/* Whether it is an offset from a pointer, or a cast of one. The root is what those start from. */
bool ir_derives_pointer(LLVMValueRef value);
LLVMValueRef ir_root_of(LLVMValueRef pointer);
LLVMValueRef ir_function_of(LLVMValueRef instruction);
/* What a variable takes under the module's present layout. */
uint64_t ir_size(struct llvm_job *job, LLVMValueRef global);

unsigned ir_metadata_kind(struct llvm_job *job, const char *name);
unsigned ir_attribute_kind(const char *name);
/* What the call promises of a pointer, counted from 0; 1 if nothing. */
uint64_t ir_argument_alignment(LLVMValueRef call, unsigned argument);
/* These are for a function or one of its parameters; see FUNCTION_INDEX. */
LLVMAttributeRef ir_attribute(LLVMValueRef function, unsigned index, const char *name);
void ir_add_attribute(struct llvm_job *job, LLVMValueRef function, unsigned index, const char *name,
                      uint64_t value);
void ir_remove_attribute(LLVMValueRef function, unsigned index, const char *name);
/* "" if the function has none of that name. */
const char *ir_text_attribute(struct llvm_job *job, LLVMValueRef function, const char *name);
void ir_add_text_attribute(struct llvm_job *job, LLVMValueRef function, const char *name,
                           const char *value);
void ir_force_inline(struct llvm_job *job, LLVMValueRef function);

void ir_make_internal(LLVMValueRef global);
void ir_make_external(LLVMValueRef global);

/* Calls `name` at the builder's place, and declares it if need be. */
LLVMValueRef ir_call(struct llvm_job *job, const char *name, LLVMTypeRef result,
                     LLVMValueRef *arguments, unsigned count);
/* Deletes `instruction`, whose users get `value`. */
void ir_replace(LLVMValueRef instruction, LLVMValueRef value);
/* Places the builder where a function's allocas go. */
void ir_position_at_entry(struct llvm_job *job, LLVMValueRef function);

/* Takes the first of a queue of values. NULL if it is empty. */
LLVMValueRef ir_dequeue(struct bytes *queue);
/* Adds `value` to `users`, with each function, variable and constant that leads to it. */
void ir_find_users(struct llvm_job *job, LLVMValueRef value, struct value_map *users);

/* Makes the module one for that machine. */
bool ir_set_machine(struct llvm_job *job, const char *triple, const char *processor,
                    const char *features, unsigned level, struct error *error);
/* `passes` is in the notation of `opt -passes`. */
bool ir_run_passes(struct llvm_job *job, const char *passes, struct error *error);
/* `file_type` is LLVMObjectFile or LLVMAssemblyFile. */
bool ir_emit(struct llvm_job *job, unsigned file_type, struct bytes *code, struct error *error);
/* Adds what is wrong to the job's diagnostics. */
bool ir_verify(struct llvm_job *job);
/* Makes an error of the job's diagnostics. Returns false. */
bool ir_fail(struct llvm_job *job, struct error *error);
