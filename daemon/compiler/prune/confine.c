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
        size_t done = 0;
        for (const struct token *token = file->tokens; token < file->end; token++) {
            if (!lacks_semicolon(token))
                continue;
            bytes_append(&content, file->content + done, token->end - done);
            bytes_append(&content, ";", 1);
            done = token->end;
        }
        bytes_append(&content, file->content + done, file->size - done);
        if (!file_replace(file, &content, unit, error))
            return false;
    }
    return true;
}
