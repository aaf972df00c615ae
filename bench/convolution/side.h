/* One way to run a convolution. A process uses one side, which ends it on any error. */
#pragma once

#include "bench/convolution/layer.h"

#define PODIUM_SIZE 3

/* The fastest algorithms, as the side's own timing has them. */
struct podium {
    size_t count;
    struct {
        char name[48];
        double microseconds;
    } places[PODIUM_SIZE];
};

struct side {
    const char *name;
    /* Makes the context, or connects to one. */
    void (*open)(void);
    /* Makes the descriptors, and frees all that the last layer had. */
    void (*describe)(const struct layer *layer);
    void (*find)(void);
    /* Readies the fastest algorithm and its operands. */
    void (*prepare)(const struct layer *layer, struct podium *podium);
    /* Queues that many forwards. */
    void (*queue)(unsigned count);
    void (*wait)(void);
};

extern const struct side gpud_side, cudnn_side;
