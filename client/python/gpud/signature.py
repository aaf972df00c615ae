"""Checks a kernel's arguments against its parameters, and packs them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import dtypes
from .array import Array
from .errors import Error

if TYPE_CHECKING:
    from .connection import Gpu
    from .dtypes import DType

OPAQUE, SCALAR, POINTER, STRUCT = range(4)


class Parameter(NamedTuple):
    """As gpud_param."""
    name: str
    type_name: str
    kind: int
    type: int
    offset: int
    size: int
    length: int
    element_size: int
    is_const: bool
    fields: tuple[Parameter, ...]
    element_fields: tuple[Parameter, ...]


def read(raw: Any) -> tuple[Parameter, ...]:
    return tuple(Parameter._make((*each[:-2], read(each[-2]), read(each[-1]))) for each in raw)


def _numbers_in(dtype: DType, start: int = 0) -> Iterator[tuple[int, DType]]:
    if dtype.subdtype:
        for at in range(0, dtype.itemsize, dtype.base.itemsize):
            yield from _numbers_in(dtype.base, start + at)
    elif dtype.names and dtype.fields and dtype != dtypes.bfloat16:
        for name in dtype.names:
            yield from _numbers_in(dtype.fields[name][0], start + dtype.fields[name][1])
    elif dtype.kind == "c":
        part = np.dtype(f"f{dtype.itemsize // 2}")
        yield from ((start, part), (start + part.itemsize, part))
    else:
        yield start, dtype


def _numbers_of(fields: tuple[Parameter, ...]) -> list[tuple[int, DType]]:
    types = (dtypes.BY_CODE[field.type] if field.kind == SCALAR else np.dtype("u8")
             for field in fields)
    return [(field.offset + i * dtype.itemsize, dtype)
            for field, dtype in zip(fields, types) for i in range(field.length)]


def _holds(dtype: DType, pointer: Parameter) -> bool:
    """Whether the pointer may point into an array of that type."""
    if dtype in dtypes.CODES and pointer.type:
        # Plain char is signed on some devices and not on others.
        is_text = pointer.type_name.replace("const", "").split()[:1] == ["char"]
        return dtypes.CODES[dtype] == pointer.type or (is_text and dtype.itemsize == 1)
    if pointer.element_size == 0:
        return True
    if dtype.itemsize != pointer.element_size:
        return False
    own = sorted(_numbers_in(dtype), key=lambda number: number[0])
    if pointer.element_fields:
        return own == _numbers_of(pointer.element_fields)
    return not pointer.type or all(part == dtypes.BY_CODE[pointer.type] for _, part in own)


def check_pointer(gpu: Gpu, parameter: Parameter, value: object, takes_strides: bool) -> Array:
    if not isinstance(value, Array):
        raise TypeError(f"takes a gpud array or None, not {type(value).__name__}; see Gpu.array")
    if value.gpu is not gpu:
        raise ValueError("takes an array of the kernel's own connection")
    if takes_strides:
        return value
    if not _holds(value.dtype, parameter):
        raise TypeError(f"cannot take an array of {dtypes.name(value.dtype)}")
    if not value.contiguous:
        raise ValueError("takes a contiguous array; pass this one's copy()")
    if value.read_only and not parameter.is_const and parameter.kind == POINTER:
        raise ValueError("must point to const, to take a read-only array")
    return value


def _pack_number(parameter: Parameter, value: Any) -> bytes:
    dtype = dtypes.BY_CODE[parameter.type]
    number = value.item() if isinstance(value, (np.generic, np.ndarray)) and (
        value.ndim == 0) else value
    if not isinstance(number, (int, float)) or (
            isinstance(number, float) and not dtypes.is_real(dtype)):
        raise TypeError(f"takes {'a' if dtypes.is_real(dtype) else 'a whole'} number, "
                        f"not {type(value).__name__}")
    try:
        wide = "f8" if dtypes.is_real(dtype) else "i8" if number < 0 else "u8"
        return dtypes.convert(np.array(number, wide), dtype).tobytes()
    except (Error, OverflowError):
        raise ValueError(f"cannot hold {number}") from None


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """A struct's numbers and arrays in order, with names such as "items[1].x"."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, np.void) and value.dtype.names:
        value = [value[name] for name in value.dtype.names]
    if isinstance(value, Mapping):
        for name, part in value.items():
            yield from _leaves(part, f"{path}.{name}" if path else name)
    elif isinstance(value, (tuple, list, np.ndarray)):
        for index, part in enumerate(value):
            yield from _leaves(part, f"{path}[{index}]")
    else:
        yield path, value


def _in_order(parameter: Parameter, value: Mapping[str, Any]) -> list[Any]:
    """A field that is a vector or an array may be given as a sequence."""
    given = dict(_leaves(value))
    ordered: list[Any] = []
    for field in parameter.fields:
        start, _, last = field.name.rpartition(".")
        names = [field.name] if field.name in given else [
            name for name in given if name.startswith(field.name + "[")]
        if not names and len(last) == 1 and last in "xyzw":
            names = [name for name in [f"{start}[{'xyzw'.index(last)}]"] if name in given]
        if len(names) != field.length:
            raise TypeError(f"needs {field.length} value(s) for its field '{field.name}'")
        ordered += map(given.pop, names)
    if given:
        raise TypeError(f"has no field '{next(iter(given))}'")
    return ordered


def _pack_struct(gpu: Gpu, parameter: Parameter, value: Any) -> bytes:
    values = _in_order(parameter, value) if isinstance(value, Mapping) else [
        leaf for _, leaf in _leaves(value)]
    places = [(field, index) for field in parameter.fields for index in range(field.length)]
    if len(values) != len(places):
        raise TypeError(f"has {len(places)} values, not {len(values)}")
    packed = bytearray(parameter.size)
    for (field, index), leaf in zip(places, values):
        try:
            if field.kind == SCALAR:
                part = _pack_number(field, leaf)
            else:
                part = np.uint64(
                    0 if leaf is None else check_pointer(gpu, field, leaf, False).address).tobytes()
        except (TypeError, ValueError) as error:
            raise type(error)(f"has the field '{field.name}', which {error}") from None
        start = field.offset + index * len(part)
        packed[start:start + len(part)] = part
    return bytes(packed)


def pack(gpu: Gpu, parameter: Parameter, value: Any) -> bytes:
    """The bytes of an argument that is no pointer."""
    if parameter.kind == SCALAR:
        return _pack_number(parameter, value)
    if parameter.kind == STRUCT and not isinstance(value, bytes):
        return _pack_struct(gpu, parameter, value)
    packed = value.tobytes() if isinstance(value, (np.generic, np.ndarray)) else value
    if not isinstance(packed, bytes) or len(packed) != parameter.size:
        raise TypeError(f"takes {parameter.size} bytes, or a NumPy value of that size")
    return packed
