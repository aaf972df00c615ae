#include "daemon/compiler/prune/confine.h"

static bool lacks_semicolon(const struct token *token) {
    return token_is(token, "}") && token->piece && token->piece->last == token &&
           !file_is_fragment(token->file);
}

bool confine_is_needed(const struct outline *outline) {
    bool is_skipped = false, can_help = false;
    for (const struct piece *piece = outline->pieces; piece; piece = piece->next) {
        is_skipped |= !piece->is_understood && piece->first != piece->last;
        can_help |= lacks_semicolon(piece->last);
    }
    return is_skipped && can_help;
}

bool confine_errors(const struct outline *outline, struct bytes *unit, struct error *error) {
    for (const struct file *file = outline->text.files; file; file = file->next) {
        SCOPED_BYTES(content);
        for (struct token *token = file->tokens; token < file->end; token++)
            token->stand_in = lacks_semicolon(token) ? "};" : NULL;
        file_rewrite(file, file->content, &content);
        if (!file_replace(file, &content, unit, error))
            return false;
    }
    return true;
}
