"""A connection to the daemon, and all that is made from one."""

from __future__ import annotations

import collections
import contextlib
import contextvars
import math
import numbers
import os
import sys
import threading
import weakref
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np

from . import _native, dtypes, handoff, shapes, sharing, streams
from .array import Array
from .errors import ContextLost, Error
from .modules import Kernel, Module

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

    from .layers import Plan
    from .waiting import Waiters

Path = str | os.PathLike[str]


class Device(NamedTuple):
    id: str
    name: str
    arch: str
    pci_address: str
    compute_units: int
    total_memory: int
    free_memory: int  # within this process's quotas
    context_memory: int  # in the arrays of all clients of the context
    protects: bool  # its memory outlives a fault, and can be read-only and exported


class Recovery(NamedTuple):
    reason: str  # empty if nothing had happened
    half_done: tuple[str, ...]  # calls whose results are undefined
    dropped: int  # the calls behind those, which never ran
    lost: tuple[str, ...]  # what else could not be kept


_PRIORITIES = {"high": -1, "normal": 0, "low": 1}
_NOTHING = Recovery("", (), 0, ())
# The thread or task that has last queued work. A new task starts with its creator's.
_queuer: contextvars.ContextVar[object] = contextvars.ContextVar("queuer")


class Gpu:
    """Any thread may use it, and so may a child of fork, which connects by itself."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._options = options
        self._is_closed = False
        # The checks find a use after free only if the memory was freed.
        self._largest_spare = 0 if options["check"] or os.environ.get("GPUD_CHECK") else 256 << 10
        self._held_for_children: list[sharing.Inheritance] = []
        self._lock = threading.RLock()
        self._on_close: Callable[[], object] | None = None
        self._kernels: dict[str, Kernel] = {}  # generated ones, by source
        self._connection: _native.Connection | None = None
        # The latest recovery, and the one that each thread or task has been told of.
        self._recovery = _NOTHING
        self._told: weakref.WeakKeyDictionary[Any, Recovery] = weakref.WeakKeyDictionary()
        self._forget_connection()
        device = self.device
        self._kind, self._pci_address = device.id.partition(":")[0], device.pci_address
        # "any" must not pick another device in a child.
        self._options["device"] = device.id
        self._default_stream = streams.Stream(self, is_default=True)
        instances.add(self)

    def _forget_connection(self) -> None:
        if self._connection:
            self._connection.close()
        while self._held_for_children:
            self._held_for_children.pop().pipe.close()
        self._connection = None
        self._plans: dict[object, Plan] = {}
        self._waiters: Waiters | None = None
        self._shares = False  # another process may hold one of its writable arrays
        self._has_given_up = False  # its last wait has ended in Ctrl-C or a fault
        handoff.kept.discard(self)
        self._in_transit: collections.deque[sharing.Ticket] = collections.deque()
        self._chores: collections.deque[Callable[[], None]] = collections.deque()
        # Downloads into these were abandoned, and may still arrive.
        self._abandoned: collections.deque[tuple[streams.Event, object]] = collections.deque()

    def _live(self) -> _native.Connection:
        if self._connection:
            return self._connection
        with self._lock:
            if self._is_closed:
                raise ValueError("this connection to gpud is closed")
            self._connection = self._connection or _native.Connection(**self._options)
            return self._connection

    def _collect(self) -> _native.Connection:
        """Frees what the garbage collector has left, which itself may not wait."""
        connection = self._live()
        if self._in_transit:
            sharing.release_arrived(self)
        if self._held_for_children:
            sharing.release_inherited(self)
        if self._abandoned:
            self._release_abandoned()
        while self._chores:
            with contextlib.suppress(IndexError):  # another thread has taken it
                self._chores.popleft()()
        connection.collect()
        return connection

    def _release_abandoned(self) -> None:
        with contextlib.suppress(IndexError, Error):
            while True:
                event, _ = oldest = self._abandoned.popleft()
                if not _native.wait(self._live(), _native.EVENT, event._id, 0):
                    self._abandoned.append(oldest)
                    return

    def _note_user(self) -> object:
        """Returns the running task, or else the thread."""
        asyncio = sys.modules.get("asyncio.tasks")
        in_loop = asyncio and asyncio.events._get_running_loop()
        user = asyncio and in_loop and asyncio.current_task() or threading.current_thread()
        self._told.setdefault(user, self._recovery)
        return user

    def _note_work(self) -> None:
        _queuer.set(self._note_user())

    def _who_waits(self) -> tuple[object, object]:
        """With the one that has handed it the wait, as asyncio.wait_for and to_thread do."""
        user = self._note_user()
        return user, _queuer.get(user)

    def _check_told(self, users: tuple[object, object]) -> None:
        """One thread's recovery must not hide from another that its work is gone."""
        with self._lock:
            if any(self._told.get(user, self._recovery) is not self._recovery for user in users):
                raise ContextLost(f"{self._recovery.reason}; each thread and task that has used "
                                  "the connection must call recover()", "GPUD_CONTEXT_LOST")

    def _show_output(self) -> None:
        if self._connection and (text := _native.take_output(self._connection)) and sys.stdout:
            sys.stdout.write(text)

    @property
    def device(self) -> Device:
        self._live().drop_spares()  # the figures should not count them
        return Device(*self._collect().device())

    def array(self, data: ArrayLike | Array, dtype: DTypeLike = None) -> Array:
        """A copy on the device."""
        if isinstance(data, Array) and data.gpu is self:
            return data.astype(data.dtype if dtype is None else dtype)
        host = dtypes.to_host(data.numpy() if isinstance(data, Array) else data,
                              data.dtype if isinstance(data, Array) and dtype is None else dtype)
        array = Array.empty(self, host.shape, host.dtype)
        array._upload(host)
        return array

    def zeros(self, shape: shapes.ShapeLike, dtype: DTypeLike = np.float32) -> Array:
        array = Array.zeros(self, shapes.as_tuple(shape), dtypes.resolve(dtype))
        if streams.current(self)._captures:  # each launch of the graph starts from zeros
            Array(array._buffer, (array.nbytes,), np.dtype("u1"))[...] = 0
        return array

    def pinned(self, shape: shapes.ShapeLike, dtype: DTypeLike = np.float32) -> Array:
        """Zeros in the host's memory, which kernels use in place, as NumPy does through `.host`."""
        return Array.zeros(self, shapes.as_tuple(shape), dtypes.resolve(dtype), is_pinned=True)

    @overload
    def shared(self, name: str, load: Callable[[], dtypes.HostArray], *,
               persistent: bool = False) -> Array: ...

    @overload
    def shared(self, name: str, load: Callable[[], Mapping[str, ArrayLike]], *,
               persistent: bool = False) -> dict[str, Array]: ...

    def shared(self, name: str, load: Callable[[], Any], *, persistent: bool = False) -> Any:
        """The same read-only array, or dict of them, in every process. Only one runs `load`."""
        return sharing.shared(self, name, load, persistent)

    def unshare(self, name: str) -> None:
        """The next `shared` loads anew. Those who have the arrays keep them."""
        _native.unpublish(self._live(), name)

    def compile(self, source: str, *, name: Path = "source.hip", options: Sequence[str] = (),
                kernels: Sequence[str] = ()) -> Module:
        """Compiles HIP. `options` are such as "-DN=4", and `kernels` are template instances."""
        if not isinstance(source, str):
            raise TypeError(f"the source is text, not {type(source).__name__}; see compile_file")
        return Module.compile(self, source, os.fsencode(name), options, kernels)

    def compile_file(self, path: Path, *, options: Sequence[str] = (),
                     kernels: Sequence[str] = ()) -> Module:
        return Module.compile(self, None, os.fsencode(os.path.abspath(path)), options, kernels)

    def load(self, path: Path) -> Module:
        """Loads a code object, such as one from `gpuctl compile`."""
        file = os.fsencode(os.path.abspath(path))
        return Module(self, lambda connection: _native.load(connection, file))

    def stream(self, priority: int = 0) -> streams.Stream:
        """A priority below 0 is high, and one above 0 is low."""
        return streams.Stream(self, priority)

    def event(self) -> streams.Event:
        return streams.Event(self)

    def graph(self) -> streams.Graph:
        return streams.Graph(self)

    def wait(self, timeout: float | None = None) -> None:
        """Waits for the work of all streams, and raises its error."""
        self._default_stream.wait(timeout)

    def __await__(self) -> Generator[Any, None, None]:
        return self._default_stream.__await__()

    def recover(self) -> Recovery:
        """After ContextLost, gives all arrays and kernels back, and says what was cut off."""
        user = self._note_user()
        _queuer.set(user)
        self._has_given_up = False
        with self._lock:
            if (recovery := self._recover()).reason:
                self._recovery = recovery
            told, self._told[user] = self._told[user], self._recovery
            return _NOTHING if told is self._recovery else self._recovery

    def _recover(self) -> Recovery:
        try:
            return Recovery(*self._live().recover())
        except Error as error:
            if not isinstance(error, ContextLost) and error.status != "GPUD_DISCONNECTED":
                raise
            self._forget_connection()
            self._live()
            return Recovery(str(error), (), 0, (
                "the connection is new: only persistent arrays are left, and modules start anew",))

    def close(self) -> None:
        """Frees all that it has. Work that has not started is dropped, unless another process may
        hold the arrays that it writes."""
        try:
            handoff.finish_shared_work(self)
        finally:
            self._close()

    def _close(self) -> None:
        self._is_closed = True
        if self._waiters:
            self._waiters.fail(ValueError("this connection to gpud is closed"))
        self._forget_connection()
        if self._on_close:
            self._on_close()

    def __enter__(self) -> Gpu:
        return self

    def __exit__(self, exception: object, *details: object) -> None:
        (self.close if exception in (None, SystemExit) else self._close)()

    def __reduce__(self) -> tuple[Any, ...]:
        return sharing.find_gpu, (self._options,)

    def __repr__(self) -> str:
        return f"<gpud.Gpu {self._options['device']}{', closed' if self._is_closed else ''}>"


instances: weakref.WeakSet[Gpu] = weakref.WeakSet()


def connect(device: str | None = None, *, socket: Path | None = None, context: str | None = None,
            name: str | None = None, isolate: bool = False, check: bool = False,
            priority: int | str = 0, weight: int = 0, timeout: float = 0,
            memory_limit: int = 0) -> Gpu:
    """Joins the daemon. The options are gpud_connect's, with a kernel's `timeout` in seconds."""
    for option, value in dict(weight=weight, timeout=timeout, memory_limit=memory_limit).items():
        if not isinstance(value, numbers.Real):
            raise TypeError(f"{option} is a number, not {value!r}")
        if not 0 <= value < 2**63:
            raise ValueError(f"{option} cannot be {value}")
    if not isinstance(device, str | None):
        raise TypeError(f"the device is a text, such as 'hip:0' or 'cuda:1', not {device!r}")
    if isinstance(priority, str):
        if priority not in _PRIORITIES:
            raise ValueError(f"the priority is high, normal, low or a number, not {priority!r}")
        priority = _PRIORITIES[priority]
    return Gpu({"device": device, "socket": os.path.abspath(socket) if socket else None,
                "context": context, "name": name, "isolate": isolate, "check": check,
                "priority": priority, "weight": weight, "memory_limit": int(memory_limit),
                "timeout": min(math.ceil(timeout * 10**6), 2**63 // 1000)})


def _before_fork() -> None:
    for gpu in list(instances):
        if gpu._connection:
            sharing.prepare_fork(gpu)


def _in_child() -> None:
    sharing.forget_fork()
    for gpu in list(instances):
        gpu._lock = threading.RLock()
        gpu._told.clear()
        gpu._forget_connection()


os.register_at_fork(before=_before_fork, after_in_parent=sharing.finish_fork,
                    after_in_child=_in_child)
