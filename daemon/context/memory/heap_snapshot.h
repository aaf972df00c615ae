/* Saves and restores the blocks that are in use, with their chunks and pools. All else in those
 * chunks is zeroed anew. */
#pragma once

#include "daemon/context/memory/heap.h"

/* It comes before any pool. */
void heap_snapshot(struct snapshot *snapshot, struct heap *heap);
/* A restored pool counts as closed, until its client's session says otherwise. */
void pool_snapshot(struct snapshot *snapshot, struct heap *heap, struct list *accounts,
                   struct pool **pool);
/* The block may be NULL, and has one owner. */
void block_snapshot(struct snapshot *snapshot, struct heap *heap, struct list *accounts,
                    struct block **block);
/* After the last block is restored, and before any is released. */
void heap_finish_restore(struct snapshot *snapshot, struct heap *heap);
