"""Compiled code and its kernels."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native, dtypes, signature, streams
from .array import Array
from .errors import NotFound
from .resource import Buffer, Resource

if TYPE_CHECKING:
    from .connection import Gpu

_OPTIONS = "threads", "grid", "block", "shared_bytes", "stream"


class Module(Resource):
    """`module["name"]` is a kernel, also "ns::name" or a template instance such as "k<float>"."""

    def __init__(self, gpu: Gpu, build: Callable[[_native.Connection], int]) -> None:
        self.gpu, self._build = gpu, build
        self._found: dict[str, tuple[int, str, Any]] = {}
        self._at_fork: tuple[int, dict[str, dtypes.HostArray]] = 0, {}
        self._refresh()
        self.log, self.kernels, variables = _native.describe_module(gpu._live(), self._id)
        self._variables = {each.name: each for each in signature.read(variables)}

    @classmethod
    def compile(cls, gpu: Gpu, source: str | None, name: bytes, options: Sequence[str],
                kernels: Sequence[str]) -> Module:
        if isinstance(options, str) or isinstance(kernels, str):
            raise TypeError("options and kernels are lists of texts")
        lists = tuple(options), tuple(kernels)
        return cls(gpu, lambda connection: _native.compile(connection, source, name, *lists))

    def _refresh(self) -> None:
        connection = self.gpu._collect()
        self._bind(connection, _native.MODULE, self._build(connection))
        self._found = {}
        (parent, values), self._at_fork = self._at_fork, (0, {})
        if parent != os.getpid():
            for name, value in values.items():
                self._raw_variable(name)[...] = value

    def _prepare_fork(self) -> None:
        self._at_fork = os.getpid(), {
            name: self._raw_variable(name).numpy() for name in self._variables}

    def _find(self, name: str) -> tuple[int, str, Any]:
        id = self._current_id()
        if name not in self._found:
            self._found[name] = _native.find_kernel(self.gpu._live(), id, name)
        return self._found[name]

    def __getitem__(self, name: str) -> Kernel:
        return Kernel(self, name)

    def _raw_variable(self, name: str) -> Array:
        if name not in self._variables:
            raise NotFound(f"the module has no variable '{name}', but {list(self._variables)}",
                           "GPUD_NOT_FOUND")
        buffer = Buffer(self.gpu, self._variables[name].size)
        buffer.module = self, name
        return Array(buffer, (buffer.size,), np.dtype("u1"))

    def variable(self, name: str) -> Array:
        """A __device__ or __constant__ variable, as a flat array. A struct is one of bytes."""
        raw, variable = self._raw_variable(name), self._variables[name]
        if variable.kind != signature.SCALAR:
            return raw
        dtype = dtypes.BY_CODE[variable.type]
        return Array(raw._buffer, (raw.size // dtype.itemsize,), dtype)


class Kernel(_native.Launcher):
    """Call it with its arguments, by position or name, and with `threads=` or `grid=`. It also
    takes `block=`, `shared_bytes=` and `stream=`. The launch is queued."""

    def __init__(self, module: Module, name: str) -> None:
        self.gpu, self.module, self.name = module.gpu, module, name
        self._takes_strides = False
        self._refresh()
        _, self.declaration, raw = module._find(name)
        self.parameters = signature.read(raw)
        # An array for a pointer to vectors must have whole ones, which only `_convert` checks.
        super().__init__(tuple(
            (each.kind, 0 if each.element_fields else each.type, each.is_const)
            for each in self.parameters), streams.innermost.get)

    def _refresh(self) -> None:
        self._bind(self.gpu._live(), _native.UNOWNED, self.module._find(self.name)[0])

    def _note_user(self) -> None:
        self.gpu._note_work()

    def _stream_id(self, stream: object) -> int:
        return streams.choose(self.gpu, stream)._current_id()

    def _order(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        named = {name: value for name, value in keywords.items() if name not in _OPTIONS}
        names = [parameter.name for parameter in self.parameters]
        rest = names[len(arguments):]
        if len(arguments) > len(names):
            raise TypeError(f"{self.declaration} takes {len(names)} arguments, "
                            f"not {len(arguments)}")
        for name in named.keys() - set(rest):
            raise TypeError(f"{self.declaration} has " + (
                f"two values for '{name}'" if name in names else f"no parameter '{name}'"))
        for position, name in enumerate(rest, len(arguments) + 1):
            if name not in named:
                raise TypeError(f"{self.declaration} lacks a value for {name or position!r}" +
                                "; that name is a launch's, so give it by position" * (
                                    name in _OPTIONS))
        return (*arguments, *map(named.get, rest))

    def _convert(self, index: int, value: Any) -> bytes | tuple[int, int]:
        parameter = self.parameters[index]
        try:
            if parameter.kind == signature.POINTER or (
                    parameter.kind == signature.OPAQUE and isinstance(value, Array)):
                if value is None:
                    return 0, 0
                array = signature.check_pointer(self.gpu, parameter, value, self._takes_strides)
                size = parameter.element_size
                if size > array.dtype.itemsize and (array.nbytes % size or array._offset % min(
                        size & -size, 16)):
                    raise ValueError(f"takes whole, aligned elements of {size} bytes")
                return array._place()
            return signature.pack(self.gpu, parameter, value)
        except (TypeError, ValueError) as error:
            if self._takes_strides:
                raise type(error)(f"the arrays' type {error}" if parameter.kind == signature.SCALAR
                                  else "the arrays belong to different connections") from None
            raise type(error)(f"{self.name}: the parameter {parameter.name or index + 1!r} "
                              f"({parameter.type_name}) {error}") from None

    def __repr__(self) -> str:
        return f"<gpud.Kernel {self.declaration}>"
