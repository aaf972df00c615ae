/* One result of MIOpen's find. It stands alone so that a test can set it beside the real one. */
#pragma once

#include <stddef.h>

struct miopen_result {
    unsigned fwd_algo;
    float time;
    size_t memory;
};
