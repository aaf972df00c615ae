/* Two habits of public kernels, for which a source is not compiled as it stands. */
#pragma once

__device__ inline double __shfl_down(double value, unsigned by, int width = 32) {
    return __hiloint2double(__shfl_down(__double2hiint(value), by, width),
                            __shfl_down(__double2loint(value), by, width));
}

template <class T> __device__ T __shfl_xor(T value, int bits) {
    return __shfl_xor_sync(0xffffffff, value, bits);
}

__device__ inline unsigned __lane_id() {
    return threadIdx.x % 32;
}

class Pairs {
    static constexpr int size = 32;

    __global__ static void __launch_bounds__(size) add(double *values) {
        __shared__ double next[size];
        next[__lane_id()] = __shfl_down(values[threadIdx.x], 1U);
        __syncthreads();
        values[threadIdx.x] = next[threadIdx.x] + __shfl_xor(float(threadIdx.x), 1);
    }
};
