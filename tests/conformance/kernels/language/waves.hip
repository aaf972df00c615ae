#include <cooperative_groups/reduce.h>
#include <hip/hip_cooperative_groups.h>

#include "rows.h"

namespace cg = cooperative_groups;

__device__ uint32_t sum_in_memory(cg::thread_group group, uint32_t value) {
    __shared__ uint32_t cells[128];
    uint32_t *ours = cells + threadIdx.x - group.thread_rank();
    __syncthreads();
    cells[threadIdx.x] = value;
    for (unsigned step = group.size() / 2; step > 0; step /= 2) {
        group.sync();
        if (group.thread_rank() < step)
            ours[group.thread_rank()] += ours[group.thread_rank() + step];
    }
    cg::sync(group);
    return ours[0];
}

template <class T, class Change> __device__ T after(T first, Change change) {
    HIP_DYNAMIC_SHARED(double, cells)
    T *cell = (T *)&cells[threadIdx.x];
    *cell = first;
    change(cell);
    __threadfence_block();
    return *(volatile T *)cell;
}

__global__ void __launch_bounds__(128) evaluate(const row_input *in, row_result *out) {
    BEGIN_ROWS();
    const int t = threadIdx.x;
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<32> warp = cg::tiled_partition<32>(block);
    auto tile = cg::tiled_partition<8>(warp);
#include "waves.def"
}
