#include "daemon/compiler/frontend/needs.h"

#include "util/text.h"

#include <string.h>

/* A diagnostic has no number in libclang. The prelude gives the first to each use of a name whose
 * part it has left out. */
#define PART_MARK "gpud part "
#define NOT_FOUND "' file not found"

void needs_clear(struct needs *needs) {
    strv_clear(&needs->parts);
    strv_clear(&needs->missing_headers);
    strv_clear(&needs->missing_places);
    *needs = (struct needs){0};
}

static void note_part(struct needs *needs, const char *name) {
    if (*name && !name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")] &&
        !strv_contains(&needs->parts, name))
        strv_add(&needs->parts, name);
}

static void note_missing_header(struct needs *needs, CXDiagnostic diagnostic, const char *text) {
    SCOPED_BYTES(place);
    location_print(clang.getDiagnosticLocation(diagnostic), &place);
    strv_printf(&needs->missing_headers, "%.*s", (int)(strlen(text) - strlen(NOT_FOUND)) - 1,
                text + 1);
    strv_add(&needs->missing_places, bytes_text(&place));
}

static void note_diagnostic(CXDiagnostic diagnostic, const char *text, void *data) {
    struct needs *needs = data;
    if (!diagnostic_is_error(diagnostic)) {
        const char *mark = strstr(text, PART_MARK);
        note_part(needs, mark ? mark + strlen(PART_MARK) : "");
    } else if (diagnostic_is_of_assembly(diagnostic)) {
        needs->has_assembly = true;
    } else {
        needs->has_errors = true;
        if (*text == '\'' && text_ends_with(text + 1, NOT_FOUND))
            note_missing_header(needs, diagnostic, text);
    }
}

static bool is_named_like_an_intrinsic(CXCursor function) {
    CXString spelling = clang.getCursorSpelling(function);
    const char *name = clang.getCString(spelling);
    bool is_alike = text_starts_with(name, "__") || text_starts_with(name, "atomic");
    clang.disposeString(spelling);
    return is_alike;
}

/* After `using namespace std`, such a type clashes with C++17's. */
static bool is_own_byte(CXCursor cursor) {
    if (cursor.kind != CXCursor_TypedefDecl && cursor.kind != CXCursor_TypeAliasDecl)
        return false;
    CXString spelling = clang.getCursorSpelling(cursor);
    bool is_byte = strcmp(clang.getCString(spelling), "byte") == 0;
    clang.disposeString(spelling);
    return is_byte;
}

static bool is_unmasked_wave_function(CXCursor reference) {
    static const char *const names[] = {"__shfl",   "__shfl_up", "__shfl_down", "__shfl_xor",
                                        "__ballot", "__any",     "__all"};
    CXString spelling = clang.getCursorSpelling(reference);
    bool is_one = false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        is_one |= strcmp(clang.getCString(spelling), names[i]) == 0;
    clang.disposeString(spelling);
    return is_one;
}

static enum CXChildVisitResult note_statement(CXCursor cursor, CXCursor parent, CXClientData data) {
    (void)parent;
    struct needs *needs = data;
    needs->has_assembly |= cursor.kind == CXCursor_GCCAsmStmt;
    if (cursor.kind == CXCursor_DeclRefExpr || cursor.kind == CXCursor_OverloadedDeclRef)
        needs->counts_on_lockstep |= is_unmasked_wave_function(cursor);
    return CXChildVisit_Recurse;
}

static enum CXChildVisitResult note_declaration(CXCursor cursor, CXCursor parent,
                                                CXClientData data) {
    (void)parent;
    struct needs *needs = data;
    note_part(needs, is_own_byte(cursor) ? "OWN_BYTE" : "");
    if (!cursor_is_function(cursor))
        return clang.isDeclaration(cursor.kind) ? CXChildVisit_Recurse : CXChildVisit_Continue;
    if (cursor_is_host_function(cursor)) {
        needs->has_host_code = true;
        return CXChildVisit_Continue;
    }
    needs->has_more_than_kernels |=
        cursor.kind != CXCursor_FunctionDecl || !cursor_has_child(cursor, CXCursor_CUDAGlobalAttr);
    needs->has_member_kernel |= cursor_is_member_kernel(cursor);
    needs->has_own_intrinsic |= cursor_kind_of_instance(cursor) == CXCursor_FunctionDecl &&
                                clang.isCursorDefinition(cursor) &&
                                !cursor_is_kernel_definition(cursor) &&
                                is_named_like_an_intrinsic(cursor);
    clang.visitChildren(cursor, note_statement, needs);
    return CXChildVisit_Continue;
}

static bool skips_code(const struct parser *parser) {
    CXSourceRangeList *skipped = clang.getAllSkippedRanges(parser->unit);
    bool is_clients = false;
    for (unsigned i = 0; i < skipped->count && !is_clients; i++)
        is_clients = parser_is_clients(parser, clang.getRangeStart(skipped->ranges[i]));
    clang.disposeSourceRangeList(skipped);
    return is_clients;
}

bool needs_read(struct needs *needs, const struct parser *parser) {
    needs_clear(needs);
    needs->skips_code = parser->notes_skipped_code && skips_code(parser);
    parser_visit_diagnostics(parser, note_diagnostic, needs);
    parser_visit(parser, note_declaration, needs);
    return !needs->parts.failed && !needs->missing_headers.failed && !needs->missing_places.failed;
}
