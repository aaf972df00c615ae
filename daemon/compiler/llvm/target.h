/* One module on its way from bitcode to a device's code, and what a target does with it. */
#pragma once

#include "daemon/compiler/llvm/libllvm.h"
#include "proto/codec.h"
#include "util/bytes.h"

/* AMD and NVIDIA number these alike. */
enum address_space {
    SPACE_GENERIC = 0,
    SPACE_GLOBAL = 1,
    SPACE_SHARED = 3,
    SPACE_CONSTANT = 4,
    SPACE_PRIVATE = 5,
};

/* As AMD lays out a kernel's arguments. */
struct kernel_param {
    uint64_t offset, size;
    unsigned alignment;
    bool by_reference; /* the function takes the argument's address */
    bool is_pointer;
};

struct llvm_kernel {
    const char *name;   /* mangled */
    const char *symbol; /* what the device's runtime calls it; at first the same */
    const char *problem;
    LLVMValueRef function; /* NULL once it has a problem */
    struct kernel_param *params;
    unsigned param_count;
    unsigned max_threads, min_blocks; /* from __launch_bounds__, or 0 */
    uint64_t shared_bytes;            /* see interface_measure_shared() */
};

struct llvm_variable {
    const char *name, *symbol; /* as for a kernel */
    LLVMValueRef global;
    uint64_t size;
    bool is_constant;
};

struct llvm_job {
    const char *arch;
    const char *directory;         /* an empty one */
    bool by_symbol;                /* as in the source */
    bool checked;                  /* as in the source */
    bool keeps_lines;              /* the module's debug information stays */
    char optimization;             /* '0' to '3' */
    bool assembly;                 /* the device's assembly takes the place of its code */
    bool only_searches;            /* it stops once the program's `stores_addresses` is set */
    const struct linkage *linkage; /* NULL for the bitcode of gpud-cc */
    bool has_ptx;                  /* see nvidia_assembly.h */
    msgpack_zone *zone;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMTargetMachineRef machine; /* see ir_set_machine() */

    /* These alone have external linkage. */
    struct llvm_kernel *kernels;
    struct llvm_variable *variables;
    size_t kernel_count, variable_count;

    struct bytes diagnostics; /* LLVM's errors */
    bool failed;              /* something found no memory */
};

#define for_each_kernel(kernel, job)                                                               \
    for (struct llvm_kernel *kernel = (job)->kernels;                                              \
         kernel < (job)->kernels + (job)->kernel_count; kernel++)
#define for_each_variable(variable, job)                                                           \
    for (struct llvm_variable *variable = (job)->variables;                                        \
         variable < (job)->variables + (job)->variable_count; variable++)

/* What a target still needs once the sandbox has closed the file system. */
struct finish_needs {
    const char *libraries; /* patterns, with spaces between */
    bool runs_programs;    /* the host's compiler and linker */
    const char *program;   /* the path of one more, or NULL */
};

struct llvm_target {
    bool (*owns)(const char *arch);
    /* Runs before the file system is closed, with LLVM loaded. */
    bool (*load)(const char *arch, struct finish_needs *needs, struct error *error);
    /* Takes the module as it is for AMD, unoptimized and without dead code. */
    bool (*finish)(struct llvm_job *job, struct bytes *code, struct error *error);
    /* If set, it sees the module first, before any function has been changed. */
    void (*prepare)(struct llvm_job *job);
};

extern const struct llvm_target amd_target, cpu_target, nvidia_target;
