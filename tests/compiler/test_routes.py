"""Which compiler a source gets, and what comes with clang's: several files, assembly, lines."""
import os
import random
import re
import struct
import unittest
import unittest.mock

from compiler_target import ARCH, build, connect, entries_by_name, main
from daemon import ROOT, RpcError, Status

PLAIN = "#include <hip/hip_runtime.h>\n__global__ void k(float *x) { atomicAdd(x, sqrtf(x[1])); }"
C_HEADERS = "".join(f"#include <{name}.h>\n#include <c{name}>\n" for name in
                    "assert float limits math stddef stdint stdio stdlib string".split())
MAIN = "\nint main() {}"
IS_GPU = not ARCH.startswith("cpu")


def run_on(client, module, name, value):
    ran = client.call("run", 0, client.create("kernel", module, name),
                      [{"data": struct.pack("i", value), "out": True}], threads=[1])
    return struct.unpack("i", ran["arrays"][0])[0]


def assembly(source, *options, **keywords):
    return build(source, options=["-S", *options], portable=True, **keywords)["code"].decode()


class RouteTest(unittest.TestCase):
    def refusal(self, *arguments, status=Status.COMPILE_FAILED, **keywords):
        with self.assertRaises(RpcError) as caught:
            build(*arguments, **keywords)
        self.assertEqual(caught.exception.status, status, caught.exception.message)
        return caught.exception.message


@unittest.mock.patch.dict(os.environ, GPUD_CLANG="/nonexistent/clang++")
class WithoutClang(RouteTest):
    def test_a_gpu_compiles_plain_source_and_the_cpu_device_says_what_it_needs(self):
        if IS_GPU:
            source = C_HEADERS + PLAIN + """__global__ void own(int64_t *x, float std) {
                assert(std < FLT_MAX);
                printf("%ld", *x = labs(*x) + INT64_C(1) + std * M_PI);
                long *same = x; (void)same;
            }"""
            self.assertIn("symbol", entries_by_name(build(source))["own"])
        else:
            self.assertRegex(self.refusal(PLAIN, status=Status.UNSUPPORTED),
                             "needs clang.* CPU device.*/nonexistent/clang")

    def test_a_gpu_needs_none_for_the_daemons_own_kernels_or_a_vendors_branch(self):
        if not IS_GPU:
            self.skipTest("the CPU device has no compiler but clang")
        builtin = ROOT / "daemon/conv/builtin"
        self.assertTrue(build((builtin / "kernels.hip").read_text(),
                              headers={"geometry.h": (builtin / "geometry.h").read_text()})["code"])
        self.assertIn("output_symbol", build("""__global__ void k() {
            #ifndef GPUD_FRONTEND
                printf("only the vendor's compiler sees this");
            #endif
            }"""))

    @unittest.skipUnless(IS_GPU, "the CPU device has no compiler but clang")
    def test_only_a_source_that_takes_an_address_is_taken_to_store_one(self):
        start = """__device__ int count, v[4]; __constant__ float4 weights[2];
                   template <class T> __device__ T twice(T x) { return 2 * x; }"""
        in_place = """template <class T> __device__ T more(T x) { return twice(x); }
            __global__ void k(float4 *p) {
                static_assert(sizeof v == 16, "four");
                atomicAdd(&count, more(v[threadIdx.x]));
                v[0]++;
                *p = weights[count] + weights[0].x;
                assert(count);
                printf("%s", count ? "a" : "b");
            }"""
        self.assertNotIn("stores_addresses", build(start + in_place))
        self.assertIn("stores_addresses", build(start + "__global__ void k(int **p) { *p = v; }"))

    def test_the_error_says_why_a_source_needs_it(self):
        self.assertRegex(self.refusal("#include <vector>\n" + PLAIN, status=Status.UNSUPPORTED),
                         "needs clang.* 'vector'")


class Headers(RouteTest):
    def test_a_missing_one_is_an_error_even_if_nothing_needs_it(self):
        for line, rest in ("<config.h>", ""), ('"config.h"', MAIN):
            with self.subTest(line):
                self.assertRegex(self.refusal(f"\n#include {line}\n{PLAIN}{rest}"),
                                 r"kernel\.hip:2:\d+: error: .*'config\.h'.* -I")

    def test_a_source_that_needs_more_of_the_c_library_gets_the_real_one(self):
        (entry,) = build(C_HEADERS + "__global__ void k(int_fast16_t, std::uint8_t) {}")["entries"]
        self.assertEqual(entry["overload"], "(long, unsigned char)")


class Files(RouteTest):
    FILES = {
        "lib/shared.h": """extern __device__ int offset;
            __device__ int affine(int x);
            template <int N> __global__ void times(int *x) { *x *= N; }
            static __global__ void cleared(int *x) { *x = 0; }""",
        "lib/affine.hip": """#include "shared.h"
            __device__ int offset = 1;
            static __device__ int slope = 3;
            static __device__ int step(int x) { return slope * x; }
            __device__ int affine(int x) { return step(x) + offset; }
            __global__ void far(int *x) { *x = step(*x); }""",
    }
    SOURCE = """#include "lib/shared.h"
        static __device__ int slope = 5;
        static __device__ int step(int x) { return slope * x; }
        __global__ void near(int *x) { *x = step(affine(*x)) + offset; }"""

    def test_each_kernel_and_variable_is_listed_once(self):
        built = build(self.SOURCE, headers=self.FILES, sources=["lib/affine.hip"],
                      kernels=["times<2>"])
        self.assertEqual([(entry["signature"]["name"], "symbol" in entry)
                          for entry in built["entries"]],
                         [("times", False), ("cleared", True), ("near", True), ("times<2>", True),
                          ("far", True)])
        self.assertEqual([item["param"]["name"] for item in built["variables"]],
                         ["slope", "offset", "slope"])
        self.assertEqual(len({item["symbol"] for item in built["variables"]}), 3)

    def test_they_share_what_is_external_and_nothing_else(self):
        x, offset = random.sample(range(1000), 2)
        with connect(self) as client:
            module = client.create(
                "compile", self.SOURCE, sources=["lib/affine.hip"],
                headers=[{"path": path, "content": text} for path, text in self.FILES.items()])
            client.call("write", 0, client.create("global", module, "offset"),
                        struct.pack("i", offset))
            self.assertEqual(run_on(client, module, "near", x), 5 * (3 * x + offset) + offset)
            self.assertEqual(run_on(client, module, "far", x), 3 * x)

    def test_mistakes_are_named(self):
        for twice in "__device__ int twice() { return 1; }", "__global__ void twice() {}":
            self.assertRegex(self.refusal(twice, headers={"b.hip": twice}, sources=["b.hip"]),
                             "cannot be linked.*twice")
        self.assertRegex(self.refusal("", headers={"b.hip": "\nslip x;"}, sources=["b.hip"]),
                         r"(?m)^b\.hip:2:1: error")
        for sources, cause in (["c.hip"], "c.hip was not sent"), (["b.hip"] * 2, "named twice"):
            self.assertIn(cause, self.refusal("", headers={"b.hip": ""}, sources=sources,
                                              status=Status.INVALID_ARGUMENT))


class Options(RouteTest):
    def test_older_standards_on_both_routes(self):
        for year, rest in (11, ""), (14, MAIN):
            source = f'static_assert(__cplusplus / 100 == 20{year}, "");\n{PLAIN}{rest}'
            built = build(source, options=[f"-std=c++{year}"])
            self.assertEqual(("symbol" in built["entries"][0], built["log"]), (True, ""))

    def test_assembly_is_the_devices_own(self):
        root = {"cpu": r"sqrtss|fsqrt", "gfx": r"v_sqrt_f32", "sm_": r"sqrt\.rn\.f32"}[ARCH[:3]]
        for source in PLAIN, PLAIN + MAIN:
            self.assertRegex(assembly(source), root)
        self.assertIn("'-S'", self.refusal(PLAIN, options=["-S"], status=Status.INVALID_ARGUMENT))

    def test_lines_are_kept_on_request(self):
        source = """__device__ int turned(int x) { return __shfl_xor(x, 1); }
            __global__ void k(int *x) {
                __shared__ int cell;
                if (!threadIdx.x) cell = *x;
                __syncthreads();
                printf("%d", x[threadIdx.x] = turned(cell));
            }"""
        self.assertNotRegex(assembly(source), r"\.loc\s")
        text = assembly(source, "-g", name="src/k.hip")
        number = re.search(r'\.file\s+(\d+)\s.*k\.hip"', text)[1]
        self.assertRegex(text, rf"\.loc\s+{number} 6 ")
        for rest in "", MAIN:
            self.assertIn(b".debug_line", build(source + rest, options=["-g"])["code"])


class Vendors(RouteTest):
    @unittest.skipUnless(ARCH.startswith("sm_"), "only NVIDIA's lanes can be apart")
    def test_a_shuffle_without_a_mask_gets_code_that_runs_in_lockstep(self):
        for call, target in [("__shfl_down(*x, 1)", "sm_60"), ("__ballot(*x)", "sm_60"),
                             ("__shfl_down_sync(__activemask(), *x, 1)", ARCH)]:
            with self.subTest(call):
                text = assembly(f"template <class T> __device__ T f(T *x) {{ return {call}; }}"
                                "__global__ void k(int *x) { *x = f(x); }")
                self.assertIn(f".target {target}", text)

    def test_what_only_clang_takes_compiles_everywhere(self):
        built = build("""typedef float pair __attribute__((ext_vector_type(2)));
            namespace { __device__ int unnamed; }
            __global__ void k(pair *p) { *p = ({ pair q = *p; q.yx; }) + unnamed; }""")
        self.assertEqual([item["param"]["name"] for item in built["variables"]], ["unnamed"])

    def test_a_program_keeps_the_devices_own_instructions(self):
        source = r"""
            #define LANE(lane) asm volatile("mov.u32 %0, %laneid;" : "=r"(lane))
            __global__ void k(float *x, double *y, unsigned short h) {
            #ifdef __HIP_PLATFORM_NVIDIA__
                unsigned lane;
                LANE(lane);
                asm("{ .reg .f32 t; ld.global.f32 t, [%2]; tanh.approx.f32 %0, t;"
                    "cvt.rn.f64.u16 %1, %3; }" : "=f"(*x), "+d"(*y) : "l"(x + lane), "h"(h));
            #elif defined(__HIP_PLATFORM_AMD__)
                int moved = __builtin_amdgcn_mov_dpp(h, 1, 15, 15, 0);
                asm("v_ffbh_u32 %0, %1" : "=v"(*x) : "v"(moved));
            #else
                asm("nop");
            #endif
            }""" + MAIN
        if not IS_GPU:
            self.assertRegex(self.refusal(source), r'kernel\.hip:3:.* assembly "nop"')
            return
        self.assertIn("symbol", build(source, name="k.cu")["entries"][0])
        self.assertRegex(assembly(source, name="k.cu"),
                         r"(?s)_dpp.*v_ffbh_u32" if ARCH.startswith("gfx") else
                         r"(?s)%r\d+, %laneid.*\{ .*\[%rd\d+\].* %f\d+, t;.* %fd\d+, %rs\d+; \}")


class HostVariables(RouteTest):
    def test_each_kernel_lists_those_that_only_the_host_sets(self):
        built = build("""
            struct Pair { int a, b; __device__ const int &first() const { return a; } };
            __constant__ float weights[4];
            namespace app { static __device__ Pair pair; }
            __device__ int zeroed = 0, counter, filled, unknown, fetched;
            __device__ float weight(int i) { return weights[i]; }
            __global__ void weighs(float *x) { *x = weight(threadIdx.x) * app::pair.first(); }
            __global__ void counts(int *x) { *x = atomicAdd(&counter, zeroed + unknown + fetched); }
            __global__ void fills(int *x) { int *place = &filled; *place = *x; }
            __global__ void reads(int *x) { *x = filled + app::pair.b; }
            int main(int count, char **words) {
                hipMemcpyToSymbol(weights, words, 16);
                hipMemcpyToSymbol(HIP_SYMBOL(app::pair), words, 8);
                hipMemcpyToSymbol(zeroed, words, 4);
                hipMemcpyToSymbol(counter, words, 4);
                hipMemcpyToSymbol(filled, words, 4);
                hipMemcpyFromSymbol(words, fetched, 4);
            }""")
        self.assertEqual({name: entry["signature"].get("host_variables", [])
                          for name, entry in entries_by_name(built).items()},
                         {"weighs": ["weights", "app::pair"], "counts": [], "fills": [],
                          "reads": ["app::pair"]})


if __name__ == "__main__":
    main()
