"""Arithmetic on shapes and strides. Strides count elements, and may be negative."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import SupportsIndex

Shape = tuple[int, ...]
ShapeLike = SupportsIndex | Sequence[SupportsIndex]


def as_tuple(numbers: ShapeLike) -> Shape:
    if isinstance(numbers, Sequence):
        return tuple(map(operator.index, numbers))
    return (operator.index(numbers),)


@functools.lru_cache(maxsize=1024)
def packed(shape: Shape) -> Shape:
    return tuple(math.prod(shape[axis + 1:]) for axis in range(len(shape)))


def is_packed(shape: Shape, strides: Shape) -> bool:
    wanted = packed(shape)
    return strides == wanted or 0 in shape or all(
        length == 1 or a == b for length, a, b in zip(shape, strides, wanted))


def axis_of(axis: int, rank: int) -> int:
    if not hasattr(axis, "__index__"):
        raise TypeError(f"an axis is one whole number, not {axis!r}")
    if not -rank <= axis < rank:
        raise ValueError(f"an array of {rank} dimensions has no axis {axis}")
    return axis % rank


def resized(size: int, wanted: Shape) -> Shape:
    known = math.prod(length for length in wanted if length != -1)
    shape = tuple(size // known if length == -1 and known else length for length in wanted)
    if wanted.count(-1) > 1 or min(shape, default=0) < 0 or math.prod(shape) != size:
        raise ValueError(f"{size} elements do not fit the shape {wanted}")
    return shape


def broadcast(shape: Shape, strides: Shape, target: Shape) -> Shape:
    """The strides that repeat an array to fill `target`."""
    extra = len(target) - len(shape)
    if extra < 0 and shape[0] == 1:
        return broadcast(shape[1:], strides[1:], target)
    if extra < 0 or any(own not in (1, length) for own, length in zip(shape, target[extra:])):
        raise ValueError(f"the shape {shape} does not broadcast to {target}")
    return (0,) * extra + tuple(0 if own == 1 else step for own, step in zip(shape, strides))


def _spell_out(index: object, rank: int) -> list[object]:
    parts = list(index) if isinstance(index, tuple) else [index]
    gaps = [at for at, part in enumerate(parts) if part is Ellipsis] or [len(parts)]
    missing = rank - sum(part is not None and part is not Ellipsis for part in parts)
    if missing < 0 or len(gaps) > 1:
        raise IndexError(f"too many indices for an array of {rank} dimensions")
    parts[gaps[0]:gaps[0] + 1] = [slice(None)] * missing
    return parts


def select(shape: Shape, strides: Shape, index: object) -> tuple[Shape, Shape, int]:
    """NumPy's basic indexing: the new shape and strides, and the first element's offset."""
    kept, offset, axes = [], 0, zip(shape, strides)
    for part in _spell_out(index, len(shape)):
        length, step = (1, 0) if part is None else next(axes)
        if part is None or isinstance(part, slice):
            chosen = range(length)[part or slice(None)]
            kept.append((len(chosen), step * chosen.step if len(chosen) > 1 else step))
            offset += step * chosen.start if chosen else 0
        elif isinstance(part, bool) or not hasattr(part, "__index__") or getattr(
                part, "shape", None):
            raise TypeError(f"an index is a number, slice, None or ..., not {type(part).__name__}")
        elif -length <= operator.index(part) < length:
            offset += step * (operator.index(part) % length)
        else:
            raise IndexError(f"the index {part} is outside an axis of length {length}")
    return tuple(length for length, _ in kept), tuple(step for _, step in kept), offset


def merged(shape: Shape, all_strides: Sequence[Shape]) -> list[tuple[int, Shape]]:
    """The fewest axes that walk several arrays alike: each one's length, and its strides."""
    axes: list[tuple[int, Shape]] = []
    for length, *steps in zip(shape, *all_strides):
        if axes and axes[-1][1] == tuple(length * step for step in steps):
            axes[-1] = axes[-1][0] * length, tuple(steps)
        elif length != 1:
            axes.append((length, tuple(steps)))
    return axes
