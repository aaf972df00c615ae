"""Clients that hold one of everything, and can check that they still do. Any device will do."""

import pathlib
import random
import struct
import subprocess
import time

from daemon import DEVICE, PATIENCE, Daemon, Status, program, wait_until
from daemon_case import Case, advanced, upload
from tenancy_case import SEED, TRACEABLE, Words, launch

SOURCE = pathlib.Path(__file__).with_name("kernels.hip").read_bytes()
KERNELS = ("gate", "advance", "tally", "store", "follow")
# Nanoseconds on the CPU device. A GPU's clock counts about two in one.
GATE_TICKS = 60 * 10**9 if DEVICE.startswith("cpu") else 10**10
COUNT = 3000


def word_of(client, buffer):
    return struct.unpack("I", client.call("read", 0, buffer, 4))[0]


def await_variable_copies(client):
    """Returns once the context has copied the variables of all its idle clients.

    A host allocation is answered after the worker thread's earlier jobs. The first waits for a copy
    that is under way. By the end of the second, the pause of a millisecond behind that copy is over
    and the last copy has begun. The third waits for that one.
    """
    for _ in range(3):
        time.sleep(0.005)
        client.create("alloc", 4, host=True)


class Gate:
    """A kernel that runs until it is opened."""

    def __init__(self, client, stream=0):
        self.words = Words(client, 3)
        launch(client, "gate", self.words.place(0), GATE_TICKS, stream=stream)
        wait_until(lambda: self.words[0], "the gate's kernel runs")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.words[1] = 1

    def open(self):
        assert not self.words[2], "the gate timed out: something has waited for it"
        self.words[1] = 1


class Belongings:
    """Buffers, a stored address, pinned memory, variables, a stream, an event and a graph."""

    def __init__(self, client, stores_address=True):
        self.client, self.data, self.total = client, random.randbytes(4 * COUNT), 7
        self.large = random.randbytes(3 << 20)
        self.buffer, self.large_buffer = upload(client, self.data), upload(client, self.large)
        self.pinned, self.result = Words(client, 1), client.create("alloc", 4)
        self.pointer = stores_address and upload(
            client, struct.pack("Q", client.call("buffer_address", self.buffer)))
        self.factor = random.getrandbits(8)
        client.notify("write", 0, client.create("global", client.module, "factor"),
                      struct.pack("I", self.factor))
        self.stream, self.event = client.create("stream_create"), client.create("event_create")
        self.addend = random.getrandbits(32)
        client.call("capture_begin", self.stream)
        launch(client, "advance", [self.buffer, 0], COUNT, self.addend, stream=self.stream,
               threads=COUNT)
        self.graph = client.create("capture_end", self.stream)
        self.check()

    def queue(self):
        """Work whose effect shows if it is left out or done twice."""
        addend = random.getrandbits(16)
        self.client.notify("graph_launch", self.stream, self.graph)
        launch(self.client, "tally", addend, self.pinned.place(0), stream=self.stream)
        self.client.notify("event_record", self.stream, self.event)
        self.data = advanced(self.data, self.addend)
        self.total = (self.total + self.factor * addend) % 2**32

    def check(self):
        client = self.client
        self.queue()
        client.call("event_wait", self.event)
        assert self.pinned[0] == self.total, "a variable or pinned memory is wrong"
        assert client.call("read", 0, self.buffer, 4 * COUNT) == self.data, "a buffer is wrong"
        assert client.call("read", 0, self.large_buffer, len(self.large)) == self.large
        if self.pointer:
            launch(client, "follow", [self.pointer, 0], [self.result, 0])
            assert client.call("read", 0, self.result, 4) == self.data[:4], "an address is wrong"
        assert not client.notifications, client.notifications


class SurvivalCase(Case):
    def setUp(self):
        random.seed(f"{SEED} {self.id()}")

    def start(self, *arguments, env=None, **options):
        self.daemon = self.keep(Daemon(*arguments, env={**TRACEABLE, **(env or {})}, **options))

    def worker(self, recovers=True, **options):
        client = self.keep(self.daemon.connect(**options))
        if recovers:
            client.call("allow_recovery")
        client.module = client.create("compile", SOURCE)
        client.kernels = {name: client.create("kernel", client.module, name) for name in KERNELS}
        return client

    def ask(self, method, *params, **options):
        with self.daemon.connect(control=True) as control:
            return control.call(method, *params, **options)

    def gpuctl(self, *words, status=0):
        done = subprocess.run([program("gpuctl"), *words], env=self.daemon.env, text=True,
                              capture_output=True, timeout=PATIENCE, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def context_pid(self, **options):
        with self.daemon.connect(**options) as client:
            return client.welcome["pid"]

    def fault(self, **options):
        """A new client's null write."""
        with self.worker(**options) as culprit:
            await_variable_copies(culprit)
            launch(culprit, "store", None, 0)
            with self.assert_fails(Status.CONTEXT_LOST, "fault", "'store'"):
                culprit.call("stream_wait", 0)

    def recover(self, client, *words):
        """It must have been interrupted for that reason. Returns the report."""
        with self.assert_fails(Status.CONTEXT_LOST, *words):
            client.call("wait_all")
        self.assertEqual([method for method, _ in client.notifications], ["interrupted"])
        client.notifications.clear()
        return client.call("recover")
