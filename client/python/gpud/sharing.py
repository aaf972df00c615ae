"""Arrays that several processes hold: `Gpu.shared`, multiprocessing and fork.

All three publish a buffer. Its name lasts while any client holds it, so a published event makes
both a lock that its holder's death releases, and a receipt."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import io
import os
import threading
import time
from collections.abc import Callable, Mapping
from multiprocessing.reduction import ForkingPickler
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native
from . import connection as connections
from . import dtypes, handoff
from .array import Array
from .errors import Error, NotFound
from .resource import Buffer, Resource
from .streams import Event

if TYPE_CHECKING:
    from .connection import Gpu

_npy: Any = np.lib.format

ALIGNMENT = 256
# A shared buffer's label is this, the offset of its table behind its arrays, and a random text.
LABEL = "python-arrays-1:"
PERSISTENT = ":persistent"  # ends the label of one that is
POLL_SECONDS = 0.01
# A context has 4,096 names for all its clients.
FORK_LIMIT = 256
# How long a process that ends waits for its arrays to arrive.
PARTING_SECONDS = 5


def _try_publish(gpu: Gpu, name: str) -> Event | None:
    event = Event(gpu, is_timed=False)
    try:
        _native.publish(gpu._live(), event._id, name)
    except Error as error:
        if error.status != "GPUD_EXISTS":
            raise
        return None
    return event


def _unpack(buffer: Buffer, table: list[Any]) -> Any:
    found = {key: Array(buffer, shape, _npy.descr_to_dtype(descr), None, offset, True)
             for key, shape, descr, offset in table}
    return found.get(None, found)


def _try_open(gpu: Gpu, name: str, persistent: bool) -> Any:
    try:
        buffer = Buffer.open(gpu, name)
    except NotFound:
        return None
    if not buffer.label.startswith(LABEL):
        raise Error(f"'{name}' is published, but not by Gpu.shared", "GPUD_EXISTS")
    if persistent and not buffer.label.endswith(PERSISTENT):
        raise Error(f"'{name}' is shared already, but is not persistent; unshare it first",
                    "GPUD_EXISTS")
    start = int(buffer.label.split(":")[1])
    text = Array(buffer, (buffer.size - start,), np.dtype("u1"), None, start).numpy().tobytes()
    return _unpack(buffer, ast.literal_eval(text.decode()))


def _store(gpu: Gpu, name: str, loaded: Any, persistent: bool) -> Any:
    parts: list[Any] = []
    table, end = [], 0
    for key, value in loaded.items() if isinstance(loaded, Mapping) else [(None, loaded)]:
        if not (isinstance(key, str) or value is loaded and hasattr(value, "shape")):
            raise TypeError("load must return an array, or a dict of them with texts for keys")
        part: Any = value if isinstance(value, Array) else dtypes.to_host(value)
        parts.append(part)
        table.append((key if key is None else str(key), part.shape,
                      _npy.dtype_to_descr(part.dtype), end))
        end += -(-part.nbytes // ALIGNMENT) * ALIGNMENT
    text = np.frombuffer(repr(table).encode(), "u1")
    buffer = Buffer.allocate(gpu, end + text.size)
    for part, (*_, offset) in zip([*parts, text], [*table, (end,)]):
        Array(buffer, part.shape, part.dtype, None, offset)[...] = part
    gpu.wait()
    buffer.name, buffer.label = name, f"{LABEL}{end}:{os.urandom(8).hex()}{PERSISTENT * persistent}"
    _native.publish(gpu._live(), buffer._id, name, buffer.label, persistent, gpu.device.protects)
    return _unpack(buffer, table)


def shared(gpu: Gpu, name: str, load: Callable[[], Any], persistent: bool) -> Any:
    if not isinstance(name, str):
        raise TypeError(f"the name is a text, not {type(name).__name__}")
    lock_name = "loading-" + hashlib.sha256(name.encode()).hexdigest()
    while (found := _try_open(gpu, name, persistent)) is None:
        lock = _try_publish(gpu, lock_name)
        if lock:
            try:
                found = _try_open(gpu, name, persistent)
                return _store(gpu, name, load(), persistent) if found is None else found
            finally:
                del lock
                with contextlib.suppress(Error):
                    gpu._collect()
        time.sleep(POLL_SECONDS)
    return found


class Ticket(NamedTuple):
    """Keeps a buffer that was sent, until the receiver has it and removes the name."""
    name: str
    event: Event
    buffer: Buffer


def release_arrived(gpu: Gpu) -> None:
    """Looks at the oldest, and stops at the first that is still under way."""
    connection = gpu._live()
    with contextlib.suppress(IndexError):
        while True:
            ticket = gpu._in_transit.popleft()
            with contextlib.suppress(NotFound):
                Resource()._bind(connection, _native.EVENT,
                                 _native.open_event(connection, ticket.name))
                gpu._in_transit.append(ticket)
                return


def find_gpu(options: dict[str, Any]) -> Gpu:
    """This process's connection to the same context."""
    for gpu in list(connections.instances):
        if not gpu._is_closed and all(gpu._options[key] == options[key]
                                      for key in ("socket", "device", "context", "isolate")):
            return gpu
    return connections.Gpu(dict(options))


def _receive(gpu: Gpu, name: str, label: str, receipt: str, size: int, is_pinned: bool,
             *layout: Any) -> Array:
    buffer = Buffer(gpu, size, is_pinned)
    buffer.name, buffer.label = name, label
    # An exception here would stop a Pool, so it comes when the array is used.
    with contextlib.suppress(Error):
        buffer._refresh()
        _native.unpublish(gpu._live(), receipt)
    return Array(buffer, *layout)


def wait_for_receipts(gpu: Gpu) -> None:
    end = time.monotonic() + PARTING_SECONDS
    with contextlib.suppress(Error):
        while gpu._in_transit and time.monotonic() < end:
            time.sleep(POLL_SECONDS)
            release_arrived(gpu)
    gpu._in_transit.clear()


def _send(array: Array) -> tuple[Callable[..., Array], tuple[Any, ...]]:
    gpu, buffer, receipt = array.gpu, array._buffer, "receipt-" + os.urandom(12).hex()
    if gpu._options["isolate"]:
        raise ValueError("an array cannot leave a connection that was made with isolate=True")
    array._place()
    handoff.finish_work(gpu)
    handoff.note_sharing(gpu)
    try:
        name, event = buffer.publish(), _try_publish(gpu, receipt)
    except Error as error:
        if error.status != "GPUD_OVER_LIMIT":
            raise
        raise Error(f"{error}, and an array that has passed between processes has one until it is "
                    "freed; pass slices of one array, or numpy()", error.status) from None
    if event:
        gpu._in_transit.append(Ticket(receipt, event, buffer))
    return _receive, (gpu, name, buffer.label, receipt, buffer.size, buffer.is_pinned, array.shape,
                      array.dtype, array._steps, array._offset, array.read_only)


ForkingPickler.register(Array, _send)


class Inheritance(NamedTuple):
    """Keeps the arrays that a child has got, until it ends and so closes a pipe."""
    pipe: io.FileIO
    buffers: list[Buffer]


# The writing ends of the pipes for this thread's fork.
_fork = threading.local()


def prepare_fork(gpu: Gpu) -> None:
    """A child that uses an array which this has failed to publish is told that it is gone."""
    with contextlib.suppress(Error):
        held = [each for each in gpu._collect().handles() if isinstance(each, Resource)]
        buffers = sorted((each for each in held if isinstance(each, Buffer) and not each.module),
                         key=lambda each: -each.size)[:FORK_LIMIT]
        if buffers:
            reader, writer = os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)
            _fork.writers = [*getattr(_fork, "writers", ()), writer]
            gpu._held_for_children.append(Inheritance(io.FileIO(reader), buffers))
            handoff.finish_work(gpu)
        for buffer in buffers:
            buffer.publish()
        for each in held:
            each._prepare_fork()


def finish_fork() -> None:
    for writer in vars(_fork).pop("writers", ()):
        os.close(writer)


def forget_fork() -> None:
    """In the child, which leaves the writing ends open."""
    vars(_fork).clear()


def release_inherited(gpu: Gpu) -> None:
    """Looks at one child."""
    with contextlib.suppress(IndexError):
        inheritance = gpu._held_for_children.pop(0)
        if inheritance.pipe.read(1) is None:
            gpu._held_for_children.append(inheritance)
        else:
            inheritance.pipe.close()
