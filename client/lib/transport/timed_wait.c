#include "client/lib/transport/timed_wait.h"

#include "client/lib/transport/tree.h"
#include "util/clock.h"

#include <string.h>

/* How long the daemon's own answer may lag behind a timeout. */
#define TIMEOUT_GRACE (100 * MILLISECOND)
/* Longer, because a program may rely on a poll's answer about work that it knows to be done. */
#define POLL_GRACE (500 * MILLISECOND)
/* How often a waiter tries again to send a request that found the socket full. */
#define RESEND_INTERVAL (2 * MILLISECOND)

/* A request on the heap, since it outlives a caller that abandons it. */
struct request {
    struct call call;
    wire_uint position;
    struct error failure;
    _Atomic bool ended;

    struct late_waits *late; /* set when it is abandoned */
    struct list in_late;
    bool poll, all;
    bool returned; /* by a wait that may not have been the one that it belongs to */
    size_t count;
    uint64_t streams[]; /* sorted when it is abandoned */
};

static void request_free(struct request *request) {
    error_clear(&request->failure);
    free(request);
}

void late_waits_init(struct late_waits *late, struct channel *channel) {
    late->channel = channel;
    list_init(&late->unanswered);
    list_init(&late->failed);
}

void late_waits_clear(struct late_waits *late) {
    list_splice(&late->failed, &late->unanswered);
    struct request *request;
    while ((request = list_pop(&late->failed, struct request, in_late)))
        request_free(request);
}

/* ---- Late errors, under the state lock ------------------------------------------------------- */

static void late_drop(struct request *request) {
    list_remove(&request->in_late);
    request->late->count--;
    request_free(request);
}

void late_waits_forget_errors(struct late_waits *late) {
    list_for_each(request, &late->failed, struct request, in_late)
        late_drop(request);
}

static void on_end(struct call *call, const struct error *failure) {
    struct request *request = CONTAINER_OF(call, struct request, call);
    struct late_waits *late = request->late;
    if (failure)
        error_copy(&request->failure, failure);
    if (!late) {
        request->ended = true;
        return;
    }
    late->unanswered_polls -= request->poll;
    late->unanswered_for_all -= request->all;
    if (!failure || failure->status == STATUS_TIMED_OUT || failure->status == STATUS_NOT_READY ||
        !(request->all || request->count > 0)) {
        late_drop(request);
        return;
    }
    list_remove(&request->in_late);
    list_append(&late->failed, &request->in_late);
}

static bool request_names(const struct request *request, uint64_t stream) {
    return bsearch(&stream, request->streams, request->count, sizeof stream, compare_ids);
}

/* The daemon orders the default stream against others, and only it knows which. So a late error
 * also crosses to or from the default stream, once, and then stays for a stream that it names. */
static bool take_error(struct late_waits *late, struct stream_set set, struct error *error) {
    list_for_each(request, &late->failed, struct request, in_late) {
        bool belongs = set.all || request->all;
        bool may_belong = request_names(request, DEFAULT_STREAM);
        for (size_t i = 0; i < set.count; i++) {
            belongs |= request_names(request, set.items[i]);
            may_belong |= set.items[i] == DEFAULT_STREAM;
        }
        if (!belongs && (!may_belong || request->returned))
            continue;
        error_copy(error, &request->failure);
        request->returned = true;
        if (belongs)
            late_drop(request);
        /* A wait for everything clears every error, and returns the first. */
        if (set.all)
            late_waits_forget_errors(late);
        return true;
    }
    return false;
}

/* ---- Waiting --------------------------------------------------------------------------------- */

static bool check_errors(struct late_waits *late, struct stream_set set, struct error *error) {
    channel_lock(late->channel);
    bool failed = take_error(late, set, error);
    channel_unlock(late->channel);
    return !failed;
}

static bool has_no_wait_for_all(const void *late) {
    return ((const struct late_waits *)late)->unanswered_for_all == 0;
}

/* Any other wait is answered as soon as it has an error, and so before a later one on that stream.
 * One for everything keeps its error until the other streams are done too. */
static bool await_waits_for_all(struct late_waits *late, uint64_t until) {
    struct condition answered = {has_no_wait_for_all, late};
    return channel_wait_until(late->channel, answered, until);
}

bool late_waits_check_now(struct late_waits *late, uint64_t stream, struct error *error) {
    return late->count == 0 || check_errors(late, (struct stream_set){&stream, 1}, error);
}

bool late_waits_check(struct late_waits *late, uint64_t stream, struct error *error) {
    if (late->count > 0)
        await_waits_for_all(late, NEVER);
    return late_waits_check_now(late, stream, error);
}

static bool fail_silent(const struct timed_wait *wait, struct error *error) {
    return fail(error, wait->poll ? STATUS_NOT_READY : STATUS_TIMED_OUT,
                "%s: the daemon does not answer; its context is stopped or busy, so try again",
                wait->method->params.name);
}

static bool has_ended(const void *request) {
    return ((const struct request *)request)->ended;
}

/* Returns false if the reply has just come after all. */
static bool abandon(struct late_waits *late, struct request *request) {
    qsort(request->streams, request->count, sizeof *request->streams, compare_ids);
    channel_lock(late->channel);
    bool is_open = !request->ended;
    if (is_open) {
        request->late = late;
        list_append(&late->unanswered, &request->in_late);
        late->count++;
        late->unanswered_polls += request->poll;
        late->unanswered_for_all += request->all;
    }
    channel_unlock(late->channel);
    return is_open;
}

static bool call_until(struct late_waits *late, struct timed_wait *wait, uint64_t until,
                       struct error *error) {
    struct channel *channel = late->channel;
    size_t count = wait->streams.count;
    struct request *request = malloc(sizeof *request + count * sizeof *request->streams);
    if (!request)
        return fail_no_memory(error);
    *request = (struct request){
        .call = {wait->method, wait->params, .result = &request->position, .on_end = on_end},
        .poll = wait->poll,
        .all = wait->streams.all,
        .count = count,
    };
    if (count > 0)
        memcpy(request->streams, wait->streams.items, count * sizeof *request->streams);
    if (!channel_post(channel, &request->call, error)) {
        request_free(request);
        return false;
    }

    /* A sleeper does not watch for room in the socket. */
    struct condition ended = {has_ended, request};
    while (channel->has_unsent && !request->ended && clock_now() < until) {
        channel_sleep_until(channel, ended, clock_now() + RESEND_INTERVAL);
        channel_pump(channel);
    }
    if (!channel_wait_until(channel, ended, until)) {
        /* It may be this process that was stopped. */
        channel_pump(channel);
        if (abandon(late, request))
            return fail_silent(wait, error);
    }
    bool ok = request->failure.status == STATUS_OK;
    if (!ok)
        error_copy(error, &request->failure);
    wait->position = request->position;
    request_free(request);
    return ok;
}

static uint64_t deadline_of(const struct timed_wait *wait) {
    if (wait->poll)
        return clock_now() + POLL_GRACE;
    uint64_t microseconds = wait->timeout_microseconds;
    return microseconds == 0 || microseconds > NEVER / 2 / MICROSECOND
               ? NEVER
               : clock_now() + microseconds * MICROSECOND + TIMEOUT_GRACE;
}

bool timed_wait_run(struct late_waits *late, struct timed_wait *wait, struct error *error) {
    if (!channel_check(late->channel, error))
        return false;
    /* While one poll goes unanswered another would too, and a loop would pile them up. */
    if (wait->poll && late->unanswered_polls > 0) {
        channel_pump(late->channel);
        if (late->unanswered_polls > 0)
            return fail_silent(wait, error);
    }
    uint64_t until = deadline_of(wait);
    struct call call = {wait->method, wait->params, .result = &wait->position};
    if (until == NEVER ? !channel_call(late->channel, call, error)
                       : !call_until(late, wait, until, error))
        return false;
    if (late->count == 0 || !(wait->streams.all || wait->streams.count > 0))
        return true;
    return await_waits_for_all(late, until) ? check_errors(late, wait->streams, error)
                                            : fail_silent(wait, error);
}
