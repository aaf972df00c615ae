/* How a thread waits on a channel: it spins on the ring, and then sleeps on the socket, where a
 * byte from the daemon (a doorbell) wakes it. Each end posts its core in the ring, and a waiter
 * that finds the daemon on its own core does not spin. Yielding would not help there, since it does
 * not cross scheduling groups. */
#include "client/lib/transport/channel.h"

#include "util/spin.h"

#include <errno.h>
#include <poll.h>

/* How long a waiter spins before it sleeps. It exceeds one round of a busy daemon's loop: clients
 * that slept sooner would each need a doorbell, which would make that round longer still. */
#define SPIN_TIME (500 * MICROSECOND)
/* A waiter on the core of a daemon that is busy with many clients polls at this interval. That
 * leaves the core to the daemon, and costs it no doorbell. */
#define SATURATED_SLEEP (500 * MICROSECOND)
/* An idle core can take 0.2 ms to wake. This is how early both ends wake for a predicted end. */
#define WAKE_TIME (400 * MICROSECOND)
/* In a longer wait the time to wake is too small a share to be worth the spinning. */
#define LONGEST_PREDICTED_WAIT (64 * MILLISECOND)
/* The daemon sleeps again when nothing follows a doorbell. Ringing this often keeps its core awake.
 */
#define DOORBELL_INTERVAL (50 * MICROSECOND)

struct sleeper {
    struct list in_channel;
    struct condition condition;
    pthread_cond_t wake;
};

static bool is_over(const struct channel *channel, struct condition condition) {
    return condition.holds(condition.subject) || channel->failed;
}

static bool spin(struct channel *channel, struct condition condition, uint64_t start,
                 uint64_t duration) {
    for (uint64_t waited = 0; waited < duration; waited = clock_now() - start) {
        if (ring_has_input(&channel->ring) && pthread_mutex_trylock(&channel->state_lock) == 0) {
            channel_receive_ring(channel);
            channel_unlock(channel);
        }
        if (condition.holds(condition.subject))
            return true;
        enum core_sharing sharing = ring_core_sharing(&channel->ring, false);
        if (sharing == CORE_SHARED)
            break;
        if (sharing == CORE_SATURATED)
            nanosleep(&(struct timespec){.tv_nsec = SATURATED_SLEEP}, NULL);
        else
            spin_step(waited);
    }
    return false;
}

/* Returns the events that are ready, none after a signal or at `until`, and -1 with an error. */
static int poll_socket(const struct channel *channel, short events, uint64_t until,
                       struct error *error) {
    uint64_t end = channel->deadline ? MIN(channel->deadline, until) : until;
    struct timespec timeout = timespec_of(end - MIN(end, clock_now()));
    struct pollfd watched = {channel->socket, events, 0};
    int count = ppoll(&watched, 1, end == NEVER ? NULL : &timeout, NULL);
    if (count > 0 || (count == 0 && end == until) || (count < 0 && errno == EINTR))
        return watched.revents;
    if (count == 0)
        error_set(error, STATUS_TIMED_OUT, SILENT_DAEMON);
    else
        error_set_errno(error, "cannot wait for the daemon");
    return -1;
}

/* The functions down to `resign` are the leader's. They hold the state lock but while blocked. */

static void receive(struct channel *channel) {
    if (channel_receive_socket(channel))
        return;
    SCOPED_ERROR(reason);
    error_set(&reason, STATUS_DISCONNECTED, "the daemon closed the connection");
    if (channel->explain_end) {
        channel_unlock(channel);
        channel->explain_end(channel, &reason);
        channel_lock(channel);
    }
    channel_fail(channel, &reason);
}

static void lead(struct channel *channel, struct condition condition, uint64_t until) {
    for (;;) {
        /* No doorbell comes for what happened before the announcement, to us or to a follower. */
        if (channel->rings)
            ring_announce_sleep(&channel->ring);
        channel_receive_ring(channel);
        channel_send_unsent(channel);
        list_for_each(sleeper, &channel->sleepers, struct sleeper, in_channel) {
            if (is_over(channel, sleeper->condition))
                pthread_cond_signal(&sleeper->wake);
        }
        if (is_over(channel, condition) || clock_now() >= until)
            break;

        SCOPED_ERROR(error);
        channel_unlock(channel);
        int events = poll_socket(channel, POLLIN, until, &error);
        channel_lock(channel);
        if (events < 0)
            channel_fail(channel, &error);
        else
            receive(channel);
    }
}

/* An event loop sleeps on when no thread does, and the leader may have taken its doorbell. */
static void leave_ring(struct channel *channel) {
    if (poller_is_open(&channel->poller) && channel->background_calls > 0) {
        ring_announce_sleep(&channel->ring);
        channel_receive_ring(channel);
        if (channel->background_calls > 0)
            return;
    }
    ring_announce_awake(&channel->ring);
}

/* The first sleeper takes the lead, or passes it on as it leaves. */
static void resign(struct channel *channel) {
    if (channel->rings)
        leave_ring(channel);
    channel_send_unsent(channel);
    channel->has_leader = false;
    struct sleeper *next = list_first(&channel->sleepers, struct sleeper, in_channel);
    if (next)
        pthread_cond_signal(&next->wake);
}

static void init_monotonic(pthread_cond_t *variable) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(variable, &attributes);
    pthread_condattr_destroy(&attributes);
}

bool channel_sleep_until(struct channel *channel, struct condition condition, uint64_t until) {
    struct sleeper self = {.condition = condition};
    init_monotonic(&self.wake);
    struct timespec end = timespec_of(until);
    channel_lock(channel);
    list_append(&channel->sleepers, &self.in_channel);
    while (channel->has_leader && !is_over(channel, condition) && clock_now() < until) {
        if (until == NEVER)
            pthread_cond_wait(&self.wake, &channel->state_lock);
        else
            pthread_cond_timedwait(&self.wake, &channel->state_lock, &end);
    }
    list_remove(&self.in_channel);
    if (!channel->has_leader) {
        channel->has_leader = true;
        if (!is_over(channel, condition))
            lead(channel, condition, until);
        resign(channel);
    }
    channel_unlock(channel);
    pthread_cond_destroy(&self.wake);
    return condition.holds(condition.subject);
}

bool channel_sleep(struct channel *channel, struct condition condition, struct error *error) {
    return channel_sleep_until(channel, condition, NEVER) || channel_check(channel, error);
}

/* A program's long waits tend to last equally long. So this sleeps until shortly before the last
 * one's duration is up, and then spins and keeps the daemon awake. */
static bool wake_before_expected_end(struct channel *channel, struct condition condition,
                                     uint64_t start) {
    uint64_t expected = channel->last_long_wait, margin = WAKE_TIME + expected / 64;
    if (expected == 0 || expected > LONGEST_PREDICTED_WAIT)
        return false;
    channel_sleep_until(channel, condition, start + expected - MIN(margin, expected));
    if (is_over(channel, condition))
        return false;
    uint64_t end = clock_now() + 2 * margin;
    for (uint64_t now; (now = clock_now()) < end && !channel->failed;) {
        ring_wake_peer(&channel->ring, channel->socket);
        if (spin(channel, condition, now, DOORBELL_INTERVAL))
            return true;
        if (ring_core_sharing(&channel->ring, false) != CORE_NOT_SHARED)
            break;
    }
    return false;
}

/* The spinning and the prediction are too short to matter to `until`. */
bool channel_wait_until(struct channel *channel, struct condition condition, uint64_t until) {
    if (!channel->rings)
        return channel_sleep_until(channel, condition, until);
    uint64_t start = clock_now();
    if (spin(channel, condition, start, SPIN_TIME))
        return true;
    if (ring_core_sharing(&channel->ring, false) != CORE_NOT_SHARED)
        return channel_sleep_until(channel, condition, until);
    bool ok = wake_before_expected_end(channel, condition, start) ||
              channel_sleep_until(channel, condition, until);
    channel->last_long_wait = clock_now() - start;
    return ok;
}

bool channel_wait(struct channel *channel, struct condition condition, struct error *error) {
    return channel_wait_until(channel, condition, NEVER) || channel_check(channel, error);
}

/* Returns false if there is a leader, who will receive instead. */
static bool receive_unless_led(struct channel *channel) {
    channel_lock(channel);
    bool is_led = channel->has_leader;
    if (is_led) {
        channel_receive_ring(channel);
        channel_send_unsent(channel);
    } else {
        channel->has_leader = true;
        receive(channel);
        resign(channel);
    }
    channel_unlock(channel);
    return !is_led;
}

/* A sender cannot follow, because the leader's poll does not watch for room. */
bool channel_wait_writable(struct channel *channel, struct error *error) {
    int events = poll_socket(channel, POLLIN | POLLOUT, NEVER, error);
    if (events < 0)
        return false;
    if ((events & ~POLLOUT) && !receive_unless_led(channel))
        sched_yield();
    return channel_check(channel, error);
}

void channel_drain(struct channel *channel) {
    channel_lock(channel);
    channel_receive_ring(channel);
    channel_unlock(channel);
}

void channel_pump(struct channel *channel) {
    receive_unless_led(channel);
}

void channel_catch_up(struct channel *channel) {
    if (!channel->rings)
        channel_pump(channel);
    else if (ring_has_input(&channel->ring))
        channel_drain(channel);
}
