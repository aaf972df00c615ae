#include "outer.h"

__global__ void report(int *out) {
    *out = from_headers();
}
