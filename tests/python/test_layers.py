"""Matrix products, convolutions and pooling, against NumPy in float64."""

import unittest

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from python_case import PythonCase, gpud


class Products(PythonCase):
    def factor(self, batch, rows, columns, dtype):
        """Packed, transposed, or cut out of a larger array."""
        form = self.random.integers(4)
        if form < 2:
            x, a = self.reals(*batch, *((rows, columns), (columns, rows))[form], dtype=dtype)
            return (x.swapaxes(-1, -2), a.swapaxes(-1, -2)) if form else (x, a)
        x, a = self.reals(*batch, rows + 1, 2 * columns + 1, dtype=dtype)
        index = np.s_[..., 1:, 1:columns + 1] if form == 2 else np.s_[..., :0:-1, 1::2]
        return x[index], a[index]

    def test_random_shapes_and_strides(self):
        batches = ((), ()), ((3,), (3,)), ((2, 3), ()), ((), (2,)), ((2, 1), (1, 3))
        for dtype in "f4", "f2", gpud.bfloat16:
            for first, second in batches * 3:
                m, k, n = self.random.choice([1, 7, 16, 64, 67], 3)
                (x, a), (y, b) = self.factor(first, m, k, dtype), self.factor(second, k, n, dtype)
                with self.subTest(x=x, y=y, strides=(x.strides, y.strides)):
                    self.assert_close(x @ y, a @ b)

    def test_vectors_and_empty_matrices(self):
        for first, second in (((5,), (5,)), ((5,), (2, 5, 3)), ((2, 3, 5), (5,)), ((3, 0), (0, 2)),
                              ((0, 3), (3, 2))):
            (x, a), (y, b) = self.reals(*first), self.reals(*second)
            self.assert_close(x @ y, a @ b)

    def test_halves_are_summed_in_float(self):
        ones = self.gpu.array(np.ones((8, 8192), "f2"))
        self.assert_equal(ones @ ones.T, np.full((8, 8), 8192, "f2"))


class Layers(PythonCase):
    def test_bias_and_activation(self):
        (x, a), (y, b), (bias, c) = self.reals(9, 20), self.reals(20, 5), self.reals(5)
        self.assert_close(gpud.matmul(x, y, bias=bias, activation="relu"), np.maximum(a @ b + c, 0))
        self.assert_close(gpud.matmul(x, y, activation="tanh"), np.tanh(a @ b))

    def test_convolution(self):
        for dtype in "f4", "f2":
            x, a = self.reals(2, 11, 9, 4, dtype=dtype)
            (w, b), (bias, c) = self.reals(6, 2, 3, 2, dtype=dtype), self.reals(6, dtype=dtype)
            padded = np.pad(a.transpose(0, 3, 1, 2), ((0, 0), (0, 0), (1, 1), (2, 2)))
            windows = sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, ::2, :, ::2]
            sums = np.einsum("ngcyxij,gkcij->ngkyx", windows.reshape(2, 2, 2, *windows.shape[2:]),
                             b.reshape(2, 3, 2, 3, 2))
            self.assert_close(
                gpud.convolve(x.transpose(0, 3, 1, 2), w, bias=bias, activation="relu", stride=2,
                              padding=(1, 2), dilation=(1, 2), groups=2),
                np.maximum(sums.reshape(2, 6, *sums.shape[3:]) + c[:, None, None], 0))

    def test_pooling(self):
        x, a = self.reals(2, 3, 9, 8)
        padded = np.pad(a, ((0, 0), (0, 0), (1, 1), (1, 1)), constant_values=np.nan)
        self.assert_close(gpud.average_pool(x, 3, stride=2, padding=1), np.nanmean(
            sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, ::2], (4, 5)))
        self.assert_close(gpud.max_pool(x, (3, 2)), a.reshape(2, 3, 3, 3, 4, 2).max((3, 5)))

    def test_wrong_input_names_its_cause(self):
        x, image = self.gpu.zeros((2, 3)), self.gpu.zeros((1, 2, 4, 4))
        for error, words, call in (
                (ValueError, r"\(2, 3\) and \(2, 3\)", lambda: x @ x),
                (TypeError, "float32 and float16", lambda: x @ x.T.astype("f2")),
                (TypeError, "not float64", lambda: x.astype("f8") @ x.T),
                (TypeError, "ndarray", lambda: np.ones((2, 2), "f4") @ x),
                (ValueError, "relu", lambda: gpud.matmul(x, x.T, activation="ReLU")),
                (ValueError, "N, C", lambda: gpud.max_pool(x, 2)),
                (ValueError, "does not fit", lambda: gpud.max_pool(image, 5)),
                (ValueError, "stride", lambda: gpud.convolve(image, image, stride=0)),
                (ValueError, "bias", lambda: gpud.convolve(image, image, bias=x)),
                (gpud.Error, "channels", lambda: gpud.convolve(image, image[:, :1]))):
            with self.subTest(words), self.assertRaisesRegex(error, words):
                call()
        self.assert_equal(x @ x.T, np.zeros((2, 2), "f4"))


if __name__ == "__main__":
    unittest.main()
