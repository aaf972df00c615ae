/* Answers a context's request for the fastest convolution algorithms: from its user's cache, or
 * else by timing them in a search process (search_pool.h). */
#pragma once

#include "daemon/supervisor/core/context_process.h"
#include "daemon/supervisor/services/search_pool.h"

struct cache;

struct search {
    struct cache *cache;
    struct search_pool pool;
    struct list finds;
};

void search_init(struct search *search, struct cache *cache, struct compile_queue *compiles);
/* Answers request `id` of the context, now or later. */
void search_find(struct search *search, struct context *context, uint32_t id,
                 const struct find_params *params);
/* Its finds go on, and the successor gets the answers of those that it asks for again. */
void search_move(struct search *search, const struct context *from, struct context *to);
/* Answers a client's finds with STATUS_CANCELLED. With `client` 0 it drops all the context's, and
 * answers none. */
void search_cancel(struct search *search, const struct context *context, uint64_t client);
