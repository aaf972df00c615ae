#include "daemon/context/graph/automatic.h"

#include "daemon/context/context.h"
#include "daemon/context/graph/chain.h"
#include "daemon/context/graph/payoff.h"
#include "daemon/context/ops/launch.h"
#include "daemon/context/sched/fairness.h"
#include "daemon/context/sched/partition.h"

/* Lengths are the powers of two from here to CHAIN_LONGEST. */
#define CHAIN_SHORTEST 4
#define CACHE_LIMIT 64
/* A build takes as long as some hundred launches, so a passing backlog gets none. */
#define MISSES_PER_BUILD 128

static struct {
    struct list cache; /* the latest first */
    unsigned count;
    bool building;
    unsigned misses[CHAIN_LONGEST + 1]; /* by the length that was wanted */
    struct payoff payoff;
} automatic = {.cache = LIST_INITIALIZER(automatic.cache)};

static bool is_forced(void) {
    return context.automatic_graphs == AUTOMATIC_GRAPHS_YES;
}

/* A deadline needs a fence after each kernel, and a graph's nodes ignore a stream's mask. */
static bool is_allowed(const struct stream *stream, uint64_t now) {
    return context.automatic_graphs != AUTOMATIC_GRAPHS_NO && !stream->tenant->timeout &&
           !partitions_in_use() && !payoff_is_paused(&automatic.payoff, now);
}

static bool can_be_node(struct op *op) {
    const struct launch_op *launch = launch_op_from(op);
    return launch && !launch->shape.cooperative && !cost_is_unknown(&op->cost);
}

struct batch automatic_plan(struct stream *stream, uint64_t now) {
    struct op *first = list_first(&stream->queue, struct op, in_stream);
    struct batch batch = {1, first->cost}, run = {0};
    if (!first->cost.model || !is_allowed(stream, now))
        return batch;

    /* Longer kernels gain nothing, and a batch of short ones must itself count as short. */
    uint64_t limit =
        is_forced() && !quiet_is_pending() ? fairness_window(stream->tenant, now) : WORK_PER_FENCE;
    list_for_each(op, &stream->queue, struct op, in_stream) {
        if (run.length == CHAIN_LONGEST || !can_be_node(op))
            break;
        cost_estimate(&op->cost);
        run.cost.nanoseconds += op->cost.nanoseconds;
        run.cost.wide |= op->cost.wide;
        if (run.cost.nanoseconds > limit)
            break;
        if (++run.length >= CHAIN_SHORTEST && (run.length & (run.length - 1)) == 0)
            batch = run;
    }
    return batch;
}

static void drop(struct chain *chain) {
    list_remove(&chain->in_cache);
    automatic.count--;
    chain_release(chain);
}

static void note_graph(unsigned launches, uint64_t took, uint64_t now) {
    if (!is_forced())
        payoff_note_graph(&automatic.payoff, launches, took, now);
}

static void on_built(struct chain *chain, bool ok) {
    automatic.building = false;
    if (!ok) {
        payoff_note_refusal(&automatic.payoff, clock_now());
        chain_release(chain);
        return;
    }
    note_graph(0, chain->build_time, clock_now());
    list_prepend(&automatic.cache, &chain->in_cache);
    if (++automatic.count > CACHE_LIMIT)
        drop(list_last(&automatic.cache, struct chain, in_cache));
}

static void note_miss(unsigned length, struct op *first) {
    if (automatic.building || (!is_forced() && ++automatic.misses[length] < MISSES_PER_BUILD))
        return;
    automatic.misses[length] = 0;
    automatic.building = chain_build(length, launch_op_from(first), on_built);
}

/* The longest that fits. */
static struct chain *find(unsigned length, const struct lane *lane) {
    struct chain *best = NULL;
    list_for_each(chain, &automatic.cache, struct chain, in_cache) {
        if (chain->length > length || (best && chain->length <= best->length) ||
            !chain_is_free_for(chain, lane))
            continue;
        best = chain;
        if (best->length == length)
            break;
    }
    return best;
}

static bool launch(struct chain *chain, struct stream *stream, uint64_t now) {
    uint64_t start = clock_now();
    bool ok = chain_launch(chain, stream);
    if (ok) {
        note_graph(chain->length, clock_now() - start, now);
        tally_add(&stream->tenant->tally->graph_launches, chain->length);
    } else {
        payoff_note_refusal(&automatic.payoff, now);
    }
    list_remove(&chain->in_cache);
    list_prepend(&automatic.cache, &chain->in_cache);
    if (!ok || chain_is_worn_out(chain))
        drop(chain);
    return ok;
}

enum op_step automatic_submit(struct stream *stream, unsigned *length, uint64_t now) {
    struct op *first = list_first(&stream->queue, struct op, in_stream);
    struct chain *chain = find(*length, stream->lane);
    unsigned found = chain ? chain->length : 0;
    if (found < *length)
        note_miss(*length, first);
    if (chain && launch(chain, stream, now)) {
        *length = found;
        return OP_SUBMITTED;
    }

    /* If a launch is at fault, it now fails under its own name. */
    *length = 1;
    uint64_t start = clock_now();
    enum op_step step = lane_submit(stream, first);
    payoff_note_plain(&automatic.payoff, clock_now() - start);
    return step;
}

void automatic_forget(const struct object *module) {
    list_for_each(chain, &automatic.cache, struct chain, in_cache)
        if (chain_uses(chain, module))
            drop(chain);
}
