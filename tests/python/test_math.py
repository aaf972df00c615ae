"""The generated kernels, against NumPy in float64."""

import math
import unittest

import numpy as np

from python_case import PythonCase, gpud

TYPES = "f4", "f8", "f2", gpud.bfloat16


class Math(PythonCase):
    def test_arithmetic_broadcasts(self):
        for dtype in TYPES:
            (x, a), (y, b) = self.reals(7, 1, 30, dtype=dtype), self.reals(30, 5, dtype=dtype)
            with self.subTest(dtype):
                self.assert_close(x * y.T, a * b.T)
                self.assert_close(2.5 - x, 2.5 - a)
                self.assertEqual((x * y.T).dtype, x.dtype)
        (x, a), (y, b) = self.reals(9, 30), self.reals(30)
        self.assert_close(-x / (3 + y * y) - y, -a / (3 + b * b) - b)
        x[::2] *= y
        a[::2] *= b
        self.assert_close(x, a)

    def test_types_combine_as_in_numpy(self):
        a, b = self.random.integers(1, 100, 50, "i1"), self.random.integers(2**40, 2**62, 50, "i8")
        x, y = self.gpu.array(a), self.gpu.array(b)
        self.assert_equal(x + y, a + b)
        self.assert_equal(x * 3, a * np.int8(3))
        self.assert_equal(x / x[::-1], a / a[::-1])
        self.assert_equal(x + 0.5, a.astype("f8") + 0.5)
        self.assert_equal(x.astype("?"), a.astype("?"))

    def test_a_numpy_number_keeps_its_type(self):
        a, h = self.random.integers(3, 100, 50, "i4"), self.random.uniform(1, 2, 50).astype("f2")
        x, y = self.gpu.array(a), self.gpu.array(h)
        self.assert_equal(x * np.int64(2**30), a.astype("i8") * 2**30)
        self.assert_equal(np.float32(1e5) * y, h.astype("f4") * np.float32(1e5))
        self.assert_equal(x + np.int8(1), a + 1)
        y *= np.float64(2)
        self.assert_equal(y, h + h)

    def test_numpys_sum_and_pythons_format_take_an_array(self):
        a = self.random.integers(100, size=(3, 4))
        x = self.gpu.array(a)
        self.assert_equal(np.max(x, axis=1), a.max(1))
        self.assertEqual(f"{np.sum(x):.2f}", f"{a.sum():.2f}")
        self.assertRaisesRegex(TypeError, "no `out`", np.sum, x, out=x)

    def test_functions(self):
        x, a = self.reals(1000)
        for function, expected in (
                (gpud.exp, np.exp(a)), (gpud.tanh, np.tanh(a)), (gpud.relu, np.maximum(a, 0)),
                (gpud.sigmoid, 1 / (1 + np.exp(-a))),
                (gpud.gelu, a / 2 * (1 + np.vectorize(math.erf)(a / math.sqrt(2)))),
                (lambda x: gpud.log(gpud.sqrt(x * x)), np.log(np.abs(a))),
                (lambda x: gpud.minimum(x, x[::-1]), np.minimum(a, a[::-1]))):
            self.assert_close(function(x), expected)

    def test_a_nan_is_never_dropped(self):
        host = np.array([[1, np.nan, 2], [-np.inf, -3, -4]], "f4")
        x = self.gpu.array(host)
        self.assert_equal(x.max(1), host.max(1))
        self.assert_equal(gpud.relu(x), np.maximum(host, np.float32(0)))
        self.assert_equal(gpud.maximum(0, x), np.maximum(host, np.float32(0)))

    def test_sums_maxima_and_softmax(self):
        for dtype in TYPES:
            x, a = self.reals(3, 1100, 5, dtype=dtype)
            for axis in 0, 1, -1:
                with self.subTest(dtype=dtype, axis=axis):
                    self.assert_close(x.sum(axis), a.sum(axis))
                    self.assert_close(x.max(axis, keepdims=True), a.max(axis, keepdims=True))
                    self.assert_close(gpud.softmax(x, axis),
                                      np.exp(a) / np.exp(a).sum(axis, keepdims=True))
        self.assert_close(gpud.softmax(self.gpu.array([1e4, 1e4, -np.inf], "f4")), [0.5, 0.5, 0])

    def test_whole_arrays_of_any_length(self):
        for length in 1, 2, 257, 1 << 14, 100_003:
            host = self.random.integers(-2**31, 0, length, "i4")
            x = self.gpu.array(host)
            self.assertEqual((int(x.sum()), int(x.max())), (host.sum(dtype="i8"), host.max()))
        self.assertEqual(self.gpu.array(np.ones(50_000, "f2")).sum().item(), np.float16(50_000))
        self.assert_equal(self.gpu.zeros((2, 0), "i4").sum(1), np.zeros(2, "i8"))

    def test_wrong_input_names_its_cause(self):
        x, whole = self.gpu.zeros((2, 3)), self.gpu.zeros(3, "i1")
        fixed = self.gpu.shared("fixed", lambda: np.ones(3, "f4"))
        for error, words, call in (
                (ValueError, "broadcast", lambda: x + x.T),
                (TypeError, "ndarray", lambda: np.ones(3) + x),
                (TypeError, "in place", lambda: whole.__iadd__(0.5)),
                (ValueError, "cannot hold 300", lambda: whole + 300),
                (ValueError, "read-only", lambda: fixed.__imul__(2)),
                (ValueError, "connections", lambda: x + self.connect().zeros(3)),
                (TypeError, "complex64", lambda: -self.gpu.zeros(1, "c8")),
                (ValueError, "no axis 2", lambda: x.sum(2)),
                (ValueError, "empty", lambda: x[:0].max()),
                (TypeError, "reals", lambda: gpud.softmax(whole))):
            with self.subTest(words), self.assertRaisesRegex(error, words):
                call()
        self.assertEqual(float((x + fixed).sum()), 6)


if __name__ == "__main__":
    unittest.main()
