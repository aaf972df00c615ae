/* libclang, loaded only by the compiler process, and helpers for its strings and cursors. */
#pragma once

#include "proto/codec.h"

#include <clang-c/Index.h>

struct libclang {
#define LIBCLANG_FUNCTION(name) __typeof__(clang_##name) *name;
#include "daemon/compiler/frontend/libclang_functions.def"
#undef LIBCLANG_FUNCTION
};

extern struct libclang clang;

/* It prefers the library that came with the program `clang_path`, which may be NULL. */
bool libclang_load(const char *clang_path, struct error *error);

/* Where the results of a walk go. libclang's callbacks cannot fail, so a lack of memory is noted
 * here and checked once; until then texts are empty and arrays NULL. */
struct arena {
    msgpack_zone *zone;
    bool failed;
};

PRINTF_LIKE(2) const char *arena_printf(struct arena *arena, const char *format, ...);
/* Zeroed. */
void *arena_allocate(struct arena *arena, size_t count, size_t size);
/* Moves the content of `bytes` into the arena, with a NUL after it. */
void *arena_take(struct arena *arena, struct bytes *bytes);

const char *cursor_name(struct arena *arena, CXCursor cursor);
/* With its namespaces, but for anonymous ones. */
const char *cursor_qualified_name(struct arena *arena, CXCursor cursor);
bool cursor_has_child(CXCursor cursor, enum CXCursorKind kind);
/* For a function template, the kind of function that it makes. */
enum CXCursorKind cursor_kind_of_instance(CXCursor cursor);
/* Templates and members too. */
bool cursor_is_class(CXCursor cursor);
/* The outermost class template that it is a member of, or a null cursor. */
CXCursor cursor_outer_template(CXCursor cursor);
bool cursor_is_function(CXCursor cursor);
/* Whether it is a function that device code may not call. */
bool cursor_is_host_function(CXCursor cursor);
bool cursor_is_kernel_definition(CXCursor cursor);
bool cursor_is_member_kernel(CXCursor cursor);
/* Whether other files cannot name it. */
bool cursor_is_local(CXCursor cursor);
/* Its mangled name. */
const char *cursor_symbol(struct arena *arena, CXCursor cursor);
/* A function's declaration with its attributes and template arguments, as clang prints it. */
const char *cursor_printed(struct arena *arena, CXCursor cursor);
/* As the end of the source could spell it. */
const char *type_name(struct arena *arena, CXType type);

const char *without_unnamed_namespaces(struct arena *arena, const char *name);
bool is_name_character(char character);
