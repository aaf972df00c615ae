"""The base class and helpers for tests with several clients and users.

GPUD_TEST_SEED picks the random choices, and GPUD_TEST_LONG=1 makes the long runs.
"""

import contextlib
import functools
import mmap
import os
import pathlib
import random
import re
import socket
import struct
import tempfile
import traceback
import typing
import unittest

from daemon import PATIENCE, Client, Daemon, RpcError, Status, program, wait_until
from daemon_case import Case, advanced, is_running, process_status, process_tree, upload

KIB, MIB = 1 << 10, 1 << 20
SEED = int(os.environ.get("GPUD_TEST_SEED") or 1)
LONG = bool(os.environ.get("GPUD_TEST_LONG"))
SANITIZERS = set(re.findall(rb"__([at]san)_init", pathlib.Path(program("gpud")).read_bytes()))
SANITIZED = bool(SANITIZERS)
SOURCE = pathlib.Path(__file__).parent / "kernels/tenancy.hip"
# Otherwise only root could count the daemon's descriptors.
TRACEABLE = {"GPUD_SANDBOX": "traceable"}


class User(typing.NamedTuple):
    """Numbers that no account is likely to have."""
    uid: int
    groups: tuple = ()


TEAM, OPERATORS = 3_900_100, 3_900_101
ALICE, BOB = User(3_900_001, (TEAM,)), User(3_900_002, (TEAM,))
CAROL, OPERATOR = User(3_900_003), User(3_900_004, (OPERATORS,))
UNLISTED = User(3_900_005)
ME = User(os.geteuid())
CPU_USERS = " ".join(str(user.uid) for user in (ALICE, BOB, CAROL, OPERATOR))


def in_child(user, action):
    """Calls `action` in a new process of that user, and returns its pid, or None on a failure."""
    pid = os.fork()
    if pid == 0:
        try:
            if user != ME:
                os.setgroups(user.groups)
                os.setgid(user.uid)
                os.setuid(user.uid)
            action()
            os._exit(0)
        except BaseException:
            if os.geteuid() == user.uid:
                traceback.print_exc()
            os._exit(1)
    return pid if os.waitpid(pid, 0)[1] == 0 else None


with_users = unittest.skipUnless(in_child(ALICE, os.getuid), "only root can act as other users")


@contextlib.contextmanager
def configured(users="", daemon="", sections="", **options):
    """A daemon on the CPU device. `users` and `daemon` are the lines of those two sections."""
    with tempfile.NamedTemporaryFile("w", suffix=".conf") as file:
        file.write(f"[daemon]\nsocket_mode = 0666\ncpu_users = {CPU_USERS}\n"
                   f"admin_group = {OPERATORS}\n{daemon}\n[users]\n{users}\n{sections}\n")
        file.flush()
        with Daemon("--config", file.name, **{"devices": ["cpu"], **options}) as started:
            assert started.process.poll() is None, "gpud has not started"
            started.directory.chmod(0o711)
            yield started


def connect_as(daemon, user, **options):
    """A client whose socket a process of that user has connected. That process is its `pid`."""
    client = Client(daemon.socket)
    client.socket.close()
    client.socket = socket.socket(socket.AF_UNIX)
    try:
        # The directories above the daemon's may be closed to that user.
        with contextlib.chdir(daemon.directory):
            name = os.path.basename(daemon.socket)
            client.pid = in_child(user, lambda: client.socket.connect(name))
        assert client.pid, f"user {user.uid} cannot connect"
        client.socket.settimeout(PATIENCE)
        return client.hello(**options)
    except BaseException:
        client.close()
        raise


@functools.cache
def code():
    """tenancy.hip, compiled once."""
    with Daemon(devices=["cpu"]) as daemon, daemon.connect(control=True) as control:
        return control.call("build_code", "cpu", SOURCE.read_bytes())["code"]


def load(client):
    """Puts the kernels' ids in `client.kernels`. A load waits while any gate is shut."""
    client.module = client.create("load", code())
    client.kernels = {name: client.create("kernel", client.module, name)
                      for name in ("gate", "advance", "toil", "store", "say")}
    return client


def launch(client, name, *arguments, stream=0, **shape):
    client.notify("launch", stream, client.kernels[name], arguments,
                  **(shape or {"grid": 1, "block": 1}))


def check_a_launch(client):
    data, addend = random.randbytes(400), random.getrandbits(32)
    buffer = upload(client, data)
    launch(client, "advance", [buffer, 0], 100, addend, threads=100)
    assert client.call("read", 0, buffer, len(data)) == advanced(data, addend), "a wrong result"
    client.call("free", buffer)


class Words:
    """A host buffer of 32-bit words, which stays mapped when its client has gone."""

    def __init__(self, client, count):
        self.buffer = client.create("alloc", 4 * count, host=True)
        self.offset = client.call("map", self.buffer)["offset"]
        with open(client.descriptors.pop(), "r+b") as file:
            self.memory = mmap.mmap(file.fileno(), 0)

    def place(self, index):
        return [self.buffer, 4 * index]

    def __getitem__(self, index):
        return struct.unpack_from("I", self.memory, self.offset + 4 * index)[0]

    def __setitem__(self, index, value):
        struct.pack_into("I", self.memory, self.offset + 4 * index, value)


class Gate:
    """A kernel that runs until it is opened."""
    ENTERED, OPEN, EXPIRED = range(3)

    def __init__(self, client, stream=0):
        self.words = Words(client, 3)
        launch(client, "gate", *map(self.words.place, range(3)), stream=stream)
        wait_until(lambda: self.words[self.ENTERED], "the gate's kernel runs")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.words[self.OPEN] = 1

    def assert_shut(self):
        assert not self.words[self.EXPIRED], "the gate timed out: something has waited for it"

    def open(self):
        self.assert_shut()
        self.words[self.OPEN] = 1


def once_allowed(action, refusals=(Status.OVER_LIMIT,)):
    """Repeats an action that is refused until the daemon has caught up, and returns its result."""
    def attempt():
        try:
            return [action()]
        except RpcError as error:
            if error.status not in refusals:
                raise
            return None

    return wait_until(attempt, "the daemon allows it")[0]


def offer(client, data):
    """Sends until the daemon stops reading, and returns the rest."""
    rest = memoryview(data)
    client.socket.settimeout(0.3)
    with contextlib.suppress(TimeoutError):
        while rest:
            rest = rest[client.socket.send(rest):]
    client.socket.settimeout(PATIENCE)
    return rest


def resident_memory(*pids):
    """Bytes."""
    return sum(int(process_status(pid)["VmRSS"].split()[0]) for pid in pids) * KIB


def mapped_device_memory(pid):
    """Bytes, for a context on the CPU device."""
    ranges = re.findall(r"^(\w+)-(\w+) .*gpud-device \(deleted\)$",
                        pathlib.Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE)
    return sum(int(end, 16) - int(start, 16) for start, end in ranges)


class TenancyCase(Case):
    def setUp(self):
        random.seed(f"{SEED} {self.id()}")

    def start(self, *arguments, **options):
        self.daemon = self.keep(configured(*arguments, **options))

    def connect(self, user=ME, **options):
        return self.keep(connect_as(self.daemon, user, **options))

    def worker(self, user=ME, **options):
        return load(self.connect(user, **options))

    def ask(self, user, method, *params, **options):
        with connect_as(self.daemon, user, control=True) as control:
            return control.call(method, *params, **options)

    def listed(self, user=ME):
        """What `clients` tells that user, by pid."""
        return {entry["pid"]: entry for entry in self.ask(user, "clients")["clients"]}

    def wait_until_gone(self, client):
        wait_until(lambda: client.pid not in self.listed(), "the daemon has let the client go")

    def compilers(self):
        """Looks twice, so that one and its successor are not taken for two at once."""
        found = [pid for pid in process_tree(self.daemon.process.pid)
                 if process_status(pid).get("Name") == "gpud-compiler"
                 and process_status(pid).get("PPid") == str(self.daemon.process.pid)]
        return list(filter(is_running, found))

    def exit_reason(self, client, user=ME):
        """Why its context has ended, once it has."""
        client.read_to_end()
        return self.ask(user, "context_fate", client.welcome["token"])

    def assert_evicted(self, client):
        [(method, (status, reason))] = client.read_to_end()
        self.assertEqual((method, status), ("closing", Status.CANCELLED))
        self.assertIn("evicted", reason)

    def assert_memory(self, size, limit):
        with self.subTest("resident memory"):
            if SANITIZED:
                self.skipTest("a sanitizer keeps freed memory, and adds its own")
            self.assertLessEqual(size, limit)
