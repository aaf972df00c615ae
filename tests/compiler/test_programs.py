"""Whole programs: which instances they launch, and which of their errors count."""
import random
import struct
import unittest

from compiler_target import build, connect, entries_by_name, main
from daemon import RpcError, Status
from program_kinds import KINDS, LAMBDAS, LAUNCHES, MEMBERS, program_of


def usable(built):
    return {name for name, entry in entries_by_name(built).items() if entry.get("symbol")}


class HostCode(unittest.TestCase):
    def test_each_kind_computes(self):
        with connect(self) as client:
            module = client.new_id()
            described = client.call("compile", module, program_of(*KINDS))
            self.assertEqual([item["name"] for item in described["globals"]], ["offsets"])
            for kind in KINDS:
                with self.subTest(kind):
                    x = random.randrange(1000)
                    ran = client.call("run", 0, client.create("kernel", module, kind),
                                      [{"data": struct.pack("i", x), "out": True}], threads=[1])
                    self.assertEqual(ran["arrays"], [struct.pack("i", 3 * x + 1)])

    def test_headers_lose_their_faulty_host_code_too(self):
        built = build('\ufeff#include "util.h"\r\n#include <lib/kernels.h>\r\n'
                      '#include "time.h"\r\nint main() { log(); }\r\n',
                      name="my src/é.cpp", options=["-Iinc", "-DN=2"], headers={
                          "my src/util.h": "#pragma once\n#include <fstream>\n"
                                           "inline void log() { std::ofstream(\"f\") << 1; }",
                          "my src/time.h": "#ifdef _GLIBCXX_CTIME\n#endif\nstruct Timer {};",
                          "inc/lib/kernels.h": '#include "../../my src/util.h"\r\n'
                                               "#define SHOW(x) \\\r\n  std::cout << x\r\n"
                                               "__constant__ int table[N][2] = {\r\n"
                                               '#include "table.inc"\r\n};\r\n'
                                               "void show() { SHOW(1); }\r#define ONE 1\r"
                                               "__global__ void k(int *x) { *x = table[1][ONE]; }",
                          "inc/lib/table.inc": '{1, 2}, {3, 4}\n#include "empty.h"',
                          "inc/lib/empty.h": ""})
        self.assertEqual((usable(built), built["log"]), ({"k"}, ""))


class Instances(unittest.TestCase):
    def test_those_that_the_host_launches_are_built(self):
        self.assertEqual(usable(build(LAUNCHES)),
                         {"lib::tiled<short, 1>", "lib::tiled<double, 16>", "each<unsigned int>",
                          "each<float>", "each<char>", "each<long>", "each<bool>",
                          "clear<int>", "apply<Functor>"})

    def test_a_lambda_without_captures_gets_a_name(self):
        self.assertEqual(usable(build(LAMBDAS)), {"map<app::lambda_9>", "map<app::lambda_11_2>",
                                                  "call<app::lambda_11>"})
        with connect(self) as client:
            x = random.randrange(1000)
            cases = {"map<app::lambda_9>": 3 * x, "map< app::lambda_11_2 >": x + 1,
                     "twice<app::lambda_9>": 9 * x}
            module = client.create("compile", LAMBDAS, kernels=list(cases))
            for name, expected in cases.items():
                ran = client.call("run", 0, client.create("kernel", module, name),
                                  [{"data": struct.pack("i", x), "out": True}, b"\0"], threads=[1])
                self.assertEqual(ran["arrays"], [struct.pack("i", expected)])

    def test_a_lambda_is_not_taken_from_the_constants_around_it(self):
        built = build("""constexpr int n = 1;
            template <class F> __global__ void k(F f, int *x) { *x = f(); }
            int main() { constexpr int n = 2; auto f = [] __device__ { return n; }; }""",
                      kernels=["k<lambda_3>"])
        self.assertIn("problem", entries_by_name(built)["k<lambda_3>"])

    def test_other_forms_of_a_launch(self) -> None:
        self.assertEqual(usable(build("""#define HIP_TEMPLATE_KERNEL_LAUNCH
            #include <hip/hip_runtime.h>
            template <class T> __global__ void early(hipLaunchParm, T *x) {}
            template <int A, int B, class T> __global__ void bare(T *x) {}
            void run(float *x) {
                hipLaunchKernel(early, dim3(1), dim3(1), 0, 0, x);
                hipLaunchKernelGGL(bare<1, 2>, dim3(1), dim3(1), 0, 0, x);
            }""")), {"early<float>", "bare<1, 2, float>"})

    def test_one_that_is_named_is_built_instead(self):
        self.assertEqual(usable(build("""template <class T> __global__ void k(T *x) {}
            int main() { k<<<1, 1>>>(new int); }""", kernels=["k<float>"])), {"k<float>"})


class Members(unittest.TestCase):
    def test_they_are_listed_and_built(self) -> None:
        built = build(MEMBERS)
        self.assertEqual(usable(built), {"app::Plain::scale", "app::Plain::add<4>"})
        self.assertIn("app::Typed<typename T>::add<int N>(T *x)",
                      [entry["signature"]["declaration"] for entry in built["entries"]])

    def test_they_compute(self) -> None:
        with connect(self) as client:
            module = client.create("compile", MEMBERS,
                                   kernels=["Typed<int>::scale", "app::Typed<int>::add<7>"])
            x = random.randrange(1000)
            for name, expected in (("scale", 3 * x), ("Typed<int>::scale", 2 * x),
                                   ("app::Typed<int>::add<7>", x + 7)):
                ran = client.call("run", 0, client.create("kernel", module, name),
                                  [{"data": struct.pack("i", x), "out": True}], threads=[1])
                self.assertEqual(ran["arrays"], [struct.pack("i", expected)])


class Errors(unittest.TestCase):
    def log_of(self, *arguments, **keywords):
        with self.assertRaises(RpcError) as caught:
            build(*arguments, **keywords)
        self.assertEqual(caught.exception.status, Status.COMPILE_FAILED)
        return caught.exception.message

    def test_they_keep_their_file_and_line(self):
        log = self.log_of('#include "a.h"\nint main() {\n  std::cout << R"(\n)";\n}\n'
                          "__global__ void k(int *x) {\n  *x = f(1) + misspelt;\n}",
                          name="main.cpp", headers={"a.h": """#include <iostream>
                              template <class T, Unknown<T> = 0> void host() {
                              }
                              __device__ int f(int x, ) { return x; }"""})
        self.assertRegex(log, r"(?m)^a\.h[:(]4\b.*error")
        self.assertRegex(log, r"(?m)^main\.cpp[:(]7\b.*misspelt")

    def test_a_use_of_host_code_is_explained(self):
        log = self.log_of("int helper() { return 1; }\nint knob;\nconst int size = sixe;\n"
                          "__global__ void k(int *x) { *x = helper(); *x = knob; *x = size; }")
        self.assertRegex(log, r"kernel\.hip:1:\d+: note: .*__host__ function")
        self.assertRegex(log, r"kernel\.hip:2:\d+: note: host variable")
        self.assertRegex(log, r"kernel\.hip:3:\d+: note: .* left out .*'sixe'")

    def test_a_function_of_another_file_is_explained(self):
        self.assertRegex(
            self.log_of("__device__ int far(int);\n__global__ void k(int *x) { *x = far(*x); }"),
            r"kernel\.hip:2:\d+: error: kernel 'k' .*'far'.* --link")

    def test_a_named_kernel_does_without_those_that_fail(self):
        source = """__device__ int helper() { return elsewhere(); }
            __global__ void bad(int *x) { *x = helper(); }
            __global__ void good(int *x) { *x = 1; }
            int main() {}"""
        built = build(source, kernels=["good"])
        self.assertEqual(usable(built), {"good"})
        self.assertIn("left out", entries_by_name(built)["bad"]["problem"])
        self.assertIn("warning: the kernels that were not named", built["log"])
        for names in ["bad"], []:
            self.assertRegex(self.log_of(source, kernels=names), r"hip:1:.*elsewhere")

    def test_none_goes_with_the_host_code(self):
        for slip in ("__global__ viod k() {}", "__global__ void k() { if (1) {}",
                     "__global__ void k(int *x {}", "#ifndef TILE\n#error a guard\n#endif",
                     "__device__ int f(flaot); __device__ int f(int x) { return x; }"
                     "__global__ void k(int *x) { *x = f(1.5f); }",
                     "template <class T> struct A { enum { n }; };"
                     "template <> struct A<int> { enum { n = slip }; };"
                     "__global__ void k(int *x) { *x = A<int>::n; }",
                     "struct S { flaot a; int b; }; __global__ void k(S *s) { s->b = 1; }"):
            with self.subTest(slip):
                self.assertRegex(self.log_of(f"int main() {{}}\n{slip}\n"),
                                 r"kernel\.hip:\d+:\d+: error")


class Meaning(unittest.TestCase):
    """What is left out for an error must not silently change what a kernel computes."""

    OVERLOAD = "__device__ int f(int) { return 1; }\n"
    TRAIT = "template <class T> struct A { enum { n = 1 }; };\n"

    def program(self, declarations, value):
        return f"int main() {{}}\n{declarations}\n__global__ void k(int *x) {{ *x = {value}; }}"

    def check_refused(self, cases, cause="slip"):
        for declarations, value in cases:
            with self.subTest(declarations), self.assertRaisesRegex(RpcError, cause):
                build(self.program(declarations, value))

    def test_a_name_still_hides_an_outer_one(self) -> None:
        self.check_refused(
            (f"{outer} namespace a {{ {inner} __device__ int f() {{ return sizeof(n); }} }}",
             "a::f()")
            for outer, inner in [("const int n = 1;", "constexpr int n = slip;"),
                                 ("const int n = 1;", "enum { n = slip };"),
                                 ("typedef char n;", "typedef slip::wide n;"),
                                 ("struct n {};", "struct n { slip field; };")])
        self.check_refused([("struct B { static const char n = 1; };"
                             "struct D : B { static slip n; };", "sizeof(D::n)")])

    def test_specializations_and_overloads_stay(self) -> None:
        variable = "template <class T> constexpr int v = 1;"
        self.check_refused([
            (variable + "template <> constexpr int v<int> = slip;", "v<int>"),
            (variable + "template <class T> constexpr int v<T *> = slip;", "v<int *>"),
            ("template <class T> struct A { static const int n; };"
             "template <class T> const int A<T>::n = 1;"
             "template <> const int A<int>::n = slip;", "A<int>::n"),
            (self.OVERLOAD + "#define MAKE(T) void run() { slip(); } "
             "__device__ int f(T) { return 2; }\nMAKE(float)", "f(1.5f)"),
            (self.OVERLOAD + "__device__ int f(float, int = slip::n) { return 2; }", "f(1.5f)"),
            (self.OVERLOAD + "__device__ int f(float, slip::type * = 0) { return 2; }", "f(1.5f)"),
            ("#ifndef TILE\n#error slip\n#endif\nusing lib::thing;", "1")])

    def test_no_part_of_device_code_goes(self) -> None:
        self.check_refused([
            ("__device__ int t[3] = {1, slip, 3};", "t[0]"),
            ("constexpr int t[3] = {1, slip, 3};", "t[0]"),
            ("", "abs(lib::slip)"), ("", "sizeof(std::slip)"),
            ("struct S { int a = 1; __device__ S() : a(lib::slip) {} };", "S().a"),
            (self.OVERLOAD + "__device__ auto f(float) -> decltype(lib::slip) {}", "f(1.5f)")
        ], "slip|'lib'")
        for text, part in [
            ("namespace a {\n%s\n}", "__global__ void k(int *x) { *x = 1; *x = slip; }"),
            ("__global__ void k(int *x) {\n%s\n}", "*x = 1; *x = slip;"),
            ("__device__ int t[2] = {\n%s\n}; __global__ void k(int *x) { *x = *t; }", "1, slip"),
            ("struct S {\n%s\n}; __global__ void k(S *s) { s->b = 1; }", "slip a; int b;"),
        ]:
            with self.subTest(text), self.assertRaisesRegex(RpcError, "slip"):
                build("int main() {}\n" + text % '#include "part.h"', headers={"part.h": part})

    def test_an_error_in_a_librarys_template_is_its_callers(self) -> None:
        built = build(self.program(
            "__device__ float fetch(hipTextureObject_t t) { return tex1Dfetch<float>(t, 0); }", 1))
        self.assertEqual((usable(built), built["log"]), ({"k"}, ""))

    def test_what_is_around_an_error_keeps_its_effect(self) -> None:
        with connect(self) as client:
            for declarations, value, expected in [
                ("struct S { virtual void draw(Window); int a; };", "sizeof(S)", 16),
                (self.TRAIT + "#define TWO(T) template <> struct A<T> { enum { n = 2 }; };\n"
                 "TWO(int)\nlib::type thing;", "A<int>::n", 2),
                (self.TRAIT + "SLIP(name) template <> struct A<int> { enum { n = 2 }; };",
                 "A<int>::n", 2),
                ("struct G { Handle h; G(); ~G(); int get(); }; G::G() {} G::~G() {}"
                 "int G::get() { return 1; } __device__ int get() { return 2; }", "get()", 2),
                ('#define N 2\n#pragma push_macro("N")\n#undef N\n#define N 1\n'
                 'void host() { slip();\n#pragma pop_macro("N")\n}', "N", 2),
                ('_Pragma("pack(1)") lib::type thing; struct S { char c; int i; };',
                 "sizeof(S)", 5),
                ("namespace a { struct S { Handle h; }; struct P { friend struct S; S *s; }; }",
                 "sizeof(a::P)", 8),
                ("namespace a { struct S; extern Handle time; struct S { Handle h; }; Handle time;"
                 "typedef struct { Handle h; } T; struct S; void host(S *, T) {}"
                 "__device__ int f(int time) { return time; } }", "a::f(3)", 3),
            ]:
                with self.subTest(declarations):
                    module = client.create("compile", self.program(declarations, value))
                    ran = client.call("run", 0, client.create("kernel", module, "k"),
                                      [{"data": bytes(4), "out": True}], threads=[1])
                    self.assertEqual(ran["arrays"], [struct.pack("i", expected)])

    def test_an_unknown_effect_is_an_error(self) -> None:
        self.check_refused(
            ((self.OVERLOAD + self.TRAIT + declaration, "f(1.5f) + A<int>::n")
             for declaration in ("using namespace slip;", "using slip::f;",
                                 "template <> struct A<slip> { enum { n = 2 }; };",
                                 "SLIP int f(float) { return 2; }",
                                 "__device__ int f(slip::real) { return 2; }")),
            r"kernel\.hip:4:\d+: error")
        self.check_refused([("typedef char n; namespace a { using n = slip; "
                             "__device__ int f() { return sizeof(n); } }", "a::f()")])


if __name__ == "__main__":
    main()
