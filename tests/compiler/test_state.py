"""Which code clients may share: only that which can keep nothing between launches."""
import struct
import unittest

from compiler_target import ARCH, build, connect, main

HEADERS = {"counter.h": """#pragma GCC system_header
                           __device__ inline int next() { static int n; return ++n; }"""}
# Each kernel counts its launches, in a variable that does not look like one.
COUNTERS = {
    "a system header's static": '#include "counter.h"\n__global__ void k(int *o) { *o = next(); }',
    "beside a constant of its name": """#include "counter.h"
        __device__ const int n[2] = {1, 2};
        __global__ void k(int *o) { *o = next() * n[threadIdx.x]; }""",
}
MUTABLE_MEMBERS = {
    "a mutable member": """struct C { mutable int n; }; __device__ const C c = {0};
        __global__ void k(int *o) { *o = ++c.n; }""",
    "of a base class": """struct B { mutable int n; }; struct C : B {}; __device__ const C c = {};
        __global__ void k(int *o) { *o = ++c.n; }""",
    "in an array in a template": """struct B { mutable int n; };
        template <class T> struct C { T items[2]; }; __device__ const C<B> c = {};
        __global__ void k(int *o) { *o = ++c.items[threadIdx.x].n; }""",
    "in a block with a constant's name": """struct C { mutable int n; };
        __global__ void k(int *o) {
            { static const int c[2] = {0, 2}; *o = c[threadIdx.x]; }
            { static const C c = {0}; *o += ++c.n; } }""",
}
STATELESS = {
    "a plain kernel": "__global__ void k(float *o) { o[threadIdx.x] = sinf(*o); }",
    "shared memory": """__global__ void k(int *o) {
        __shared__ int fixed[64]; extern __shared__ int dynamic[];
        fixed[threadIdx.x] = dynamic[threadIdx.x] = *o;
        __syncthreads();
        *o = fixed[o[1]] + dynamic[o[2]]; }""",
    "const tables": """struct P { char tag; double weight; };
        __device__ const int plain[3] = {1, 5, 3};
        namespace ns { __device__ const P pairs[2] = {{1, 2}, {3, 4}}; }
        __constant__ const float weights[2] = {4, 9};
        __device__ const char *const names[2] = {"ab", "cd"};
        __global__ void k(int *o) {
            static const short local[3] = {7, 2, 8};
            *o = plain[o[0]] + ns::pairs[o[1]].weight + weights[o[2]] + names[o[3]][o[4]] +
                 local[o[5]]; }""",
}
if not ARCH.startswith("gfx"):  # ROCm 5 puts a const object in read-only memory, and drops stores
    COUNTERS.update(MUTABLE_MEMBERS)


class State(unittest.TestCase):
    def test_code_that_cannot_write_is_stateless(self):
        for name, source in STATELESS.items():
            with self.subTest(name):
                self.assertTrue(build(source).get("is_stateless"))

    def test_code_that_can_write_or_print_is_not(self):
        for name, source in {**COUNTERS, "a variable": "__constant__ int n;",
                             "printf": '__global__ void k() { printf("a"); }'}.items():
            with self.subTest(name):
                self.assertNotIn("is_stateless", build(source, headers=HEADERS))

    def test_only_state_without_a_name_is_beyond_a_new_process(self):
        for source in (*STATELESS.values(), '__global__ void k(int n) { printf("%d", n); }',
                       "#include <utility>\n__device__ int n[9]; __constant__ int m;"
                       '__global__ void k() { printf("%d", std::move(n[m]++)); }',
                       "__device__ int n[9]; __constant__ int m; __global__ void k() { n[m]++; }"):
            with self.subTest(source):
                self.assertTrue(build(source).get("lists_all_state"))
        source = COUNTERS["a system header's static"]
        self.assertNotIn("lists_all_state", build(source, headers=HEADERS))

    @unittest.skipUnless(ARCH == "cpu", "the vendors' compilers do not show it")
    def test_an_address_that_outlasts_its_kernel_is_found(self):
        start = "__device__ int v[4]; __device__ int f() { return 1; } typedef int (*F)();"
        for body, expected in (
                ("__global__ void k(int **p) { *p = v + 1; }", True),
                ("__global__ void k(F *p) { *p = f; }", True),
                ("__global__ void k(size_t *p) { int *x = v; *p = (size_t)x; }", True),
                ("__device__ void set(int **p, int *x) { *p = x; }"
                 "__device__ int *get() { return v; }"
                 "__global__ void k(int **p) { set(p, get()); }", True),
                ("__global__ void k(int *p) { int *x = v; F g = f; *p = x[g()]; }", False),
                ('__global__ void k(int n) { assert(n); printf("%s", n ? "a" : "b"); }', False),
                ("__global__ void k(int **p, int *x) { __shared__ int *s; s = v; *p = x + *s; }",
                 False)):
            with self.subTest(body):
                self.assertEqual(build(start + body).get("stores_addresses", False), expected)

    def test_a_mutable_member_is_a_device_variable(self):
        """Otherwise a template instance that is compiled later would get a copy of its own."""
        for name, source in MUTABLE_MEMBERS.items():
            with self.subTest(name):
                self.assertTrue(build(source).get("has_globals"))

    def test_each_module_counts_from_the_start(self):
        headers = [{"path": path, "content": text} for path, text in HEADERS.items()]
        with connect(self) as client:
            out = client.create("alloc", 4)
            for name, source in COUNTERS.items():
                counts = []
                for _ in range(3):
                    module = client.create("compile", source, headers=headers)
                    kernel = client.create("kernel", module, "k")
                    for _ in range(2):
                        client.call("launch", 0, kernel, [[out, 0]], grid=1, block=1)
                        counts += struct.unpack("i", client.call("read", 0, out, 4))
                self.assertEqual(counts, [1, 2] * 3, name)


if __name__ == "__main__":
    main()
