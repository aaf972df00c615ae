/* libclang, loaded only by the compiler process, and helpers for its strings and cursors. */
#pragma once

#include "proto/codec.h"

#include <clang-c/Index.h>

struct libclang {
#define LIBCLANG_FUNCTION(name) __typeof__(clang_##name) *name;
#include "daemon/compiler/libclang_functions.def"
#undef LIBCLANG_FUNCTION
};

extern struct libclang clang;

bool libclang_load(struct error *error);

/* Where the results of a walk go. libclang's callbacks cannot fail, so a lack of memory is noted
 * here and checked once; until then texts are empty and arrays NULL. */
struct arena {
    msgpack_zone *zone;
    bool failed;
};

PRINTF_LIKE(2) const char *arena_printf(struct arena *arena, const char *format, ...);
/* Moves the content of `bytes` into the arena, with a NUL after it. */
void *arena_take(struct arena *arena, struct bytes *bytes);

const char *cursor_name(struct arena *arena, CXCursor cursor);
/* With its namespaces, but for anonymous ones. */
const char *cursor_qualified_name(struct arena *arena, CXCursor cursor);
bool cursor_has_child(CXCursor cursor, enum CXCursorKind kind);
/* As the end of the source could spell it. */
const char *type_name(struct arena *arena, CXType type);
