#include "daemon/compiler/frontend/removal.h"

/* Declared in headers/gpud/recovery.h. */
#define UNUSABLE_TYPE "__gpud_left_out"

static bool is_lasting_pragma(const struct tokens *tokens, const struct token *hash) {
    static const char *const names[] = {"pack", "push_macro", "pop_macro", "once"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (token_is(tokens, hash + 2, names[i]))
            return true;
    return false;
}

/* Other directives stay, since later code may count on them. */
void removal_blank(struct tokens *tokens, struct span span) {
    char *text = bytes_data(&tokens->changed);
    for (const struct token *token = span.first; token < span.end; token++) {
        bool goes = !token->hash || token_is_in_directive(tokens, token, "error") ||
                    (token_is_in_directive(tokens, token, "pragma") &&
                     !is_lasting_pragma(tokens, token->hash));
        for (unsigned i = token->begin; goes && i < token->end; i++)
            text[i] = text[i] == '\n' ? '\n' : ' ';
    }
}

/* An invalid declaration may have lost its attributes, so its words count too. */
static bool head_is_for_device(const struct tokens *tokens, struct span span) {
    static const char *const words[] = {"__global__", "__device__", "__constant__", "__shared__",
                                        "__managed__"};
    for (const struct token *token = span.first; token < span.end && !token_is(tokens, token, "{");
         token++)
        for (size_t i = 0; i < COUNT_OF(words) && !token->hash; i++)
            if (token_is(tokens, token, words[i]))
                return true;
    return false;
}

static enum CXChildVisitResult stop_at_kernel(CXCursor cursor, CXCursor parent, CXClientData data) {
    (void)parent, (void)data;
    if (cursor_is_kernel_definition(cursor))
        return CXChildVisit_Break;
    return clang.isDeclaration(cursor.kind) ? CXChildVisit_Recurse : CXChildVisit_Continue;
}

/* One that a macro makes may be a specialization. */
static bool is_primary_template(const struct tokens *tokens, CXCursor variable) {
    const struct token *name = declaration_name(tokens, variable);
    CXString spelling = clang.getCursorSpelling(variable);
    bool is_primary =
        token_is(tokens, name, clang.getCString(spelling)) && !token_is(tokens, name + 1, "<");
    clang.disposeString(spelling);
    return is_primary;
}

/* Without a specialization, device code would silently get the template. */
bool removal_allows(const struct tokens *tokens, CXCursor cursor) {
    if (cursor_is_function(cursor))
        return cursor_is_host_function(cursor);
    if (cursor_is_variable_template(cursor))
        return is_primary_template(tokens, cursor);
    return cursor.kind != CXCursor_StaticAssert &&
           !cursor_has_child(cursor, CXCursor_CUDADeviceAttr) &&
           !cursor_has_child(cursor, CXCursor_CUDAConstantAttr) &&
           clang.Cursor_isNull(clang.getSpecializedCursorTemplate(cursor)) &&
           !clang.visitChildren(cursor, stop_at_kernel, NULL);
}

/* A span that is to go. It may hold several declarations, as when a macro makes both a kernel and a
 * host function. */
struct removal {
    const struct tokens *tokens;
    struct span span;
    bool must_stay;
    struct bytes stand_ins;
};

static bool is_at_file_scope(CXCursor cursor) {
    do
        cursor = clang.getCursorLexicalParent(cursor);
    while (!clang.Cursor_isNull(cursor) && cursor.kind != CXCursor_Namespace &&
           !cursor_is_class(cursor));
    return clang.Cursor_isNull(cursor);
}

/* Without its name, a use would find the same name in an outer scope or a base class. */
static void keep_name(struct removal *removal, CXCursor cursor) {
    const struct token *token = declaration_name(removal->tokens, cursor);
    /* A stand-in has an error only if its scope declares the name anyway. */
    if (!token || is_at_file_scope(cursor) || token_is(removal->tokens, token - 1, "::") ||
        token_is(removal->tokens, token - 1, UNUSABLE_TYPE))
        return;
    CXString spelling = clang.getCursorSpelling(cursor);
    const char *name = clang.getCString(spelling), *end = name;
    while (is_name_character(*end))
        end++;
    bool is_struct = cursor.kind == CXCursor_StructDecl || cursor.kind == CXCursor_ClassDecl;
    /* Pointers to it, and classes that have it as a friend, are still sound. */
    if (*name && !*end && is_struct && clang.isCursorDefinition(cursor))
        bytes_printf(&removal->stand_ins, "%s %s; ",
                     cursor.kind == CXCursor_StructDecl ? "struct" : "class", name);
    else if (*name && !*end)
        bytes_printf(&removal->stand_ins,
                     "typedef " UNUSABLE_TYPE " %s __attribute__((unavailable(\"its declaration "
                     "has errors\"))); ",
                     name);
    clang.disposeString(spelling);
}

/* An invalid function may no longer know that it is virtual. */
static void keep_virtual(struct removal *removal, CXCursor function) {
    const struct tokens *tokens = removal->tokens;
    const struct token *name = declaration_name(tokens, function);
    bool is_virtual = clang.CXXMethod_isVirtual(function);
    for (const struct token *token = removal->span.first; token < name; token++)
        is_virtual |= token_is(tokens, token, "virtual");
    if (is_virtual && cursor_is_class(clang.getCursorLexicalParent(function)))
        bytes_printf(&removal->stand_ins, "virtual void " UNUSABLE_TYPE "_%u_%zu() {} ",
                     name->begin, bytes_size(&removal->stand_ins));
}

static enum CXChildVisitResult note_removed(CXCursor cursor, CXCursor parent, CXClientData data) {
    struct removal *removal = data;
    const struct tokens *tokens = removal->tokens;
    if (!clang.isDeclaration(cursor.kind))
        return CXChildVisit_Continue;
    if (cursor_is_scope(cursor))
        return CXChildVisit_Recurse;
    if (!declaration_is_named_in(tokens, removal->span, cursor))
        return cursor_is_class(cursor) ? CXChildVisit_Recurse : CXChildVisit_Continue;
    removal->must_stay |= !removal_allows(tokens, cursor);
    if (parent.kind == CXCursor_Namespace && declaration_is_named_in(tokens, removal->span, parent))
        return CXChildVisit_Continue;
    if (cursor_is_function(cursor))
        keep_virtual(removal, cursor);
    else
        keep_name(removal, cursor);
    return cursor.kind == CXCursor_EnumDecl && !clang.EnumDecl_isScoped(cursor)
               ? CXChildVisit_Recurse
               : CXChildVisit_Continue;
}

bool removal_apply(const struct parser *parser, struct tokens *tokens, struct span span) {
    struct removal removal = {tokens, span};
    parser_visit(parser, note_removed, &removal);
    bool goes = !removal.must_stay && !head_is_for_device(tokens, span);
    if (goes)
        removal_blank(tokens, span);
    if (goes && bytes_size(&removal.stand_ins) > 0)
        tokens_insert(tokens, declaration_guess_start(parser, tokens, span.first),
                      bytes_text(&removal.stand_ins));
    tokens->insertions.failed |= removal.stand_ins.failed;
    bytes_clear(&removal.stand_ins);
    return goes;
}
