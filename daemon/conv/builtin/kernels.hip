// gpud's own convolutions, pooling and matrix product. They take any strides, sum in float, and
// need no workspace. Each strides over its work, so any grid will do.
#include "geometry.h"

// Each says how its numbers lie in memory.
struct as_float {
    typedef float bits;
    __device__ static float decode(float value) {
        return value;
    }
    __device__ static float encode(float value) {
        return value;
    }
};

// Drops the lowest bits, to the nearest and else to even.
__device__ inline uint32_t round_off(uint32_t value, int bits) {
    return (value + (1u << (bits - 1)) - 1 + (value >> bits & 1)) >> bits;
}

struct as_half {
    typedef uint16_t bits;
    __device__ static float decode(uint32_t half) {
        uint32_t rest = (half & 0x7fff) << 13;
        float size = rest >= 0x0f800000   ? __uint_as_float(rest | 0x7f800000)
                     : rest >= 0x00800000 ? __uint_as_float(rest + (112 << 23))
                                          : (half & 0x3ff) * 0x1p-24f;
        return half & 0x8000 ? -size : size;
    }
    __device__ static uint16_t encode(float value) {
        uint32_t sign = __float_as_uint(value) >> 16 & 0x8000;
        uint32_t size = __float_as_uint(value) & 0x7fffffff;
        if (size >= 143u << 23)
            return sign | (size > 0x7f800000 ? 0x7e00 : 0x7c00);
        // Adding 0.5 leaves a subnormal half in the lowest bits, rounded.
        if (size < 113u << 23)
            return sign | (__float_as_uint(__uint_as_float(size) + 0.5f) & 0x7ff);
        return sign | round_off(size - (112 << 23), 13);
    }
};

struct as_bfloat16 {
    typedef uint16_t bits;
    __device__ static float decode(uint32_t value) {
        return __uint_as_float(value << 16);
    }
    __device__ static uint16_t encode(float value) {
        return value != value ? 0x7fc0 : round_off(__float_as_uint(value), 16);
    }
};

template <class Type> __device__ inline float load(const void *tensor, int64_t offset) {
    return Type::decode(static_cast<const typename Type::bits *>(tensor)[offset]);
}

template <class Type> __device__ inline void store(void *tensor, int64_t offset, float value) {
    static_cast<typename Type::bits *>(tensor)[offset] = Type::encode(value);
}

#define FOR_ELEMENT(function, g, ...)                                                              \
    (g.element == ELEMENT_FLOAT  ? function<as_float>(g, __VA_ARGS__)                              \
     : g.element == ELEMENT_HALF ? function<as_half>(g, __VA_ARGS__)                               \
                                 : function<as_bfloat16>(g, __VA_ARGS__))

__device__ inline int64_t channel_offset(const strides &s, int64_t channel) {
    int64_t vector = channel >> s.vector_shift;
    return vector * s.channel + (channel - (vector << s.vector_shift));
}

__device__ inline int64_t spatial_offset(const strides &s, int64_t d, int64_t h, int64_t w) {
    return d * s.spatial[0] + h * s.spatial[1] + w * s.spatial[2];
}

__device__ inline bool is_inside(int64_t place, const axis &along) {
    return uint64_t(place) < uint64_t(along.input);
}

// Takes the lowest digit off a number of mixed radix.
template <class Index> __device__ inline Index take_digit(Index &number, int64_t radix) {
    Index digit = number % Index(radix);
    number /= Index(radix);
    return digit;
}

// One place of the output, in all channels.
struct position {
    int64_t input, output; // offsets: of its image, and of itself
    int64_t start[3];      // of its window in the input; negative in the padding
};

__device__ inline int64_t image_positions(const geometry &g) {
    return g.axes[0].output * g.axes[1].output * g.axes[2].output;
}

template <class Index> __device__ inline position position_at(const geometry &g, Index number) {
    position at = {};
#pragma unroll
    for (int i = 2; i >= 0; i--) {
        int64_t place = take_digit(number, g.axes[i].output);
        at.start[i] = place * g.axes[i].stride - g.axes[i].padding;
        at.output += place * g.output.spatial[i];
    }
    at.input = int64_t(number) * g.input.outer;
    at.output += int64_t(number) * g.output.outer;
    return at;
}

// Gives each element of the output to one thread, which stores compute(position, channel).
template <class Type, class Compute>
__device__ inline void for_each_output(const geometry &g, void *output, Compute compute) {
    int64_t positions = g.batch * image_positions(g);
    int64_t count = positions * g.groups * g.group_outputs;
    for (int64_t index = int64_t(blockIdx.x) * BLOCK_THREADS + threadIdx.x; index < count;
         index += int64_t(gridDim.x) * BLOCK_THREADS) {
        int64_t channel = index / positions;
        position at = position_at(g, index % positions);
        store<Type>(output, at.output + channel_offset(g.output, channel), compute(at, channel));
    }
}

template <class Type>
__device__ void convolve_plainly(const geometry &g, const void *input, const void *weights,
                                 void *output) {
    for_each_output<Type>(g, output, [&](const position &at, int64_t filter) {
        int64_t first_channel = filter / g.group_outputs * g.group_inputs;
        float sum = 0;
        for (int64_t z = 0; z < g.axes[0].window; z++)
            for (int64_t y = 0; y < g.axes[1].window; y++)
                for (int64_t x = 0; x < g.axes[2].window; x++) {
                    int64_t d = at.start[0] + z * g.axes[0].dilation;
                    int64_t h = at.start[1] + y * g.axes[1].dilation;
                    int64_t w = at.start[2] + x * g.axes[2].dilation;
                    if (!is_inside(d, g.axes[0]) || !is_inside(h, g.axes[1]) ||
                        !is_inside(w, g.axes[2]))
                        continue;
                    int64_t pixel = at.input + spatial_offset(g.input, d, h, w);
                    int64_t tap = filter * g.weights.outer + spatial_offset(g.weights, z, y, x);
                    for (int64_t c = 0; c < g.group_inputs; c++)
                        sum +=
                            load<Type>(input, pixel + channel_offset(g.input, first_channel + c)) *
                            load<Type>(weights, tap + channel_offset(g.weights, c));
                }
        return sum;
    });
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)
    plain(geometry g, const void *input, const void *weights, void *output) {
    FOR_ELEMENT(convolve_plainly, g, input, weights, output);
}

// The tiled kernel multiplies the weights by the input's windows as two matrices, the second of
// which is never built. A block of SIDE x SIDE threads takes a tile of the product. It passes SIDE
// terms of the sums at a time through shared memory, and each thread keeps SHARE x SHARE sums.
constexpr int SIDE = 16, SHARE = TILE_LENGTH / SIDE;
static_assert(SIDE * SIDE == BLOCK_THREADS, "a thread loads one term for SHARE rows and columns");

struct slices {
    float weights[SIDE][TILE_LENGTH], input[SIDE][TILE_LENGTH];
};

// The block has just stored the slices, and may store the next ones afterwards.
__device__ inline void add_slices(float (&sums)[SHARE][SHARE], const slices &shared) {
    int row = threadIdx.x / SIDE, column = threadIdx.x % SIDE;
    __syncthreads();
#pragma unroll 4
    for (int term = 0; term < SIDE; term++)
#pragma unroll
        for (int j = 0; j < SHARE; j++)
#pragma unroll
            for (int i = 0; i < SHARE; i++)
                sums[j][i] +=
                    shared.weights[term][row * SHARE + j] * shared.input[term][column + i * SIDE];
    __syncthreads();
}

struct tile {
    int64_t group;
    uint32_t first_filter, first_position; // the first within its group
};

template <class Type>
__device__ inline void load_term(const geometry &g, const tile &t, const position (&at)[SHARE],
                                 uint32_t term, const void *input, const void *weights,
                                 slices &shared) {
    int row = threadIdx.x / SIDE, column = threadIdx.x % SIDE;
    int64_t x = take_digit(term, g.axes[2].window), y = take_digit(term, g.axes[1].window);
    int64_t z = take_digit(term, g.axes[0].window), c = term;
    bool exists = c < g.group_inputs;
    c = exists ? c : 0;
    int64_t tap = channel_offset(g.weights, c) + spatial_offset(g.weights, z, y, x);
    int64_t plane = channel_offset(g.input, t.group * g.group_inputs + c);
#pragma unroll
    for (int i = 0; i < SHARE; i++) {
        int64_t filter = t.first_filter + column + i * SIDE;
        shared.weights[row][column + i * SIDE] =
            exists && filter < g.group_outputs
                ? load<Type>(weights, (t.group * g.group_outputs + filter) * g.weights.outer + tap)
                : 0;
        int64_t d = at[i].start[0] + z * g.axes[0].dilation;
        int64_t h = at[i].start[1] + y * g.axes[1].dilation;
        int64_t w = at[i].start[2] + x * g.axes[2].dilation;
        shared.input[row][column + i * SIDE] =
            exists && is_inside(d, g.axes[0]) && is_inside(h, g.axes[1]) && is_inside(w, g.axes[2])
                ? load<Type>(input, at[i].input + plane + spatial_offset(g.input, d, h, w))
                : 0;
    }
}

template <class Type>
__device__ void convolve_tile(const geometry &g, const tile &t, const void *input,
                              const void *weights, void *output, slices &shared) {
    int row = threadIdx.x / SIDE, column = threadIdx.x % SIDE;
    uint32_t positions = g.batch * image_positions(g);
    uint32_t terms = g.group_inputs * g.axes[0].window * g.axes[1].window * g.axes[2].window;
    position at[SHARE];
#pragma unroll
    for (int i = 0; i < SHARE; i++) {
        uint32_t number = t.first_position + column + i * SIDE;
        at[i] = position_at(g, number < positions ? number : 0);
    }

    float sums[SHARE][SHARE] = {};
    for (uint32_t first = 0; first < terms; first += SIDE) {
        load_term<Type>(g, t, at, first + row, input, weights, shared);
        add_slices(sums, shared);
    }

#pragma unroll
    for (int j = 0; j < SHARE; j++) {
        int64_t filter = t.first_filter + row * SHARE + j;
        if (filter >= g.group_outputs)
            break;
        int64_t plane = channel_offset(g.output, t.group * g.group_outputs + filter);
#pragma unroll
        for (int i = 0; i < SHARE; i++)
            if (t.first_position + column + i * SIDE < positions)
                store<Type>(output, at[i].output + plane, sums[j][i]);
    }
}

// A sum's terms, the positions and a group's filters must each number under 2^31.
extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)
    tiled(geometry g, const void *input, const void *weights, void *output) {
    __shared__ slices shared;
    int64_t rows = (g.group_outputs - 1) / TILE_LENGTH + 1;
    int64_t columns = (g.batch * image_positions(g) - 1) / TILE_LENGTH + 1;
    for (int64_t index = blockIdx.x; index < g.groups * rows * columns; index += gridDim.x) {
        tile t = {index};
        t.first_filter = take_digit(t.group, rows) * TILE_LENGTH;
        t.first_position = take_digit(t.group, columns) * TILE_LENGTH;
        FOR_ELEMENT(convolve_tile, g, t, input, weights, output, shared);
    }
}

__device__ inline int64_t matrix_offset(const strides &s, int64_t batch, int64_t row,
                                        int64_t column) {
    return batch * s.outer + row * s.channel + column * s.spatial[2];
}

template <class Type>
__device__ void multiply_tile(const geometry &g, int64_t batch, int64_t top, int64_t left,
                              const void *a, const void *b, void *c, slices &shared) {
    int row = threadIdx.x / SIDE, column = threadIdx.x % SIDE;
    int64_t rows = g.axes[0].output, columns = g.group_outputs, terms = g.group_inputs;
    float sums[SHARE][SHARE] = {};
    for (int64_t term = row; term - row < terms; term += SIDE) {
        for (int at = column; at < TILE_LENGTH; at += SIDE) {
            shared.weights[row][at] =
                term < terms && top + at < rows
                    ? load<Type>(a, matrix_offset(g.input, batch, top + at, term))
                    : 0;
            shared.input[row][at] =
                term < terms && left + at < columns
                    ? load<Type>(b, matrix_offset(g.weights, batch, term, left + at))
                    : 0;
        }
        add_slices(sums, shared);
    }
#pragma unroll
    for (int j = 0; j < SHARE; j++)
#pragma unroll
        for (int i = 0; i < SHARE; i++) {
            int64_t y = top + row * SHARE + j, x = left + column + i * SIDE;
            if (y < rows && x < columns)
                store<Type>(c, matrix_offset(g.output, batch, y, x), sums[j][i]);
        }
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)
    matmul(geometry g, const void *a, const void *b, void *c) {
    __shared__ slices shared;
    int64_t down = (g.axes[0].output - 1) / TILE_LENGTH + 1;
    int64_t across = (g.group_outputs - 1) / TILE_LENGTH + 1;
    for (int64_t index = blockIdx.x; index < g.batch * down * across; index += gridDim.x) {
        int64_t batch = index, left = take_digit(batch, across) * TILE_LENGTH;
        int64_t top = take_digit(batch, down) * TILE_LENGTH;
        FOR_ELEMENT(multiply_tile, g, batch, top, left, a, b, c, shared);
    }
}

template <class Type> __device__ void pool(const geometry &g, const void *input, void *output) {
    for_each_output<Type>(g, output, [&](const position &at, int64_t channel) {
        int64_t from[3], to[3];
        float count = 1;
#pragma unroll
        for (int i = 0; i < 3; i++) {
            int64_t end = at.start[i] + g.axes[i].window;
            from[i] = at.start[i] > 0 ? at.start[i] : 0;
            to[i] = end < g.axes[i].input ? end : g.axes[i].input;
            count *= g.counts_padding ? g.axes[i].window : to[i] - from[i];
        }
        int64_t plane = at.input + channel_offset(g.input, channel);
        float sum = 0, most = -__uint_as_float(0x7f800000);
        for (int64_t d = from[0]; d < to[0]; d++)
            for (int64_t h = from[1]; h < to[1]; h++)
                for (int64_t w = from[2]; w < to[2]; w++) {
                    float value = load<Type>(input, plane + spatial_offset(g.input, d, h, w));
                    sum += value;
                    most = value > most || value != value ? value : most;
                }
        return g.takes_maximum ? most : sum / count;
    });
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS)
    pooling(geometry g, const void *input, const void *, void *output) {
    FOR_ELEMENT(pool, g, input, output);
}
