"""Compiling, and how arguments meet a kernel's signature."""

import contextlib
import io
import pathlib
import subprocess
import unittest

import numpy as np

from daemon import program
from python_case import PythonCase, gpud

STRUCTS = """
struct Inner { short tag; float2 at; };
struct Outer { char flag; Inner items[2]; double weights[2]; const int *data; };
__global__ void read(Outer o, double *out) {
    double all[] = {(double)o.flag, (double)o.items[0].tag, o.items[0].at.x, o.items[0].at.y,
                    (double)o.items[1].tag, o.items[1].at.x, o.items[1].at.y, o.weights[0],
                    o.weights[1], (double)*o.data};
    for (int i = 0; i < 10; i++)
        out[i] = all[i];
}
__global__ void tags(const Inner *items, float4 *out) { out->w = items[1].tag + items[1].at.y; }
template <class T> __global__ void put(T value, T *out) { *out = value; }
"""


class Kernels(PythonCase):
    def test_arguments_go_by_position_or_name(self):
        (x, a), (y, b) = self.reals(1000), self.reals(1000)
        saxpy = self.module["saxpy"]
        saxpy(1000, 2.5, x, y, threads=1000)
        saxpy(np.int64(990), y=y[10:], x=x, a=np.float32(1), grid=(np.int32(8),), block=128)
        self.assert_close(y, b + 2.5 * a + np.r_[np.zeros(10), a[:990]])

    def test_each_number_type_takes_its_whole_range_and_no_more(self):
        module = self.gpu.compile(STRUCTS)
        for name, dtype in {"signed char": "i1", "unsigned": "u4", "long long": "i8",
                            "unsigned long long": "u8"}.items():
            put, out, limits = module[f"put<{name}>"], self.gpu.zeros((), dtype), np.iinfo(dtype)
            for value, step in (limits.min, -1), (limits.max, 1):
                put(value, out, threads=1)
                self.assertEqual(out.item(), value)
                with self.assertRaisesRegex(ValueError, f"'value'.*cannot hold {value + step}"):
                    put(value + step, out, threads=1)

    def test_structs_come_as_dicts_sequences_or_records(self):
        module, out = self.gpu.compile(STRUCTS), self.gpu.zeros(10, "f8")
        v = [int(value) for value in self.random.integers(0, 100, 10)]
        data, read = self.gpu.array([0, v[9]], "i4")[1:], module["read"]
        inner = np.dtype({"names": ["tag", "at"], "formats": ["i2", "2f4"], "offsets": [0, 8]})
        items = np.array([(v[1], v[2:4]), (v[4], v[5:7])], inner)
        named = {"data": data, "weights": v[7:9], "flag": v[0], "items": [
            {"tag": v[1], "at": v[2:4]}, {"at": {"y": v[6], "x": v[5]}, "tag": v[4]}]}
        for value in (named, (*v[:9], data), (v[0], items, v[7:9], data)):
            out[...] = 0
            read(value, out, threads=1)
            self.assert_equal(out, np.array(v, "f8"))
        vector = self.gpu.zeros(4)
        module["tags"](self.gpu.array(items), vector, threads=1)
        self.assertEqual(vector[3].item(), v[4] + v[6])
        swapped = np.dtype({"names": ["at", "tag"], "formats": ["2f4", "i2"], "itemsize": 16})
        for words, call in (
                ("no field 'other'", lambda: read({**named, "other": 1}, out, threads=1)),
                ("field 'weights'", lambda: read({**named, "weights": [1]}, out, threads=1)),
                ("10 values, not 2", lambda: read((1, 2), out, threads=1)),
                ("'data'.*float64", lambda: read({**named, "data": out}, out, threads=1)),
                ("'items'", lambda: module["tags"](self.gpu.zeros(2, swapped), vector, threads=1)),
                ("'out'.*whole", lambda: module["tags"](None, vector[:3], threads=1))):
            with self.subTest(words), self.assertRaisesRegex((TypeError, ValueError), words):
                call()

    def test_a_wrong_launch_names_its_cause_and_changes_nothing(self):
        saxpy, x, y = self.module["saxpy"], self.gpu.array(np.ones(4, "f4")), self.gpu.zeros(4)
        other, fixed = self.connect(), self.gpu.shared("fixed", lambda: np.ones(4, "f4"))
        for error, words, arguments, options in (
                (TypeError, r"'x' \(const float \*\).*float64", (4, 1, x.astype("f8"), y), {}),
                (TypeError, "'x'.*ndarray", (4, 1, np.ones(4, "f4"), y), {}),
                (TypeError, "'n'.*whole", (4.0, 1, x, y), {}),
                (TypeError, "'a'.*str", (4, "1", x, y), {}),
                (ValueError, "'a'.*hold", (4, 1e300, x, y), {}),
                (ValueError, "'x'.*contiguous", (2, 1, x[::2], y), {}),
                (ValueError, "'y'.*read-only", (4, 1, x, fixed), {}),
                (ValueError, "'y'.*connection", (4, 1, x, other.zeros(4)), {}),
                (TypeError, "lacks.*'y'", (4, 1, x), {}),
                (TypeError, "4 arguments, not 5", (4, 1, x, y, y), {}),
                (TypeError, "two values for 'n'", (4, 1, x, y), {"n": 4}),
                (TypeError, "no parameter 'blocks'", (4, 1, x, y), {"blocks": 4}),
                (TypeError, "either", (4, 1, x, y), {"grid": 1}),
                (ValueError, "threads", (4, 1, x, y), {"threads": -1}),
                (ValueError, "block.*positive", (4, 1, x, y), {"block": (1, 0)}),
                (TypeError, "same connection", (4, 1, x, y), {"stream": other.stream()})):
            with self.subTest(words), self.assertRaisesRegex(error, words):
                saxpy(*arguments, **{"threads": 4, **options})
        saxpy(4, 1, x, y, threads=4, block=10**6)
        self.assertRaisesRegex(gpud.Error, "block", self.gpu.wait)
        saxpy(4, 3, fixed, y, threads=4)
        self.assert_equal(y, np.full(4, 3, "f4"))

    def test_many_arguments(self):
        values, out = [int(value) for value in self.random.integers(0, 100, 50)], self.gpu.zeros(1)
        names = [f"a{i}" for i in range(50)]
        self.gpu.compile(f"__global__ void k(float *o, int {', int '.join(names)}) "
                         f"{{ *o = {' - '.join(names)}; }}")["k"](out, *values, threads=1)
        self.assertEqual(out.item(), values[0] - sum(values[1:]))

    def test_a_compile_error_has_its_file_and_line(self):
        with self.assertRaisesRegex(gpud.CompileError, "missing") as caught:
            self.gpu.compile("\n\n__global__ void k() { missing(); }", name="my kernel.hip")
        self.assertEqual((caught.exception.filename, caught.exception.lineno), ("my kernel.hip", 3))
        self.assertRaisesRegex(gpud.NotFound, "saxpy", self.module.__getitem__, "saxpi")

    def test_files_variables_and_printf(self):
        path = pathlib.Path(self.daemon.directory, "é.hip")
        path.write_text('__constant__ int table[3]; __global__ void k(int i) '
                        '{ printf("%d\\n", table[i] * N); }', encoding="utf-8-sig")
        subprocess.run([program("gpuctl"), "compile", path, "-DN=2", "--arch", self.gpu.device.arch,
                        "-o", f"{path}.co"], env=self.daemon.env, check=True, capture_output=True)
        for module in self.gpu.compile_file(path, options=["-DN=2"]), self.gpu.load(f"{path}.co"):
            module.variable("table")[:] = values = self.random.integers(0, 1000, 3)
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                module["k"](2, threads=1, block=1)
                self.gpu.wait()
            self.assertEqual(printed.getvalue(), f"{2 * values[2]}\n")


if __name__ == "__main__":
    unittest.main()
