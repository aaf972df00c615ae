#include "daemon/compiler/prune/members.h"

static void make_public(const struct piece *class) {
    for (struct token *token = class->first; token < class->last; token++) {
        if (token->piece != class || token->kind != TOKEN_CODE)
            continue;
        if (token->opens_class)
            token->stand_in = "{ public:";
        else if ((token_is(token, "private") || token_is(token, "protected")) &&
                 token_is(token + 1, ":"))
            token->stand_in = "public";
    }
}

static void respell(const struct piece *kernel) {
    for (struct token *token = kernel->first; token < kernel->last; token++) {
        if (token_is(token, "__global__"))
            token->stand_in = "GPUD_MEMBER_KERNEL";
        else if (token_is(token, "__launch_bounds__"))
            token->stand_in = "GPUD_MEMBER_BOUNDS";
    }
}

void members_rewrite(const struct outline *outline) {
    for (const struct declaration *at = outline->declarations; at; at = at->next) {
        const struct piece *piece = at->token->piece;
        if (!piece || !piece->is_kept || !cursor_is_member_kernel(at->cursor))
            continue;
        respell(piece);
        while ((piece = piece->parent))
            make_public(piece);
    }
}
