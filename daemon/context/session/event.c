#include "daemon/context/session/event.h"

#include "daemon/context/sched/default_stream.h"
#include "daemon/context/session/handle_table.h"
#include "util/clock.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#define RANGE_LIMIT 4096

/* One value of a published event's counter. */
struct count {
    struct list in_event;
    struct event *event;
    uint64_t value;
    struct marker *reached;
    struct watcher record; /* started once that record is made */
};

struct range {
    uint64_t first, last;
};

static int compare_counts(const void *a, const void *b) {
    uint64_t left = ((const struct count *)a)->value, right = ((const struct count *)b)->value;
    return (left > right) - (left < right);
}

static void count_end(struct count *count, struct failure *failure) {
    struct event *event = count->event;
    list_remove(&count->in_event);
    tdelete(count, &event->count_tree, compare_counts);
    event->open_count--;
    event->open_after_pruning = MIN(event->open_after_pruning, event->open_count);
    marker_complete(count->reached, failure);
    marker_release(count->reached);
    free(count);
}

static struct failure *abandoned(uint64_t value, uint64_t records) {
    SCOPED_ERROR(error);
    error_set(&error, STATUS_CANCELLED,
              "the event will never reach %" PRIu64 ": its publisher has gone, after %" PRIu64
              " records",
              value, records);
    return failure_new(&error);
}

static void cancel_unrecorded(struct event *event) {
    list_for_each(count, &event->open_counts, struct count, in_event) {
        if (count->value > event->records) {
            struct failure *failure = abandoned(count->value, event->records);
            count_end(count, failure);
            failure_release(failure);
        }
    }
}

static void on_id_ended(struct object *object, const struct handle *handle) {
    struct event *event = (struct event *)object;
    if (event->publisher != handle)
        return;
    event->publisher = NULL;
    cancel_unrecorded(event);
}

static void destroy(struct object *object) {
    struct event *event = (struct event *)object;
    cancel_unrecorded(event);
    marker_release(event->latest);
    bytes_clear(&event->failed);
    failure_release(event->failure);
    free(event);
}

/* Queued work holds markers, and only a published event's records refer back to it. */
static bool is_unpublished(const struct object *object) {
    return !((const struct event *)object)->counts;
}

static void *snapshot_event(struct snapshot *snapshot, void *object);

const struct object_type event_type = {"event", destroy, on_id_ended, is_unpublished,
                                       snapshot_event};
SNAPSHOT_CONSTANT(event_type);

struct event *event_new(bool timed, struct error *error) {
    struct event *event = malloc(sizeof *event);
    if (!event) {
        error_set_no_memory(error);
        return NULL;
    }
    *event = (struct event){.object = object_new(&event_type), .timed = timed};
    list_init(&event->open_counts);
    return event;
}

void event_start_counting(struct event *event, const struct handle *publisher) {
    event->counts = true;
    event->publisher = publisher;
}

static struct count *count_find(const struct event *event, uint64_t value) {
    struct count **found =
        tfind(&(struct count){.value = value}, &event->count_tree, compare_counts);
    return found ? *found : NULL;
}

/* Drops the counts that only waits that have timed out were for, whenever their number has doubled.
 */
static void prune_counts(struct event *event) {
    if (event->open_count <= 2 * event->open_after_pruning)
        return;
    struct list kept = LIST_INITIALIZER(kept);
    for (struct count *count; (count = list_pop(&event->open_counts, struct count, in_event));) {
        if (count->value > event->records && count->reached->references == 1)
            count_end(count, NULL);
        else
            list_append(&kept, &count->in_event);
    }
    list_splice(&event->open_counts, &kept);
    event->open_after_pruning = event->open_count;
}

static struct count *count_open(struct event *event, uint64_t value, struct error *error) {
    struct count *count = count_find(event, value);
    if (count)
        return count;
    struct marker *reached = marker_new(MARKER_PLAIN, error);
    count = reached ? malloc(sizeof *count) : NULL;
    if (count)
        *count = (struct count){.event = event, .value = value, .reached = reached};
    if (!count || !tsearch(count, &event->count_tree, compare_counts)) {
        free(count);
        marker_release(reached);
        error_set_no_memory(error);
        return NULL;
    }
    event->open_count++;
    list_append(&event->open_counts, &count->in_event);
    return count;
}

/* With too many ranges the last grows, which distrusts some good records. */
static void note_failed(struct event *event, uint64_t value, struct failure *failure) {
    size_t count = bytes_size(&event->failed) / sizeof(struct range);
    struct range *last =
        count ? (struct range *)(void *)bytes_data(&event->failed) + count - 1 : NULL;
    if (last && (last->last + 1 == value || count >= RANGE_LIMIT))
        *last = (struct range){MIN(last->first, value), MAX(last->last, value)};
    else
        bytes_append(&event->failed, &(struct range){value, value}, sizeof(struct range));
    failure_release(event->failure);
    event->failure = failure_retain(failure);
}

static bool has_failed(const struct event *event, uint64_t value) {
    const struct range *ranges = (void *)bytes_data(&event->failed);
    for (size_t i = 0; i < bytes_size(&event->failed) / sizeof *ranges; i++)
        if (ranges[i].first <= value && value <= ranges[i].last)
            return true;
    return event->failed.failed;
}

static void on_record_done(struct watcher *watcher) {
    struct count *count = CONTAINER_OF(watcher, struct count, record);
    struct event *event = count->event;
    struct failure *failure = NULL;
    if (watcher->marker->failure) {
        const struct error *cause = &watcher->marker->failure->error;
        SCOPED_ERROR(error);
        error_set(&error, STATUS_CANCELLED, "record %" PRIu64 " of the event was cancelled: %s",
                  count->value, error_text(cause));
        failure = failure_new(&error);
        note_failed(event, count->value, failure);
    }
    watcher_stop(watcher);
    count_end(count, failure);
    failure_release(failure);
}

bool event_record(struct event *event, struct queue *queue, struct error *error) {
    struct count *count = event->counts ? count_open(event, event->records + 1, error) : NULL;
    if ((event->counts && !count) || !queue_before_work(queue, error))
        return false;
    struct marker *marker = marker_push(queue, event->timed ? MARKER_TIMED : MARKER_PLAIN, error);
    if (!marker)
        return false;
    queue_after_work(queue);
    marker_release(event->latest);
    event->latest = marker;
    event->capture = 0;
    if (count) {
        event->records++;
        watcher_start(&count->record, marker, on_record_done);
    }
    return true;
}

static struct marker *finished_marker(struct failure *failure, struct error *error) {
    struct marker *marker = marker_new(MARKER_PLAIN, error);
    if (marker)
        marker_complete(marker, failure);
    return marker;
}

static struct marker *count_marker(struct event *event, uint64_t value, struct error *error) {
    struct count *count = count_find(event, value);
    if (count)
        return marker_retain(count->reached);
    if (value <= event->records)
        return finished_marker(has_failed(event, value) ? event->failure : NULL, error);
    if (event->publisher) {
        prune_counts(event);
        count = count_open(event, value, error);
        return count ? marker_retain(count->reached) : NULL;
    }
    struct failure *failure = abandoned(value, event->records);
    struct marker *marker = finished_marker(failure, error);
    failure_release(failure);
    return marker;
}

struct marker *event_marker(struct event *event, uint64_t value, struct error *error) {
    if (value == 0)
        return event->latest ? marker_retain(event->latest) : finished_marker(NULL, error);
    if (event->counts)
        return count_marker(event, value, error);
    error_set(error, STATUS_INVALID_ARGUMENT, "only a published event has a value to wait for");
    return NULL;
}

bool event_check_time(const struct event *event, struct error *error) {
    if (!event->timed)
        return fail(error, STATUS_INVALID_ARGUMENT, "was created without timing");
    if (!event->latest)
        return fail(error, STATUS_INVALID_ARGUMENT, "was never recorded");
    if (!event->latest->done)
        return fail(error, STATUS_NOT_READY, "has not finished");
    if (event->latest->failure)
        return fail(error, STATUS_CANCELLED, "was cancelled by an error: %s",
                    error_text(&event->latest->failure->error));
    /* The work is done, so this only lets the runtime catch up with the fence. */
    return !event->latest->stamp ||
           hip_check(hip.hipEventSynchronize(event->latest->stamp), "cannot be read", error);
}

bool events_elapsed(const struct event *start, const struct event *stop, double *milliseconds,
                    struct error *error) {
    if (!start->latest->stamp || !stop->latest->stamp) {
        *milliseconds =
            (double)(int64_t)(stop->latest->done_at - start->latest->done_at) / MILLISECOND;
        return true;
    }
    float elapsed;
    if (!hip_check(hip.hipEventElapsedTime(&elapsed, start->latest->stamp, stop->latest->stamp),
                   "cannot read the events", error))
        return false;
    *milliseconds = elapsed;
    return true;
}

static void count_snapshot(struct snapshot *snapshot, struct event *event, struct count *count) {
    SCOPED_ERROR(error);
    uint64_t value = snapshot_number(snapshot, count ? count->value : 0);
    if (!count) {
        count = snapshot_need(snapshot, count_open(event, value, &error));
        marker_release(count->reached);
    }
    marker_snapshot(snapshot, &count->reached);
    if (value <= event->records)
        watcher_snapshot(snapshot, &count->record, on_record_done);
}

static void *snapshot_event(struct snapshot *snapshot, void *object) {
    SCOPED_ERROR(error);
    struct event *event = object ? object : object_restored(snapshot, event_new(false, &error));
    SNAPSHOT(snapshot, event->timed);
    SNAPSHOT(snapshot, event->capture);
    SNAPSHOT(snapshot, event->captured_node);
    SNAPSHOT(snapshot, event->counts);
    SNAPSHOT(snapshot, event->records);
    marker_snapshot(snapshot, &event->latest);
    handle_snapshot(snapshot, (struct handle **)&event->publisher);
    snapshot_bytes(snapshot, &event->failed);
    failure_snapshot(snapshot, &event->failure);
    snapshot_for_each(snapshot, count, &event->open_counts, struct count, in_event)
        count_snapshot(snapshot, event, count);
    return event;
}
