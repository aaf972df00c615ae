#include "client/hip/memory/mirror.h"

#include "client/hip/core/device.h"
#include "client/hip/memory/address_space.h"
#include "util/clock.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define WORD sizeof(uint64_t)
#define POLL_PAUSE MILLISECOND
/* With much to compare, the thread pauses this many times as long as it works. */
#define POLL_PAUSE_FACTOR 20

static struct {
    pthread_mutex_t lock;
    struct list started;
    _Atomic size_t count;
    size_t polled_count;
    bool has_thread;
} mirrors = {PTHREAD_MUTEX_INITIALIZER, LIST_INITIALIZER(mirrors.started)};

static void lock(void) {
    pthread_mutex_lock(&mirrors.lock);
}

static void unlock(void) {
    pthread_mutex_unlock(&mirrors.lock);
}

static size_t skew(const struct mirror *mirror) {
    return (uintptr_t)mirror->range.start % WORD;
}

static size_t word_count(const struct mirror *mirror) {
    return ROUND_UP(skew(mirror) + mirror->range.size, WORD) / WORD;
}

/* The bytes of a word that differ and belong to the mirror. */
static uint64_t changed_bytes(const struct mirror *mirror, size_t index, uint64_t difference) {
    unsigned char bytes[WORD];
    memcpy(bytes, &difference, WORD);
    for (size_t i = 0; i < WORD; i++)
        bytes[i] = bytes[i] && index * WORD + i - skew(mirror) < mirror->range.size ? 0xff : 0;
    memcpy(&difference, bytes, WORD);
    return difference;
}

/* Whole words, so that a flag is never seen half written. The first and the last can hold a
 * neighbour's bytes, which the exchange leaves as they are. */
__attribute__((no_sanitize("address", "thread"))) static void
carry(struct mirror *mirror, char *to_start, const char *from_start) {
    uint64_t *to = (void *)(to_start - skew(mirror));
    const uint64_t *from = (const void *)(from_start - skew(mirror));
    for (size_t i = 0, count = word_count(mirror); i < count; i++) {
        uint64_t now = __atomic_load_n(&from[i], __ATOMIC_ACQUIRE), mask;
        if (now == mirror->last_seen[i] ||
            !(mask = changed_bytes(mirror, i, now ^ mirror->last_seen[i])))
            continue;
        uint64_t old = __atomic_load_n(&to[i], __ATOMIC_RELAXED);
        while (!__atomic_compare_exchange_n(&to[i], &old, (old & ~mask) | (now & mask), true,
                                            __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            continue;
        mirror->last_seen[i] = (mirror->last_seen[i] & ~mask) | (now & mask);
    }
}

/* Programs do free memory before they unregister it, and HIP lets that pass. */
static bool is_mapped(const struct mirror *mirror) {
    size_t before = (uintptr_t)mirror->range.start % page_size();
    return msync(mirror->range.start - before, before + mirror->range.size, MS_ASYNC) == 0;
}

static void push(struct mirror *mirror) {
    if (is_mapped(mirror))
        carry(mirror, mirror->pinned, mirror->range.start);
}

static void pull(struct mirror *mirror) {
    const char *last_seen = (const char *)mirror->last_seen + skew(mirror);
    if (!mirror->read_only && memcmp(mirror->pinned, last_seen, mirror->range.size) != 0 &&
        is_mapped(mirror))
        carry(mirror, mirror->range.start, mirror->pinned);
}

static void for_each_mirror(void (*step)(struct mirror *)) {
    if (mirrors.count == 0)
        return;
    int saved = errno;
    lock();
    list_for_each(mirror, &mirrors.started, struct mirror, in_mirrors)
        step(mirror);
    unlock();
    errno = saved;
}

static void before_work(struct device *device) {
    (void)device;
    for_each_mirror(push);
}

static void after_wait(struct device *device) {
    (void)device;
    for_each_mirror(pull);
}

static void *poll_mirrors(void *unused) {
    lock();
    while (mirrors.polled_count > 0) {
        uint64_t start = clock_now();
        list_for_each(mirror, &mirrors.started, struct mirror, in_mirrors) {
            if (mirror->polled) {
                push(mirror);
                pull(mirror);
            }
        }
        unlock();
        uint64_t pause = POLL_PAUSE + POLL_PAUSE_FACTOR * (clock_now() - start);
        struct timespec length = timespec_of(pause);
        nanosleep(&length, NULL);
        lock();
    }
    mirrors.has_thread = false;
    unlock();
    return unused;
}

static bool start_thread(void) {
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, poll_mirrors, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

static bool start(struct mirror *mirror, bool for_kernels) {
    if (!mirror->last_seen) {
        /* The pinned memory is still zeros too, so the first push copies all the rest. */
        if (!(mirror->last_seen = calloc(word_count(mirror), WORD)))
            return false;
        push(mirror);
        list_append(&mirrors.started, &mirror->in_mirrors);
        mirrors.count++;
    }
    if (!for_kernels || mirror->polled)
        return true;
    mirror->polled = true;
    mirrors.polled_count++;
    return mirrors.has_thread = mirrors.has_thread || start_thread();
}

/* The pinned memory is the parent's. */
static void forget_in_child(void) {
    while (list_pop(&mirrors.started, struct mirror, in_mirrors))
        continue;
    mirrors.count = mirrors.polled_count = 0;
    mirrors.has_thread = false;
    unlock();
}

static void watch_forks(void) {
    pthread_atfork(lock, unlock, forget_in_child);
}

bool mirror_start(struct mirror *mirror, bool for_kernels) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static struct device_observer observer = {
        .before_work = before_work, .after_host_function = before_work, .after_wait = after_wait};
    if (mirror->range.size == 0)
        return true;
    pthread_once(&once, watch_forks);
    device_observe(&observer);
    lock();
    bool ok = start(mirror, for_kernels);
    unlock();
    return ok;
}

bool mirror_is_started(const struct mirror *mirror) {
    lock();
    bool started = mirror->last_seen;
    unlock();
    return started;
}

void mirror_stop(struct mirror *mirror) {
    lock();
    if (mirror->last_seen && list_linked(&mirror->in_mirrors)) {
        list_remove(&mirror->in_mirrors);
        mirrors.count--;
        mirrors.polled_count -= mirror->polled;
    }
    unlock();
    free(mirror->last_seen);
}
