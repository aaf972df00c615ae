#include "daemon/context/sched/lane.h"

#include "daemon/context/memory/host.h"
#include "proto/ring.h"

/* As many as NVIDIA has hardware queues. */
#define LANE_COUNT 32
/* NVIDIA's driver blocks at about 1,000 queued calls. */
#define DRIVER_CALL_LIMIT 512
#define CACHE_LINE 64

static struct lane lanes[LANE_COUNT];
static struct list free_lanes = LIST_INITIALIZER(free_lanes);
static int driver_priorities[PRIORITY_COUNT];

bool lanes_init(struct error *error) {
    static struct host_memory *memory;
    size_t words = LANE_COUNT * LANE_BOUNCE_SIZE;
    if (!hip_check(hip.hipDeviceGetStreamPriorityRange(&driver_priorities[PRIORITY_LOW],
                                                       &driver_priorities[PRIORITY_HIGH]),
                   "cannot read the stream priorities", error) ||
        !(memory = host_memory_new(words + (size_t)LANE_COUNT * CACHE_LINE, HOST_PRIVATE, error)) ||
        !host_memory_pin(memory, error))
        return false;

    for (size_t i = 0; i < LANE_COUNT; i++) {
        struct lane *lane = &lanes[i];
        lane->bounce = memory->host + i * LANE_BOUNCE_SIZE;
        lane->own.word = (void *)(memory->host + words + i * CACHE_LINE);
        lane->own.device_word = memory->device + words + i * CACHE_LINE;
        list_append(&free_lanes, &lane->in_scheduler);
    }
    return true;
}

struct lane *lane_lend(struct stream *stream, struct error *error) {
    struct lane *lane = list_first(&free_lanes, struct lane, in_scheduler);
    if (!lane)
        return NULL;
    hipStream_t *handle = &lane->handles[stream->priority];
    if (!*handle && !hip_check(hip.hipStreamCreateWithPriority(handle, hipStreamNonBlocking,
                                                               driver_priorities[stream->priority]),
                               "cannot create a stream in the driver", error))
        return NULL;
    list_remove(&lane->in_scheduler);
    lane->handle = *handle;
    lane->stream = stream;
    lane->lent_at = lane->submitted;
    return lane;
}

/* Reusing the latest keeps the number of driver streams at the most that were ever busy. */
void lane_return(struct lane *lane) {
    list_remove(&lane->in_scheduler);
    list_prepend(&free_lanes, &lane->in_scheduler);
    lane->stream = NULL;
}

bool lane_has_room(const struct lane *lane) {
    /* An op may write a fence, and the scheduler then one more. */
    return lane->submitted - lane->finished < DRIVER_CALL_LIMIT &&
           lane->fences_written - lane->fences_passed + 2 <= LANE_FENCE_LIMIT;
}

char *lane_take_bounce(struct lane *lane, size_t size) {
    if (lane_is_drained(lane))
        lane->bounce_used = 0;
    if (size > LANE_BOUNCE_SIZE - lane->bounce_used)
        return NULL;
    char *taken = lane->bounce + lane->bounce_used;
    lane->bounce_used += ROUND_UP(size, CACHE_LINE);
    return taken;
}

hipError_t lane_write_fence(struct lane *lane, struct fence fence) {
    hipError_t result = hip.hipStreamWriteValue32(lane->handle, fence.device_word, fence.value, 0);
    if (result != hipSuccess)
        return result;
    unsigned at = lane->fences_written++ % LANE_FENCE_LIMIT;
    lane->fences[at] = fence;
    lane->fence_marks[at] = lane->fenced = ++lane->submitted;
    return hipSuccess;
}

hipError_t lane_cover(struct lane *lane, uint64_t through) {
    if (!lane_has_unfenced(lane)) {
        lane->fences[(lane->fences_written - 1) % LANE_FENCE_LIMIT].through = through;
        return hipSuccess;
    }
    lane->own.value++;
    lane->own.through = through;
    return lane_write_fence(lane, lane->own);
}

uint64_t lane_collect(struct lane *lane, bool idle) {
    uint64_t through = 0;
    for (; lane->fences_passed != lane->fences_written; lane->fences_passed++) {
        unsigned at = lane->fences_passed % LANE_FENCE_LIMIT;
        const struct fence *fence = &lane->fences[at];
        if (!idle &&
            !fence_passed(atomic_load_explicit(fence->word, memory_order_acquire), fence->value))
            break;
        lane->finished = lane->fence_marks[at];
        through = fence->through;
    }
    return through;
}
