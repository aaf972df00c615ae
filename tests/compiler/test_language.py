"""The preludes' functions against Python's. They are compiled for the named target, and run
when the daemon's device is that target."""
import math
import unittest

import numpy

from compiler_process import build, connect, main

THREADS = 64


def bits(value):
    return f"{value:032b}"


# x and y are floats in [0.25, 4); u and v are any unsigned numbers.
EXPRESSIONS = {
    "sqrtf(x) + rsqrtf(y) + sqrt(9)": lambda x, y, **_: x ** 0.5 + y ** -0.5 + 3,
    "std::pow(x, 2) + powf(x, y) + pow(2.0, y)": lambda x, y, **_: x * x + x ** y + 2 ** y,
    "std::exp(x) + __expf(y) + exp10f(x)": lambda x, y, **_: math.exp(x) + math.exp(y) + 10 ** x,
    "3 + sinpif(x) + std::cos(y)": lambda x, y, **_: 3 + math.sin(math.pi * x) + math.cos(y),
    "atan2f(x, y) + erff(x)": lambda x, y, **_: math.atan2(x, y) + math.erf(x),
    "fmaf(x, y, 1) + ldexpf(x, 3) + std::abs(-y)": lambda x, y, **_: x * y + 1 + 8 * x + y,
    "__saturatef(x) + floorf(y)": lambda x, y, **_: min(x, 1) + math.floor(y),
    "min(x, y) + max(x, 1.0) + min(NAN, y)": lambda x, y, **_: min(x, y) + max(x, 1) + y,
    "isnan(x) + 2 * std::isinf(x * INFINITY)": lambda **_: 2,
    "__float2int_rn(x) + __float2uint_ru(y)": lambda x, y, **_: round(x) + math.ceil(y),
    "__float_as_uint(x)": lambda x, **_: int(numpy.float32(x).view(numpy.uint32)),
    "min(u, size_t(v))": lambda u, v, **_: min(u, v),
    "__popc(u) + 100 * __clz(v >> 9)": lambda u, v, **_: (
        bits(u).count("1") + 100 * (32 - (v >> 9).bit_length())),
    "__ffs(u) + __clz(0)": lambda u, **_: (u & -u).bit_length() + 32,
    "__brev(u)": lambda u, **_: int(bits(u)[::-1], 2),
    "__umulhi(u, v)": lambda u, v, **_: u * v >> 32,
    "__umul24(u & 0xfff, v & 0xfff)": lambda u, v, **_: (u & 0xfff) * (v & 0xfff),
    "__byte_perm(u, v, 0x5432)": lambda u, v, **_: (v << 32 | u) >> 16 & 0xffffffff,
    "__funnelshift_l(u, v, 5)": lambda u, v, **_: (v << 32 | u) >> 27 & 0xffffffff,
    "(make_float4(1, x, 2, 3) * 2.0f + make_float4(y, y, y, y)).y": lambda x, y, **_: 2 * x + y,
    "(-make_double2(x, y) / make_double2(1, -x)).y": lambda x, y, **_: y / x,
    "(make_uint2(u, v) ^ make_uint2(v, u)).x": lambda u, v, **_: u ^ v,
    "make_int3(1, 2, 3) == make_int3(1, 2, u & 3)": lambda u, **_: u & 3 == 3,
    "scaled(make_float2(x, y)).y": lambda y, **_: 3 * y + 1,
    "after<float>(x, [y](float *p) { atomicMax(p, y); })": lambda x, y, **_: max(x, y),
    "after<double>(x, [y](double *p) { atomicAdd(p, y); })": lambda x, y, **_: x + y,
    "after<long long>(u, [v](long long *p) { atomicSub(p, v); })": lambda u, v, **_: u - v,
    "after<size_t>(u, [v](size_t *p) { atomicAdd(p, v); })": lambda u, v, **_: u + v,
    "after<unsigned>(u, [v](unsigned *p) { atomicInc(p, v); })":
        lambda u, v, **_: 0 if u >= v else u + 1,
    "after<unsigned>(u, [v](unsigned *p) { atomicDec(p, v); })":
        lambda u, v, **_: v if u == 0 or u > v else u - 1,
    "after<unsigned>(u, [v](unsigned *p) { atomicXor_block(p, v); })": lambda u, v, **_: u ^ v,
    "after<unsigned>(u, [=](unsigned *p) { atomicCAS(p, u | 1, v); })":
        lambda u, v, **_: v if u & 1 else u,
    "__shfl_xor_sync(0xffffffff, hipThreadIdx_x, 5)": lambda i, **_: i ^ 5,
    "__shfl_sync(~0u, i, 3, 8) + __shfl_up(i, 1, 4)": lambda i, **_: (
        i // 8 * 8 + 3 + (i - 1 if i % 4 else i)),
    "__popcll(__ballot(i % 2)) * 2 == warpSize": lambda **_: True,
    "__popcll(__ballot_sync(0xffffffff, 1)) == __popcll(__activemask())": lambda **_: True,
    "__all_sync(0xffffffff, i < 99) + 2 * __any(__lane_id() == 7)": lambda **_: 3,
    "__syncthreads_count(i % 4 == 0)": lambda **_: THREADS // 4,
}

SOURCE = """
#include <hip/hip_runtime.h>
#include <cassert>
#include <cmath>
#include <cstdio>

template <class T, class Change> __device__ T after(T first, Change change) {
    HIP_DYNAMIC_SHARED(double, cells)
    T *cell = (T *)&cells[threadIdx.x];
    *cell = first;
    change(cell);
    return *cell;
}

__device__ __forceinline__ float2 scaled(float2 v) {
    v *= 3.0f;
    v += make_float2(1, 1);
    return v;
}

__global__ void evaluate(const float2 *reals, const uint2 *words, double *out) {
    constexpr int waves = 1024 / warpSize;
    int i = threadIdx.x;
    float x = __ldg(&reals[i].x), y = reals[i].y;
    unsigned u = words[i].x, v = words[i].y;
    assert(x > 0 && waves > 1);
    if (x > FLT_MAX)
        printf("%%d at %%lld\\n", i, clock64());
    __threadfence();
    __syncwarp();
    out += i * %d;
    %s
}
""" % (len(EXPRESSIONS), "\n".join(f"*out++ = {text};" for text in EXPRESSIONS))


def upload(client, array):
    buffer = client.create("alloc", array.nbytes)
    client.call("write", 0, buffer, array.tobytes())
    return [buffer, 0]


class Language(unittest.TestCase):
    def test_it_compiles_without_a_warning(self):
        self.assertEqual(build(SOURCE)["log"], "")

    def test_a_source_may_bring_its_own_helpers(self):
        built = build("""
            typedef unsigned int uint;
            __device__ float3 operator+(float3 a, float3 b) { return make_float3(a.x + b.x, 0, 0); }
            __device__ float2 min(float2 a, float2 b) { return a.x < b.x ? a : b; }
            __device__ float atomicMax(float *p, double v) { return *p = v; }
            __global__ void k(float3 *a, float2 *b, int warpSize) {
                a[0] = a[1] + a[2];
                b[0] = min(b[1], b[warpSize]);
                atomicMax(&b->x, 1.0);
            }""")
        self.assertEqual(built["log"], "")

    def test_dynamic_shared_memory_in_an_anonymous_namespace(self):
        (entry,) = build("""
            namespace { __global__ void k(int *p) {
                extern __shared__ __align__(16) int cells[];
                cells[threadIdx.x] = 1;
                __syncthreads();
                *p = cells[0];
            } }""")["entries"]
        self.assertIn("symbol", entry)

    def test_launch_bounds_are_evaluated(self):
        with connect(self) as client:
            module = client.create("compile", """
                namespace n { constexpr int side = 8;
                    __global__ void __launch_bounds__(side * side, 1) fixed() {} }
                template <int N> __launch_bounds__(2 * N) __global__ void scaled() {}""")
            for name, bound in ("fixed", 64), ("scaled<64>", 128):
                kernel = client.call("kernel", client.new_id(), module, name)
                self.assertEqual(kernel["max_block_threads"], bound)

    def test_results(self):
        generator = numpy.random.default_rng()
        reals = generator.uniform(0.25, 4, (THREADS, 2)).astype(numpy.float32)
        words = generator.integers(0, 1 << 32, (THREADS, 2), numpy.uint32)
        results = numpy.zeros((THREADS, len(EXPRESSIONS)))
        with connect(self) as client:
            kernel = client.create("kernel", client.create("compile", SOURCE), "evaluate")
            arguments = [upload(client, array) for array in (reals, words, results)]
            client.call("launch", 0, kernel, arguments, grid=1, block=THREADS,
                        shared_bytes=8 * THREADS)
            data = client.call("read", 0, arguments[2], results.nbytes)
        results = numpy.frombuffer(data).reshape(results.shape)
        for i, ((x, y), (u, v)) in enumerate(zip(reals.tolist(), words.tolist())):
            inputs = {"i": i, "x": x, "y": y, "u": u, "v": v}
            for result, (text, reference) in zip(results[i], EXPRESSIONS.items()):
                expected = reference(**inputs)
                self.assertAlmostEqual(result, expected, msg=f"{text} for {inputs}",
                                       delta=1e-5 * expected if isinstance(expected, float) else 0)


if __name__ == "__main__":
    main()
