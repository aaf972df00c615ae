/* A program as declarations, and as the pieces of text that hold them. */
#pragma once

#include "daemon/compiler/prune/text.h"

/* What is kept or erased as one: a declaration with its semicolon, or a call of a macro that makes
 * several. The members of a class are pieces inside it. */
struct piece {
    struct piece *next;
    struct token *first, *last;
    struct piece *parent;
    bool is_understood; /* libclang found a declaration in it */
    bool is_lambda;     /* see lambda.h */
    bool is_kept;
    bool is_whole; /* a class that is used as a type, and not only as a scope */
};

/* When a declaration is kept. A member also needs its class to be. */
enum role {
    ROLE_HOST,      /* never */
    ROLE_ROOT,      /* always: a kernel, a device variable, `using namespace` */
    ROLE_NAMED,     /* when kept code has its name */
    ROLE_PART,      /* when its class is whole: a field, a constructor, an operator */
    ROLE_OPERATOR,  /* when all of the program's types that its head names are used */
    ROLE_ASSERTION, /* when every name in it is used */
};

struct declaration {
    struct declaration *next;
    CXCursor cursor;
    struct name *name;
    enum role role;
    bool is_broken;
    bool is_foreign;           /* its head has a foreign name */
    struct token *token;       /* its name, or the macro that makes it */
    struct token *class_token; /* the same of its class, or NULL */
};

struct outline {
    struct text text;
    struct declaration *declarations; /* the last first */
    struct piece *pieces;
    struct lambda *lambdas;
    bool has_host_function;
};

/* Lists the declarations, and marks the tokens for `outline_split`. */
void outline_read(struct outline *outline, const struct parser *parser);
/* Gives each token of code its piece, but for the braces of namespaces. */
void outline_split(struct outline *outline);
