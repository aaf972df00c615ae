/* Compiles the source file that a command names. */
#pragma once

#include "common/option.h"

#include <gpud.h>

extern const struct option source_options[];

/* Spares a mistyped name the start of a daemon. */
bool source_check(const char *path);

/* `kernel` is the name that will be looked up, or NULL. Warnings go to stderr. */
bool source_compile(gpud_connection *connection, const char *path, const char *kernel,
                    gpud_module *module, const gpud_module_info **info);
