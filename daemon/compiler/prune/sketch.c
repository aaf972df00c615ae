#include "daemon/compiler/prune/sketch.h"

static bool mark_error(CXSourceLocation location, const char *message, void *text) {
    (void)message;
    struct token *token = text_token_at(text, location);
    if (token)
        token->is_faulty = true;
    return false;
}

static void replace(struct token *first, const struct token *end, const char *stand_in) {
    for (struct token *token = first; token < end; token++)
        if (token->kind == TOKEN_CODE)
            token->stand_in = token == first ? stand_in : "";
}

struct function {
    const struct text *text;
    const struct token *last;
};

static enum CXChildVisitResult drop_if_invalid(CXCursor cursor, CXCursor parent,
                                               CXClientData data) {
    const struct function *function = data;
    enum CXCursorKind kind = clang.getCursorKind(cursor);
    if ((kind != CXCursor_VarDecl && kind != CXCursor_ParmDecl) ||
        !clang.isInvalidDeclaration(cursor))
        return CXChildVisit_Recurse;
    struct token *name = text_token_at(function->text, clang.getCursorLocation(cursor));
    for (struct token *token = name; token && token->name && token <= function->last; token++)
        token->is_faulty |= token->name == name->name;

    struct token *first = text_first_token(function->text, parent);
    struct token *last = text_last_token(function->text, parent);
    if (clang.getCursorKind(parent) == CXCursor_DeclStmt && first && last &&
        first->file == last->file && token_is(last, ";"))
        replace(first, last, "");
    return CXChildVisit_Continue;
}

static void mend_arguments(struct token *opener) {
    struct token *first = opener + 1;
    bool is_faulty = false;
    for (struct token *token = first; token <= opener->partner; token++) {
        if (token == opener->partner || token_is(token, ",")) {
            if (is_faulty)
                replace(first, token, "{}");
            first = token + 1;
            is_faulty = false;
            continue;
        }
        const struct token *last = token->partner > token ? token->partner : token;
        while (token < last)
            is_faulty |= (token++)->is_faulty;
        is_faulty |= token->is_faulty;
    }
}

/* `name` may be that of a launch's macro, or of a template with or without its arguments. */
static void mend_call(struct token *name) {
    struct token *token = name + 1;
    if (token_is(token, "<") && (token = token_arguments_end(token)))
        token++;
    if (token && token_is(token, "<<<")) {
        struct token *first = ++token;
        while (token->name && !token_is(token, ">>>") && !token_is(token, ";"))
            token++;
        if (!token_is(token, ">>>"))
            return;
        replace(first, token++, "1, 1");
    }
    if (token && token_is(token, "(") && token->partner)
        mend_arguments(token);
}

static bool leads_to_instance(const struct token *token) {
    return token->kind == TOKEN_CODE &&
           (token->name->is_function_template || token_is(token, "hipLaunchKernelGGL"));
}

static void mend_function(const struct text *text, const struct declaration *declaration) {
    struct function function = {text, text_last_token(text, declaration->cursor)};
    if (!function.last || function.last->file != declaration->token->file)
        return;
    clang.visitChildren(declaration->cursor, drop_if_invalid, &function);
    for (struct token *token = declaration->token + 1; token < function.last; token++)
        if (leads_to_instance(token) && !token->stand_in)
            mend_call(token);
}

/* As in `TEST_CASE("name") {...}`, whose macro would come from a host library. */
static void mend_unknown_head(const struct piece *piece, struct arena *arena) {
    struct token *name = piece->first, *body = token_call_end(name) + 1;
    if (!piece->parent && name->is_identifier && !name->name->macro && body > name + 1 &&
        token_is(body, "{"))
        replace(name, body, arena_printf(arena, "void __gpud_%p()", (void *)name));
}

static struct CXUnsavedFile sketch_of(const struct file *file, struct arena *arena) {
    SCOPED_BYTES(content);
    size_t done = 0;
    for (const struct token *token = file->tokens; token < file->end; token++) {
        if (!token->stand_in)
            continue;
        bytes_append(&content, file->content + done, token->begin - done);
        bytes_printf(&content, "%s", token->stand_in);
        done = token->end;
    }
    bytes_append(&content, file->content + done, file->size - done);
    size_t size = bytes_size(&content);
    return (struct CXUnsavedFile){file->path ? file->path : UNIT_NAME, arena_take(arena, &content),
                                  size};
}

bool sketch_read(struct parser *sketch, const struct outline *outline,
                 const struct parser *original, const struct words *arguments,
                 struct error *error) {
    const struct text *text = &outline->text;
    parser_visit_diagnostics(original, ANY_ERROR, mark_error, (void *)text);
    for (const struct declaration *at = outline->declarations; at; at = at->next)
        if (at->role == ROLE_HOST && cursor_is_function(at->cursor))
            mend_function(text, at);
    for (const struct piece *piece = outline->pieces; piece; piece = piece->next)
        mend_unknown_head(piece, text->arena);

    SCOPED_BYTES(files);
    for (const struct file *file = text->files; file; file = file->next) {
        struct CXUnsavedFile unsaved = sketch_of(file, text->arena);
        bytes_append(&files, &unsaved, sizeof unsaved);
    }
    if (files.failed || text->arena->failed)
        return fail_no_memory(error);
    return parser_read_files(sketch, (struct CXUnsavedFile *)(void *)bytes_data(&files),
                             bytes_size(&files) / sizeof(struct CXUnsavedFile), arguments, 0,
                             error);
}
