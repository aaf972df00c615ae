#include "daemon/compiler/frontend/declaration.h"

struct span span_of(const struct tokens *tokens, CXCursor cursor) {
    CXSourceRange extent = clang.getCursorExtent(cursor);
    CXFile first_file, last_file;
    unsigned begin, end;
    clang.getExpansionLocation(clang.getRangeStart(extent), &first_file, NULL, NULL, &begin);
    clang.getExpansionLocation(clang.getRangeEnd(extent), &last_file, NULL, NULL, &end);
    if (!clang.File_isEqual(first_file, tokens->file) ||
        !clang.File_isEqual(last_file, tokens->file))
        return (struct span){tokens->first, tokens->first};
    return (struct span){tokens_find(tokens, begin), tokens_find(tokens, end)};
}

bool span_holds(struct span span, const struct token *token) {
    return span.first <= token && token < span.end;
}

const struct token *declaration_name(const struct tokens *tokens, CXCursor cursor) {
    CXFile file;
    unsigned offset;
    clang.getExpansionLocation(clang.getCursorLocation(cursor), &file, NULL, NULL, &offset);
    return clang.File_isEqual(file, tokens->file) ? tokens_find(tokens, offset) : NULL;
}

bool declaration_is_named_in(const struct tokens *tokens, struct span span, CXCursor cursor) {
    const struct token *name = declaration_name(tokens, cursor);
    return name && span_holds(span, name);
}

/* libclang has no kind for them, nor for `extern "C"`, which is nameless. */
bool cursor_is_variable_template(CXCursor cursor) {
    if (cursor.kind != CXCursor_UnexposedDecl)
        return false;
    CXString spelling = clang.getCursorSpelling(cursor);
    bool has_name = is_name_character(*clang.getCString(spelling));
    clang.disposeString(spelling);
    return has_name;
}

bool cursor_is_scope(CXCursor cursor) {
    return cursor.kind == CXCursor_Namespace || cursor.kind == CXCursor_LinkageSpec ||
           (cursor.kind == CXCursor_UnexposedDecl && !cursor_is_variable_template(cursor));
}

/* No separator follows such a declaration. */
static bool is_made_by_macro_in_full(const struct tokens *tokens, CXCursor cursor) {
    struct span span = span_of(tokens, cursor);
    return span.first < span.end && span.end < tokens->end &&
           declaration_is_named_in(tokens, (struct span){span.first, span.first + 1}, cursor) &&
           (span.end->hash || is_name_character(tokens->text[span.end->begin]));
}

static bool is_variable(CXCursor cursor) {
    return cursor.kind == CXCursor_VarDecl || cursor_is_variable_template(cursor);
}

struct span span_of_variable(const struct tokens *tokens, CXCursor variable) {
    struct span span = span_of(tokens, variable);
    if (span.first == span.end || is_made_by_macro_in_full(tokens, variable))
        return span;
    for (int depth = 0; span.end < tokens->end; span.end++) {
        if (span.end->hash)
            continue;
        depth += token_is(tokens, span.end, "{") - token_is(tokens, span.end, "}");
        if (depth < 0 || (depth == 0 && token_is(tokens, span.end, ";")))
            break;
    }
    return span;
}

/* Without an initializer it may be an unknown macro, which no semicolon follows. */
static bool is_in_initializer(const struct tokens *tokens, CXCursor variable,
                              const struct token *token) {
    const struct token *at = span_of(tokens, variable).end;
    while (at < token && !token_is(tokens, at, "=") && !token_is(tokens, at, "{"))
        at++;
    return at < token && span_holds(span_of_variable(tokens, variable), token);
}

static enum CXChildVisitResult find_declaration(CXCursor cursor, CXCursor parent,
                                                CXClientData data) {
    (void)parent;
    struct search *search = data;
    /* It may have been opened in a file that includes this one. */
    if (cursor_is_scope(cursor))
        return CXChildVisit_Recurse;
    if (!clang.isDeclaration(cursor.kind))
        return CXChildVisit_Continue;
    struct span span = span_of(search->tokens, cursor);
    if (span.first < span.end && span.end <= search->token && is_variable(cursor) &&
        clang.Cursor_isNull(search->outer_class))
        search->variable = cursor;
    if (!span_holds(span, search->token))
        return CXChildVisit_Continue;
    if (cursor_is_class(cursor) && clang.Cursor_isNull(search->outer_class))
        search->outer_class = cursor;
    if (cursor_is_class(cursor))
        return CXChildVisit_Recurse;
    search->found = cursor;
    return CXChildVisit_Break;
}

struct search declaration_search(const struct parser *parser, const struct tokens *tokens,
                                 const struct token *token) {
    CXCursor none = clang.getNullCursor();
    struct search search = {tokens, token, none, none, none};
    parser_visit(parser, find_declaration, &search);
    if (clang.Cursor_isNull(search.found) && clang.Cursor_isNull(search.outer_class) &&
        !clang.Cursor_isNull(search.variable) && is_in_initializer(tokens, search.variable, token))
        search.found = search.variable;
    else
        search.variable = none;
    return search;
}

/* A semicolon or a brace, outside directives. */
static bool token_is_separator(const struct tokens *tokens, const struct token *token) {
    return !token->hash && (token_is(tokens, token, ";") || token_is(tokens, token, "{") ||
                            token_is(tokens, token, "}"));
}

struct start_search {
    const struct tokens *tokens;
    struct span span;
};

static enum CXChildVisitResult skip_macros(CXCursor cursor, CXCursor parent, CXClientData data) {
    (void)parent;
    struct start_search *search = data;
    const struct tokens *tokens = search->tokens;
    if (cursor_is_scope(cursor))
        return CXChildVisit_Recurse;
    struct span made = span_of(tokens, cursor);
    if (!clang.isDeclaration(cursor.kind) || made.end <= search->span.first)
        return CXChildVisit_Continue;
    if (made.end > search->span.end)
        return made.first < search->span.first ? CXChildVisit_Recurse : CXChildVisit_Continue;
    if (!clang.isInvalidDeclaration(cursor) && is_made_by_macro_in_full(tokens, cursor))
        search->span.first = made.end;
    return CXChildVisit_Continue;
}

const struct token *declaration_guess_start(const struct parser *parser,
                                            const struct tokens *tokens,
                                            const struct token *token) {
    struct start_search search = {tokens, {token, token}};
    while (search.span.first > tokens->first && !token_is_separator(tokens, search.span.first - 1))
        search.span.first--;
    if (search.span.first < token)
        parser_visit(parser, skip_macros, &search);
    const struct token *first = search.span.first;
    while (first < token && (first->hash || token_is(tokens, first, "_Pragma")))
        first += first->hash ? 1 : MIN(4, token - first);
    return first;
}

struct span declaration_guess_member(const struct parser *parser, const struct tokens *tokens,
                                     const struct token *token) {
    struct span span = {declaration_guess_start(parser, tokens, token), token}, none = {0};
    const struct token *name = token + 2 + token_is(tokens, token + 2, "~");
    if (!token_is(tokens, token + 1, "::") ||
        !(token_is(tokens, name, "operator") || token_is(tokens, name + 1, "(")))
        return none;
    for (const struct token *at = span.first; at < token; at++)
        if (token_is(tokens, at, "(") || token_is(tokens, at, "="))
            return none;
    for (int depth = 0; span.end < tokens->end; span.end++) {
        if (!token_is_separator(tokens, span.end))
            continue;
        depth += token_is(tokens, span.end, "{") - token_is(tokens, span.end, "}");
        if (depth == 0 && token_is(tokens, span.end, "}"))
            return (struct span){span.first, span.end + 1};
        if (depth <= 0)
            break;
    }
    return none;
}
