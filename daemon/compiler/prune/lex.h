/* Turns one file into tokens and directives, with libclang's lexer. */
#pragma once

#include "daemon/compiler/prune/text.h"

void file_lex(struct file *file, struct text *text);
/* Sets the partners among the tokens of one kind. A bracket that nothing matches has none. */
void tokens_match_brackets(struct token *token, const struct token *end, enum token_kind kind);
