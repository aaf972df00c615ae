"""NumPy's types beside libgpud's and C++'s."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native

if TYPE_CHECKING:
    from numpy.typing import DTypeLike
    DType = np.dtype[Any]
    HostArray = np.ndarray[Any, DType]

# NumPy has no such type. This stands for it, and `Array.numpy` gives float32.
bfloat16: DType = np.dtype([("bfloat16", "u2")])
float32: DType = np.dtype("f4")

# By gpud_type, which counts from 1.
_TYPES: list[tuple[DTypeLike, str]] = [
    ("?", "bool"), ("i1", "signed char"), ("u1", "unsigned char"), ("i2", "short"),
    ("u2", "unsigned short"), ("i4", "int"), ("u4", "unsigned"), ("i8", "long long"),
    ("u8", "unsigned long long"), ("f2", "__half"), (bfloat16, "__hip_bfloat16"), ("f4", "float"),
    ("f8", "double")]
BY_CODE: dict[int, DType] = {code: np.dtype(name) for code, (name, _) in enumerate(_TYPES, 1)}
CODES: dict[DType, int] = {dtype: code for code, dtype in BY_CODE.items()}
_C_NAMES: dict[DType, str] = {np.dtype(name): c_name for name, c_name in _TYPES}


def resolve(dtype: DTypeLike) -> DType:
    """The type as an array on the device has it."""
    if isinstance(dtype, str) and dtype == "bfloat16":
        return bfloat16
    found: DType = np.dtype(dtype)
    if found in CODES:
        return found
    if found.name == "bfloat16":  # from the package ml_dtypes
        return bfloat16
    if found.hasobject or found.itemsize == 0 or found.subdtype:
        raise TypeError(f"an array on the device cannot hold {found}")
    return found.newbyteorder("=")


def name(dtype: DType) -> str:
    return "bfloat16" if dtype == bfloat16 else str(dtype)


def c_name(dtype: DType) -> str:
    if dtype not in _C_NAMES:
        raise TypeError(f"gpud computes with real numbers, and not with {dtype}")
    return _C_NAMES[dtype]


def is_real(dtype: DType) -> bool:
    return dtype.kind == "f" or dtype == bfloat16


def widened(dtype: DType) -> DType:
    """The type in which kernels compute with it."""
    return float32 if is_real(dtype) and dtype.itemsize == 2 else dtype


def address(array: HostArray) -> int:
    return int(array.__array_interface__["data"][0])


def convert(array: HostArray, dtype: DType) -> HostArray:
    """Of a contiguous array. A value that the type cannot hold is an Error."""
    result = np.empty(array.shape, dtype)
    _native.convert(address(result), CODES[dtype], address(array), CODES[array.dtype], array.size)
    return result


def to_host(data: object, dtype: DTypeLike = None) -> HostArray:
    """As the device takes it: contiguous, and in the machine's byte order."""
    if isinstance(data, np.ndarray) and np.any(getattr(data, "mask", False)):
        raise ValueError("the device has no masks, so fill the masked values first")
    target = None if dtype is None else resolve(dtype)
    if target is not None and target != bfloat16:
        return np.asarray(data, target, order="C")
    array = np.asarray(data, order="C")
    own = resolve(array.dtype)
    if own == bfloat16:
        return array.view(bfloat16)
    array = array.astype(own, copy=False)
    if target is not None:
        c_name(own)
        return convert(array, bfloat16)
    return array
