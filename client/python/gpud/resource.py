"""What has an id in the daemon. An id ends with its connection, as after a fork, so each object
can be asked to get a new one."""

from __future__ import annotations

import fcntl
import mmap
import os
import weakref
from typing import TYPE_CHECKING, Any

from . import _native
from .errors import Error

if TYPE_CHECKING:
    from .connection import Gpu

_LACKS_MEMORY = "GPUD_OUT_OF_MEMORY", "GPUD_OVER_LIMIT"


class Resource(_native.Handle):
    __slots__ = ()
    gpu: Gpu

    def _current_id(self) -> int:
        if self._connection is not self.gpu._live():
            self._refresh()
        return self._id

    def _refresh(self) -> None:
        raise Error(f"this {type(self).__name__.lower()} was lost with its connection, or was made "
                    "before a fork; make it again", "GPUD_INVALID_ID")

    def _prepare_fork(self) -> None:
        """Keeps what a child needs for `_refresh`."""


def _pin(connection: _native.Connection, size: int) -> int:
    """In a file of our own, so that NumPy's views keep their content when the buffer is gone."""
    size += -size % mmap.PAGESIZE
    fd = os.memfd_create("gpud-pinned", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
    try:
        os.ftruncate(fd, size)
        fcntl.fcntl(fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK)
        return _native.host_import(connection, fd, size)
    finally:
        os.close(fd)


class Buffer(Resource):
    """The memory of an array and its slices."""
    __slots__ = "gpu", "size", "is_pinned", "name", "label", "module", "lease"

    def __init__(self, gpu: Gpu, size: int, is_pinned: bool = False) -> None:
        self.gpu, self.size, self.is_pinned = gpu, size, is_pinned
        self.name: str | None = None  # once it is published
        self.label = ""  # tells it from a later buffer of that name
        self.module: tuple[Resource, str] | None = None  # whose variable it is
        self.lease: weakref.ref[Any] | None = None  # see dlpack.py

    @classmethod
    def allocate(cls, gpu: Gpu, size: int, is_pinned: bool = False) -> Buffer:
        if size >= 2**63:
            raise ValueError(f"no array can have {size} bytes")
        connection, buffer = gpu._collect(), cls(gpu, size, is_pinned)
        allocate = _pin if is_pinned else _native.alloc
        try:
            id = allocate(connection, size)
        except Error as error:
            if error.status not in _LACKS_MEMORY or not connection.drop_spares():
                raise
            id = allocate(gpu._collect(), size)
        buffer._bind(connection, _native.BUFFER, id)
        return buffer

    @classmethod
    def reuse(cls, gpu: Gpu, size: int) -> Buffer:
        """With any content. Its first work must go to the default stream, which waits for the
        last user's."""
        connection = gpu._collect()
        if id := _native.take_spare(connection, size):
            buffer = cls(gpu, size)
            buffer._bind(connection, _native.BUFFER, id)
        else:
            buffer = cls.allocate(gpu, size)
        buffer._spare_size = size if size <= gpu._largest_spare else 0
        return buffer

    @classmethod
    def open(cls, gpu: Gpu, name: str) -> Buffer:
        connection, buffer = gpu._collect(), cls(gpu, 0)
        buffer._bind(connection, _native.BUFFER, _native.open_buffer(connection, name))
        buffer.size, buffer.label = _native.describe_buffer(connection, buffer._id)
        buffer.name = name
        return buffer

    def publish(self) -> str:
        """Under a name that nobody can guess, unless it has one."""
        if self.module:
            raise TypeError("a module's variable cannot pass to another process; pass a copy")
        with self.gpu._lock:
            connection, id = self.gpu._live(), self._current_id()
            self._spare_size = 0
            if not self.name or _native.describe_buffer(connection, id)[1] != self.label:
                name = "array-" + os.urandom(12).hex()
                _native.publish(connection, id, name, name)
                self.name = self.label = name
            self._note_sharing()
        return self.name

    def _note_sharing(self) -> None:
        # The arrays of Gpu.shared have another label, and are read-only.
        if self.name == self.label:
            from .handoff import note_sharing
            note_sharing(self.gpu)

    def map(self) -> mmap.mmap:
        fd, offset = _native.host_export(self.gpu._live(), self._current_id())
        try:
            return mmap.mmap(fd, self.size, offset=offset)
        finally:
            os.close(fd)

    def _refresh(self) -> None:
        connection = self.gpu._live()
        if self.module:
            module, name = self.module
            self._bind(connection, _native.UNOWNED,
                       _native.find_variable(connection, module._current_id(), name))
            return
        try:
            id = _native.open_buffer(connection, self.name) if self.name else 0
        except LookupError:
            id = 0
        if id and _native.describe_buffer(connection, id)[1] != self.label:
            Resource()._bind(connection, _native.BUFFER, id)
            id = 0
        if not id:
            raise Error("this array's memory is gone: its connection was lost, or the process that "
                        "sent it has ended. A child of fork gets only its parent's 256 largest "
                        "arrays, and none while the parent has yet to recover", "GPUD_INVALID_ID")
        self._bind(connection, _native.BUFFER, id)
        self._note_sharing()
