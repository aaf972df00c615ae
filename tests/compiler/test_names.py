"""How a kernel is found without its name, and what a bad name is answered with."""
import contextlib
import unittest

from daemon import Daemon, RpcError

TEMPLATE = "template <class T> __global__ void scale(T *x) { *x *= 2; }\n"
SEVERAL = TEMPLATE + """
namespace a { __global__ void twin() {} }
namespace b { __global__ void twin() {} }
int main() { scale<<<1, 1>>>(new float); scale<<<1, 1>>>(new int); }"""
SCALES = ["scale<typename T>(T *x)", "scale<float>(float *x)", "scale<int>(int *x)"]
TWINS = ["a::twin()", "b::twin()"]


class Names(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        stack = contextlib.ExitStack()
        cls.addClassCleanup(stack.close)
        cls.client = stack.enter_context(stack.enter_context(Daemon()).connect())

    def found(self, module, name):
        return self.client.call("kernel", self.client.new_id(), module, name)["signature"]["name"]

    def assert_lists(self, module, name, cause, candidates):
        with self.assertRaises(RpcError) as caught:
            self.found(module, name)
        first, *rest = caught.exception.message.splitlines()
        self.assertIn(cause, first)
        self.assertCountEqual([line.strip().split("  as ")[0] for line in rest], candidates)

    def test_the_only_kernel_needs_no_name(self):
        plain = "namespace n { __global__ void k() {} }\nint main() { n::k<<<1, 1>>>(); }"
        self.assertEqual(self.found(self.client.create("compile", plain), ""), "n::k")
        module = self.client.create("compile", TEMPLATE + "void f(int *x) { scale<<<1, 1>>>(x); }")
        self.assertEqual(self.found(module, "scale<char>"), "scale<char>")
        self.assertEqual(self.found(module, ""), "scale<int>")

    def test_a_template_that_nothing_launches_needs_arguments(self):
        self.assert_lists(self.client.create("compile", TEMPLATE), "", "is a template", SCALES[:1])

    def test_a_bad_name_lists_the_candidates(self):
        module = self.client.create("compile", SEVERAL)
        for name, cause, candidates in (
                ("", "has several kernels", SCALES + TWINS),
                ("sclae", "has no kernel 'sclae'", SCALES + TWINS),
                ("sclae<int>", "has no kernel 'sclae<int>'", SCALES + TWINS),
                ("twin", "names several kernels", TWINS),
                ("scale", "is a template", SCALES),
                ("scale<1, 2>", "do not fit", SCALES)):
            with self.subTest(name):
                self.assert_lists(module, name, cause, candidates)

    def test_so_does_one_that_was_given_for_the_compile(self):
        module = self.client.create("compile", SEVERAL, kernels=["sclae<int>"])
        self.assert_lists(module, "sclae<int>", "no template kernel 'sclae'", SCALES[:1] + TWINS)


if __name__ == "__main__":
    unittest.main()
