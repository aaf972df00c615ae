"""Streams, events and graphs. Work goes to the stream of the innermost `with`, which each thread
and each asyncio task has for itself, or else to the default stream."""

from __future__ import annotations

import contextvars
import math
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

from . import _native
from .errors import ContextLost, Error
from .resource import Resource

if TYPE_CHECKING:
    from .connection import Gpu

innermost: contextvars.ContextVar[Stream | None] = contextvars.ContextVar("stream", default=None)
_entered: contextvars.ContextVar[tuple[Stream, ...]] = contextvars.ContextVar("streams", default=())


def current(gpu: Gpu) -> Stream:
    """For work that is about to be queued."""
    gpu._note_user()
    for stream in reversed(_entered.get()):
        if stream.gpu is gpu:
            return stream
    return gpu._default_stream


def _set_entered(streams: tuple[Stream, ...]) -> None:
    _entered.set(streams)
    innermost.set(streams[-1] if streams else None)


def choose(gpu: Gpu, stream: object) -> Stream:
    if stream is None:
        return current(gpu)
    if not isinstance(stream, Stream) or stream.gpu is not gpu:
        raise TypeError(f"stream= takes a stream of the same connection, not {stream!r}")
    gpu._note_user()
    return stream


def _wait(resource: Resource, kind: int, timeout: float | None) -> bool:
    gpu, users = resource.gpu, resource.gpu._who_waits()
    limit = () if timeout is None or timeout > 10**9 else (max(math.ceil(timeout * 10**6), 0),)
    try:
        is_done = _native.wait(gpu._collect(), kind, resource._current_id(), *limit)
        gpu._check_told(users)
    except (ContextLost, KeyboardInterrupt):
        gpu._has_given_up = True
        raise
    finally:
        gpu._show_output()
    gpu._has_given_up &= not is_done
    return is_done


class Stream(Resource):
    """Its work runs in order, beside that of other streams. The default stream waits for them all,
    and they for it. A `with` ends when its work has."""

    def __init__(self, gpu: Gpu, priority: int = 0, is_default: bool = False,
                 captures: bool = False) -> None:
        self.gpu, self._priority, self._is_default = gpu, priority, is_default
        # Such a one is not ordered against the default stream, so other threads can go on.
        self._captures = captures
        self._mark: Event | None = None
        self._refresh()

    def _refresh(self) -> None:
        connection = self.gpu._collect()
        if self._is_default:
            self._bind(connection, _native.UNOWNED, 0)
        else:
            self._bind(connection, _native.STREAM,
                       _native.create_stream(connection, self._priority, self._captures))

    def _marked(self) -> Event:
        """Unlike the stream's own, a wait for this leaves an error for the next wait."""
        self._mark = self._mark or Event(self.gpu, is_timed=False)
        return self._mark.record(self)

    @property
    def done(self) -> bool:
        return _wait(self, _native.STREAM, 0)

    def wait(self, timeout: float | None = None) -> None:
        """Raises the error of its work, once."""
        if not _wait(self, _native.STREAM, timeout):
            raise TimeoutError(f"the stream's work has not ended in {timeout} s")

    def wait_for(self, event: Event) -> None:
        """Holds its later work back until the event is done."""
        if not isinstance(event, Event) or event.gpu is not self.gpu:
            raise TypeError(f"a stream waits for an event of the same connection, not {event!r}")
        _native.wait_event(self.gpu._live(), self._current_id(), event._current_id())

    def __await__(self) -> Generator[Any, None, None]:
        try:
            yield from self._marked().__await__()
        except Error:
            _wait(self, _native.STREAM, 0)
            raise

    def __enter__(self) -> Stream:
        _set_entered((*_entered.get(), self))
        return self

    def _leave(self) -> None:
        _set_entered(_entered.get()[:-1])

    def __exit__(self, failure: object, *details: object) -> None:
        self._leave()
        if not failure:
            self.wait()

    async def __aenter__(self) -> Stream:
        return self.__enter__()

    async def __aexit__(self, failure: object, *details: object) -> None:
        self._leave()
        if not failure:
            await self


class Event(Resource):
    """A point in a stream's work. As a context manager it times the work of its block."""

    def __init__(self, gpu: Gpu, is_timed: bool = True) -> None:
        self.gpu, self._is_timed = gpu, is_timed
        self._start: Event | None = None
        self._refresh()

    def _refresh(self) -> None:
        connection = self.gpu._collect()
        self._bind(connection, _native.EVENT, _native.create_event(connection, self._is_timed))

    def record(self, stream: Stream | None = None) -> Event:
        _native.record(self.gpu._live(), self._current_id(), choose(self.gpu, stream)._current_id())
        return self

    @property
    def done(self) -> bool:
        return _wait(self, _native.EVENT, 0)

    def wait(self, timeout: float | None = None) -> None:
        if not _wait(self, _native.EVENT, timeout):
            raise TimeoutError(f"the event has not come in {timeout} s")

    def __await__(self) -> Generator[Any, None, None]:
        from . import waiting  # asyncio takes longer to import than all the rest
        return waiting.until(self).__await__()

    def since(self, start: Event) -> float:
        """The device's seconds from `start` to this one. It waits for both."""
        if not isinstance(start, Event) or start.gpu is not self.gpu:
            raise TypeError(f"the start is an event of the same connection, not {start!r}")
        start.wait()
        self.wait()
        return _native.elapsed(self.gpu._live(), start._id, self._id)

    @property
    def seconds(self) -> float:
        """What the work of its `with` block has taken."""
        if not self._start:
            raise ValueError("this event has timed no 'with' block; see Event.since")
        return self.since(self._start)

    def __enter__(self) -> Event:
        self._start = (self._start or Event(self.gpu)).record()
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        if not failure:
            self.record()


class Graph(Resource):
    """The work of its `with` block is recorded and not run. It keeps the arrays that it uses."""

    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self._stream = Stream(gpu, captures=True)

    def __enter__(self) -> Graph:
        _native.begin_capture(self.gpu._live(), self._stream._current_id())
        self._stream.__enter__()
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        self._stream._leave()
        connection = self.gpu._live()
        try:
            id = _native.end_capture(connection, self._stream._id)
        except Error:
            if failure:
                return
            raise
        # A half-recorded graph must not run.
        (Resource() if failure else self)._bind(connection, _native.GRAPH, id)

    def launch(self, stream: Stream | None = None) -> Stream:
        """Returns the stream, to wait for or await."""
        if not self._connection:
            raise ValueError("this graph has recorded no 'with' block")
        chosen = choose(self.gpu, stream)
        self.gpu._note_work()
        _native.launch_graph(self.gpu._live(), self._current_id(), chosen._current_id())
        return chosen
