/* Uses are followed by name and not through libclang's references, because it drops the statements
 * that it does not understand, resolves little in templates, and sees only one branch of an #if.
 * That may keep too much, but never host code. */
#include "daemon/compiler/prune/reach.h"

#include <string.h>

#define PASTED_SIZE_LIMIT 128

enum use {
    USE_PLAIN = 1,
    USE_SCOPE = 2,  /* before "::" */
    USE_MEMBER = 4, /* after "." or "->" */
    USE_LOCAL = 8,
    USE_SKIPPED = 16, /* behind an #if, which the device's compiler may decide otherwise */
};

struct reach {
    struct outline *outline;
    bool all_kernels;
    bool grew;
    bool pastes; /* a used macro has ## */
};

static enum use use_of(const struct token *token) {
    if (token_is(token - 1, ".") || token_is(token - 1, "->"))
        return USE_MEMBER;
    if (token->is_local)
        return USE_LOCAL;
    return token_is(token + 1, "::") ? USE_SCOPE : USE_PLAIN;
}

static void use_token(struct reach *reach, const struct token *token, bool is_skipped) {
    if (token->is_erased)
        return;
    token->name->uses |= is_skipped ? USE_SKIPPED : use_of(token);
    reach->pastes |= token_is(token, "##");
}

static void keep(struct reach *reach, struct piece *piece, bool whole) {
    reach->grew |= !piece->is_kept || (whole && !piece->is_whole);
    piece->is_whole |= whole;
    if (piece->is_kept)
        return;
    piece->is_kept = true;
    for (const struct token *token = piece->first; token <= piece->last; token++)
        if (token->piece == piece && token->kind != TOKEN_DIRECTIVE)
            use_token(reach, token, token->kind == TOKEN_SKIPPED);
}

static void use_macros(struct reach *reach) {
    for (struct directive *at = reach->outline->text.directives; at; at = at->next) {
        if (!at->body || at->uses == at->hash[2].name->uses)
            continue;
        at->uses = at->hash[2].name->uses;
        reach->grew = true;
        for (const struct token *token = at->body; token < at->end; token++)
            use_token(reach, token, at->is_skipped || at->uses == USE_SKIPPED);
    }
}

static bool head_types_are_used(const struct piece *piece) {
    for (const struct token *token = piece->first; token <= piece->last && !token_is(token, "{");
         token++)
        if (token->name->is_type && !token->is_local && !token->name->uses)
            return false;
    return true;
}

static bool all_names_are_used(const struct piece *piece) {
    for (const struct token *token = piece->first; token <= piece->last; token++)
        if (token->is_identifier && !token->name->uses)
            return false;
    return true;
}

static bool is_named(const struct declaration *declaration) {
    unsigned uses = declaration->name->uses;
    if (declaration->class_token)
        return uses & (USE_PLAIN | USE_SCOPE | USE_MEMBER);
    /* Of two in different namespaces, the one that libclang stumbles over is the host's. */
    bool has_better_twin = declaration->is_broken && declaration->name->is_sound &&
                           !cursor_is_function(declaration->cursor);
    return (uses & (USE_PLAIN | USE_SCOPE)) && !has_better_twin;
}

/* Such as an overload or a specialization for std::string, which device code cannot pick. */
static bool is_for_foreign_type(const struct declaration *declaration) {
    if (!declaration->is_foreign || declaration->role == ROLE_ROOT)
        return false;
    return declaration->role == ROLE_NAMED ? declaration->name->is_native
                                           : cursor_is_function(declaration->cursor);
}

static bool is_harmless(const struct declaration *declaration, const struct piece *piece) {
    for (const struct token *token = piece->first; token <= piece->last; token++)
        if (token->is_foreign)
            return false;
    return !declaration->is_broken;
}

static bool is_needed(const struct reach *reach, const struct declaration *declaration,
                      const struct piece *piece) {
    const struct piece *owner = declaration->class_token ? declaration->class_token->piece : NULL;
    if ((owner && !owner->is_kept) || is_for_foreign_type(declaration))
        return false;
    switch (declaration->role) {
    case ROLE_ROOT:
        return reach->all_kernels || !cursor_is_function(declaration->cursor) ||
               is_named(declaration);
    case ROLE_NAMED:
        return is_named(declaration) ||
               ((declaration->name->uses & USE_SKIPPED) && is_harmless(declaration, piece));
    case ROLE_PART:
        return !owner || owner->is_whole;
    case ROLE_OPERATOR:
        return head_types_are_used(piece);
    case ROLE_ASSERTION:
        return all_names_are_used(piece);
    default:
        return false;
    }
}

static bool is_only_a_scope(const struct name *name) {
    return (name->uses & (USE_PLAIN | USE_SCOPE | USE_MEMBER)) == USE_SCOPE;
}

static void keep_declarations(struct reach *reach) {
    for (const struct declaration *at = reach->outline->declarations; at; at = at->next) {
        struct piece *piece = at->token->piece;
        if (piece && !piece->is_whole && is_needed(reach, at, piece))
            keep(reach, piece, at->role != ROLE_NAMED || !is_only_a_scope(at->name));
    }
}

static bool mentions(const struct piece *piece, const char *spelling) {
    for (const struct token *token = piece->first; token <= piece->last; token++)
        if (token->kind == TOKEN_CODE && token->piece == piece && token_says(token, spelling))
            return true;
    return false;
}

/* Whether it looks like the device function or constant for a used name that nothing declares. */
static bool may_be_missed(const struct piece *piece) {
    bool is_for_device = false;
    for (const struct token *token = piece->first; token < piece->last; token++) {
        if (token->kind != TOKEN_CODE)
            continue;
        is_for_device |= token_marks_device_code(token);
        if (is_for_device && token->is_identifier && !token->name->macro &&
            !token->name->is_offered && (token->name->uses & (USE_PLAIN | USE_MEMBER)) &&
            (token_is(token + 1, "(") || token_is(token + 1, "=") || token_is(token + 1, "[")))
            return true;
        if (token->partner && token->partner > token)
            token = token->partner;
    }
    return false;
}

/* Such a file holds a table's values or a function's statements. */
static bool is_included_by_kept_code(const struct file *file) {
    for (const struct inclusion *at = file->inclusions; at; at = at->next)
        if (at->token->piece && at->token->piece->is_kept)
            return true;
    return false;
}

static bool is_needed_unparsed(const struct reach *reach, const struct piece *piece) {
    bool is_kernel = reach->all_kernels && !piece->parent && mentions(piece, "__global__");
    /* libclang may take a kernel with a slip in its head for something else. */
    if (piece->is_understood)
        return is_kernel && mentions(piece, "{");
    if (piece->parent)
        return piece->parent->is_kept && may_be_missed(piece);
    return is_kernel || may_be_missed(piece) || is_included_by_kept_code(piece->first->file);
}

/* The device's compiler may understand what libclang did not, or else reports the error. */
static void keep_unparsed(struct reach *reach) {
    for (struct piece *piece = reach->outline->pieces; piece; piece = piece->next)
        if (!piece->is_kept && (piece->is_lambda || is_needed_unparsed(reach, piece)))
            keep(reach, piece, true);
}

/* Whether `spelling` is a row of used tokens. */
static bool can_be_pasted(const struct text *text, const char *spelling) {
    size_t size = strlen(spelling);
    if (size >= PASTED_SIZE_LIMIT)
        return false;
    bool ends_part[PASTED_SIZE_LIMIT] = {true};
    for (size_t begin = 0; begin < size; begin++) {
        char part[PASTED_SIZE_LIMIT] = "";
        for (size_t end = begin + 1; ends_part[begin] && end <= size; end++) {
            part[end - 1 - begin] = spelling[end - 1];
            const struct name *name = text_find_name(text, part);
            ends_part[end] |= name && name->uses;
        }
    }
    return size > 0 && ends_part[size];
}

static void use_if_pasted(struct reach *reach, struct name *name) {
    if (!name->uses && can_be_pasted(&reach->outline->text, name->text)) {
        name->uses = USE_PLAIN;
        reach->grew = true;
    }
}

static void use_pasted_names(struct reach *reach) {
    for (const struct declaration *at = reach->outline->declarations; at; at = at->next)
        if (at->role == ROLE_NAMED)
            use_if_pasted(reach, at->name);
    for (const struct directive *at = reach->outline->text.directives; at; at = at->next)
        if (at->body)
            use_if_pasted(reach, at->hash[2].name);
}

static void use_spelling(struct outline *outline, const char *spelling, enum use use) {
    struct name *name = text_find_name(&outline->text, spelling);
    if (name)
        name->uses |= use;
}

/* Whether "::" follows, maybe after a template's arguments. */
static bool leads_to_member(const char *code) {
    for (int depth = 0; *code && (depth > 0 || *code == '<' || *code == ' '); code++)
        depth += (*code == '<') - (*code == '>');
    return code[0] == ':' && code[1] == ':';
}

void reach_use_code(struct outline *outline, const char *code) {
    for (int size = 0; *code; code += MAX(size, 1)) {
        for (size = 0; is_name_character(code[size]);)
            size++;
        if (size > 0)
            use_spelling(outline, arena_printf(outline->text.arena, "%.*s", size, code),
                         leads_to_member(code + size) ? USE_SCOPE : USE_PLAIN);
    }
}

static void use_classes_of_kernels(struct outline *outline) {
    for (const struct declaration *at = outline->declarations; at; at = at->next)
        for (CXCursor scope = clang.getCursorSemanticParent(at->cursor);
             at->role == ROLE_ROOT && cursor_is_function(at->cursor) && cursor_is_class(scope);
             scope = clang.getCursorSemanticParent(scope))
            use_spelling(outline, cursor_name(outline->text.arena, scope), USE_SCOPE);
}

void reach_spread(struct outline *outline, bool all_kernels) {
    /* The language and its library look these members up unasked. */
    static const char *const implied[] = {"begin", "end", "get", "type", "value"};
    for (size_t i = 0; i < COUNT_OF(implied); i++)
        use_spelling(outline, implied[i], USE_MEMBER);
    use_classes_of_kernels(outline);

    struct reach reach = {outline, all_kernels};
    do {
        reach.grew = false;
        keep_declarations(&reach);
        keep_unparsed(&reach);
        use_macros(&reach);
        if (!reach.grew && reach.pastes)
            use_pasted_names(&reach);
    } while (reach.grew);
}

bool reach_misses(const struct declaration *declaration) {
    const struct token *owner = declaration->class_token;
    return declaration->role == ROLE_HOST && !declaration->name->is_offered &&
           is_named(declaration) && (!owner || (owner->piece && owner->piece->is_kept));
}

bool reach_lacks_body(const struct declaration *declaration) {
    const struct piece *piece = declaration->token->piece;
    return piece && piece->is_kept && cursor_is_function(declaration->cursor) &&
           !declaration->name->is_defined;
}
