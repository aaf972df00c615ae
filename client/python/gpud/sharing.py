"""Arrays that several processes hold: `Gpu.shared`, multiprocessing and fork.

All three publish a buffer. Its name lasts while any client holds it, so a published event makes
both a lock that its holder's death releases, and a receipt."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import os
import time
from collections.abc import Callable, Mapping
from multiprocessing.reduction import ForkingPickler
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native
from . import connection as connections
from . import dtypes
from .array import Array
from .errors import Error, NotFound
from .resource import Buffer, Resource
from .streams import Event

if TYPE_CHECKING:
    from .connection import Gpu

ALIGNMENT = 256
# A shared buffer's label is this and the offset of its table, which lies behind its arrays.
LABEL = "python-arrays-1:"
POLL_SECONDS = 0.01
# A context has 4,096 names for all its clients.
FORK_LIMIT = 1024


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
    found = {key: Array(buffer, shape, np.lib.format.descr_to_dtype(descr), None, offset, True)
             for key, shape, descr, offset in table}
    return found.get(None, found)


def _try_open(gpu: Gpu, name: str) -> Any:
    try:
        buffer, label = Buffer.open(gpu, name)
    except NotFound:
        return None
    if not label.startswith(LABEL):
        raise Error(f"'{name}' is published, but not by Gpu.shared", "GPUD_EXISTS")
    start = int(label[len(LABEL):])
    text = Array(buffer, (buffer.size - start,), np.dtype("u1"), None, start).numpy().tobytes()
    return _unpack(buffer, ast.literal_eval(text.decode()))


def _store(gpu: Gpu, name: str, loaded: Any, persistent: bool) -> Any:
    parts, table, end = [], [], 0
    for key, value in loaded.items() if isinstance(loaded, Mapping) else [(None, loaded)]:
        if value is None or not (isinstance(key, str) or value is loaded):
            raise TypeError("load must return an array, or a dict of them with texts for keys")
        part = value if isinstance(value, Array) else dtypes.to_host(value)
        parts.append(part)
        table.append((key if key is None else str(key), part.shape,
                      np.lib.format.dtype_to_descr(part.dtype), end))
        end += -(-part.nbytes // ALIGNMENT) * ALIGNMENT
    text = np.frombuffer(repr(table).encode(), "u1")
    buffer = Buffer.allocate(gpu, end + text.size)
    for part, (*_, offset) in zip([*parts, text], [*table, (end,)]):
        Array(buffer, part.shape, part.dtype, None, offset)[...] = part
    gpu.wait()
    _native.publish(gpu._live(), buffer._id, name, f"{LABEL}{end}", persistent, gpu.device.protects)
    buffer.name = name
    return _unpack(buffer, table)


def shared(gpu: Gpu, name: str, load: Callable[[], Any], persistent: bool) -> Any:
    lock_name = "loading-" + hashlib.sha256(name.encode()).hexdigest()
    while (found := _try_open(gpu, name)) is None:
        if lock := _try_publish(gpu, lock_name):
            try:
                found = _try_open(gpu, name)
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


def _receive(gpu: Gpu, name: str, receipt: str, is_pinned: bool, *layout: Any) -> Array:
    try:
        buffer, _ = Buffer.open(gpu, name)
    except NotFound as error:
        raise NotFound("the array is gone: its sender must live until it has arrived",
                       error.status) from None
    buffer.is_pinned = is_pinned
    with contextlib.suppress(NotFound):
        _native.unpublish(gpu._live(), receipt)
    return Array(buffer, *layout)


def _send(array: Array) -> tuple[Callable[..., Array], tuple[Any, ...]]:
    gpu, buffer, receipt = array.gpu, array._buffer, "receipt-" + os.urandom(12).hex()
    if gpu._options["isolate"]:
        raise ValueError("an array cannot leave a connection that was made with isolate=True")
    array._place()
    gpu._default_stream._marked().wait()
    name = buffer.publish()
    if event := _try_publish(gpu, receipt):
        gpu._in_transit.append(Ticket(receipt, event, buffer))
    return _receive, (gpu, name, receipt, buffer.is_pinned, array.shape, array.dtype, array._steps,
                      array._offset, array.read_only)


ForkingPickler.register(Array, _send)


def prepare_fork(gpu: Gpu) -> None:
    """A child that uses an array which this has failed to publish is told that it is gone."""
    with contextlib.suppress(Error):
        held = [each for each in gpu._collect().handles() if isinstance(each, Resource)]
        buffers = [each for each in held if isinstance(each, Buffer) and not each.module]
        if buffers:
            gpu._default_stream._marked().wait()
        for each in held:
            each._prepare_fork()
        for buffer in sorted(buffers, key=lambda each: -each.size)[:FORK_LIMIT]:
            buffer.publish()
