#include "daemon/compiler/frontend/libclang.h"

#include "util/library.h"
#include "util/program.h"
#include "util/text.h"

#include <ctype.h>
#include <glob.h>
#include <string.h>

struct libclang clang;

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>

/* clang keeps small vectors in arenas and never destroys them, so those that grew are lost. */
const char *__lsan_default_suppressions(void) {
    return "leak:grow_pod\n";
}

const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}
#endif

/* With that, the parse agrees with the device pass, and one LLVM serves both. */
static char *find_beside(const char *clang_path) {
    SCOPED_TEXT bin = clang_path ? program_directory(clang_path) : NULL;
    SCOPED_TEXT pattern = bin ? text_format("%s/../lib/libclang{-[0-9]*,}.so.*", bin) : NULL;
    glob_t found;
    if (!pattern || glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return NULL;
    char *path = text_format("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

bool libclang_load(const char *clang_path, struct error *error) {
    static const struct library_symbol symbols[] = {
#define LIBCLANG_FUNCTION(name) {"clang_" #name, offsetof(struct libclang, name)},
#include "daemon/compiler/frontend/libclang_functions.def"
#undef LIBCLANG_FUNCTION
    };
    static bool is_loaded;
    if (is_loaded)
        return true;
    SCOPED_TEXT beside = find_beside(clang_path);
    const char *chosen = text_is_set(getenv("GPUD_LIBCLANG")) ? getenv("GPUD_LIBCLANG") : beside;
    const char *names[] = {chosen,
                           "libclang-19.so.19",
                           LIBCLANG_SONAME,
                           "libclang.so.13",
                           "libclang-20.so.20",
                           "libclang-18.so.18",
                           "libclang-17.so.17",
                           "libclang-16.so.1",
                           "libclang-15.so.1",
                           "libclang-14.so.1",
                           "libclang.so",
                           NULL};
    struct library_search search = {text_is_set(chosen) ? names : names + 1, NULL, LIBCLANG_ROOT};
    void *library = library_open(&search, error);
    if (!library && error->status == STATUS_NOT_FOUND)
        return fail(error, STATUS_UNSUPPORTED,
                    "compiling needs libclang, which is not installed; install libclang1, or name "
                    "the library in the daemon's GPUD_LIBCLANG");
    is_loaded = library && library_bind(library, symbols, COUNT_OF(symbols), &clang, error);
    return is_loaded;
}

const char *arena_printf(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    SCOPED_TEXT text = text_format_list(format, arguments);
    va_end(arguments);
    const char *kept = text ? zone_text(arena->zone, text, strlen(text)) : NULL;
    arena->failed |= !kept;
    return kept ? kept : "";
}

void *arena_allocate(struct arena *arena, size_t count, size_t size) {
    void *memory = zone_allocate(arena->zone, count, size);
    arena->failed |= !memory;
    return memory;
}

static const char *arena_take_string(struct arena *arena, CXString string) {
    const char *kept = arena_printf(arena, "%s", clang.getCString(string));
    clang.disposeString(string);
    return kept;
}

void *arena_take(struct arena *arena, struct bytes *bytes) {
    size_t size = bytes_size(bytes);
    void *kept = zone_allocate(arena->zone, size + 1, 1);
    if (kept && size > 0)
        memcpy(kept, bytes_data(bytes), size);
    arena->failed |= !kept || bytes->failed;
    bytes_clear(bytes);
    return kept;
}

const char *cursor_name(struct arena *arena, CXCursor cursor) {
    return arena_take_string(arena, clang.getCursorSpelling(cursor));
}

static bool cursor_is_class_template(CXCursor cursor) {
    enum CXCursorKind kind = clang.getCursorKind(cursor);
    return kind == CXCursor_ClassTemplate || kind == CXCursor_ClassTemplatePartialSpecialization;
}

const char *cursor_qualified_name(struct arena *arena, CXCursor cursor) {
    const char *name = cursor_name(arena, cursor);
    while (!clang.Cursor_isNull(cursor = clang.getCursorSemanticParent(cursor))) {
        if (!cursor_is_class(cursor) && clang.getCursorKind(cursor) != CXCursor_Namespace)
            continue;
        if (cursor_is_class(cursor) && !cursor_is_class_template(cursor))
            return arena_printf(arena, "%s::%s", type_name(arena, clang.getCursorType(cursor)),
                                name);
        const char *scope = cursor_name(arena, cursor);
        if (*scope)
            name = arena_printf(arena, "%s::%s", scope, name);
    }
    return name;
}

static enum CXChildVisitResult stop_at_kind(CXCursor cursor, CXCursor parent, CXClientData kind) {
    (void)parent;
    return clang.getCursorKind(cursor) == *(enum CXCursorKind *)kind ? CXChildVisit_Break
                                                                     : CXChildVisit_Continue;
}

bool cursor_has_child(CXCursor cursor, enum CXCursorKind kind) {
    return clang.visitChildren(cursor, stop_at_kind, &kind) != 0;
}

enum CXCursorKind cursor_kind_of_instance(CXCursor cursor) {
    enum CXCursorKind kind = clang.getCursorKind(cursor);
    return kind == CXCursor_FunctionTemplate ? clang.getTemplateCursorKind(cursor) : kind;
}

bool cursor_is_class(CXCursor cursor) {
    enum CXCursorKind kind = clang.getCursorKind(cursor);
    return kind == CXCursor_StructDecl || kind == CXCursor_ClassDecl ||
           kind == CXCursor_UnionDecl || cursor_is_class_template(cursor);
}

CXCursor cursor_outer_template(CXCursor cursor) {
    CXCursor found = clang.getNullCursor();
    while (cursor_is_class(cursor = clang.getCursorSemanticParent(cursor)))
        if (cursor_is_class_template(cursor))
            found = cursor;
    return found;
}

bool cursor_is_function(CXCursor cursor) {
    enum CXCursorKind kind = cursor_kind_of_instance(cursor);
    return kind == CXCursor_FunctionDecl || kind == CXCursor_CXXMethod ||
           kind == CXCursor_Constructor || kind == CXCursor_Destructor ||
           kind == CXCursor_ConversionFunction;
}

static CXString print_tersely(CXCursor cursor) {
    CXPrintingPolicy policy = clang.getCursorPrintingPolicy(cursor);
    clang.PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, 1);
    CXString printed = clang.getCursorPrettyPrinted(cursor, policy);
    clang.PrintingPolicy_dispose(policy);
    return printed;
}

/* That makes it the device's too, by an attribute which a parser that skims does not show. */
static bool is_constexpr(CXCursor function) {
    CXString printed = print_tersely(function);
    const char *text = clang.getCString(printed), *word = strstr(text, "constexpr ");
    bool is_found = word && (word == text || !is_name_character(word[-1]));
    clang.disposeString(printed);
    return is_found;
}

bool cursor_is_host_function(CXCursor cursor) {
    return cursor_is_function(cursor) && !cursor_has_child(cursor, CXCursor_CUDADeviceAttr) &&
           !cursor_has_child(cursor, CXCursor_CUDAGlobalAttr) &&
           !clang.CXXMethod_isDefaulted(cursor) && !is_constexpr(cursor);
}

bool cursor_is_member_kernel(CXCursor cursor) {
    return cursor_kind_of_instance(cursor) == CXCursor_CXXMethod &&
           cursor_has_child(cursor, CXCursor_CUDAGlobalAttr);
}

bool cursor_is_kernel_definition(CXCursor cursor) {
    return cursor_is_function(cursor) && clang.isCursorDefinition(cursor) &&
           cursor_has_child(cursor, CXCursor_CUDAGlobalAttr);
}

bool cursor_is_local(CXCursor cursor) {
    return clang.getCursorLinkage(cursor) != CXLinkage_External;
}

const char *cursor_symbol(struct arena *arena, CXCursor cursor) {
    return clang.isInvalidDeclaration(cursor)
               ? ""
               : arena_take_string(arena, clang.Cursor_getMangling(cursor));
}

const char *without_unnamed_namespaces(struct arena *arena, const char *name) {
    static const char unnamed[] = "(anonymous namespace)::";
    for (const char *at; (at = strstr(name, unnamed));)
        name = arena_printf(arena, "%.*s%s", (int)(at - name), name, at + strlen(unnamed));
    return name;
}

const char *cursor_printed(struct arena *arena, CXCursor cursor) {
    return without_unnamed_namespaces(arena, arena_take_string(arena, print_tersely(cursor)));
}

const char *type_name(struct arena *arena, CXType type) {
    /* As in std::span. Without a suffix, compilers warn of this number. */
    static const char largest[] = "18446744073709551615>";
    const char *name = arena_take_string(arena, clang.getTypeSpelling(type));
    for (const char *at; (at = strstr(name, largest));)
        name = arena_printf(arena, "%.*s-1UL>%s", (int)(at - name), name, at + strlen(largest));
    return without_unnamed_namespaces(arena, name);
}

bool is_name_character(char character) {
    return isalnum((unsigned char)character) || character == '_' || (unsigned char)character > 127;
}
