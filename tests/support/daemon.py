"""A real gpud on a private socket, and a raw MessagePack-RPC client to talk to it."""

from __future__ import annotations

import collections
import enum
import os
import pathlib
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from typing import Any, Callable, Mapping, Optional, Sequence, TypeVar

import msgpack

T = TypeVar("T")

ROOT = pathlib.Path(__file__).resolve().parents[2]
DEVICE = os.environ.get("GPUD_TEST_DEVICE") or "cpu"
# Only a test that has already failed waits this long.
PATIENCE = 120
REQUEST, RESPONSE, NOTIFICATION = range(3)
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")
# Only root can look into /proc/PID of a daemon that is not traceable.
SANDBOX_ENV = {} if os.geteuid() == 0 else {"GPUD_SANDBOX": "traceable"}

Status = enum.IntEnum("Status", {
    name: int(number) for name, number in
    re.findall(r"^STATUS\((\w+), (\d+)", (ROOT / "util/status.def").read_text(), re.MULTILINE)})


def program(name: str) -> str:
    """The path of a built program."""
    return os.path.join(os.environ.get("GPUD_BIN") or ROOT / "build/bin", name)


def wait_until(condition: Callable[[], T], what: str) -> T:
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting until {what}")
        time.sleep(0.01)
    return value


class RpcError(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.status, self.message = Status(status), message
        super().__init__(f"{self.status.name}: {message}")


class Client:
    """One connection. Keyword arguments of a call become its map of options."""

    def __init__(self, path: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        try:
            self.socket.connect(path)
        except OSError:
            self.socket.close()
            raise
        self.socket.settimeout(PATIENCE)
        self.welcome: dict[str, Any] = {}
        self.notifications: list[tuple[str, list[Any]]] = []
        self.descriptors: collections.deque[int] = collections.deque()
        # `packb` takes a large buffer each time, which is slow in a Python under a sanitizer.
        self._packer = msgpack.Packer()
        self._unpacker = msgpack.Unpacker()
        self._responses: dict[int, list[Any]] = {}
        self._last_request = 0
        self._last_object = 0

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.socket.close()
        while self.descriptors:
            os.close(self.descriptors.pop())

    def hello(self, version: int = 1, **options: Any) -> Client:
        try:
            self.welcome = self.call("hello", version, **options)
        except BrokenPipeError:
            raise EOFError(f"the daemon closed the connection after {self.read_to_end()}") from None
        return self

    def new_id(self) -> int:
        self._last_object += 1
        return self._last_object

    def create(self, method: str, /, *params: Any, **options: Any) -> int:
        """Calls a method whose first parameter is a new id, and returns that id."""
        new = self.new_id()
        self.call(method, new, *params, **options)
        return new

    def send(self, message: Any) -> None:
        self.socket.sendall(self._packer.pack(message))

    def notify(self, method: str, /, *params: Any, **options: Any) -> None:
        self.send([NOTIFICATION, method, [*params, options] if options else params])

    def request(self, method: str, /, *params: Any, **options: Any) -> int:
        """Sends a request, and returns the number to give to `result`."""
        self._last_request += 1
        self.send([REQUEST, self._last_request, method, [*params, options] if options else params])
        return self._last_request

    def result(self, request: int) -> Any:
        while request not in self._responses:
            if not self.receive():
                raise EOFError(f"the daemon closed the connection after {self.notifications}")
        error, result = self._responses.pop(request)
        if error is not None:
            raise RpcError(*error)
        return result

    def call(self, method: str, /, *params: Any, **options: Any) -> Any:
        return self.result(self.request(method, *params, **options))

    def receive(self) -> bool:
        """Files whatever arrives next. False at the end of the connection."""
        try:
            data, descriptors, _, _ = socket.recv_fds(self.socket, 1 << 18, 16)
        except ConnectionResetError:
            return False
        self.descriptors.extend(descriptors)
        self._unpacker.feed(data)
        for message in self._unpacker:
            if message is None:  # a ring's doorbell
                continue
            if message[0] == RESPONSE:
                self._responses[message[1]] = message[2:]
            else:
                self.notifications.append((message[1], message[2]))
        return bool(data)

    def read_to_end(self) -> list[tuple[str, list[Any]]]:
        """Returns the notifications once the daemon has closed the connection."""
        while self.receive():
            pass
        return self.notifications


class Daemon:
    """`with Daemon() as daemon:` fails unless gpud then stops cleanly, with no sanitizer report.

    `directory` is a scratch directory, removed on exit. It holds gpud's `temporary` and `cache`.
    """

    def __init__(self, *arguments: str, devices: Sequence[str] = (DEVICE,),
                 env: Optional[Mapping[str, str]] = None, path: Optional[str] = None,
                 exit_status: int = 0) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="gpud-test-")
        self.directory = pathlib.Path(self._scratch.name)
        self.temporary = self.directory / "tmp"
        self.temporary.mkdir()
        self.cache = self.directory / "cache"
        self.socket = path or str(self.directory / "gpud.sock")
        self.exit_status = exit_status
        command = [program("gpud"), "--socket", self.socket, *arguments]
        for device in devices:
            command += ["--device", device]
        with open(self.directory / "gpud.log", "ab") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                env={**SANDBOX_ENV, **os.environ, "TMPDIR": str(self.temporary),
                     "GPUD_CONFIG": os.devnull, "CACHE_DIRECTORY": str(self.cache),
                     **(env or {})})

    def __enter__(self) -> Daemon:
        try:
            wait_until(lambda: self.process.poll() is not None or self._listens(), "gpud listens")
        except BaseException:
            self.__exit__(*sys.exc_info())
            raise
        return self

    def __exit__(self, failure: object, *details: object) -> None:
        with self._scratch:
            status = self.stop()
            log = self.log()
        if failure:
            print(f"gpud's log:\n{log}", file=sys.stderr)
        elif status != self.exit_status:
            raise AssertionError(f"gpud ended with {status}, not {self.exit_status}:\n{log}")
        elif SANITIZER_REPORT.search(log):
            raise AssertionError(f"gpud's log holds a sanitizer's report:\n{log}")

    def _listens(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            try:
                probe.connect(self.socket)
            except OSError:
                return False
        return True

    @property
    def env(self) -> dict[str, str]:
        """The environment in which a program uses this daemon."""
        return {**os.environ, "GPUD_SOCKET": self.socket}

    def log(self) -> str:
        return (self.directory / "gpud.log").read_text(errors="replace")

    def connect(self, **options: Any) -> Client:
        """A client that has said hello with these options."""
        client = Client(self.socket)
        try:
            return client.hello(**options)
        except BaseException:
            client.close()
            raise

    def wait(self) -> int:
        """The exit status of a gpud that ends by itself."""
        try:
            return self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    def stop(self, how: signal.Signals = signal.SIGINT) -> int:
        self.process.send_signal(how)
        return self.wait()


def main(command: list[str]) -> int:
    """`daemon.py COMMAND...` runs a program against a daemon of its own."""
    with Daemon() as daemon:
        return subprocess.run(command, env=daemon.env, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
