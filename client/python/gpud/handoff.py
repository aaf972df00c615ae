"""Work on arrays that other processes hold must be done when those look at them.

So a process that shares an array waits for its queued work before multiprocessing sends anything,
such as a task's result, and before it ends."""

from __future__ import annotations

import contextlib
import functools
import sys
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from typing import TYPE_CHECKING, Any

from . import _native
from . import connection as connections
from . import sharing
from .errors import Error

if TYPE_CHECKING:
    from .connection import Gpu


def finish_work(gpu: Gpu) -> None:
    """Its error, and a recovery, are for those who have queued the work to hear of."""
    _native.wait(gpu._live(), _native.EVENT, gpu._default_stream._marked()._id)


def finish_shared_work(gpu: Gpu) -> None:
    if gpu._shares:
        with contextlib.suppress(Error, ValueError):  # it may be closed meanwhile
            finish_work(gpu)


def note_sharing(gpu: Gpu) -> None:
    if not gpu._shares:
        gpu._shares = True
        _install()
        _wait_as_child_ends()


def _before_exit() -> None:
    # After Ctrl-C, the kernel that it was waiting for must not keep the process.
    if isinstance(getattr(sys, "last_value", None) or sys.exc_info()[1], KeyboardInterrupt):
        return
    for gpu in list(connections.instances):
        if gpu._shares:
            try:
                gpu.wait()
                sharing.wait_for_receipts(gpu)
            except Error as error:
                print(f"gpud: work on shared arrays may have failed: {error}", file=sys.stderr)


def _wait_as_child_ends(_: object = None) -> None:
    """A child of multiprocessing skips atexit, and forgets its finalizers as it starts."""
    from multiprocessing.util import Finalize  # it is slow to import
    # After the threads of the queues have sent all, which has the priority -5.
    Finalize(None, _before_exit, exitpriority=-10)


@functools.cache
def _install() -> None:
    from multiprocessing.util import register_after_fork
    register_after_fork(_before_exit, _wait_as_child_ends)
    # Pipes, queues and pools offer no hook, but all send what this method returns.
    dumps: Callable[..., Any] = vars(ForkingPickler)["dumps"].__func__

    def finish_and_dump(*arguments: Any, **options: Any) -> Any:
        for gpu in list(connections.instances):
            finish_shared_work(gpu)
        return dumps(*arguments, **options)

    setattr(ForkingPickler, "dumps", classmethod(finish_and_dump))
