"""Matrix products, convolutions and pooling, which the daemon's providers run."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from . import array as arrays
from . import dtypes, elementwise, shapes, streams
from .resource import Resource

if TYPE_CHECKING:
    from .array import Array
    from .shapes import Shape, ShapeLike

PLAN_LIMIT = 128
_TYPES = np.dtype("f4"), np.dtype("f2"), dtypes.bfloat16


class Plan(Resource):
    __slots__ = "algorithm", "alignment"
    algorithm: str
    alignment: int


def _check(operation: str, first: Array, *others: Array) -> None:
    for each in first, *others:
        if not isinstance(each, arrays.Array):
            raise TypeError(f"{operation} takes gpud arrays, not {type(each).__name__}; "
                            "see Gpu.array")
        if each.gpu is not first.gpu:
            raise ValueError(f"{operation} takes arrays of one connection")
        if each.dtype != first.dtype or each.dtype not in _TYPES:
            given = " and ".join(dict.fromkeys(map(dtypes.name, (first.dtype, each.dtype))))
            raise TypeError(f"{operation} takes arrays that are all float32, float16 or bfloat16, "
                            f"not {given}; see astype")


def _plan(make: Callable[..., tuple[int, str, int]], tensors: list[Array], options: Any) -> Plan:
    gpu = tensors[0].gpu
    connection, code = gpu._live(), dtypes.CODES[tensors[0].dtype]
    key = make, *((code, tensor.shape, tensor._steps) for tensor in tensors), *options
    plan = gpu._plans.pop(key, None)
    if not plan:
        plan = Plan()
        id, plan.algorithm, plan.alignment = make(connection, *key[1:])
        plan._bind(connection, _native.PLAN, id)
        for oldest in list(gpu._plans)[:-PLAN_LIMIT]:
            gpu._plans.pop(oldest, None)
    gpu._plans[key] = plan
    return plan


def _run(make: Callable[..., tuple[int, str, int]], run: Callable[..., None], inputs: list[Array],
         out: Array, *options: object) -> None:
    inputs = [x if min(x._steps) >= 0 else x.copy() for x in inputs]
    plan = _plan(make, [*inputs, out], options)
    if any(x._offset % plan.alignment for x in inputs):
        inputs = [x.copy() if x._offset % plan.alignment else x for x in inputs]
        plan = _plan(make, [*inputs, out], options)
    out.gpu._note_work()
    run(out.gpu._live(), plan._id, streams.current(out.gpu)._current_id(),
        *[x._place() for x in inputs], out._place())


def _finish(out: Array, bias: Array | None, activation: str | None) -> Array:
    if bias is not None:
        elementwise.apply(activation or "add", elementwise.activation(activation, "(a + b)"), out,
                          bias, out=out)
    elif activation is not None:
        elementwise.apply(activation, elementwise.activation(activation, "a"), out, out=out)
    return out


def _as_batch(x: Array, batch: Shape) -> Array:
    """With one axis for the batch, or none if it is a single matrix."""
    matrix = x.shape[-2:]
    if math.prod(x.shape[:-2]) == 1:
        return x if x.ndim == 2 else x._view(matrix, x._steps[-2:])
    steps = shapes.broadcast(x.shape[:-2], x._steps[:-2], batch)
    axes = shapes.merged(batch, [steps])
    if len(axes) == 1:
        return x._view((axes[0][0], *matrix), axes[0][1] + x._steps[-2:])
    return x._view(batch + matrix, steps + x._steps[-2:]).reshape(-1, *matrix)


def matmul(a: Array, b: Array, *, bias: Array | None = None,
           activation: str | None = None) -> Array:
    """`activation(a @ b + bias)`, with NumPy's rules for vectors and batches. It sums in float."""
    _check("a matrix product", a, b)
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    if a.ndim == 0 or b.ndim == 0 or left.shape[-1] != right.shape[-2]:
        raise ValueError(f"the shapes {a.shape} and {b.shape} do not fit a matrix product")
    batch = left.shape[:-2]
    if right.ndim > 2:
        batch = np.broadcast_shapes(batch, right.shape[:-2])
    rows, columns = left.shape[-2], right.shape[-1]
    out = arrays.Array.empty(
        a.gpu, batch + (rows,) * (a.ndim > 1) + (columns,) * (b.ndim > 1), a.dtype)
    if not left.shape[-1]:
        out[...] = 0
    elif out.size:
        whole = out if a.ndim == b.ndim == 2 else out._view((math.prod(batch), rows, columns), None)
        _run(_native.plan_matmul, _native.run_matmul,
             [_as_batch(left, batch), _as_batch(right, batch)], whole)
    return _finish(out, bias, activation)


def _each_axis(name: str, numbers: ShapeLike, count: int, least: int) -> Shape:
    given = shapes.as_tuple(numbers)
    if len(given) not in (1, count) or not least <= min(given) <= max(given) < 2**63:
        raise ValueError(f"{name} takes 1 or {count} numbers from {least} up, not {numbers}")
    return given * (count // len(given))


def _slide(x: Array, channels: int, window: Shape, padding: Shape, stride: Shape,
           dilation: Shape) -> Array:
    """The output of a window that slides over `x`."""
    lengths = tuple((length + 2 * pad - gap * (size - 1) - 1) // step + 1 for
                    length, size, pad, step, gap in zip(x.shape[2:], window, padding, stride,
                                                        dilation))
    if min(lengths) < 1:
        raise ValueError(f"the window {window} does not fit into the input {x.shape}")
    return arrays.Array.empty(x.gpu, (x.shape[0], channels, *lengths), x.dtype)


def _dimensions(x: Array) -> int:
    if x.ndim not in (4, 5):
        raise ValueError(f"the input's shape is (N, C, H, W) or (N, C, D, H, W), not {x.shape}")
    return x.ndim - 2


def convolve(x: Array, weights: Array, *, bias: Array | None = None, activation: str | None = None,
             stride: ShapeLike = 1, padding: ShapeLike = 0, dilation: ShapeLike = 1,
             groups: int = 1) -> Array:
    """As PyTorch's conv2d and conv3d. `bias` has a number for each output channel."""
    _check("a convolution", x, weights)
    count = _dimensions(x)
    if weights.ndim != x.ndim:
        raise ValueError(f"the weights {weights.shape} need as many axes as the input {x.shape}")
    if bias is not None and getattr(bias, "shape", None) != weights.shape[:1]:
        raise ValueError(f"the bias needs the shape {weights.shape[:1]}, and is {bias!r}")
    options = (_each_axis("padding", padding, count, 0), _each_axis("stride", stride, count, 1),
               _each_axis("dilation", dilation, count, 1))
    out = _slide(x, weights.shape[0], weights.shape[2:], *options)
    if out.size:
        _run(_native.plan_convolution, _native.run_convolution, [x, weights], out, count, *options,
             *_each_axis("groups", groups, 1, 1))
    return _finish(out, None if bias is None else bias[(..., *[None] * count)], activation)


def _pool(x: Array, window: ShapeLike, stride: ShapeLike | None, padding: ShapeLike,
          takes_maximum: bool) -> Array:
    _check("a pooling", x)
    count = _dimensions(x)
    sizes, pads = _each_axis("window", window, count, 1), _each_axis("padding", padding, count, 0)
    steps = sizes if stride is None else _each_axis("stride", stride, count, 1)
    out = _slide(x, x.shape[1], sizes, pads, steps, (1,) * count)
    if out.size:
        _run(_native.plan_pooling, _native.run_pooling, [x], out, count, pads, steps, sizes,
             takes_maximum)
    return out


def max_pool(x: Array, window: ShapeLike, *, stride: ShapeLike | None = None,
             padding: ShapeLike = 0) -> Array:
    return _pool(x, window, stride, padding, True)


def average_pool(x: Array, window: ShapeLike, *, stride: ShapeLike | None = None,
                 padding: ShapeLike = 0) -> Array:
    """The padding does not count."""
    return _pool(x, window, stride, padding, False)
