#include "daemon/context/sched/hw_stream.h"

#include "proto/ring.h"

#include <string.h>

#define CACHE_LINE 64

bool hw_streams_init(struct hw_streams *streams, struct context_page *page, struct host_heap *heap,
                     struct error *error) {
    size_t words = HW_STREAM_COUNT * HW_STREAM_BOUNCE_SIZE;
    struct host_memory *memory = streams->memory =
        host_memory_new(heap, words + (size_t)HW_STREAM_COUNT * CACHE_LINE, HOST_PRIVATE, error);
    if (!memory)
        return false;
    host_memory_try_pin(memory);

    for (size_t i = 0; i < HW_STREAM_COUNT; i++) {
        size_t word = words + i * CACHE_LINE;
        streams->all[i] = (struct hw_stream){
            .watchdog = &streams->watchdog,
            .breadcrumbs = &page->streams[i],
            .own = {(void *)(memory->host + word), memory->device ? memory->device + word : NULL},
            .bounce = memory->host + i * HW_STREAM_BOUNCE_SIZE,
        };
    }
    return watchdog_start(&streams->watchdog, page, error);
}

/* A runtime gives its first streams hardware queues of their own, and later ones have to share. */
static struct hw_stream *lowest_free(struct hw_stream *all) {
    for (struct hw_stream *hw = all; hw < all + HW_STREAM_COUNT; hw++)
        if (!hw->queue)
            return hw;
    return NULL;
}

/* Of those that have a driver stream. */
static struct hw_stream *longest_free(struct hw_stream *all) {
    struct hw_stream *longest = NULL;
    for (struct hw_stream *hw = all; hw < all + HW_STREAM_COUNT && hw->handle; hw++)
        if (!hw->queue && (!longest || hw->last_submit < longest->last_submit))
            longest = hw;
    return longest;
}

/* A sticky queue that has lost its own takes the one that is least likely to be another's. */
static struct hw_stream *choose(struct hw_stream *all, const struct queue *queue, bool is_sticky) {
    struct hw_stream *hw = is_sticky ? queue->former_hw : NULL;
    if (hw && (hw->queue || hw->submitted != queue->left_at))
        hw = longest_free(all);
    return hw ? hw : lowest_free(all);
}

/* A fence kernel adds to what it finds, so a stray write would put all later fences off. */
static void restore_word(struct hw_stream *hw) {
    if (atomic_load_explicit(hw->own.word, memory_order_relaxed) != hw->own.value)
        atomic_store(hw->own.word, hw->own.value);
}

struct hw_stream *hw_stream_bind(struct hw_streams *streams, struct queue *queue, bool is_sticky,
                                 uint64_t now, struct error *error) {
    struct hw_stream *hw = choose(streams->all, queue, is_sticky);
    if (!hw)
        return NULL;
    hw->driver_stream = driver_stream_take(&streams->partitions, queue->client->reservation,
                                           (size_t)(hw - streams->all), queue->priority, error);
    if (!hw->driver_stream)
        return NULL;
    hw->handle = hw->driver_stream->handle;
    restore_word(hw);
    hw->queue = queue;
    hw->bound_at = hw->submitted;
    hw->last_progress = hw->last_query = hw->last_look = now;
    hw->last_label = NULL;
    atomic_store_explicit(&hw->breadcrumbs->pid, queue->client->pid, memory_order_relaxed);
    hw_stream_set_deadline(hw);
    return hw;
}

void hw_stream_unbind(struct hw_stream *hw) {
    list_remove(&hw->in_scheduler);
    hw->queue->former_hw = hw_stream_ends_in_fence_kernel(hw) ? hw : NULL;
    hw->queue->left_at = hw->submitted;
    hw->queue = NULL;
    hw->is_abandoned = false;
    driver_stream_return(hw->driver_stream);
    atomic_store_explicit(&hw->breadcrumbs->deadline, 0, memory_order_relaxed);
}

void hw_stream_set_deadline(struct hw_stream *hw) {
    const struct sched_client *client = hw->queue->client;
    uint64_t running =
        client->deadlines.kernel ? hw->last_progress + client->deadlines.kernel : UINT64_MAX;
    /* After an orderly disconnect each of the remaining kernels has the whole grace. */
    uint64_t since = MAX(client->deadlines.gone_at, client->cancelled ? 0 : hw->last_progress);
    uint64_t grace = client->deadlines.grace || !client->cancelled
                         ? client->deadlines.grace
                         : client->deadlines.default_grace;
    uint64_t orphaned = client->deadlines.gone_at && grace ? since + grace : UINT64_MAX;
    if ((running == UINT64_MAX && orphaned == UINT64_MAX) || hw->is_abandoned)
        return;
    hw->breadcrumbs->orphaned = orphaned < running;
    hw->breadcrumbs->allowance = orphaned < running ? grace : client->deadlines.kernel;
    hw->breadcrumbs->deadline = MIN(running, orphaned);
    watchdog_arm(hw->watchdog);
}

void breadcrumb_add(struct hw_stream *hw, const char *label, unsigned later) {
    struct breadcrumbs *crumbs = hw->breadcrumbs;
    uint32_t count = atomic_load_explicit(&crumbs->entry_count, memory_order_relaxed);
    if (label != hw->last_label) {
        char *to = crumbs->entries[count++ % HW_STREAM_CALL_LIMIT].label;
        size_t size = strnlen(label, sizeof crumbs->entries->label - 1);
        memcpy(to, label, size);
        to[size] = '\0';
        hw->last_label = label;
    }
    crumbs->entries[(count - 1) % HW_STREAM_CALL_LIMIT].call = hw->submitted + 1 + later;
    atomic_store_explicit(&crumbs->entry_count, count, memory_order_release);
}

enum op_step hw_stream_submit(struct queue *queue, struct op *op) {
    if (op->cost.nanoseconds > 0)
        breadcrumb_add(queue->hw, op->label, 0);
    return op->type->submit(op, queue);
}

bool hw_stream_has_room(const struct hw_stream *hw, unsigned calls) {
    /* An op may write a fence, and the scheduler then one more. */
    return hw->submitted - hw->finished + calls <= HW_STREAM_CALL_LIMIT &&
           hw->fences_written - hw->fences_passed + 2 <= HW_STREAM_FENCE_LIMIT;
}

char *hw_stream_take_bounce(struct hw_stream *hw, size_t size) {
    if (hw_stream_is_drained(hw))
        hw->bounce_used = 0;
    if (size > HW_STREAM_BOUNCE_SIZE - hw->bounce_used)
        return NULL;
    char *taken = hw->bounce + hw->bounce_used;
    hw->bounce_used += ROUND_UP(size, CACHE_LINE);
    return taken;
}

hipError_t hw_stream_write_fence(struct hw_stream *hw, struct fence fence) {
    hipError_t result =
        fence.device_word && !fence.by_kernel
            ? hip.hipStreamWriteValue32(hw->handle, fence.device_word, fence.value, 0)
            : hipSuccess;
    if (result != hipSuccess)
        return result;
    unsigned at = hw->fences_written++ % HW_STREAM_FENCE_LIMIT;
    hw->fences[at] = fence;
    hw->fence_marks[at] = hw->fenced = ++hw->submitted;
    hw->unfenced_work = 0;
    return hipSuccess;
}

hipError_t hw_stream_emit_fence(struct hw_stream *hw, uint64_t through) {
    if (!hw_stream_has_unfenced(hw)) {
        hw->fences[(hw->fences_written - 1) % HW_STREAM_FENCE_LIMIT].through = through;
        return hipSuccess;
    }
    hw->own.value++;
    hw->own.through = through;
    hw->own.by_kernel = hw->fence_in_graph;
    hw->fence_in_graph = false;
    return hw_stream_write_fence(hw, hw->own);
}

uint64_t hw_stream_collect(struct hw_stream *hw, bool idle) {
    uint64_t through = 0;
    if (hw->is_abandoned && !idle)
        return 0;
    for (; hw->fences_passed != hw->fences_written; hw->fences_passed++) {
        unsigned at = hw->fences_passed % HW_STREAM_FENCE_LIMIT;
        const struct fence *fence = &hw->fences[at];
        if (!idle &&
            !fence_passed(atomic_load_explicit(fence->word, memory_order_acquire), fence->value))
            break;
        hw->finished = hw->fence_marks[at];
        through = fence->through;
        atomic_store_explicit(&hw->breadcrumbs->finished, hw->finished, memory_order_relaxed);
    }
    return through;
}

void hw_stream_abandon(struct hw_stream *hw) {
    hw->is_abandoned = true;
    hw->breadcrumbs->deadline = 0;
}
