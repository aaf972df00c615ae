"""Talks to `gpud --child compiler` as the supervisor does. A test's argument names the target."""
import contextlib
import socket
import subprocess
import sys
import tempfile
import unittest

import msgpack

from daemon import Daemon, RpcError, Status, program

ARCH = sys.argv[1] if len(sys.argv) > 1 else "cpu"
SKIPPED = 77


def build(text, name="kernel.hip", headers=None, options=(), kernels=(), folder=None, arch=ARCH):
    """Returns the `program` record, or raises the compiler's error."""
    source = {
        "arch": arch, "name": name, "text": text, "options": options, "kernels": kernels,
        "headers": [{"path": path, "content": body} for path, body in (headers or {}).items()],
    }
    ours, theirs = socket.socketpair()
    with ours, tempfile.TemporaryDirectory() as own_folder:
        with theirs:
            child = subprocess.Popen(
                ["sh", "-c", 'exec "$0" --child compiler 3<&0 </dev/null', program("gpud")],
                stdin=theirs)
        ours.sendall(msgpack.packb([0, 1, "build", [source, {"folder": folder or own_folder}]]))
        with ours.makefile("rb") as replies:
            reply = replies.read()
        assert child.wait() == 0, f"the compiler process ended with {child.returncode}"
    _, _, error, result = msgpack.unpackb(reply)
    if error:
        raise RpcError(*error)
    return result


def entries_by_name(built):
    return {entry["signature"]["name"]: entry for entry in built["entries"]}


@contextlib.contextmanager
def connect(test):
    """A client of a new daemon. Skips the test unless that daemon's device is the target."""
    with Daemon() as daemon, daemon.connect() as client:
        runs_here = client.call("device_info")["arch"] == ARCH
        if runs_here:
            yield client
    if not runs_here:
        test.skipTest(f"the device is no {ARCH}")


def main():
    """Runs the script's tests, unless the target's compiler is not installed."""
    try:
        build("")
    except RpcError as error:
        if error.status != Status.NOT_FOUND:
            raise
        print(f"skipped for {ARCH}: {error.message}")
        sys.exit(SKIPPED)
    unittest.main(argv=sys.argv[:1])
