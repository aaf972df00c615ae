/* gpud's own kernels, which run on every device. They are compiled like any source. */
#pragma once

#include "daemon/conv/provider.h"
#include "daemon/ipc/internal.h"

enum builtin_algorithm {
    BUILTIN_PLAIN,
    BUILTIN_TILED,
    BUILTIN_POOLING,
    BUILTIN_MATMUL,
    BUILTIN_COUNT,
};

wire_source builtin_source(const char *arch);

/* Keeps a copy of what that source compiles to, unless there is one. */
bool builtin_keep(const wire_program *program, struct error *error);
/* Loads that copy for the life of the process, unless it has. This stalls the device. */
bool builtin_load(struct error *error);
bool builtin_is_loaded(void);
/* The copy, once it is loaded. */
const wire_program *builtin_program(void);
