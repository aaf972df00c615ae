/* The chains that a context keeps. Giving a node another kernel costs the driver nearly as much as
 * a launch, so a chain is by preference used again for the same kernels. */
#pragma once

#include "daemon/context/graph/chain.h"

/* One that is free for the lane: that ran `tune` last, or else a new one, or else, if `any`, the
 * one that has been unused for longest. */
struct chain *stock_find(unsigned length, uint64_t tune, const struct lane *lane, bool any);
/* Adds a chain, or marks one as just used. The stock is bounded, so another may be released. */
void stock_put(struct chain *chain);
/* Releases the chain. */
void stock_drop(struct chain *chain);
/* Releases those that refer to the module. */
void stock_forget(const struct object *module);
