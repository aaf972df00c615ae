/* Finds the declaration around a token, and the tokens of a declaration. Where there are errors,
 * libclang has only a part of a declaration or none, and the tokens must tell the rest. */
#pragma once

#include "daemon/compiler/frontend/tokens.h"

struct span {
    const struct token *first, *end;
};

/* Empty if the cursor is in another file. */
struct span span_of(const struct tokens *tokens, CXCursor cursor);
/* Up to its semicolon. libclang drops an initializer that has errors. */
struct span span_of_variable(const struct tokens *tokens, CXCursor variable);
bool span_holds(struct span span, const struct token *token);

/* Its specializations too. */
bool cursor_is_variable_template(CXCursor cursor);
/* A namespace or an `extern "C"`. */
bool cursor_is_scope(CXCursor cursor);

/* NULL if it is in another file. A macro's name stands for all that the macro makes. */
const struct token *declaration_name(const struct tokens *tokens, CXCursor cursor);
bool declaration_is_named_in(const struct tokens *tokens, struct span span, CXCursor cursor);

/* Each cursor may be null. */
struct search {
    const struct tokens *tokens;
    const struct token *token;
    CXCursor found, outer_class;
    CXCursor variable; /* `found`, if the token is in an initializer that libclang has dropped */
};

struct search declaration_search(const struct parser *parser, const struct tokens *tokens,
                                 const struct token *token);

/* The first token of the declaration that `token` is in, outside any of its braces. */
const struct token *declaration_guess_start(const struct parser *parser,
                                            const struct tokens *tokens, const struct token *token);
/* The definition of a member function, if `token` is its class. libclang drops those of a class
 * that is left out. Otherwise the span's tokens are NULL. */
struct span declaration_guess_member(const struct parser *parser, const struct tokens *tokens,
                                     const struct token *token);
