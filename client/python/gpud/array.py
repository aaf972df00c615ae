"""An array on the device. Its operations are queued, and only `numpy` waits."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native, dtypes, elementwise, layers, reductions, shapes, streams
from .errors import Error
from .resource import Buffer

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

    from .connection import Gpu
    from .dtypes import DType, HostArray
    from .elementwise import Operand
    from .shapes import Shape


def _operator(expression: str, in_place: bool = False) -> Callable[[Array, Operand], Array]:
    name = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}[expression.split()[1]]

    def apply(self: Array, other: Operand) -> Array:
        return elementwise.apply(name, expression, self, other, out=self if in_place else None,
                                 gives_reals="/" in expression)
    return apply


def _size_of(shape: Shape, dtype: DType) -> int:
    if shape and min(shape) < 0:
        raise ValueError(f"a shape has no negative length, as {shape} has")
    return max(math.prod(shape) * dtype.itemsize, 1)


class Array(_native.View):
    """Made by `Gpu.array`, `zeros`, `pinned` and `shared`. Slices share their array's memory."""
    __slots__ = "gpu", "shape", "dtype", "read_only", "contiguous", "_steps", "__weakref__"
    # So that `numpy_array + array` comes here, and gets a clear error.
    __array_ufunc__ = None
    _buffer: Buffer

    def __init__(self, buffer: Buffer, shape: Shape, dtype: DType, steps: Shape | None = None,
                 offset: int = 0, read_only: bool = False) -> None:
        self.gpu, self.shape, self.dtype, self.read_only = buffer.gpu, shape, dtype, read_only
        self._steps = shapes.packed(shape) if steps is None else steps
        self.contiguous = steps is None or shapes.is_packed(shape, steps)
        _native.View.__init__(self, buffer, offset,
                              dtypes.CODES.get(dtype, 0) if self.contiguous else 0, read_only)

    @classmethod
    def zeros(cls, gpu: Gpu, shape: Shape, dtype: DType, is_pinned: bool = False) -> Array:
        return cls(Buffer.allocate(gpu, _size_of(shape, dtype), is_pinned), shape, dtype)

    @classmethod
    def empty(cls, gpu: Gpu, shape: Shape, dtype: DType) -> Array:
        """For a result that the current stream is about to write whole."""
        if not streams.current(gpu)._is_default:
            return cls.zeros(gpu, shape, dtype)
        return cls(Buffer.reuse(gpu, _size_of(shape, dtype)), shape, dtype)

    def _view(self, shape: Shape, steps: Shape | None, first: int = 0) -> Array:
        return Array(self._buffer, shape, self.dtype, steps,
                     self._offset + first * self.dtype.itemsize, self.read_only)

    def _place(self) -> tuple[int, int]:
        """For work that is about to be queued."""
        buffer = self._buffer
        if buffer._exports:
            from . import dlpack
            dlpack.wait_for_consumers(buffer)
        return buffer._current_id(), self._offset

    def _packed(self) -> Array:
        return self if self.contiguous else self.copy()

    def _copy_bytes(self, to: tuple[int, int], source: tuple[int, int]) -> streams.Stream:
        stream = streams.current(self.gpu)
        if size := self.nbytes:
            _native.copy(self.gpu._live(), to, source, size, stream._current_id())
        return stream

    def _upload(self, host: HostArray) -> None:
        self.gpu._note_work()
        self._copy_bytes(self._place(), (0, dtypes.address(host)))

    def _start_download(self) -> tuple[HostArray, streams.Stream]:
        source, host = self._packed(), np.empty(self.shape, self.dtype)
        return host, self._copy_bytes((0, dtypes.address(host)), source._place())

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def strides(self) -> Shape:
        """In bytes, as NumPy's."""
        return tuple(step * self.dtype.itemsize for step in self._steps)

    @property
    def address(self) -> int:
        """Where kernels see its first element, for structs and tables of pointers."""
        return _native.address(self.gpu._live(), self._place())

    @property
    def host(self) -> HostArray:
        """A pinned array's own memory. Wait for the kernels that use it first."""
        if not self._buffer.is_pinned:
            raise TypeError("only an array from Gpu.pinned lies in the host's memory; see numpy()")
        return np.ndarray(self.shape, self.dtype, self._buffer.map(), self._offset, self.strides)

    def numpy(self) -> HostArray:
        """A copy on the host, once the stream's work is done. bfloat16 becomes float32."""
        users = self.gpu._who_waits()
        host, stream = self._start_download()
        try:
            stream.wait()
        except BaseException as cause:
            self._abandon(host, stream, cause)
            raise
        return self._arrived(host, users)

    async def numpy_async(self) -> HostArray:
        users = self.gpu._who_waits()
        host, stream = self._start_download()
        try:
            await stream
        except BaseException as cause:
            self._abandon(host, stream, cause)
            raise
        return self._arrived(host, users)

    def _arrived(self, host: HostArray, users: tuple[object, object]) -> HostArray:
        self.gpu._check_told(users)
        return dtypes.convert(host, dtypes.float32) if self.dtype == dtypes.bfloat16 else host

    def _abandon(self, host: HostArray, stream: streams.Stream, cause: BaseException) -> None:
        if not isinstance(cause, Error):
            with contextlib.suppress(Error, ValueError):  # then the download is dropped too
                self.gpu._abandoned.append((streams.Event(self.gpu, False).record(stream), host))

    def item(self) -> Any:
        return self.numpy().item()

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __format__(self, specification: str) -> str:
        return format(self.item(), specification) if specification else repr(self)

    def __bool__(self) -> bool:
        return bool(self.numpy())

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("an array on the device reaches NumPy only as a copy")
        return np.asarray(self.numpy(), dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array with no dimension has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, index: object) -> Array:
        return self._view(*shapes.select(self.shape, self._steps, index))

    def __setitem__(self, index: object, value: Array | ArrayLike) -> None:
        elementwise.assign(self[index], value)

    def reshape(self, *shape: Any) -> Array:
        """A view if it is contiguous, and otherwise a copy."""
        wanted = shapes.as_tuple(shape[0] if len(shape) == 1 else shape)
        return self._packed()._view(shapes.resized(self.size, wanted), None)

    def transpose(self, *axes: Any) -> Array:
        given = shapes.as_tuple(axes[0] if len(axes) == 1 else axes) or range(self.ndim)[::-1]
        order = [shapes.axis_of(axis, self.ndim) for axis in given]
        if sorted(order) != list(range(self.ndim)):
            raise ValueError(f"{tuple(given)} is no order of {self.ndim} axes")
        return self._view(tuple(self.shape[axis] for axis in order),
                          tuple(self._steps[axis] for axis in order))

    def swapaxes(self, first: int, second: int) -> Array:
        order = list(range(self.ndim))
        first, second = shapes.axis_of(first, self.ndim), shapes.axis_of(second, self.ndim)
        order[first], order[second] = second, first
        return self.transpose(order)

    @property
    def T(self) -> Array:
        return self.transpose()

    def astype(self, dtype: DTypeLike) -> Array:
        """A contiguous copy."""
        result = Array.empty(self.gpu, self.shape, dtypes.resolve(dtype))
        elementwise.assign(result, self)
        return result

    def copy(self) -> Array:
        return self.astype(self.dtype)

    # numpy.sum and numpy.max call these, and always give `out`.
    def sum(self, axis: int | None = None, keepdims: bool = False, *, out: None = None) -> Array:
        return reductions.reduce("sum", self, axis, keepdims, out)

    def max(self, axis: int | None = None, keepdims: bool = False, *, out: None = None) -> Array:
        return reductions.reduce("max", self, axis, keepdims, out)

    __add__ = __radd__ = _operator("a + b")
    __mul__ = __rmul__ = _operator("a * b")
    __sub__, __rsub__ = _operator("a - b"), _operator("b - a")
    __truediv__, __rtruediv__ = _operator("a / b"), _operator("b / a")
    __iadd__, __isub__ = _operator("a + b", True), _operator("a - b", True)
    __imul__, __itruediv__ = _operator("a * b", True), _operator("a / b", True)

    def __neg__(self) -> Array:
        return elementwise.apply("negate", "-a", self)

    def __matmul__(self, other: Array) -> Array:
        return layers.matmul(self, other)

    def __rmatmul__(self, other: Array) -> Array:
        return layers.matmul(other, self)

    def __eq__(self, other: object) -> bool:
        """Python's own answer, whether they are one object, would pass for a comparison."""
        raise TypeError("gpud does not compare arrays; compare their numpy()")

    def __dlpack_device__(self) -> tuple[int, int]:
        from . import dlpack  # ctypes is slow to import
        return dlpack.device_of(self)

    def __dlpack__(self, *, stream: object = None, max_version: tuple[int, int] | None = None,
                   dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> object:
        """It waits for gpud's work on the host, which suits any `stream` of the consumer's."""
        from . import dlpack
        return dlpack.export(self.copy() if copy else self, max_version, dl_device)

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    def __reduce__(self) -> str:
        raise TypeError("only multiprocessing can pickle an array on the device, by reference; "
                        "to save it, pickle its numpy()")

    def __repr__(self) -> str:
        return (f"<gpud.Array {dtypes.name(self.dtype)}{list(self.shape)}"
                f"{', read-only' if self.read_only else ''} on {self.gpu._options['device']}>")
