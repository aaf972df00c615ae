#include "daemon/compiler/frontend/recovery.h"

#include "daemon/compiler/frontend/removal.h"
#include "util/text.h"

#include <string.h>

/* Each error costs a search of the declarations. Those after these wait for the next parse. */
#define ERROR_LIMIT 256

struct recovery {
    const struct parser *parser;
    enum recovery_scope scope;
    struct bytes files; /* of struct tokens */
    unsigned error_count;
    struct bytes *notes;
    struct error *error;
    bool failed;
};

static struct tokens *tokens_of(struct recovery *recovery, CXFile file) {
    struct tokens *files = (void *)bytes_data(&recovery->files);
    for (size_t i = 0; i < bytes_size(&recovery->files) / sizeof *files; i++)
        if (clang.File_isEqual(files[i].file, file))
            return &files[i];
    struct tokens *added = (void *)bytes_reserve(&recovery->files, sizeof *added);
    if (added)
        bytes_commit(&recovery->files, sizeof *added);
    recovery->failed = added ? !tokens_read(added, recovery->parser, file, recovery->error)
                             : !fail_no_memory(recovery->error);
    return recovery->failed ? NULL : added;
}

/* Whether the #if around it asks for several vendors, of which the CPU device is none. */
static bool is_for_no_vendor(const struct tokens *tokens, const struct token *hash) {
    bool names_amd = false, names_nvidia = false;
    int depth = 0;
    for (const struct token *token = hash; token > tokens->first && depth >= 0;) {
        if (!(--token)->hash)
            continue;
        if (token == token->hash)
            depth +=
                token_is(tokens, token + 1, "endif") - token_starts_with(tokens, token + 1, "if");
        else if (depth == 0 && token_starts_with(tokens, token, "__HIP_PLATFORM_"))
            *(token_starts_with(tokens, token, "__HIP_PLATFORM_NV") ? &names_nvidia : &names_amd) =
                true;
    }
    return names_amd && names_nvidia;
}

static enum CXChildVisitResult find_body(CXCursor cursor, CXCursor parent, CXClientData body) {
    (void)parent;
    if (cursor.kind == CXCursor_CompoundStmt)
        *(CXCursor *)body = cursor;
    return CXChildVisit_Continue;
}

static bool replace_body(const struct recovery *recovery, struct tokens *tokens,
                         const struct search *search) {
    CXCursor function = search->found, body = clang.getNullCursor();
    enum recovery_scope least = cursor_is_host_function(function)       ? RECOVER_HOST_CODE
                                : cursor_is_kernel_definition(function) ? RECOVER_KERNELS
                                                                        : RECOVER_DEVICE_FUNCTIONS;
    clang.visitChildren(function, find_body, &body);
    struct span span = span_of(tokens, body);
    if (recovery->scope < least || !span_holds(span, search->token) ||
        !token_is(tokens, span.first, "{") || !token_is(tokens, span.end - 1, "}") ||
        token_is(tokens, span.first + 1, RECOVERY_STUB))
        return false;
    removal_blank(tokens, (struct span){span.first, span.end - 1});
    tokens_insert(tokens, span.first, "{ " RECOVERY_STUB "();");
    return true;
}

struct overload_search {
    CXString name;
    bool found;
};

static enum CXChildVisitResult find_overload(CXCursor cursor, CXCursor parent, CXClientData data) {
    (void)parent;
    struct overload_search *search = data;
    if (!cursor_is_function(cursor))
        return cursor_is_scope(cursor) || cursor_is_class(cursor) ? CXChildVisit_Recurse
                                                                  : CXChildVisit_Continue;
    CXString name = clang.getCursorSpelling(cursor);
    search->found |= strcmp(clang.getCString(name), clang.getCString(search->name)) == 0 &&
                     !cursor_is_host_function(cursor);
    clang.disposeString(name);
    return CXChildVisit_Continue;
}

static bool has_device_overload(const struct parser *parser, CXCursor function) {
    struct overload_search search = {clang.getCursorSpelling(function)};
    parser_visit(parser, find_overload, &search);
    clang.disposeString(search.name);
    return search.found;
}

/* Returns whether a declaration is gone whose name device code may miss. */
static bool recover(const struct recovery *recovery, struct tokens *tokens,
                    const struct token *token) {
    struct search search = declaration_search(recovery->parser, tokens, token);
    bool is_function = cursor_is_function(search.found);
    if (is_function && replace_body(recovery, tokens, &search))
        return false;
    if (token->hash) {
        struct span line = {token->hash, token};
        while (line.end < tokens->end && line.end->hash == token->hash)
            line.end++;
        if (is_for_no_vendor(tokens, token->hash))
            removal_blank(tokens, line);
        return false;
    }
    /* A class is not the same without one of its fields. */
    if (!is_function && search.found.kind != CXCursor_VarDecl &&
        !clang.Cursor_isNull(search.outer_class))
        search.found = search.outer_class;
    if (clang.Cursor_isNull(search.found)) {
        struct span member = declaration_guess_member(recovery->parser, tokens, token);
        if (member.first)
            removal_apply(recovery->parser, tokens, member);
        return false;
    }
    /* An undefined macro before its name may stand for `__device__`. */
    if (is_function && token < declaration_name(tokens, search.found) &&
        has_device_overload(recovery->parser, search.found))
        return false;
    struct span span = clang.Cursor_isNull(search.variable)
                           ? span_of(tokens, search.found)
                           : span_of_variable(tokens, search.variable);
    return removal_allows(tokens, search.found) && removal_apply(recovery->parser, tokens, span) &&
           !is_function;
}

static bool names_an_inclusion(CXDiagnostic note) {
    CXString text = clang.getDiagnosticSpelling(note);
    bool names = text_starts_with(clang.getCString(text), "in file included from");
    clang.disposeString(text);
    return names;
}

/* An error in a library's template is the fault of the code that the notes lead back to. */
static bool find_culprit(const struct parser *parser, CXDiagnostic diagnostic,
                         CXSourceLocation *location) {
    CXDiagnosticSet notes = clang.getChildDiagnostics(diagnostic);
    *location = clang.getDiagnosticLocation(diagnostic);
    for (unsigned i = 0; !parser_is_clients(parser, *location); i++) {
        if (i >= clang.getNumDiagnosticsInSet(notes))
            return false;
        CXDiagnostic note = clang.getDiagnosticInSet(notes, i);
        if (!names_an_inclusion(note))
            *location = clang.getDiagnosticLocation(note);
    }
    return true;
}

static void on_diagnostic(CXDiagnostic diagnostic, const char *text, void *data) {
    struct recovery *recovery = data;
    CXSourceLocation location;
    if (recovery->failed || !diagnostic_is_error(diagnostic) ||
        diagnostic_is_of_assembly(diagnostic) ||
        !find_culprit(recovery->parser, diagnostic, &location))
        return;
    CXFile file;
    unsigned offset;
    clang.getExpansionLocation(location, &file, NULL, NULL, &offset);
    struct tokens *tokens = tokens_of(recovery, file);
    const struct token *token = tokens ? tokens_find(tokens, offset) : NULL;
    if (!token || token == tokens->end ||
        bytes_data(&tokens->changed)[token->begin] != tokens->text[token->begin] ||
        ++recovery->error_count > ERROR_LIMIT)
        return;
    if (recover(recovery, tokens, token)) {
        location_print(location, recovery->notes);
        bytes_printf(recovery->notes, ": note: this declaration is left out for its error: %s\n",
                     text);
    }
}

bool recovery_apply(const struct parser *parser, enum recovery_scope scope, bool *changed,
                    struct bytes *notes, struct error *error) {
    struct recovery recovery = {parser, scope, .notes = notes, .error = error};
    parser_visit_diagnostics(parser, on_diagnostic, &recovery);
    struct tokens *files = (void *)bytes_data(&recovery.files);
    *changed = false;
    for (size_t i = 0; i < bytes_size(&recovery.files) / sizeof *files; i++) {
        size_t size = bytes_size(&files[i].changed);
        if (!recovery.failed && size > 0 &&
            memcmp(files[i].text, bytes_data(&files[i].changed), size) != 0) {
            *changed = true;
            recovery.failed = !tokens_write(&files[i], error);
        }
        tokens_clear(&files[i]);
    }
    bytes_clear(&recovery.files);
    return !recovery.failed;
}
