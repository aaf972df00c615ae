#include "daemon/compiler/prune/lambda.h"

static bool has_token(const struct token *first, const struct token *end, const char *spelling) {
    while (first < end && !token_is(first, spelling))
        first++;
    return first < end;
}

/* Takes `[] __device__ (parameters) noexcept -> type {`, but nothing generic or mutable. */
static bool parse(struct token *first, struct lambda *lambda) {
    if (first->kind != TOKEN_CODE || !token_is(first, "[") || !token_is(first + 1, "]"))
        return false;
    bool is_for_device = false;
    struct token *token = first + 2;
    for (; token->is_identifier; token++)
        is_for_device |= token_says(token, "__device__");
    *lambda = (struct lambda){.first = first, .parameters = token};
    if (token_is(token, "(") && token->partner) {
        token = token->partner + 1;
        bool has_specifiers = token_is(token, "noexcept") || token_is(token, "->");
        while (has_specifiers && token->name && !token_is(token, "{"))
            token++;
    }
    lambda->body = token;
    return is_for_device && token_is(token, "{") && token->partner &&
           !has_token(first, token, "auto");
}

struct dependence {
    const struct text *text;
    const struct lambda *lambda;
};

/* Types and constants can be used without a capture. */
static enum CXChildVisitResult stop_at_used_local(CXCursor cursor, CXCursor parent,
                                                  CXClientData data) {
    (void)parent;
    const struct dependence *dependence = data;
    const struct lambda *lambda = dependence->lambda;
    enum CXCursorKind kind = clang.getCursorKind(cursor);
    bool needs_capture =
        kind == CXCursor_ParmDecl ||
        (kind == CXCursor_VarDecl && !clang.isConstQualifiedType(clang.getCursorType(cursor)));
    if (!clang.isDeclaration(kind) || needs_capture)
        return CXChildVisit_Recurse;
    const struct token *name = text_token_at(dependence->text, clang.getCursorLocation(cursor));
    bool is_used = name && name->is_identifier && name->file == lambda->first->file &&
                   name < lambda->first &&
                   has_token(lambda->first, lambda->body->partner, name->name->text);
    return is_used ? CXChildVisit_Break : CXChildVisit_Recurse;
}

static struct name *new_name(struct text *text, const struct token *token) {
    unsigned line;
    clang.getPresumedLocation(
        clang.getLocationForOffset(text->unit, token->file->handle, token->begin), NULL, &line,
        NULL);
    const char *spelling = arena_printf(text->arena, "lambda_%u", line);
    for (unsigned number = 2; text_find_name(text, spelling) && !text->arena->failed; number++)
        spelling = arena_printf(text->arena, "lambda_%u_%u", line, number);
    return text_name(text, spelling);
}

static void find_in_function(struct text *text, const struct declaration *function,
                             struct lambda **lambdas) {
    struct piece *piece = function->token->piece;
    for (struct token *token = function->token; token < piece->last; token++) {
        struct lambda found;
        if (!parse(token, &found) || clang.visitChildren(function->cursor, stop_at_used_local,
                                                         &(struct dependence){text, &found}))
            continue;
        found.next = *lambdas;
        found.name = new_name(text, token);
        found.function = piece;
        struct lambda *lambda = found.name ? arena_allocate(text->arena, 1, sizeof found) : NULL;
        if (!lambda)
            return;
        *lambda = found;
        *lambdas = lambda;
        token = found.body->partner;
    }
}

void lambdas_find(struct outline *outline) {
    for (const struct declaration *at = outline->declarations; at; at = at->next)
        if (at->role == ROLE_HOST && cursor_is_function(at->cursor) && !at->class_token &&
            at->token->piece && !at->token->name->macro)
            find_in_function(&outline->text, at, &outline->lambdas);
}

void lambdas_sketch(const struct outline *outline) {
    struct arena *arena = outline->text.arena;
    for (const struct lambda *at = outline->lambdas; at; at = at->next) {
        const char *name = at->name->text;
        tokens_replace(at->first, at->body->partner + 1, arena_printf(arena, "%s()", name));
        for (struct token *token = at->first; token <= at->body->partner; token++)
            token->is_faulty = false;
        struct token *head = at->function->first;
        head->stand_in = arena_printf(arena, "struct %s {}; %s", name,
                                      head->stand_in ? head->stand_in : head->name->text);
    }
}

void lambdas_lift(struct outline *outline) {
    struct arena *arena = outline->text.arena;
    for (const struct lambda *at = outline->lambdas; at; at = at->next) {
        struct piece *piece = at->name->uses ? arena_allocate(arena, 1, sizeof *piece) : NULL;
        if (!piece)
            continue;
        *piece = (struct piece){outline->pieces, at->first, at->body->partner, .is_lambda = true};
        outline->pieces = piece;
        for (struct token *token = piece->first; token <= piece->last; token++)
            token->piece = piece;

        bool has_parameters = at->parameters != at->body;
        tokens_replace(at->first, at->parameters,
                       arena_printf(arena, "struct %s { __device__ auto operator()%s",
                                    at->name->text, has_parameters ? "" : "() const"));
        if (has_parameters)
            at->parameters->partner->stand_in = ") const";
        piece->last->stand_in = "} };";
    }
}
