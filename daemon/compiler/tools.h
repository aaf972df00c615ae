/* What a compile from source may need of the machine. It is all found and loaded before the sandbox
 * closes the file system, when the route is not known yet. So the lack of a tool is only noted. */
#pragma once

#include "daemon/compiler/llvm/target.h"
#include "daemon/ipc/internal.h"
#include "proto/clang.h"

/* Zeroed, it is empty. An error's status is STATUS_OK where the tool is there. */
struct tools {
    char *clang;
    struct hip_headers hip;
    struct finish_needs finishing;
    struct error no_clang, no_hip_headers, no_llvm, no_vendor_compiler;
};

/* Fails only without libclang. */
bool tools_load(struct tools *tools, const char *arch, struct error *error);
void tools_clear(struct tools *tools);

/* Clang's route needs LLVM too. */
static inline bool tools_can_use_clang(const struct tools *tools) {
    return tools->clang && !tools->no_llvm.status;
}
