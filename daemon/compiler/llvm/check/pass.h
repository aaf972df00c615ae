/* What the steps of check.h share. */
#pragma once

#include "daemon/compiler/llvm/ir.h"
#include "daemon/device/abi/check_abi.h"

/* Marks the reads that the source asks for, unlike the pieces that LLVM makes of a struct's copy.
 */
#define CHECK_OWN_READ "gpud.check.own"

/* Starts the name of the function that printf passes its values to, in a local array. */
#define CHECK_PRINT_FUNCTION "_Z19__gpud_write_record"

struct check_pass {
    struct llvm_job *job;
    LLVMTypeRef word; /* i64 */
    bool calls_hooks;
    struct bytes names;            /* of const char * */
    struct value_map name_numbers; /* by their uniqued strings */
    struct value_map object_names; /* by variable */
    struct bytes escaping;         /* of struct escaping_variable */
    uint64_t site_count;
    bool has_assembly;
};

/* One whose address is stored or passed on, so that it may come back as an unknown pointer. */
struct escaping_variable {
    LLVMValueRef global;
    struct value_map users; /* of a shared one; see ir_find_users() */
};

struct bounds {
    LLVMValueRef base, size, object; /* all NULL where they cannot be known */
};

struct site {
    LLVMValueRef instruction;
    uint64_t word;    /* as in check_abi.h; it neither reads nor writes where threads meet */
    unsigned pointer; /* which operand that is */
    uint64_t bytes;   /* 0 if the call's third argument has them */
    struct bounds bounds;
};

/* A branch that goes round a barrier. */
struct bypass {
    LLVMValueRef branch;
    unsigned successor; /* by which it does */
    uint64_t barrier;   /* its site */
};

struct checked_function {
    struct check_pass *pass;
    LLVMValueRef function;
    bool is_kernel;
    struct bytes sites;    /* of struct site, in the order of the code */
    struct bytes bypasses; /* of struct bypass */
    LLVMValueRef launch;   /* the address of the gpud_check_launch */
    LLVMValueRef body;     /* what is built before this is known throughout the function */
    struct value_map root_numbers;
    struct bytes root_bounds;   /* of struct bounds */
    LLVMValueRef written_value; /* a variable, through which a hook gets what is stored */
    LLVMBasicBlockRef stop;     /* returns at once; made when it is first needed */
};

#define for_each_item(type, item, bytes)                                                           \
    for (type *item = (type *)(void *)bytes_data(bytes),                                           \
              *item##_end = item ? item + bytes_size(bytes) / sizeof(type) : NULL;                 \
         item != item##_end; item++)

static inline bool site_is_access(const struct site *site) {
    return site->word & (GPUD_CHECK_READS | GPUD_CHECK_WRITES);
}

static inline LLVMValueRef check_word(const struct check_pass *pass, uint64_t number) {
    return llvm.ConstInt(pass->word, number, false);
}

bool prepare_module(struct llvm_job *job, struct error *error);
/* For code as clang has made it. */
void casts_align(struct llvm_job *job, LLVMValueRef function);

/* Both return a number among the program's names, where 0 is the empty one. */
unsigned names_add(struct check_pass *pass, const char *text);
unsigned names_add_place(struct check_pass *pass, LLVMValueRef instruction);
/* Returns an object of check_abi.h. */
unsigned names_add_variable(struct check_pass *pass, LLVMValueRef global);

/* Such a function is neither inlined nor checked. */
bool sites_is_exempt(LLVMValueRef function);
void sites_list(struct checked_function *function);
/* After that, and while the code has its line tables. */
void bypasses_list(struct checked_function *function);
/* These two build at the builder's place. The pointer is a generic one. */
LLVMValueRef site_pointer(const struct check_pass *pass, const struct site *site);
LLVMValueRef site_bytes(const struct check_pass *pass, const struct site *site);

/* The first is for before any function is changed, the last for after the library is linked. */
void bounds_list_variables(struct check_pass *pass);
void bounds_find(struct checked_function *function);
void bounds_define_find_variable(struct check_pass *pass);

void guard_accesses(struct checked_function *function);
void hooks_add(struct checked_function *function);
/* `hooks` leads from each access that may be to shared memory to the call that shows it. */
void unset_track(struct checked_function *function, const struct value_map *hooks);
