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
ADDRESSED = """__device__ int v[4]; __device__ int f() { return 1; } typedef int (*F)();
    struct Span { int *p; int n; __device__ Span(int *p, int n) : p(p), n(n) {} };"""
STORING = (
    "__global__ void k(int **p) { *p = v + 1; }",
    "__global__ void k(F *p) { *p = f; }",
    '__global__ void k(const char **p) { *p = "text"; }',
    "__global__ void k(size_t *p) { int *x = v; *p = (size_t)x + 4; }",
    "__global__ void k(const int **p) { const int &x = v[1]; *p = &x; }",
    "__global__ void k(int **p) { int &x = *v; *p = &x; }",
    "__global__ void k(size_t *p) { *p = ((size_t)v + 15) & ~(size_t)15; }",
    "__global__ void k(size_t *p, int n) { *p = (size_t)v + 16 - n; }",
    "__global__ void k(F *p) { *p = [] { return 1; }; }",
    "__global__ void k(int **p) { __stcs(p, &v[0]); }",
    "__device__ int operator_one() { return 1; } __global__ void k(F *p) { *p = operator_one; }",
    """template <class T> __device__ void set(T **p, T &x) { *p = &x; }
       template <class T> __device__ void pass(T **p) { set(p, v[1]); }
       __global__ void k(int **p) { pass(p); }""",
    "__global__ void k(Span *p) { *p = Span(v, 4); }",
    "__global__ void k(int **p, int i) { int *all[] = {v, *p, v + 2}; *p = all[i]; }",
    "__global__ void k(unsigned long long *p) { atomicExch(p, (unsigned long long)v); }",
    "__device__ F table[] = {f, 0}; __global__ void k(F *p, int i) { *p = table[i]; }",
    """template <class T> __device__ void set(T *p) { *p = v; }
       __global__ void k(int **p) { set(p); }""",
    "template <int N> __device__ int g() { return N; } __global__ void k(F *p) { *p = g<2>; }",
    """struct B { __device__ virtual int get() { return 1; } };
       __global__ void k(B *p) { B b; memcpy((void *)p, (void *)&b, sizeof b); }""",
    """__device__ void set(int **p, int *x) { *p = x; } __device__ int *get() { return v; }
       __global__ void k(int **p) { set(p, get()); }""",
)
NOT_STORING = (
    "__global__ void k(int *p) { int *x = v; F g = f; *p = x[g()]; }",
    '__global__ void k(int n) { assert(n); printf("%s %p", n ? "a" : "b", v); }',
    "__global__ void k(int **p, int *x) { __shared__ int *s; s = v; *p = x + *s; }",
    "__global__ void k(size_t *p, int *x) { p[0] = (size_t)v & 15; p[1] = x - v; }",
    "__global__ void k(int *p) { __shared__ struct { int *p, n; } s; s.p = v;"
    "                            *p = s.p[atomicAdd(&s.n, 1)]; }",
    """struct S { int *p; __device__ __noinline__ int get(int i) { return p[i]; } };
       __global__ void k(int *p) { S s{v}; *p = s.get(*p); }""",
    "__global__ void k(int *p) { Span s(v, 4); *p = s.p[*p % s.n]; }",
    "__global__ void k(int *p) { int *x = v; auto get = [&] { return x[*p]; }; *p = get(); }",
    "__device__ F table[] = {f, 0}; __global__ void k(int *p) { *p = table[*p](); }",
)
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

    def test_an_address_that_outlasts_its_kernel_is_found(self):
        for sources, expected in ((STORING, True), (NOT_STORING, False)):
            for source in sources:
                with self.subTest(source):
                    self.assertEqual(build(ADDRESSED + source).get("stores_addresses", False),
                                     expected)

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
