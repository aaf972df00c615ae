#pragma once

#include "inner.h"

__device__ inline int from_headers() {
    return INNER + 1;
}
