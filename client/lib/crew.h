/* Threads that share a large memcpy, which one core cannot do at the speed of the bus. They start
 * on first need, take no signals, and sleep when there is nothing to copy. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* With the caller, eight threads copy; more gain nothing. */
#define CREW_LIMIT 7

struct crew {
    pthread_t threads[CREW_LIMIT];
    size_t thread_count;
    bool started;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    _Atomic bool stopping;

    /* Constant while any slice is unfinished. */
    char *to;
    const char *from;
    size_t size;
    _Atomic size_t unclaimed, unfinished; /* slices */
};

#define CREW_IDLE                                                                                  \
    ((struct crew){.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER})

/* For one caller at a time, who works too, and alone if no thread can be had. */
void crew_copy(struct crew *crew, void *to, const void *from, size_t size);
/* Not in a child of fork, which has none of the threads. */
void crew_stop(struct crew *crew);
