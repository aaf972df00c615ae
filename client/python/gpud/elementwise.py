"""Arithmetic from kernels that are generated for an expression, its types and its rank."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any, NamedTuple, Union

import numpy as np

from . import array as arrays
from . import dtypes, shapes

if TYPE_CHECKING:
    from .array import Array
    from .connection import Gpu
    from .dtypes import DType
    from .modules import Kernel
    from .shapes import Shape

Operand = Union["Array", float]

# Each is an expression of X.
ACTIVATIONS = {
    "relu": "(X < 0 ? 0 : X)",
    "sigmoid": "1 / (1 + exp(-X))",
    "tanh": "tanh(X)",
    "gelu": "X / 2 * erfc(X * work(-0.7071067811865476))",
}
THREAD_LIMIT = 1 << 24
_NAMES = "abc"


class _Layout(NamedTuple):
    dtype: DType
    shape: Shape
    steps: Shape


class _Recipe(NamedTuple):
    source: str
    shape: Shape
    dtype: DType
    numbers: Shape  # the kernel's last arguments: the count, and then lengths and strides


def generated(gpu: Gpu, source: str, name: str) -> Kernel:
    """Compiled once for a connection, and otherwise taken from the daemon's cache."""
    key = name + source
    if key not in gpu._kernels:
        kernel = gpu.compile(source, name="gpud-generated.hip")[name]
        kernel._takes_strides = True
        gpu._kernels[key] = kernel
    return gpu._kernels[key]


def headers(*types: DType) -> str:
    return ("#include <hip/hip_fp16.h>\n" * (np.dtype("f2") in types) +
            "#include <hip/hip_bf16.h>\n" * (dtypes.bfloat16 in types))


def _result_type(operands: tuple[_Layout | type, ...], gives_reals: bool) -> DType:
    """As in NumPy 2, where a Python number takes the arrays' type if it is of their kind, and
    a NumPy number keeps its own."""
    types = {operand.dtype if isinstance(operand, _Layout) else np.dtype(operand)
             for operand in operands if operand not in (bool, int, float)}
    for dtype in types:
        dtypes.c_name(dtype)
    result: DType = types.pop() if len(types) == 1 else np.result_type(
        *(dtypes.float32 if dtype == dtypes.bfloat16 else dtype for dtype in types))
    if (gives_reals or float in operands) and not dtypes.is_real(result):
        return np.dtype("f8")
    return np.dtype("i8") if result.kind == "b" and int in operands else result


def _source(kernel: str, expression: str, out: DType, work: DType,
            operands: tuple[_Layout | type, ...], rank: int) -> str:
    parameters, loads, walked = [f"{dtypes.c_name(out)} *out"], [], ["out"]
    for name, operand in zip(_NAMES, operands):
        if isinstance(operand, _Layout):
            parameters.append(f"const {dtypes.c_name(operand.dtype)} *{name}_data")
            loads.append(f"work {name} = work(({dtypes.c_name(dtypes.widened(operand.dtype))})"
                         f"{name}_data[{name}_at]);")
            walked.append(name)
        else:
            parameters.append(f"work {name}")
    parameters.append("long long count")
    steps = []
    for axis in range(rank):
        parameters += [f"long long {name}{axis}" for name in ("length", *walked)]
        # The outermost axis, and so the only one of contiguous arrays, needs no division.
        steps.append(f"digit = rest % length{axis}, rest /= length{axis};" if axis < rank - 1
                     else "digit = rest;")
        steps += [f"{name}_at += digit * {name}{axis};" for name in walked]
    return f"""{headers(out, *(each.dtype for each in operands if isinstance(each, _Layout)))}
        typedef {dtypes.c_name(work)} work;
        __global__ void {kernel}({", ".join(parameters)}) {{
            for (long long index = blockIdx.x * (long long)blockDim.x + threadIdx.x; index < count;
                 index += gridDim.x * (long long)blockDim.x) {{
                long long rest = index, digit, {", ".join(f"{name}_at = 0" for name in walked)};
                {" ".join(steps + loads)}
                out[out_at] = ({dtypes.c_name(out)})({dtypes.c_name(dtypes.widened(out))})(
                    work({expression}));
            }}
        }}"""


@functools.lru_cache(maxsize=4096)
def _recipe(name: str, expression: str, operands: tuple[_Layout | type, ...], out: _Layout | None,
            gives_reals: bool, casts: bool) -> _Recipe:
    layouts = [operand for operand in operands if isinstance(operand, _Layout)]
    dtype = _result_type(operands, gives_reals) if layouts or not out else out.dtype
    if not out:
        shape = np.broadcast_shapes(*(layout.shape for layout in layouts))
        out = _Layout(dtype, shape, shapes.packed(shape))
    elif not casts and not np.can_cast(dtypes.widened(dtype), dtypes.widened(out.dtype),
                                       "same_kind"):
        raise TypeError(f"the result is {dtypes.name(dtype)}, and cannot be stored in place in "
                        f"{dtypes.name(out.dtype)}")
    axes = shapes.merged(out.shape, [out.steps, *(
        shapes.broadcast(layout.shape, layout.steps, out.shape) for layout in layouts)])
    numbers = [number for length, steps in reversed(axes) for number in (length, *steps)]
    source = _source(name, expression, out.dtype, dtypes.widened(dtype), operands, len(axes))
    return _Recipe(source, out.shape, out.dtype, (math.prod(out.shape), *numbers))


def _layout(array: Array) -> _Layout:
    return _Layout(array.dtype, array.shape, array._steps)


def _check_writable(array: Array) -> None:
    if array.read_only:
        raise ValueError("the array is read-only; work on its copy()")


def _is_same(a: Array, b: Array) -> bool:
    return a._offset == b._offset and _layout(a) == _layout(b)


def _may_overlap(a: Array, b: Array) -> bool:
    first, second = a._buffer, b._buffer
    return first is second or bool(first.name and first.name == second.name) or bool(
        first.module and first.module == second.module)


def apply(name: str, expression: str, *operands: Any, out: Array | None = None,
          gives_reals: bool = False, casts: bool = False) -> Array:
    """Computes an expression of `a`, `b` and `c`, which broadcast as in NumPy. Profiles and errors
    show the name."""
    gpu, values, kinds = None if out is None else out.gpu, [], []
    for operand in operands:
        kind: _Layout | type
        if isinstance(operand, arrays.Array):
            gpu = gpu or operand.gpu
            if out is not None and _may_overlap(operand, out) and not _is_same(operand, out):
                operand = operand.copy()
            kind = _layout(operand)
        elif isinstance(operand, (np.integer, np.floating, np.bool_)):
            kind, operand = type(operand), operand.item()
        elif isinstance(operand, (int, float)):
            kind = float if isinstance(operand, float) else bool if operand is True or (
                operand is False) else int
        else:
            raise TypeError(f"gpud computes with its own arrays and numbers, not with "
                            f"{type(operand).__name__}; see Gpu.array")
        values.append(operand)
        kinds.append(kind)
    if gpu is None:
        raise TypeError("one operand at least must be a gpud array")
    name += "_elements"  # apart from the functions of that name
    recipe = _recipe(name, expression, tuple(kinds), None if out is None else _layout(out),
                     gives_reals, casts)
    if out is None:
        out = arrays.Array.empty(gpu, recipe.shape, recipe.dtype)
    _check_writable(out)
    if count := recipe.numbers[0]:
        generated(gpu, recipe.source, name)(out, *values, *recipe.numbers,
                                            threads=min(count, THREAD_LIMIT))
    return out


def _as_bytes(array: Array) -> Array:
    size = array.dtype.itemsize
    return arrays.Array(array._buffer, (*array.shape, size), np.dtype("u1"),
                        (*array.strides, 1), array._offset, array.read_only)


def assign(target: Array, value: Any) -> None:
    _check_writable(target)
    target.gpu._note_work()
    if isinstance(value, (int, float)) and (
            dtypes.is_real(target.dtype) or isinstance(value, int) and target.dtype.kind in "iu"):
        apply("assign", "a", value, out=target, casts=True)
        return
    if not isinstance(value, arrays.Array):
        host = dtypes.to_host(value, target.dtype)
        if target.contiguous and host.shape == target.shape:
            target._upload(host)
            return
        value = target.gpu.array(host)
    if value.gpu is not target.gpu:
        raise ValueError("the two arrays belong to different connections; see Gpu.array")
    if _may_overlap(target, value) and _is_same(target, value):
        return
    if (value.dtype == target.dtype and value.shape == target.shape and value.contiguous
            and target.contiguous and not _may_overlap(target, value)):
        target._copy_bytes(target._place(), value._place())
    elif value.dtype == target.dtype and value.dtype not in dtypes.CODES:
        apply("assign", "a", _as_bytes(value), out=_as_bytes(target))
    else:
        apply("assign", "a", value, out=target, casts=True)


def activation(name: str | None, of: str) -> str:
    if name is not None and name not in ACTIVATIONS:
        raise ValueError(f"the activation is one of {', '.join(ACTIVATIONS)}, not {name!r}")
    return ACTIVATIONS[name].replace("X", of) if name else of


def maximum(a: Operand, b: Operand) -> Array:
    """A NaN wins, as in NumPy."""
    return apply("maximum", "a > b || a != a ? a : b", a, b)


def minimum(a: Operand, b: Operand) -> Array:
    return apply("minimum", "a < b || a != a ? a : b", a, b)


def exp(x: Array) -> Array:
    return apply("exp", "exp(a)", x, gives_reals=True)


def log(x: Array) -> Array:
    return apply("log", "log(a)", x, gives_reals=True)


def sqrt(x: Array) -> Array:
    return apply("sqrt", "sqrt(a)", x, gives_reals=True)


def tanh(x: Array) -> Array:
    return apply("tanh", activation("tanh", "a"), x, gives_reals=True)


def sigmoid(x: Array) -> Array:
    return apply("sigmoid", activation("sigmoid", "a"), x, gives_reals=True)


def gelu(x: Array) -> Array:
    return apply("gelu", activation("gelu", "a"), x, gives_reals=True)


def relu(x: Array) -> Array:
    return apply("relu", activation("relu", "a"), x)
