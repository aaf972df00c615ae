/* A stream of the CPU device. The vendors' mocks read it, as the real ones ask HIP. */
#pragma once

#include "util/list.h"

#include <pthread.h>

struct ihipStream_t {
    pthread_mutex_t lock;
    pthread_cond_t filled, drained;
    unsigned cores;       /* the most that one of its kernels may use */
    struct list commands; /* the first stays here while it runs */
    bool is_destroyed;
};
