/* A command is one file in this folder and one row of the table in command.c. */
#pragma once

#include "common/memory.h"
#include "common/option.h"

struct command {
    const char *name;
    const char *operands; /* as the usage line shows them */
    size_t min_operands, max_operands;
    const char *summary;
    const char *details;                 /* ends its --help; may be NULL */
    const struct option *const *options; /* its own tables, up to a NULL; may be NULL */
    bool (*run)(const struct words *operands);
};

extern const struct command command_devices, command_kernels, command_launch, command_compile,
    command_buffer, command_ps, command_kill, command_health;

/* Up to a NULL. */
extern const struct command *const commands[];

/* Fails when there is none. */
const struct command *command_find(const char *name);
