"""Base classes for tests that talk to a daemon, and helpers to watch its processes."""

import contextlib
import os
import pathlib
import random
import signal
import struct
import unittest

from daemon import ROOT, Client, Daemon, RpcError, Status, wait_until

KERNELS = ROOT / "tests/conformance/kernels"
SPARE_CHUNKS = 4  # that a context keeps for its next clients, each with a descriptor


class Case(unittest.TestCase):
    def keep(self, manager):
        """Enters a context manager until the test ends."""
        value = manager.__enter__()
        self.addCleanup(manager.__exit__, None, None, None)
        return value

    @contextlib.contextmanager
    def assert_fails(self, status, *words):
        with self.assertRaises(RpcError) as caught:
            yield
        self.assertEqual(caught.exception.status, status, caught.exception.message)
        for word in words:
            self.assertIn(str(word), caught.exception.message)

    def assert_usable(self, client):
        data = random.randbytes(100)
        buffer = upload(client, data)
        self.assertEqual(client.call("read", 0, buffer, len(data)), data)
        client.call("free", buffer)

    def assert_closed(self, client, words=""):
        """The daemon must say why, and then close the connection."""
        [(method, (status, reason))] = client.read_to_end()
        self.assertEqual((method, status), ("closing", Status.PROTOCOL_ERROR))
        self.assertTrue(reason)
        self.assertIn(words, reason)


class SharedDaemonCase(Case):
    """Tests that share one daemon, each with a connection of its own in `client`."""

    @classmethod
    def setUpClass(cls):
        cls.daemon = Daemon().__enter__()
        cls.addClassCleanup(cls.daemon.__exit__, None)

    def setUp(self):
        self.client = self.connect()

    def connect(self, **options):
        return self.keep(self.daemon.connect(**options))

    def connect_silently(self):
        return self.keep(Client(self.daemon.socket))


def upload(client, data):
    buffer = client.create("alloc", len(data))
    client.notify("write", 0, buffer, data)
    return buffer


def load_kernels(client, file, *names):
    module = client.create("compile", (KERNELS / file).read_bytes(), name=file)
    return [client.create("kernel", module, name) for name in names]


def advanced(data, addend):
    """What the kernel `advance` makes of these bytes."""
    return b"".join(struct.pack("I", (word * 31 + addend) % 2**32)
                    for word, in struct.iter_unpack("I", data))


class Gate:
    """A kernel that holds a stream for some seconds, or until it is opened."""

    def __init__(self, client, stream=0):
        [kernel] = load_kernels(client, "basics.hip", "gate")
        buffer = client.create("alloc", 12, host=True)
        client.call("map", buffer)
        self.words = os.fdopen(client.descriptors.pop(), "r+b", buffering=0)
        client.notify("launch", stream, kernel, [[buffer, 0], [buffer, 4], [buffer, 8], 2**63],
                      grid=1, block=1)
        wait_until(lambda: self.word(0), "the gate's kernel runs")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.words.close()

    def word(self, index):
        return struct.unpack("I", os.pread(self.words.fileno(), 4, 4 * index))[0]

    def open(self):
        assert not self.word(2), "the gate timed out: something has waited for it"
        os.pwrite(self.words.fileno(), b"\1", 4)


def process_status(path):
    """The fields of /proc/PATH/status; none once it is gone."""
    try:
        lines = pathlib.Path(f"/proc/{path}/status").read_text().splitlines()
    except (FileNotFoundError, ProcessLookupError):
        return {}
    return {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}


def is_running(pid):
    return not process_status(pid).get("State", "Z").startswith("Z")


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        wait_until(lambda: process_status(pid)["State"][0] in "Tt", "the process has stopped")
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def process_tree(root):
    parents = {int(pid): int(process_status(pid).get("PPid", 0))
               for pid in os.listdir("/proc") if pid.isdigit()}
    tree = [root]
    for member in tree:
        tree += [pid for pid, parent in parents.items() if parent == member]
    return tree


def descriptor_count(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))
