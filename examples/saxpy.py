#!/usr/bin/env python3
"""Runs saxpy.hip through a running daemon, with nothing but the msgpack package."""

import array
import itertools
import os
import pathlib
import random
import socket
import sys
from typing import Any

import msgpack

REQUEST, RESPONSE = 0, 1
STREAM = 0  # the default stream
MODULE, KERNEL, X, Y = 1, 2, 3, 4  # a client chooses its objects' ids, in rising order

path = os.environ.get("GPUD_SOCKET") or "/run/gpud/gpud.sock"
daemon = socket.socket(socket.AF_UNIX)
if code := daemon.connect_ex(path):
    sys.exit(f"{path}: {os.strerror(code)}; set GPUD_SOCKET to a running daemon's socket")
messages = msgpack.Unpacker(daemon.makefile("rb", buffering=0))
request_ids = itertools.count()


def call(method: str, *params: Any) -> Any:
    daemon.sendall(msgpack.packb([REQUEST, next(request_ids), method, params]))
    for message in messages:
        if message[0] == RESPONSE:
            _, _, error, result = message
            if error:
                sys.exit(f"{method}: {error[1]}")
            return result
    sys.exit(f"{method}: the daemon closed the connection")


n, a = 1000, 2.5
x = array.array("f", (random.random() for _ in range(n)))
y = array.array("f", (random.random() for _ in range(n)))

device = call("hello", 1)["device"]
call("compile", MODULE, pathlib.Path(__file__).with_name("saxpy.hip").read_text())
call("kernel", KERNEL, MODULE, "saxpy")
for buffer, values in (X, x), (Y, y):
    call("alloc", buffer, n * values.itemsize)
    call("write", STREAM, buffer, values.tobytes())
call("launch", STREAM, KERNEL, [n, a, [X, 0], [Y, 0]], {"threads": n})
result = array.array("f", call("read", STREAM, Y, n * y.itemsize))

if not all(abs(result[i] - (a * x[i] + y[i])) < 1e-5 for i in range(n)):
    sys.exit("the result is wrong")
print(f"{n} elements are right on {device}")
