#include "daemon/context/memory/heap_snapshot.h"

#include <stdlib.h>

void heap_snapshot(struct snapshot *snapshot, struct heap *heap) {
    address_space_snapshot(snapshot, heap->config.addresses);
    SNAPSHOT(snapshot, heap->last_pool);
}

static void release_pool(void *pool) {
    pool_release(pool);
}

void pool_snapshot(struct snapshot *snapshot, struct heap *heap, struct list *accounts,
                   struct pool **pool) {
    if (!snapshot_ref(snapshot, pool))
        return;
    if (snapshot->is_restoring) {
        *pool = snapshot_add(snapshot, pool_new(heap, NULL), release_pool);
        (*pool)->is_closed = true;
    }
    SNAPSHOT(snapshot, (*pool)->number);
    SNAPSHOT(snapshot, (*pool)->is_checked);
    account_snapshot(snapshot, accounts, &(*pool)->account);
    charge_snapshot(snapshot, accounts, &(*pool)->retained);
}

static void slab_snapshot(struct snapshot *snapshot, struct heap *heap, struct list *accounts,
                          struct slab **slab) {
    if (!snapshot_ref(snapshot, slab))
        return;
    struct pool *pool = *slab ? (*slab)->pool : NULL;
    pool_snapshot(snapshot, heap, accounts, &pool);
    if (!*slab)
        *slab = snapshot_add(snapshot, slab_new(pool), NULL);
    SNAPSHOT(snapshot, (*slab)->is_whole);
    SNAPSHOT(snapshot, (*slab)->is_exported);
    chunk_snapshot(snapshot, &(*slab)->chunk, heap->worker_stream);
    if (snapshot->is_restoring)
        slab_add(*slab);
}

void block_snapshot(struct snapshot *snapshot, struct heap *heap, struct list *accounts,
                    struct block **block) {
    const struct block *saved = snapshot->is_restoring ? NULL : *block;
    struct slab *slab = saved ? saved->slab : NULL;
    slab_snapshot(snapshot, heap, accounts, &slab);
    if (!slab)
        return;
    size_t offset =
        snapshot_number(snapshot, saved ? (size_t)(saved->address - slab->chunk.address) : 0);
    size_t size = snapshot_number(snapshot, saved ? saved->size : 0);
    if (!snapshot->is_restoring)
        return;
    *block =
        snapshot_need(snapshot, block_new(slab, &slab->blocks, slab->chunk.address + offset, size));
    slab->used += size;
    slab->pool->used += size;
}

static int compare_addresses(const void *a, const void *b) {
    const char *left = (*(struct block *const *)a)->address;
    const char *right = (*(struct block *const *)b)->address;
    return (left > right) - (left < right);
}

static void add_gap(struct snapshot *snapshot, struct slab *slab, char *start, const char *end) {
    if (start < end && !slab->is_whole)
        block_zero(
            snapshot_need(snapshot, block_new(slab, &slab->blocks, start, (size_t)(end - start))));
}

static void sort_and_fill(struct snapshot *snapshot, struct slab *slab) {
    size_t count = 0;
    list_for_each(block, &slab->blocks, struct block, in_slab)
        count++;
    struct block **blocks = snapshot_allocate(snapshot, count * sizeof(struct block *));
    for (size_t i = 0; i < count; i++)
        blocks[i] = list_pop(&slab->blocks, struct block, in_slab);
    qsort(blocks, count, sizeof(struct block *), compare_addresses);
    char *end = slab->chunk.address;
    for (size_t i = 0; i < count; i++) {
        add_gap(snapshot, slab, end, blocks[i]->address);
        list_append(&slab->blocks, &blocks[i]->in_slab);
        end = blocks[i]->address + blocks[i]->size;
    }
    add_gap(snapshot, slab, end, slab->chunk.address + slab->chunk.size);
    free(blocks);
}

void heap_finish_restore(struct snapshot *snapshot, struct heap *heap) {
    list_for_each(pool, &heap->pools, struct pool, in_heap) {
        list_for_each(slab, &pool->slabs, struct slab, in_pool) {
            sort_and_fill(snapshot, slab);
            heap->slack += slab->chunk.size - slab->used;
        }
    }
}
