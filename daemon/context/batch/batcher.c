#include "daemon/context/batch/batcher.h"

/* Shorter graphs pay only with the kernels that they ran last. */
#define LONG_GRAPH 4
/* A quarter of the shortest window, so that the window refills before it is empty. */
#define WORK_PER_GRAPH (250 * MICROSECOND)
/* Those that are missed together share an idle window. */
#define BUILD_LIMIT 4
/* A build takes as long as many launches, so what is missed only in passing gets none. */
#define MISSES_PER_BUILD 32
/* What a plain launch costs changes with the load, so one lone launch in so many stays plain. */
#define SAMPLING_INTERVAL 512

void batcher_init(struct batcher *batcher, bool is_forced, struct reaper *reaper,
                  const struct fence_kernel_config *fence_kernel) {
    *batcher = (struct batcher){.is_forced = is_forced};
    graph_cache_init(&batcher->cache, reaper);
    fence_kernel_init(&batcher->fence_kernel, fence_kernel);
}

static struct batch_backoff *backoff_for(struct batcher *batcher, unsigned length) {
    return length < LONG_GRAPH ? &batcher->short_backoff : &batcher->long_backoff;
}

/* A deadline needs a fence after each kernel, and a graph's nodes ignore a stream's mask. */
static bool is_allowed(const struct queue *queue) {
    return !queue->client->deadlines.kernel &&
           !partitions_in_use(&scheduler_of(queue)->hw_streams.partitions);
}

static bool can_be_node(struct op *op) {
    const struct launch_op *launch = launch_op_from(op);
    return launch && !launch->dims.cooperative && !launch->dims.threads[0] &&
           !launch->function->image->program.is_checked && !cost_is_unknown(&op->cost);
}

static struct batch plan(struct batcher *batcher, struct queue *queue) {
    struct scheduler *scheduler = scheduler_of(queue);
    uint64_t now = scheduler->now;
    struct op *first = list_first(&queue->pending, struct op, in_queue);
    struct batch batch = {.length = 1, .cost = first->cost}, run = {.as_graph = true};
    if (first->cost.nanoseconds >= LONG_WORK || !is_allowed(queue))
        return batch;

    /* A batch of short kernels must itself count as short. */
    uint64_t limit = batcher->is_forced && !quiesce_is_pending(scheduler->config.quiesce)
                         ? fairness_window(&scheduler->fairness, &queue->client->fair, now)
                         : WORK_PER_GRAPH;
    unsigned longest =
        batch_backoff_is_paused(&batcher->long_backoff, now) ? LONG_GRAPH / 2 : BATCH_LONGEST;
    list_for_each(op, &queue->pending, struct op, in_queue) {
        if (run.length == longest || !can_be_node(op))
            break;
        cost_estimate(&op->cost);
        run.cost.nanoseconds += op->cost.nanoseconds;
        run.cost.fills_device |= op->cost.fills_device;
        if (run.length > 0 && run.cost.nanoseconds > limit)
            break;
        run.length++;
        if ((run.length & (run.length - 1)) == 0 &&
            !batch_backoff_is_paused(backoff_for(batcher, run.length), now))
            batch = run;
    }
    return batch;
}

/* Never 0, which is a new graph's. */
static uint64_t hash_sequence(struct launch_op *const *launches, unsigned length) {
    uint64_t hash = length;
    for (unsigned i = 0; i < length; i++) {
        hash = (hash ^ hash >> 32) + (uintptr_t)launches[i]->function;
        hash *= UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash | 1;
}

static void note_graph(struct batcher *batcher, const struct batch_graph *graph, unsigned launches,
                       uint64_t took, uint64_t now) {
    if (!batcher->is_forced)
        batch_backoff_note_graph(backoff_for(batcher, graph->length), launches, took, now);
}

static void on_built(void *owner, struct batch_graph *graph, bool ok) {
    struct batcher *batcher = owner;
    batcher->building--;
    if (ok) {
        note_graph(batcher, graph, 0, graph->build_time, clock_now());
        graph_cache_put(&batcher->cache, graph);
    } else {
        batch_backoff_note_refusal(backoff_for(batcher, graph->length), clock_now());
        batch_graph_release(graph, batcher->cache.reaper);
    }
}

static void note_miss(struct batcher *batcher, unsigned length, uint64_t key,
                      const struct launch_op *pattern) {
    struct batch_miss *miss = &batcher->misses[(key ^ key >> 56) % BATCH_MISS_SLOTS];
    if (miss->key != key)
        *miss = (struct batch_miss){key, 0};
    if ((++miss->count < MISSES_PER_BUILD + length && !batcher->is_forced) ||
        batcher->building == BUILD_LIMIT)
        return;
    miss->count = 0;
    batcher->building +=
        batch_graph_build(batcher->cache.reaper->quiesce, length, pattern, on_built, batcher);
}

/* The longest that fits. */
static struct batch_graph *choose(struct batcher *batcher, struct launch_op *const *launches,
                                  unsigned wanted, const struct queue *queue) {
    for (unsigned length = wanted; length > 0; length /= 2) {
        if (batch_backoff_is_paused(backoff_for(batcher, length), scheduler_of(queue)->now))
            break;
        uint64_t hash = hash_sequence(launches, length);
        bool any = length >= LONG_GRAPH;
        struct batch_graph *graph = graph_cache_find(&batcher->cache, length, hash, queue->hw, any);
        /* Kernels in an order that never repeats get one graph of each length. */
        if (length == wanted && (!graph || (graph->sequence_hash != hash && graph->updates > 0)))
            note_miss(batcher, length, graph || !any ? hash : length, launches[0]);
        if (graph) {
            graph->sequence_hash = hash;
            return graph;
        }
    }
    return NULL;
}

/* The first `count` of the launches are the client's. */
static bool launch(struct batcher *batcher, struct batch_graph *graph,
                   struct launch_op *const *launches, unsigned count, struct queue *queue) {
    for (unsigned i = 0; i < count; i++)
        breadcrumb_add(queue->hw, launches[i]->op.label, i);
    uint64_t now = scheduler_of(queue)->now, start = clock_now();
    bool ok = batch_graph_launch(graph, launches, queue);
    if (ok) {
        note_graph(batcher, graph, graph->length, clock_now() - start, now);
        counter_add(&queue->client->stats->graph_launches, count);
        queue->hw->fence_in_graph = count < graph->length;
    } else {
        batch_backoff_note_refusal(backoff_for(batcher, graph->length), now);
    }
    if (ok && !batch_graph_is_worn_out(graph))
        graph_cache_put(&batcher->cache, graph);
    else
        graph_cache_drop(&batcher->cache, graph);
    return ok;
}

static enum op_step submit_plainly(struct batcher *batcher, struct queue *queue, struct op *op) {
    uint64_t start = clock_now();
    enum op_step step = hw_stream_submit(queue, op);
    uint64_t took = clock_now() - start;
    batch_backoff_note_plain(&batcher->short_backoff, took);
    batch_backoff_note_plain(&batcher->long_backoff, took);
    return step;
}

/* Unlike a fence it needs a compute unit, so it must not come to lie behind saturating work. */
static bool suits_fence_kernel(const struct queue *queue, struct op *op) {
    const struct op *next = list_next(&queue->pending, op, struct op, in_queue);
    return (!next || !next->is_work) && hw_stream_has_fences(queue->hw) &&
           !fairness_is_pending(&scheduler_of(queue)->fairness);
}

static enum op_step submit(struct batcher *batcher, struct queue *queue, unsigned *length,
                           bool is_saturated) {
    struct launch_op *launches[BATCH_LONGEST];
    struct op *first = list_first(&queue->pending, struct op, in_queue), *op = first;
    if (*length == 1 && ++batcher->lone_launches % SAMPLING_INTERVAL == 0)
        return submit_plainly(batcher, queue, first);
    unsigned count = 0;
    do {
        launches[count++] = launch_op_from(op);
        op = list_next(&queue->pending, op, struct op, in_queue);
    } while (count < *length);
    bool has_fence_kernel = is_saturated && count == 1 && suits_fence_kernel(queue, first) &&
                            (launches[1] = fence_kernel_launch(&batcher->fence_kernel, queue));

    struct batch_graph *graph = choose(batcher, launches, count + has_fence_kernel, queue);
    *length = graph ? MIN(graph->length, count) : 1;
    if (graph &&
        (launch(batcher, graph, launches, *length, queue) || !scheduler_check_device(queue)))
        return OP_SUBMITTED;
    /* If a launch is at fault, it now fails under its own name. */
    *length = 1;
    return submit_plainly(batcher, queue, first);
}

const struct batcher_ops batcher_ops = {plan, submit};
