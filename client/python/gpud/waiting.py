"""Waits for asyncio. The loop watches libgpud's descriptor, so no thread is needed."""

from __future__ import annotations

import asyncio
import collections
import contextlib
import itertools
from typing import TYPE_CHECKING

from . import _native, errors

if TYPE_CHECKING:
    from .streams import Event


def _settle(future: asyncio.Future[None], error: Exception | None) -> None:
    if future.done():
        return
    if error:
        future.set_exception(error)
    else:
        future.set_result(None)


class Waiters:
    """Those of one connection, in any number of loops."""

    def __init__(self, connection: _native.Connection) -> None:
        self.connection, self.fd = connection, _native.poll_fd(connection)
        self.tokens = itertools.count()
        self.futures: dict[int, asyncio.Future[None]] = {}
        self.counts: collections.Counter[asyncio.AbstractEventLoop] = collections.Counter()

    def end(self, token: int, error: Exception | None) -> None:
        if future := self.futures.get(token):
            if future.get_loop() is asyncio._get_running_loop():
                _settle(future, error)
                return
            with contextlib.suppress(RuntimeError):  # its loop is closed
                future.get_loop().call_soon_threadsafe(_settle, future, error)

    def dispatch(self) -> None:
        for token, status, message in _native.dispatch(self.connection):
            self.end(token, None if status == "GPUD_OK" else errors.from_status(status, message))

    def fail(self, error: Exception) -> None:
        for token in list(self.futures):
            self.end(token, error)

    async def wait(self, event: int) -> None:
        loop, token = asyncio.get_running_loop(), next(self.tokens)
        future = self.futures[token] = loop.create_future()
        if not self.counts[loop]:
            loop.add_reader(self.fd, self.dispatch)
        self.counts[loop] += 1
        try:
            _native.notify(self.connection, event, token)
            await future
        finally:
            del self.futures[token]
            self.counts[loop] -= 1
            if not self.counts[loop]:
                del self.counts[loop]
                loop.remove_reader(self.fd)


async def until(event: Event) -> None:
    gpu, users = event.gpu, event.gpu._who_waits()
    with gpu._lock:
        waiters = gpu._waiters = gpu._waiters or Waiters(gpu._live())
    try:
        await waiters.wait(event._current_id())
    finally:
        gpu._show_output()
    gpu._check_told(users)
