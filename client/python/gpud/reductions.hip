// Reductions along rows. A block takes a row at a time, and its size is a power of two up to 256.
// reductions.py defines the types `input`, `output` and `work`, and `wide`, which is `input` or for
// half precision float.
__device__ inline work add(work a, work b) {
    return a + b;
}

__device__ inline work larger(work a, work b) {
    return a > b || a != a ? a : b;
}

template <work combine(work, work)> __device__ work across_block(work value) {
    __shared__ work parts[256];
    __syncthreads();
    parts[threadIdx.x] = value;
    __syncthreads();
    for (unsigned step = blockDim.x / 2; step > 0; step /= 2) {
        if (threadIdx.x < step)
            parts[threadIdx.x] = combine(parts[threadIdx.x], parts[threadIdx.x + step]);
        __syncthreads();
    }
    return parts[0];
}

template <work combine(work, work)>
__device__ work along_row(const input *row, long long length, work value) {
    for (long long i = threadIdx.x; i < length; i += blockDim.x)
        value = combine(value, (wide)row[i]);
    return across_block<combine>(value);
}

// The last row may be shorter, and ends at `count`.
__global__ void reduce(output *out, const input *x, long long count, long long length, bool adds) {
    for (long long row = blockIdx.x; row * length < count; row += gridDim.x) {
        const input *start = x + row * length;
        long long own = count - row * length < length ? count - row * length : length;
        work value =
            adds ? along_row<add>(start, own, 0) : along_row<larger>(start, own, (wide)*start);
        if (threadIdx.x == 0)
            out[row] = (output)value;
    }
}

#ifdef IS_REAL
__global__ void softmax(output *out, const input *x, long long count, long long length) {
    for (long long first = blockIdx.x * length; first < count; first += gridDim.x * length) {
        work most = along_row<larger>(x + first, length, (wide)x[first]), sum = 0;
        for (long long i = first + threadIdx.x; i < first + length; i += blockDim.x)
            sum += exp((wide)x[i] - most);
        sum = across_block<add>(sum);
        for (long long i = first + threadIdx.x; i < first + length; i += blockDim.x)
            out[i] = (output)(exp((wide)x[i] - most) / sum);
    }
}
#endif
