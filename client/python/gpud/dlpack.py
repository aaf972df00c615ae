"""Lends an array's memory to another library, with no copy."""

from __future__ import annotations

import contextlib
import mmap
import os
import weakref
from typing import TYPE_CHECKING

import numpy as np

from . import _native, dtypes
from .driver import Driver, driver_for

if TYPE_CHECKING:
    from .array import Array
    from .resource import Buffer

_CPU = 1
_DEVICE_TYPES = {"cuda": 2, "hip": 10}
_TYPE_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_BFLOAT = 4


def _driver(buffer: Buffer) -> Driver | None:
    gpu = buffer.gpu
    if buffer.is_pinned or gpu._kind == "cpu":
        return None
    return driver_for(gpu._kind, gpu._pci_address)


class Lease:
    """A buffer as this process maps it. The consumers' tensors keep it alive."""

    def __init__(self, buffer: Buffer, read_only: bool) -> None:
        self.buffer = buffer
        if buffer.is_pinned:
            self.map_host(buffer.map(), 0)
            return
        fd, offset, size = _native.export(buffer.gpu._live(), buffer._current_id())
        try:
            if driver := _driver(buffer):
                self.map_device(driver, driver.map(fd, size, read_only), size, read_only)
                self.address += offset
            else:
                # A consumer that ignores the read-only flag then writes to pages of its own.
                access = mmap.ACCESS_COPY if read_only else mmap.ACCESS_WRITE
                self.map_host(mmap.mmap(fd, size, access=access), offset)
        finally:
            os.close(fd)

    def map_host(self, memory: mmap.mmap, offset: int) -> None:
        self.memory = memory
        self.address = dtypes.address(np.frombuffer(memory, "u1")) + offset

    def map_device(self, driver: Driver, address: int, size: int, read_only: bool) -> None:
        buffer, self.address = self.buffer, address
        buffer._exports += not read_only

        def unmap() -> None:
            # A consumer's fault has broken its context, and then there is nothing to wait for.
            with contextlib.suppress(BufferError):
                driver.unmap(address, size)
            buffer._exports -= not read_only

        # That waits for the consumer's work, which the garbage collector must not.
        weakref.finalize(self, buffer.gpu._chores.append, unmap)


def wait_for_consumers(buffer: Buffer) -> None:
    if driver := _driver(buffer):
        driver.wait()


def device_of(array: Array) -> tuple[int, int]:
    driver = _driver(array._buffer)
    return (_DEVICE_TYPES[array.gpu._kind], driver.number) if driver else (_CPU, 0)


def export(array: Array, max_version: tuple[int, int] | None,
           wanted: tuple[int, int] | None) -> object:
    buffer, dtype, device = array._buffer, array.dtype, device_of(array)
    code = _BFLOAT if dtype == dtypes.bfloat16 else _TYPE_CODES.get(dtype.kind)
    if code is None:
        raise BufferError(f"DLPack has no type for {dtype}")
    if wanted is not None and tuple(wanted) != device:
        raise BufferError(f"the array lies on DLPack's device {device}, not on {wanted}")
    # PyTorch ends its process at a negative stride.
    if min(array._steps, default=0) < 0:
        raise BufferError("the array runs backwards; pass its copy()")
    array.gpu.wait()
    buffer._spare_size = 0
    lease = buffer.lease() if buffer.lease else None
    if not lease:
        lease = Lease(buffer, array.read_only)
        buffer.lease = weakref.ref(lease)
    # CuPy refuses the read-only flag. On a GPU the mapping itself refuses a write.
    return _native.dlpack(lease, lease.address + array._offset, device, code, 8 * dtype.itemsize,
                          array.shape + array._steps, bool(max_version and max_version[0] >= 1),
                          array.read_only and device[0] == _CPU)
