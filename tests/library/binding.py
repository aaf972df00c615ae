"""libgpud through ctypes, as any foreign-function interface would see it: no macro, no compiler.
It is for calls that the Python package never makes, such as wrong ones."""

import contextlib
import ctypes as c
import os
import pathlib
import re

import sanitizer  # noqa: F401
from daemon import Status, program

LIBRARY_DIRECTORY = pathlib.Path(program("gpud")).resolve().parents[1] / "lib"
SHARED = LIBRARY_DIRECTORY / "libgpud.so.0"
NO_RING = 2
U64, TEXT, SIZE = c.c_uint64, c.c_char_p, c.c_size_t


def struct(**fields):
    return type("Struct", (c.Structure,), {"_fields_": list(fields.items())})


Dim3 = struct(x=U64, y=U64, z=U64)
Ref = struct(buffer=U64, offset=U64)
Arg = struct(kind=c.c_int, integer=c.c_int64, real=c.c_double, ref=Ref, data=c.c_void_p, size=U64)
Header = struct(path=TEXT, text=TEXT)
ConnectOptions = struct(struct_size=SIZE, socket=TEXT, device=TEXT, context=TEXT, flags=U64)
CompileOptions = struct(struct_size=SIZE, name=TEXT, options=c.POINTER(TEXT), option_count=SIZE,
                        headers=c.POINTER(Header), header_count=SIZE, kernels=c.POINTER(TEXT),
                        kernel_count=SIZE)
LaunchOptions = struct(struct_size=SIZE, grid=Dim3, threads=Dim3, block=Dim3, shared_bytes=U64,
                       stream=U64, start=U64, stop=U64)
ModuleInfo = struct(log=TEXT, kernel_count=SIZE, kernels=c.c_void_p, header_count=SIZE,
                    headers=c.POINTER(TEXT))

lib = c.CDLL(str(SHARED))
lib.gpud_error_message.restype = lib.gpud_type_name.restype = lib.gpud_status_name.restype = TEXT
lib.gpud_arg_int.restype = lib.gpud_arg_real.restype = lib.gpud_arg_buffer.restype = Arg


class Failure(Exception):
    def __init__(self, status):
        self.status, self.message = Status(status), lib.gpud_error_message().decode()
        super().__init__(f"{self.status.name}: {self.message}")


def call(name, *arguments):
    """Calls gpud_NAME. A Python integer goes as 64 bits."""
    converted = [U64(value) if isinstance(value, int) else value for value in arguments]
    if status := getattr(lib, "gpud_" + name)(*converted):
        raise Failure(status)


def create(name, *arguments):
    """For a function whose last parameter receives an id."""
    created = U64()
    call(name, *arguments, c.byref(created))
    return created.value


def options(kind, **fields):
    return c.byref(kind(c.sizeof(kind), **fields))


def array(kind, values):
    return (kind * len(values))(*values)


@contextlib.contextmanager
def connect(socket, flags=0):
    gpu = c.c_void_p()
    call("connect", options(ConnectOptions, socket=os.fsencode(socket), flags=flags), c.byref(gpu))
    try:
        yield gpu
    finally:
        lib.gpud_disconnect(gpu)


@contextlib.contextmanager
def failing(status, pattern=""):
    try:
        yield
    except Failure as failure:
        if failure.status != status or not re.search(pattern, failure.message):
            raise
    else:
        raise AssertionError(f"the call succeeded, instead of failing with {status.name}")
