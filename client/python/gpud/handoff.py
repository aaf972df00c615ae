"""Work on arrays that other processes hold must be done when those look at them.

So a process that shares an array waits for its queued work before multiprocessing sends anything,
such as a task's result, and before it ends. In a worker, failed work fails the task or the process.
"""

from __future__ import annotations

import contextlib
import functools
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import TYPE_CHECKING, Any

from . import _native
from . import connection as connections
from . import sharing
from .errors import Error

if TYPE_CHECKING:
    from .connection import Gpu

# A worker's connections, whose work would end with their last array.
kept: set[Gpu] = set()


def finish_work(gpu: Gpu) -> None:
    """Its error, and a recovery, are for those who have queued the work to hear of."""
    _native.wait(gpu._live(), _native.EVENT, gpu._default_stream._marked()._id)


def _owes_work(gpu: Gpu) -> bool:
    return gpu._shares and not gpu._has_given_up


def finish_shared_work(gpu: Gpu) -> None:
    if _owes_work(gpu):
        with contextlib.suppress(Error, ValueError):  # it may be closed meanwhile
            finish_work(gpu)


def _is_worker() -> bool:
    return multiprocessing.parent_process() is not None


def note_sharing(gpu: Gpu) -> None:
    if not gpu._shares:
        gpu._shares = True
        # A spawned worker gets its arguments before it knows that it is one.
        if _is_worker() or multiprocessing.current_process().name != "MainProcess":
            kept.add(gpu)
        _install()
        _wait_at_exit()


def _before_sending(message: object) -> None:
    if message is None and not _is_worker():  # so a Pool stops its workers, as after Ctrl-C
        return
    # A Queue's own thread would drop the message at an exception.
    raises = _is_worker() and threading.current_thread() is threading.main_thread()
    for gpu in filter(_owes_work, list(connections.instances)):
        if raises:
            gpu.wait()
        else:
            finish_shared_work(gpu)


def _before_exit() -> None:
    # A kernel that hangs must not keep a process that an exception is ending.
    cause = getattr(sys, "last_value", None) or sys.exc_info()[1]
    if cause and not isinstance(cause, SystemExit) and not hasattr(sys, "ps1"):
        return
    for gpu in list(connections.instances):
        try:
            if _owes_work(gpu):
                gpu.wait()
        except Error as error:
            # A private daemon may have ended first, and with it all who could read.
            if _is_worker() or not gpu._on_close:
                print(f"gpud: work on shared arrays has failed: {error}", file=sys.stderr)
            if _is_worker():
                sys.stdout.flush()
                os._exit(1)
        sharing.wait_for_receipts(gpu)
        gpu._shares = False  # this may be registered twice


def _wait_at_exit(_: object = None) -> None:
    """A child of multiprocessing skips atexit, and forgets its finalizers as it starts."""
    from multiprocessing.util import Finalize  # it is slow to import
    # After the threads of the queues have sent all, which has the priority -5.
    Finalize(None, _before_exit, exitpriority=-10)


@functools.cache
def _install() -> None:
    from multiprocessing.util import register_after_fork
    register_after_fork(_before_exit, _wait_at_exit)
    # Pipes, queues and pools offer no hook, but all send what this method returns.
    dumps: Callable[..., Any] = vars(ForkingPickler)["dumps"].__func__

    def finish_and_dump(pickler: type, obj: object, protocol: int | None = None) -> Any:
        _before_sending(obj)
        return dumps(pickler, obj, protocol)

    setattr(ForkingPickler, "dumps", classmethod(finish_and_dump))
