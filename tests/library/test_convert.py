"""gpud_convert against NumPy."""

import itertools
import unittest

import numpy

from binding import call, failing, lib
from daemon import Status

DTYPES = {"bool": "?", "i8": "i1", "u8": "u1", "i16": "i2", "u16": "u2", "i32": "i4", "u32": "u4",
          "i64": "i8", "u64": "u8", "f16": "f2", "f32": "f4", "f64": "f8"}
TYPES = {lib.gpud_type_name(number).decode(): number for number in range(1, 14)}
random = numpy.random.default_rng()


def convert(values, source, target):
    result = numpy.zeros(values.size, DTYPES.get(target, "u2"))
    call("convert", result.ctypes, TYPES[target], values.ctypes, TYPES[source], values.size)
    return result


def samples(name):
    """Random bit patterns, shifted so that every magnitude occurs, and the extremes."""
    dtype = numpy.dtype(DTYPES[name])
    if dtype.kind == "b":
        return numpy.array([False, True])
    values = numpy.frombuffer(random.bytes(200 * dtype.itemsize), dtype)
    if dtype.kind == "f":
        extra = [0, 1, -1, 2.5, 127, 128, 255, 256, 65504, numpy.inf, *random.normal(0, 99, 50)]
        return numpy.concatenate([values[~numpy.isnan(values)], numpy.array(extra, dtype)])
    limits = numpy.iinfo(dtype)
    shifts = random.integers(0, limits.bits, values.size).astype(dtype)
    return numpy.concatenate([values >> shifts, numpy.array([limits.min, limits.max], dtype)])


class Convert(unittest.TestCase):
    def test_every_pair_of_types(self):
        for source, target in itertools.product(DTYPES, repeat=2):
            with self.subTest(source=source, target=target), numpy.errstate(all="ignore"):
                values = samples(source)
                expected = values.astype(DTYPES[target])
                if expected.dtype.kind == "f":
                    fits = numpy.isfinite(expected) | numpy.isinf(values)
                else:
                    fits = numpy.array([a == b for a, b in zip(values.tolist(), expected.tolist())])
                numpy.testing.assert_array_equal(convert(values[fits], source, target),
                                                 expected[fits])
                for value in values[~fits]:
                    with failing(Status.INVALID_ARGUMENT):
                        convert(numpy.array([value]), source, target)

    def test_every_half_and_every_tie(self):
        halves = numpy.arange(1 << 16, dtype="u2").view("f2")
        with numpy.errstate(invalid="ignore"):
            numpy.testing.assert_array_equal(convert(halves, "f16", "f64"), halves.astype("f8"))
        finite = halves[:0x7c00].astype("f8")
        ties = (finite[:-1] + finite[1:]) / 2
        values = numpy.concatenate([ties, -ties, numpy.nextafter(ties, 0), ties * (1 + 1e-15)])
        numpy.testing.assert_array_equal(convert(values, "f64", "f16").view("u2"),
                                         values.astype("f2").view("u2"))

    def test_bf16_is_the_rounded_top_of_f32(self):
        bits = random.integers(0, 0x7f7f0000, 10000, "u4")
        rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16
        result = convert(bits, "f32", "bf16")
        numpy.testing.assert_array_equal(result, rounded)
        numpy.testing.assert_array_equal(convert(result, "bf16", "f32").view("u4"), rounded << 16)

    def test_a_refusal_changes_nothing(self):
        values, result = numpy.array([1, 2, 300], "i4"), numpy.full(3, 9, "u1")
        with failing(Status.INVALID_ARGUMENT, "element 2: 300 .* u8"):
            call("convert", result.ctypes, TYPES["u8"], values.ctypes, TYPES["i32"], 3)
        with failing(Status.INVALID_ARGUMENT, "to_type"):
            call("convert", result.ctypes, 99, values.ctypes, TYPES["i32"], 3)
        self.assertEqual(result.tolist(), [9, 9, 9])


if __name__ == "__main__":
    unittest.main()
