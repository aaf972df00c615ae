"""A daemon of one process's own, for notebooks and tests."""

from __future__ import annotations

import os
import time
import weakref
from typing import TYPE_CHECKING, Any

from .connection import Gpu, connect
from .errors import NoDaemon

if TYPE_CHECKING:
    import subprocess

# If this process is killed, its daemon leaves after so many seconds.
IDLE_SECONDS = 10


def _stop(owner: int, process: subprocess.Popen[bytes], directory: str) -> None:
    import shutil
    import signal
    if os.getpid() == owner:
        process.send_signal(signal.SIGINT)
        process.wait()
        shutil.rmtree(directory, ignore_errors=True)


def private(device: str | None = None, **options: Any) -> Gpu:
    """Starts a daemon and connects to it. It ends with the connection. See `connect`."""
    # Most programs never come here, and start sooner without these.
    import shutil
    import subprocess
    import tempfile

    built = os.path.join(os.path.dirname(__file__), "../../bin")
    program = shutil.which("gpud", path=built) or shutil.which("gpud")
    if not program:
        raise NoDaemon("the program gpud is not in PATH; install it", "GPUD_NO_DAEMON")
    directory = tempfile.mkdtemp(prefix="gpud-")
    socket = os.path.join(directory, "socket")
    with open(os.path.join(directory, "log"), "w+", errors="backslashreplace") as log:
        # In a session of its own, so that a Ctrl-C in the terminal does not stop it.
        process = subprocess.Popen(
            [program, "--socket", socket, "--idle-exit", str(IDLE_SECONDS), "--config", os.devnull,
             *(["--device", device] if device else [])],
            stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        try:
            while process.poll() is None:
                try:
                    gpu = connect("any", socket=socket, **options)
                except NoDaemon:
                    time.sleep(0.005)
                    continue
                gpu._on_close = weakref.finalize(gpu, _stop, os.getpid(), process, directory)
                return gpu
            log.seek(0)
            raise NoDaemon(f"the daemon does not start: {log.read().strip()}", "GPUD_NO_DAEMON")
        except BaseException:
            _stop(os.getpid(), process, directory)
            raise
