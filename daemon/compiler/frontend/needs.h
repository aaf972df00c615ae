/* What a parse shows a source to need: parts of the language, headers, and a kind of compiler. */
#pragma once

#include "daemon/compiler/frontend/parser.h"

/* Zeroed, it is empty. */
struct needs {
    struct strv parts; /* of the prelude, whose names were used while they were left out */
    struct strv missing_headers, missing_places; /* in pairs */
    bool has_errors;                             /* other than those of inline assembly */
    bool has_assembly;
    bool skips_code; /* if the parser notes that */
    bool has_host_code;
    bool has_member_kernel;
    bool counts_on_lockstep; /* it shuffles or votes without a mask */
    /* A template or a helper may mean something else once the whole language is declared. */
    bool has_more_than_kernels;
    bool has_own_intrinsic; /* it defines a function that may be named like one of the language's */
};

void needs_clear(struct needs *needs);
/* Replaces `needs`. False without memory. */
bool needs_read(struct needs *needs, const struct parser *parser);
