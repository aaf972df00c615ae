"""Sums, maxima and softmax along an axis."""

from __future__ import annotations

import functools
import os
from typing import TYPE_CHECKING

import numpy as np

from . import array as arrays
from . import dtypes, elementwise, shapes

if TYPE_CHECKING:
    from .array import Array
    from .dtypes import DType

GRID_LIMIT = 1 << 16
# One longer row is cut into pieces of this length, so that the whole device works on it.
PIECE = 1 << 14


@functools.lru_cache(maxsize=None)
def _source(input: DType, output: DType) -> str:
    types = {"input": input, "output": output, "wide": dtypes.widened(input),
             "work": dtypes.widened(output)}
    with open(os.path.join(os.path.dirname(__file__), "reductions.hip"), encoding="utf-8") as file:
        return "".join([
            elementwise.headers(input, output), "#define IS_REAL\n" * dtypes.is_real(input),
            *(f"typedef {dtypes.c_name(dtype)} {name};\n" for name, dtype in types.items()),
            file.read()])


def _run(name: str, out: Array, rows: Array, length: int, *options: bool) -> Array:
    if count := rows.size:
        elementwise.generated(out.gpu, _source(rows.dtype, out.dtype), name)(
            out, rows, count, length, *options, grid=min(-(-count // length), GRID_LIMIT),
            block=min(1 << ((length - 1) // 4).bit_length(), 256))
    return out


def _rows(x: Array, axis: int) -> Array:
    """Contiguous, with that axis last."""
    if axis != x.ndim - 1:
        x = x.transpose([*range(axis), *range(axis + 1, x.ndim), axis])
    return x._packed()


def reduce(operation: str, x: Array, axis: int | None, keepdims: bool, out: object) -> Array:
    if out is not None:
        raise TypeError(f"{operation} of a gpud array takes no `out`; assign its result")
    dtypes.c_name(x.dtype)
    adds, dtype = operation == "sum", x.dtype
    if adds and not dtypes.is_real(dtype):
        dtype = np.dtype("u8" if dtype.kind == "u" else "i8")
    if axis is None:
        rows, shape = x.reshape(-1), (1,) * x.ndim * keepdims
    else:
        axis = shapes.axis_of(axis, x.ndim)
        rows, shape = _rows(x, axis), (*x.shape[:axis], *(1,) * keepdims, *x.shape[axis + 1:])
    length = rows.shape[-1]
    if length == 0 and not adds:
        raise ValueError("an empty axis has no maximum")
    if length == 0:
        return x.gpu.zeros(shape, dtype)
    while rows.size == length > PIECE:
        length = -(-length // PIECE)
        pieces = arrays.Array.empty(x.gpu, (length,), dtypes.widened(dtype))
        rows = _run("reduce", pieces, rows, PIECE, adds)
    return _run("reduce", arrays.Array.empty(x.gpu, shape, dtype), rows, length, adds)


def softmax(x: Array, axis: int = -1) -> Array:
    if not isinstance(x, arrays.Array) or not dtypes.is_real(x.dtype):
        raise TypeError(f"softmax takes a gpud array of reals, not {x!r}")
    axis, last = shapes.axis_of(axis, x.ndim), x.ndim - 1
    rows = _rows(x, axis)
    out = _run("softmax", arrays.Array.empty(x.gpu, rows.shape, x.dtype), rows, rows.shape[-1])
    return out if axis == last else out.transpose([*range(axis), last, *range(axis, last)]).copy()
