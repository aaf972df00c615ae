"""Maps exported memory into this process's own GPU context, where PyTorch, CuPy and JAX see it.
CUDA's driver and HIP have the same calls for that, under two prefixes."""

from __future__ import annotations

import contextlib
import ctypes as c
import functools
from collections.abc import Iterator

from . import _native

_DESCRIPTOR_HANDLE = _DEVICE_LOCATION = _READ = 1
_READ_WRITE = 3
_ROCM_7_1 = 70100000
_LIBRARIES = {"cuda": ["libcuda.so.1"],
              "hip": ["libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"]}


class Driver:
    def __init__(self, kind: str, pci_address: str) -> None:
        self.is_cuda, self.pci_address = kind == "cuda", pci_address
        self.prefix = "cu" if self.is_cuda else "hip"
        self.library = self.open(_LIBRARIES[kind])
        number, self.context = c.c_int(), c.c_void_p()
        self.call("Init", 0)
        self.call("DeviceGetByPCIBusId", c.byref(number), pci_address.encode())
        self.number = number.value
        self.call("DevicePrimaryCtxRetain", c.byref(self.context), self.number)

    @staticmethod
    def open(names: list[str]) -> c.CDLL:
        for name in names:
            with contextlib.suppress(OSError):
                return c.CDLL(name)
        raise BufferError(f"DLPack needs the GPU's own runtime, but {names[0]} does not load")

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.library, self.prefix + name)(*arguments):
            raise BufferError(f"DLPack needs the GPU in this process too, but {self.prefix}{name} "
                              f"fails with error {status}")

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        suffix = "_v2" * self.is_cuda
        self.call("CtxPushCurrent" + suffix, self.context)
        try:
            yield
        finally:
            self.call("CtxPopCurrent" + suffix, c.byref(c.c_void_p()))

    def handle_of(self, fd: int) -> object:
        """ROCm up to 7.0 takes a pointer to the descriptor."""
        version = c.c_int(_ROCM_7_1)
        if not self.is_cuda:
            self.call("RuntimeGetVersion", c.byref(version))
        return c.c_void_p(fd) if version.value >= _ROCM_7_1 else c.byref(c.c_int(fd))

    def map(self, fd: int, size: int, read_only: bool) -> int:
        memory, address, length, zero = c.c_void_p(), c.c_void_p(), c.c_size_t(size), c.c_size_t(0)
        access = (c.c_int * 3)(_DEVICE_LOCATION, self.number, _READ if read_only else _READ_WRITE)
        with self.entered(), contextlib.ExitStack() as always, contextlib.ExitStack() as undo:
            self.call("MemImportFromShareableHandle", c.byref(memory), self.handle_of(fd),
                      _DESCRIPTOR_HANDLE)
            always.callback(self.call, "MemRelease", memory)
            self.call("MemAddressReserve", c.byref(address), length, zero, zero, zero)
            undo.callback(self.call, "MemAddressFree", address, length)
            self.call("MemMap", address, length, zero, memory, zero)
            undo.callback(self.call, "MemUnmap", address, length)
            self.call("MemSetAccess", address, length, access, c.c_size_t(1))
            if read_only and not self.is_cuda and not _native.forbid_amd_writes(
                    self.pci_address, fd, address.value or 0, size):
                raise BufferError("this process's ROCm cannot map the array read-only; "
                                  "pass its copy()")
            undo.pop_all()
        return address.value or 0

    def unmap(self, address: int, size: int) -> None:
        self.wait()
        with self.entered():
            self.call("MemUnmap", c.c_void_p(address), c.c_size_t(size))
            self.call("MemAddressFree", c.c_void_p(address), c.c_size_t(size))

    def wait(self) -> None:
        """For every stream of every library in this process."""
        with self.entered():
            self.call("CtxSynchronize" if self.is_cuda else "DeviceSynchronize")


driver_for = functools.lru_cache(maxsize=None)(Driver)
