/* Macros of a source's own come before the headers, and must not break them. */
#define T float
#define N 8

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cuComplex.h>
#include <functional>
#include <hip/hip_complex.h>
#include <hip/hip_runtime.h>
#include <limits>
#include <new>
#include <numeric>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>

#include "rows.h"

enum Small : short {
};

struct Base {
    __device__ virtual ~Base() {
    }
    __device__ virtual uint32_t next() const = 0;
};

struct Derived : Base {
    uint32_t value;
    __device__ explicit Derived(uint32_t value) : value(value) {
    }
    __device__ uint32_t next() const override {
        return value + 1;
    }
};

static_assert(std::is_same_v<std::decay_t<const int (&)[3]>, const int *>);
static_assert(std::is_same_v<std::decay_t<volatile int &>, int>);
static_assert(std::is_same_v<std::common_type_t<char, float, long>, float>);
static_assert(std::is_same_v<std::make_unsigned_t<int64_t>, uint64_t>);
static_assert(std::is_same_v<std::underlying_type_t<Small>, short>);
static_assert(std::is_same_v<std::tuple_element_t<1, std::tuple<int, char>>, char>);
static_assert(std::is_signed_v<T> && std::is_unsigned_v<bool> && !std::is_signed_v<Derived>);
static_assert(std::is_integral_v<const size_t> && !std::is_arithmetic_v<Small>);
static_assert(std::is_convertible_v<Derived *, Base *> && !std::is_convertible_v<int *, Base *>);
static_assert(std::is_trivially_copyable_v<dim3> && std::is_scalar_v<void *>);
static_assert(std::is_function_v<int()> && std::extent_v<int[2][N], 1> == N);

__device__ std::array<uint32_t, N> sorted_nibbles(uint32_t word) {
    std::array<uint32_t, N> nibbles;
    std::iota(nibbles.begin(), nibbles.end(), 0);
    for (uint32_t &nibble : nibbles)
        nibble = word >> 4 * nibble & 15;
    std::sort(nibbles.begin(), nibbles.end(), std::greater<>());
    std::reverse(nibbles.begin(), nibbles.end());
    return nibbles;
}

template <class Word, size_t... weights>
__device__ std::enable_if_t<std::is_unsigned<Word>::value, Word>
weighted(Word word, std::index_sequence<weights...>) {
    return (Word(word * weights) + ...);
}

__global__ void evaluate(const row_input *in, row_result *out) {
    BEGIN_ROWS();
    const uint64_t w = uint64_t(v) << 32 | u;
#include "math.def"
}
