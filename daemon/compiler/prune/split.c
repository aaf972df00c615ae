/* Cuts the files into pieces. libclang's extents leave out semicolons and some attributes, and it
 * skips what it cannot parse, so the tokens decide and the extents only advise. */
#include "daemon/compiler/prune/outline.h"

#define MACRO_DEPTH_LIMIT 16

/* Whether `last` is a semicolon or a closing brace, or ends a macro that expands to end in one. */
static bool is_terminator(const struct token *last) {
    for (int depth = 0; depth < MACRO_DEPTH_LIMIT; depth++) {
        if (token_is(last, ";") || token_is(last, "}"))
            return true;
        const struct token *name = token_is(last, ")") && last->partner ? last->partner - 1 : last;
        const struct directive *macro = name->name ? name->name->macro : NULL;
        if (!macro || macro->body == macro->end)
            break;
        last = macro->end - 1;
    }
    return false;
}

struct cut {
    struct piece *piece; /* the latest */
    bool is_open;
    const struct token *declared_until;
    bool needs_semicolon;
};

static bool begin_piece(struct outline *outline, struct cut *cut, struct token *first,
                        struct piece *parent) {
    struct piece *piece = arena_allocate(outline->text.arena, 1, sizeof *piece);
    if (!piece)
        return false;
    *piece = (struct piece){outline->pieces, first, first, parent};
    outline->pieces = piece;
    *cut = (struct cut){piece, true};
    return true;
}

static bool begins_piece(const struct cut *cut, const struct token *token) {
    if (cut->is_open)
        return token->declaration_end && cut->declared_until && token > cut->declared_until;
    return !token_is(token, ";") || token_is(cut->piece->last, ";");
}

static const struct token *next_code(const struct token *token) {
    while (token->name && (++token)->kind != TOKEN_CODE)
        continue;
    return token;
}

static bool is_one_of(const struct token *token, const char *const *spellings) {
    while (*spellings && !token_is(token, *spellings))
        spellings++;
    return *spellings != NULL;
}

/* As in `struct {} name;`, and between a constructor's initializers. */
static bool goes_on_after(const struct token *brace) {
    const struct token *next = next_code(brace);
    if (next->is_identifier && !next->name->macro)
        return is_one_of(next_code(next), (const char *[]){";", ",", "[", "=", NULL});
    if (next->name && !is_name_character(*next->name->text))
        return !is_one_of(next, (const char *[]){"[", "::", "}", "~", NULL});
    return is_one_of(next, (const char *[]){"catch", "else", NULL});
}

static bool ends_piece(const struct cut *cut, const struct token *token) {
    if (token_is(token, ";"))
        return true;
    if (cut->declared_until && token < cut->declared_until)
        return false;
    if (!token_is(token, "}"))
        return is_terminator(token);
    return token == cut->declared_until ? !cut->needs_semicolon : !goes_on_after(token);
}

static void add_declaration(struct cut *cut, const struct token *first) {
    if (!cut->declared_until || first->declaration_end > cut->declared_until)
        cut->declared_until = first->declaration_end;
    cut->needs_semicolon |= first->needs_semicolon;
}

static void split(struct outline *outline, struct token *token, const struct token *end,
                  struct piece *parent) {
    struct cut cut = {0};
    for (; token < end; token++) {
        if (token->kind != TOKEN_CODE || token->is_frame) {
            if (token->kind == TOKEN_CODE)
                cut = (struct cut){0};
            token->piece = cut.is_open ? cut.piece : parent;
            continue;
        }
        if ((!cut.piece || begins_piece(&cut, token)) && !begin_piece(outline, &cut, token, parent))
            return;
        if (token->declaration_end)
            add_declaration(&cut, token);

        struct token *opener = token;
        if (token->partner && token->partner > token)
            token = token->partner;
        for (struct token *inner = opener; inner <= token; inner++)
            inner->piece = cut.piece;
        if (opener->opens_class)
            split(outline, opener + 1, token, cut.piece);
        cut.piece->last = token;
        cut.is_open = !ends_piece(&cut, token);
    }
}

void outline_split(struct outline *outline) {
    for (struct file *file = outline->text.files; file; file = file->next)
        split(outline, file->tokens, file->end, NULL);
    for (struct declaration *at = outline->declarations; at; at = at->next)
        if (at->token->piece)
            at->token->piece->is_understood = true;
}
