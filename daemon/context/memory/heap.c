#include "daemon/context/memory/heap.h"

#include "daemon/device/exportable.h"
#include "util/descriptor.h"
#include "util/file.h"

#include <stdlib.h>

#define BLOCK_STEP ((size_t)512)
/* A new chunk has this fraction of what its pool holds, so the pool's overhead stays below it. */
#define GROWTH_FRACTION 8
#define LARGEST_GROWTH GIB
/* How many blocks of a list are looked at, before a larger one is split. */
#define SEARCH_LIMIT 8
/* Creating a chunk takes longer than all else in a short program. */
#define SPARE_CHUNKS 4
#define IDLE_MILLISECONDS 1000
#define QUARANTINE_SIZE (64 * MIB)
/* For the clients that are yet to come, each of which may then have one chunk. */
#define SPARE_DESCRIPTORS 128
#define LAST_DESCRIPTORS 16
/* Under a small quota, the unused ends of a few chunks would otherwise be charged. */
#define LEAST_FREE_SLACK (32 * MIB)

static size_t block_size(size_t wanted) {
    return ROUND_UP(MAX(wanted, 1), BLOCK_STEP);
}

static unsigned class_of(size_t size) {
    return MIN(63 - (unsigned)__builtin_clzll(size), HEAP_CLASS_COUNT - 1);
}

struct pool *pool_new(struct heap *heap, struct account *account) {
    struct pool *pool = malloc(sizeof *pool);
    if (!pool)
        return NULL;
    *pool = (struct pool){heap, .number = ++heap->last_pool, .account = account, .references = 1,
                          .retained = {account, RESOURCE_DEVICE_MEMORY}};
    list_init(&pool->slabs);
    list_init(&pool->zeroing);
    list_init(&pool->quarantine);
    list_init(&pool->waiting);
    for (size_t i = 0; i < HEAP_CLASS_COUNT; i++)
        list_init(&pool->free[i]);
    list_append(&heap->pools, &pool->in_heap);
    heap->pool_count++;
    return pool;
}

void pool_release(struct pool *pool) {
    if (--pool->references > 0)
        return;
    charge_release(&pool->retained);
    list_remove(&pool->in_heap);
    pool->heap->pool_count--;
    free(pool);
}

struct slab *slab_new(struct pool *pool) {
    struct slab *slab = malloc(sizeof *slab);
    if (!slab)
        return NULL;
    *slab = (struct slab){{.fd = -1}, pool, .uncharged = pool->heap->config.uncharged};
    list_init(&slab->in_pool);
    list_init(&slab->blocks);
    pool->references++;
    return slab;
}

void slab_add(struct slab *slab) {
    list_append(&slab->pool->slabs, &slab->in_pool);
    slab->pool->size += slab->chunk.size;
}

/* It counts as used by nothing yet. */
struct block *block_new(struct slab *slab, struct list *before, char *address, size_t size) {
    struct block *block = malloc(sizeof *block);
    if (block) {
        *block = (struct block){.slab = slab, .size = size};
        block->address = address;
        list_init(&block->in_pool);
        list_append(before, &block->in_slab);
    }
    return block;
}

static void unlist(struct block *block) {
    if (block->state == BLOCK_QUARANTINED && list_linked(&block->in_pool))
        block->slab->pool->quarantined -= block->size;
    list_remove(&block->in_pool);
}

static void block_free(struct block *block) {
    unlist(block);
    list_remove(&block->in_slab);
    free(block);
}

static void set_kept(struct slab *slab, bool is_kept) {
    size_t change = ((size_t)is_kept - slab->is_kept) * slab->chunk.size;
    slab->is_kept = is_kept;
    slab->pool->heap->kept += change;
    *slab->uncharged += change;
}

static void destroy_slab(struct deferred_free *release) {
    struct slab *slab = CONTAINER_OF(release, struct slab, release);
    chunk_destroy(&slab->chunk);
    *slab->uncharged -= slab->is_kept ? slab->chunk.size : 0;
    free(slab);
}

/* For a slab with no block in use. It may end the pool. */
static void give_back(struct slab *slab) {
    struct pool *pool = slab->pool;
    slab->is_leaving = true;
    list_for_each(block, &slab->blocks, struct block, in_slab) {
        unlist(block);
        if (block->state != BLOCK_ZEROING)
            block_free(block);
    }
    if (slab->zeroing > 0)
        return;
    pool->size -= list_linked(&slab->in_pool) ? slab->chunk.size : 0;
    pool->heap->kept -= slab->is_kept ? slab->chunk.size : 0;
    list_remove(&slab->in_pool);
    if (slab->chunk.address)
        reaper_add(pool->heap->config.reaper, &slab->release, slab->chunk.size, destroy_slab);
    else
        destroy_slab(&slab->release);
    pool_release(pool);
}

/* For an empty slab, whose blocks are on no list. */
static void move_slab(struct slab *slab, struct pool *to) {
    struct pool *from = slab->pool;
    list_remove(&slab->in_pool);
    from->size -= slab->chunk.size;
    slab->pool = to;
    to->references++;
    slab_add(slab);
    pool_release(from);
}

/* For an empty slab whose client has left. It may end the pool. */
static void pass_on(struct slab *slab) {
    struct pool *spares = slab->pool->heap->spares;
    struct block *first = list_first(&slab->blocks, struct block, in_slab);
    if (slab->chunk.size != EXPORTABLE_STEP || slab->is_whole || slab->is_exported ||
        slab->is_leaving || slab->zeroing > 0 || spares->size >= SPARE_CHUNKS * EXPORTABLE_STEP ||
        (slab->chunk.place && !place_give(slab->chunk.place, ++spares->heap->last_pool))) {
        give_back(slab);
        return;
    }
    list_for_each(block, &slab->blocks, struct block, in_slab)
        if (block != first)
            block_free(block);
    unlist(first);
    set_kept(slab, false);
    move_slab(slab, spares);
    first->size = slab->chunk.size;
    block_zero(first);
}

/* Returns its one block, or NULL. */
static struct block *take_spare(struct pool *pool) {
    list_for_each(slab, &pool->heap->spares->slabs, struct slab, in_pool) {
        struct block *block = list_first(&slab->blocks, struct block, in_slab);
        if (block->state != BLOCK_FREE || slab->is_leaving)
            continue;
        if (slab->chunk.place)
            place_give(slab->chunk.place, pool->number);
        unlist(block);
        move_slab(slab, pool);
        return block;
    }
    return NULL;
}

static void trim_pool(struct pool *pool, size_t largest_kept) {
    pool->references++;
    list_for_each(slab, &pool->slabs, struct slab, in_pool)
        if (slab->used == 0 && slab->chunk.size > largest_kept)
            give_back(slab);
    pool_release(pool);
}

void heap_trim(struct heap *heap) {
    list_for_each(pool, &heap->pools, struct pool, in_heap)
        trim_pool(pool, 0);
}

void pool_close(struct pool *pool) {
    pool->is_closed = true;
    list_for_each(slab, &pool->slabs, struct slab, in_pool)
        if (slab->used == 0)
            pass_on(slab);
    pool_release(pool);
}

static void on_timer(uv_timer_t *timer) {
    struct heap *heap = CONTAINER_OF(timer, struct heap, timer);
    list_for_each(pool, &heap->pools, struct pool, in_heap)
        if (!heap->used_lately && pool != heap->spares)
            trim_pool(pool, pool->quarantined && pool->size <= 2 * QUARANTINE_SIZE ? SIZE_MAX : 0);
    heap->used_lately = false;
    if (heap->kept == 0)
        uv_timer_stop(timer);
}

static void list_free(struct block *block) {
    block->state = BLOCK_FREE;
    list_prepend(&block->slab->pool->free[class_of(block->size)], &block->in_pool);
}

static void join_free_neighbours(struct block *block) {
    const struct list *blocks = &block->slab->blocks;
    struct block *before =
        list_item(blocks, block->in_slab.previous, offsetof(struct block, in_slab));
    struct block *after = list_next(blocks, block, struct block, in_slab);
    if (after && after->state == BLOCK_FREE) {
        block->size += after->size;
        block_free(after);
    }
    if (before && before->state == BLOCK_FREE) {
        block->address = before->address;
        block->size += before->size;
        block_free(before);
    }
    list_free(block);
}

/* Without memory for the rest, the block stays larger. */
static void use(struct block *block, size_t size) {
    struct slab *slab = block->slab;
    struct heap *heap = slab->pool->heap;
    unlist(block);
    struct block *rest =
        block->size > size && block->state == BLOCK_FREE
            ? block_new(slab, block->in_slab.next, block->address + size, block->size - size)
            : NULL;
    if (rest) {
        block->size = size;
        list_free(rest);
    }
    if (slab->used == 0) {
        set_kept(slab, false);
        heap->slack += slab->chunk.size;
    }
    slab->used += block->size;
    slab->pool->used += block->size;
    heap->slack -= block->size;
    block->state = BLOCK_USED;
}

/* A small buffer must not keep a large empty chunk from going back to the driver. */
static bool would_pin_chunk(const struct block *block, size_t size) {
    const struct slab *slab = block->slab;
    size_t needed = MAX(MAX(size, EXPORTABLE_STEP), slab->pool->used / GROWTH_FRACTION);
    return slab->used == 0 && slab->chunk.size > 8 * needed;
}

static struct block *find_in(const struct list *list, size_t least, size_t most) {
    unsigned looked = 0;
    list_for_each(block, list, struct block, in_pool) {
        if (block->size >= least && block->size <= most && !would_pin_chunk(block, least))
            return block;
        if (++looked == SEARCH_LIMIT)
            break;
    }
    return NULL;
}

static struct block *find_block(const struct pool *pool, size_t size) {
    struct block *block = NULL;
    for (unsigned class = class_of(size); !block && class < HEAP_CLASS_COUNT; class ++)
        block = find_in(&pool->free[class], size, SIZE_MAX);
    return block ? block : find_in(&pool->zeroing, size, size + size / 8);
}

static size_t least_chunk_size(const struct heap_request *request) {
    return ROUND_UP(block_size(request->size), EXPORTABLE_STEP);
}

static bool obtain_chunk(struct work *work, struct error *error) {
    struct heap_request *request = CONTAINER_OF(work, struct heap_request, work);
    struct chunk *chunk = &request->slab->chunk;
    hipStream_t stream = request->slab->pool->heap->worker_stream;
    if (chunk->fd >= 0)
        return chunk_import(chunk, error);
    bool ok = chunk_create(chunk, stream, error);
    if (!ok && !chunk->address && chunk->size > least_chunk_size(request)) {
        chunk->size = least_chunk_size(request);
        ok = chunk_create(chunk, stream, error);
    }
    unsigned spare = request->is_first ? LAST_DESCRIPTORS : SPARE_DESCRIPTORS;
    return ok && (chunk->fd < 0 || fd_leaves_room(chunk->fd, spare) ||
                  fail(error, STATUS_OVER_LIMIT, "the context has no more descriptors"));
}

static void take_chunk(struct heap_request *request, const struct error *error) {
    struct slab *slab = request->slab;
    struct block *block =
        error ? NULL : block_new(slab, &slab->blocks, slab->chunk.address, slab->chunk.size);
    if (!block) {
        give_back(slab);
        request->done(request, NULL, error ? error : &(struct error){STATUS_OUT_OF_MEMORY, NULL});
        return;
    }
    slab_add(slab);
    block->state = BLOCK_FREE;
    use(block, slab->is_whole ? block->size : block_size(request->size));
    request->done(request, block, NULL);
}

static void serve(struct pool *pool, struct heap_request *request, struct block *block);

static void on_chunk(struct work *work, const struct error *error) {
    struct heap_request *request = CONTAINER_OF(work, struct heap_request, work);
    struct pool *pool = request->slab->pool;
    pool->references++;
    pool->is_growing &= request->wants_whole;
    take_chunk(request, error);
    while (!pool->is_growing && (request = list_pop(&pool->waiting, struct heap_request, in_pool)))
        serve(pool, request, find_block(pool, block_size(request->size)));
    pool_release(pool);
}

static void request_chunk(struct pool *pool, struct heap_request *request, struct chunk chunk) {
    const struct heap_config *config = &pool->heap->config;
    struct slab *slab = request->slab = slab_new(pool);
    if (!slab) {
        fd_close(&chunk.fd);
        request->done(request, NULL, &(struct error){STATUS_OUT_OF_MEMORY, NULL});
        return;
    }
    slab->chunk = chunk;
    request->is_first = pool->size == 0;
    pool->is_growing |= !request->wants_whole;
    slab->is_whole = request->wants_whole;
    if ((config->exports || chunk.fd >= 0) &&
        !(slab->chunk.place =
              place_take(config->addresses, pool->number, chunk.size, EXPORTABLE_ALIGNMENT)))
        on_chunk(&request->work, &(struct error){STATUS_OUT_OF_MEMORY, NULL});
    else
        worker_queue(config->worker, &request->work, obtain_chunk, on_chunk);
}

/* A whole number of such blocks, since a client often asks for many of one size. */
static size_t next_chunk_size(const struct pool *pool, const struct heap_request *request) {
    size_t size = block_size(request->size);
    size_t growth = request->wants_whole ? 0 : MIN(pool->used / GROWTH_FRACTION, LARGEST_GROWTH);
    return ROUND_UP(MAX(growth / size, 1) * size, EXPORTABLE_STEP);
}

/* `block` is one that fits, or NULL. */
static void serve(struct pool *pool, struct heap_request *request, struct block *block) {
    if (!block && pool->size == 0 && !request->wants_whole && request->size <= EXPORTABLE_STEP)
        block = take_spare(pool);
    if (!block && pool->is_growing && !request->wants_whole) {
        list_append(&pool->waiting, &request->in_pool);
    } else if (!block) {
        request_chunk(pool, request, (struct chunk){NULL, next_chunk_size(pool, request), -1});
    } else if (block->state == BLOCK_ZEROING) {
        use(block, block_size(request->size));
        block->claimant = request;
    } else {
        use(block, block_size(request->size));
        request->done(request, block, NULL);
    }
}

void heap_acquire(struct pool *pool, struct heap_request *request) {
    size_t size = block_size(request->size), retained = pool->retained.amount;
    struct block *block = request->wants_whole ? NULL : find_block(pool, size);
    pool->heap->used_lately = true;
    if (block && retained)
        charge_adjust(&pool->retained, retained - MIN(retained, size));
    SCOPED_ERROR(error);
    if (request->charge &&
        !charge_take(request->charge, pool->account, RESOURCE_DEVICE_MEMORY,
                     request->wants_whole ? least_chunk_size(request) : request->size, &error)) {
        charge_adjust(&pool->retained, retained);
        request->done(request, NULL, &error);
    } else {
        serve(pool, request, block);
    }
}

void heap_import(struct pool *pool, struct heap_request *request, int fd, bool is_read_only) {
    request->wants_whole = true;
    request_chunk(pool, request, (struct chunk){NULL, request->size, fd, NULL, is_read_only});
}

void block_zeroed(struct block *block, bool ok) {
    struct heap_request *claimant = block->claimant;
    struct slab *slab = block->slab;
    block->claimant = NULL;
    slab->zeroing--;
    unlist(block);
    if (claimant && ok) {
        claimant->done(claimant, block, NULL);
    } else if (claimant) {
        block_release(block, true, &(struct charge){0});
        claimant->done(claimant, NULL, &(struct error){STATUS_DEVICE_ERROR, NULL});
    } else if (slab->is_leaving) {
        block->state = BLOCK_LOST;
        give_back(slab);
    } else if (ok) {
        join_free_neighbours(block);
    } else {
        block->state = BLOCK_LOST;
    }
}

void block_zero(struct block *block) {
    struct pool *pool = block->slab->pool;
    const struct heap_config *config = &pool->heap->config;
    unlist(block);
    block->state = config->zero(config->zeroer, block) ? BLOCK_ZEROING : BLOCK_LOST;
    if (block->state == BLOCK_LOST)
        return;
    block->slab->zeroing++;
    list_prepend(&pool->zeroing, &block->in_pool);
}

static void recycle(struct block *block, bool dirty) {
    struct pool *pool = block->slab->pool;
    if (pool->is_checked) {
        block->state = BLOCK_QUARANTINED;
        list_append(&pool->quarantine, &block->in_pool);
        pool->quarantined += block->size;
        for (struct block *oldest;
             (oldest = list_first(&pool->quarantine, struct block, in_pool)) &&
             pool->quarantined - oldest->size >= QUARANTINE_SIZE;)
            block_zero(oldest);
    } else if (dirty) {
        block_zero(block);
    } else {
        join_free_neighbours(block);
    }
}

/* A chunk that goes back at once is paid for until the driver has it. Returns whether it stays. */
static bool note_empty(struct slab *slab, size_t allowance, struct charge *charge) {
    struct pool *pool = slab->pool;
    struct heap *heap = pool->heap;
    size_t refund = MIN(pool->retained.amount, slab->chunk.size);
    heap->slack -= slab->chunk.size;
    charge_adjust(&pool->retained, pool->retained.amount - refund);
    if (*slab->uncharged + slab->chunk.size > allowance) {
        slab->release.charge = charge_move(charge);
        charge_adjust(&slab->release.charge, slab->release.charge.amount + refund);
    } else {
        set_kept(slab, true);
    }
    if (!slab->is_kept || slab->is_whole || pool->is_closed) {
        (slab->is_kept ? pass_on : give_back)(slab);
        return false;
    }
    if (!uv_is_active((uv_handle_t *)&heap->timer))
        uv_timer_start(&heap->timer, on_timer, IDLE_MILLISECONDS, IDLE_MILLISECONDS);
    return true;
}

void block_release(struct block *block, bool dirty, struct charge *charge) {
    struct slab *slab = block->slab;
    struct pool *pool = slab->pool;
    struct heap *heap = pool->heap;
    size_t allowance =
        MIN(heap->config.device_size, account_limit(pool->account, RESOURCE_DEVICE_MEMORY)) / 8;
    slab->used -= block->size;
    pool->used -= block->size;
    heap->slack += block->size;
    if (slab->used > 0 &&
        heap->slack > MAX(allowance, LEAST_FREE_SLACK) + heap->pool_count * EXPORTABLE_STEP)
        charge_adjust(&pool->retained, pool->retained.amount + charge->amount);
    if (slab->used > 0 || note_empty(slab, allowance, charge))
        recycle(block, dirty);
    charge_release(charge);
}

bool block_take_whole_chunk(struct block *block) {
    struct slab *slab = block->slab;
    if (slab->used != block->size || slab->zeroing > 0 ||
        slab->chunk.size - block->size >= EXPORTABLE_STEP)
        return false;
    list_for_each(other, &slab->blocks, struct block, in_slab)
        if (other != block)
            block_free(other);
    slab->is_whole = true;
    return true;
}

bool heap_init(struct heap *heap, const struct heap_config *config, struct error *error) {
    *heap = (struct heap){.config = *config};
    list_init(&heap->pools);
    if (!(heap->spares = pool_new(heap, NULL)))
        return fail_no_memory(error);
    uv_timer_init(config->worker->loop, &heap->timer);
    int least = 0, greatest = 0;
    hip.hipDeviceGetStreamPriorityRange(&least, &greatest);
    return hip_check(
        hip.hipStreamCreateWithPriority(&heap->worker_stream, hipStreamNonBlocking, greatest),
        "cannot create a stream in the driver", error);
}
