/* Takes declarations out of a file's tokens, without changing what device code means. A name that
 * may hide another stays as an unusable type, and a class keeps its table of virtual functions. */
#pragma once

#include "daemon/compiler/frontend/declaration.h"

/* False for device code, and for what it may depend on without naming it. */
bool removal_allows(const struct tokens *tokens, CXCursor cursor);
/* Returns whether the span is gone. */
bool removal_apply(const struct parser *parser, struct tokens *tokens, struct span span);
/* Overwrites the span with spaces, and leaves nothing in its place. */
void removal_blank(struct tokens *tokens, struct span span);
