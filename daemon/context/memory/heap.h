/* A context's device memory.
 *
 * Each client has a pool, which takes chunks from the driver and cuts them into blocks. No chunk
 * serves two clients at once, and chunks grow with the pool, so that their number stays small.
 *
 * A freed block is zeroed in the background and then joins its free neighbours, so every block that
 * is handed out reads as zeros. A chunk that has been empty for a second or two goes back to the
 * driver, through the reaper. A few small ones of clients that have left wait for the next. */
#pragma once

#include "daemon/context/memory/chunk.h"
#include "daemon/context/memory/reaper.h"

/* Free blocks are listed by the logarithm of their size. */
#define HEAP_CLASS_COUNT 48

enum block_state {
    BLOCK_USED,
    BLOCK_QUARANTINED, /* not reused yet, so that a checked client's stale pointer stays invalid */
    BLOCK_ZEROING,
    BLOCK_FREE,
    BLOCK_LOST, /* it could not be zeroed */
};

struct block {
    struct list in_slab, in_pool;
    struct slab *slab;
    char *address;
    size_t size;
    enum block_state state;
    struct heap_request *claimant; /* gets it once it is zeroed */
};

/* A chunk as its pool sees it. */
struct slab {
    struct chunk chunk;
    struct pool *pool;
    struct list in_pool;
    struct list blocks; /* by address */
    size_t used;        /* bytes */
    unsigned zeroing;   /* blocks */
    bool is_whole;      /* it has one block, and ends with that */
    bool is_exported;   /* another process may still have it mapped */
    bool is_kept;       /* it is empty, and charged to nobody */
    bool is_leaving;    /* it goes back once no block is being zeroed */
    _Atomic uint64_t *uncharged;
    struct deferred_free release;
};

struct pool {
    struct heap *heap;
    struct list in_heap;
    uint64_t number;
    struct account *account;
    bool is_checked, is_closed;
    unsigned references; /* its client, its slabs and its requests */
    struct list slabs;
    size_t size, used; /* of those */
    struct list free[HEAP_CLASS_COUNT], zeroing, quarantine;
    size_t quarantined;
    bool is_growing;        /* it waits for a chunk, */
    struct list waiting;    /* which these requests may fit into too */
    struct charge retained; /* for free space that its chunks cannot give back */
};

/* The caller sets the first group. */
struct heap_request {
    /* May be called before `heap_acquire` returns. The block is NULL on an error. */
    void (*done)(struct heap_request *request, struct block *block, const struct error *error);
    size_t size;
    struct charge *charge; /* empty, to be filled; NULL for memory that is not charged */
    bool wants_whole;      /* a chunk of its own, which is charged in full */

    struct list in_pool;
    struct slab *slab;
    bool is_first; /* of its pool */
    struct work work;
};

struct heap_config {
    const struct worker *worker;
    struct reaper *reaper;
    struct address_space *addresses;
    size_t device_size;
    bool exports;
    /* Counts the bytes of empty chunks that the driver has not got back, and nobody pays for. */
    _Atomic uint64_t *uncharged;
    /* Starts to zero a block, and later calls `block_zeroed`. False if it cannot start. */
    bool (*zero)(void *zeroer, struct block *block);
    void *zeroer;
};

struct heap {
    struct heap_config config;
    struct list pools;
    struct pool *spares;
    uint64_t last_pool;
    size_t pool_count;
    size_t slack; /* the free bytes of chunks that are in use */
    size_t kept;
    bool used_lately;
    uv_timer_t timer;
    hipStream_t worker_stream; /* for what the worker runs and waits for */
};

bool heap_init(struct heap *heap, const struct heap_config *config, struct error *error);
/* Hands all empty chunks to the reaper. */
void heap_trim(struct heap *heap);

/* NULL without memory. Once it is closed, it lasts as long as any of its blocks. */
struct pool *pool_new(struct heap *heap, struct account *account);
void pool_close(struct pool *pool);

void heap_acquire(struct pool *pool, struct heap_request *request);
/* Maps another process's chunk of `request->size` bytes as one block. Takes `fd`. */
void heap_import(struct pool *pool, struct heap_request *request, int fd, bool is_read_only);

/* No work may use the block any more. `dirty` says that it may have been written. Takes the charge.
 * Free memory is charged to nobody, as long as it stays under an eighth of the account's quota. */
void block_release(struct block *block, bool dirty, struct charge *charge);
void block_zeroed(struct block *block, bool ok);
/* Makes a block that has its chunk nearly to itself the only one there, if that is possible. */
bool block_take_whole_chunk(struct block *block);

/* For heap_snapshot.c. */
struct slab *slab_new(struct pool *pool);
void slab_add(struct slab *slab);
struct block *block_new(struct slab *slab, struct list *before, char *address, size_t size);
void block_zero(struct block *block);
void pool_release(struct pool *pool);
