/* Whether compiled code can keep state from one launch to the next. Clients may share one loaded
 * copy of code that cannot, so whatever is not known to be constant counts as writable. */
#pragma once

#include "daemon/ipc/internal.h"
#include "proto/schema.h"

/* Variables of the source that are const throughout, named as `ns::table` or `function::table`. A
 * cubin keeps them in writable sections, where nothing else tells them from the others. */
struct constant_names {
    const char *const *items;
    size_t count;
};

/* Whether a compiler, its library or our prelude made it, and kernels only read it. */
bool symbol_is_never_written(const char *symbol);

/* `image` is an ELF file of any device. */
bool elf_has_writable_data(wire_bytes image, struct constant_names constants);
/* The same, apart from the program's `variables`. */
bool elf_has_unlisted_data(const wire_program *program, struct constant_names constants);
