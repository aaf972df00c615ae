"""What the daemon reports. A wrong type or shape is a TypeError or ValueError instead."""

from __future__ import annotations

import re


class Error(Exception):
    """`status` is libgpud's name for the cause, such as "GPUD_OVER_LIMIT"."""

    def __init__(self, message: str, status: str = "") -> None:
        super().__init__(message)
        self.status = status


class NoDaemon(Error):
    """Nothing answers on the socket."""


class ContextLost(Error):
    """A fault or a deadline has cut this connection's work off. Call `Gpu.recover`."""


class OutOfMemory(Error, MemoryError):
    """The device is full."""


class NotFound(Error, LookupError):
    """There is no kernel, variable or published array of that name."""


class CompileError(Error):
    """The message is the compiler's log. `filename` and `lineno` are its first error's."""

    def __init__(self, message: str, status: str = "") -> None:
        super().__init__(message, status)
        place = re.search(r"^(.+?)(?::(\d+):\d+|\((\d+)\)): (?:\w+ )?error", message, re.MULTILINE)
        self.filename = place[1] if place else None
        self.lineno = int(place[2] or place[3]) if place else None


_CLASSES = {"GPUD_NO_DAEMON": NoDaemon, "GPUD_CONTEXT_LOST": ContextLost,
            "GPUD_OUT_OF_MEMORY": OutOfMemory, "GPUD_NOT_FOUND": NotFound,
            "GPUD_COMPILE_FAILED": CompileError}


def from_status(status: str, message: str) -> Error:
    if status == "GPUD_NO_DAEMON":
        message += ("\nStart one with 'gpud &' or 'systemctl start gpud', or call gpud.private() "
                    "for a daemon of this process's own.")
    return _CLASSES.get(status, Error)(message, status)
