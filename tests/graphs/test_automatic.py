"""Random programs give the same bytes, output and errors with automatic graphs and without.

GPUD_TEST_SEED picks the programs, and GPUD_TEST_LONG=1 runs more of them.
"""

import contextlib
import os
import pathlib
import random
import re
import tempfile
import unittest

import msgpack
import numpy

from daemon import DEVICE, NOTIFICATION, Daemon, RpcError, Status, wait_until

SEED = int(os.environ.get("GPUD_TEST_SEED") or 1)
PROGRAMS = 200 if os.environ.get("GPUD_TEST_LONG") else 8
SOURCE = pathlib.Path(__file__).with_name("kernels.hip").read_text()
SAY = '__global__ void say(const unsigned *values) { printf("%u\\n", values[0]); }'
STREAMS, WORDS = 3, 128
CACHED_GRAPHS = 64  # of one length


@contextlib.contextmanager
def daemon_with(setting, **options):
    with tempfile.NamedTemporaryFile("w", suffix=".conf") as file:
        file.write(f"[daemon]\nautomatic_graphs = {setting}\n")
        file.flush()
        with Daemon("--config", file.name, **options) as daemon:
            yield daemon


def graph_launches(daemon):
    with daemon.connect(control=True) as control:
        text = control.call("metrics")
    return sum(map(int, re.findall(r"^gpud_graph_launches_total\S* (\d+)$", text, re.MULTILINE)))


class Player:
    """Each stream has a buffer, and NumPy keeps what that should hold."""

    def __init__(self, client, seed):
        self.client, self.random = client, random.Random(seed)
        self.kernels = {}
        self.load()
        self.kernels["say"] = client.create("kernel", client.create("compile", SAY), "say")
        self.streams = [client.create("stream_create", non_blocking=True) for _ in range(STREAMS)]
        self.buffers = [client.create("alloc", 4 * WORDS) for _ in range(STREAMS)]
        self.event = client.create("event_create")
        self.expected = numpy.zeros((STREAMS, WORDS), numpy.uint32)
        self.unsent, self.errors, self.printed = b"", [], ""

    def load(self):
        self.module = self.client.create("compile", SOURCE)
        for name in ("advance", "advance_by_last", "mix", "mirror"):
            self.kernels[name] = self.client.create("kernel", self.module, name)

    def queue(self, method, at, *params):
        self.unsent += msgpack.packb([NOTIFICATION, method, [self.streams[at], *params]])

    def flush(self):
        """All in one write, so that the daemon finds a backlog."""
        self.client.socket.sendall(self.unsent)
        self.unsent = b""

    def launch(self, name, at, *arguments, **options):
        """Returns the words that it covers, in blocks."""
        grid, block = self.random.randint(1, 2), self.random.randint(1, WORDS // 2)
        self.queue("launch", at, self.kernels[name], arguments,
                   {"grid": grid, "block": block, **options})
        return self.expected[at, :grid * block].reshape(grid, block)

    def advance(self, at):
        addend = self.random.getrandbits(32)
        words = self.launch("advance", at, [self.buffers[at], 0], addend)
        words[:] = words * numpy.uint32(31) + numpy.uint32(addend)

    def mix(self, at, source=None):
        source = at if source is None else source
        factor, shift, addend = (self.random.getrandbits(bits) for bits in (16, 5, 52))
        words = self.launch("mix", at, factor | 1, [self.buffers[source], 0],
                            {"shift": shift, "addend": addend}, [self.buffers[at], 0]).reshape(-1)
        words[:] = (words * numpy.uint32(factor | 1) + (self.expected[source, :words.size] >> shift)
                    + numpy.uint32(addend >> 20))

    def mirror(self, at):
        words = self.launch("mirror", at, [self.buffers[at], 0],
                            shared_bytes=self.random.randint(2 * WORDS, 20000))
        words[:] = words[:, ::-1].copy()

    def repeat(self, at):
        pattern = self.random.choices((self.advance, self.mix, self.mirror),
                                      k=self.random.randint(1, 40))
        for step in pattern * self.random.randint(1, 5):
            step(at)

    def echo(self, at):
        """The same launch over and over, but for one detail now and then."""
        name = self.random.choice(("advance", "advance_by_last"))
        addend, shape = 1, {"grid": 1, "block": WORDS // 2}
        for _ in range(self.random.randint(1, 200)):
            change = self.random.randrange(40)
            if change == 0:
                addend ^= 1 << self.random.randrange(32)
            elif change == 1:
                shape["grid"] = self.random.randint(1, 2)
            elif change == 2:
                shape["block"] = self.random.randint(1, WORDS // 2)
            last = addend if name == "advance" else {"words": [0] * 39 + [addend]}
            self.queue("launch", at, self.kernels[name], [[self.buffers[at], 0], last], shape)
            words = self.expected[at, :shape["grid"] * shape["block"]]
            words[:] = words * numpy.uint32(31) + numpy.uint32(addend)

    def fill(self, at):
        value, count = self.random.getrandbits(32), self.random.randint(1, 8)
        self.queue("fill", at, [self.buffers[at], 0], value, count, {"bits": 32})
        self.expected[at, :count] = value

    def follow(self, later, earlier):
        self.queue("event_record", earlier, self.event)
        self.queue("stream_wait_event", later, self.event)

    def borrow(self, at):
        other = (at + 1) % STREAMS
        self.follow(at, other)
        for _ in range(self.random.randint(1, 9)):
            self.mix(at, other)
        self.follow(other, at)

    def speak(self, _):
        """On one stream only, which fixes the order of the lines."""
        for _ in range(self.random.randint(1, 6)):
            self.advance(0)
            self.launch("say", 0, [self.buffers[0], 0], grid=1, block=1)
            self.printed += f"{self.expected[0, 0]}\n"

    def err(self, at):
        self.repeat(at)
        before = self.expected.copy()
        self.launch("advance", at, [self.buffers[at], 4 * WORDS + 4], 1)
        self.repeat(at)
        self.expected = before
        self.flush()
        try:
            self.client.call("stream_wait", self.streams[at])
        except RpcError as error:
            assert error.status == Status.OUT_OF_RANGE, error
            self.errors.append(error.message)

    def reload(self, _):
        self.flush()
        self.client.call("unload", self.module)
        self.load()

    def play(self):
        steps = (self.repeat, self.echo, self.fill, self.borrow, self.speak, self.err, self.reload)
        for step in self.random.choices(steps, (20, 8, 3, 4, 3, 2, 0.5), k=40):
            step(self.random.randrange(STREAMS))
        self.flush()
        self.client.call("wait_all")
        held = b"".join(self.client.call("read", 0, buffer, 4 * WORDS) for buffer in self.buffers)
        printed = b"".join(params[0] for _, params in self.client.notifications).decode()
        assert held == self.expected.tobytes(), "the buffers differ from NumPy's"
        assert printed == self.printed, "the kernels printed something else"
        return held, printed, self.errors


class Looper:
    """Repeats one kernel of its own module, with a new argument each time."""

    def __init__(self, client, rng):
        self.client, self.rng, self.expected = client, rng, 0
        self.kernel = client.create("kernel", client.create("compile", SOURCE), "advance")
        self.buffer = client.create("alloc", 4)

    def launch(self):
        addend = int(self.rng.integers(2**32))
        self.client.notify("launch", 0, self.kernel, [[self.buffer, 0], addend], grid=1, block=1)
        self.expected = (self.expected * 31 + addend) % 2**32

    def check(self):
        held = int.from_bytes(self.client.call("read", 0, self.buffer, 4), "little")
        assert held == self.expected, "the buffer differs from Python's"


def play(daemon, seed, **options):
    with daemon.connect(**options) as client:
        return Player(client, f"{SEED} {seed}").play()


class AutomaticGraphs(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        stack = contextlib.ExitStack()
        cls.addClassCleanup(stack.close)
        cls.daemons = {setting: stack.enter_context(daemon_with(setting))
                       for setting in ("yes", "auto", "no")}

    def test_random_programs_do_the_same_with_them_and_without(self):
        for seed in range(PROGRAMS):
            plain = play(self.daemons["no"], seed)
            self.assertEqual(play(self.daemons["yes"], seed), plain)
            self.assertEqual(play(self.daemons["auto"], seed), plain)
        forced = self.daemons["yes"]
        wait_until(lambda: graph_launches(forced) or not play(forced, 0), "a graph has run")
        self.assertEqual(graph_launches(self.daemons["no"]), 0)

    def test_lone_launches_on_many_streams_keep_their_order_once_they_carry_their_fences(self):
        forced, rng = self.daemons["yes"], numpy.random.default_rng(SEED)
        with forced.connect() as client, forced.connect(control=True) as control:
            kernel = client.create("kernel", client.create("compile", SOURCE), "advance")
            queues = [(client.create("stream_create", non_blocking=True),
                      client.create("alloc", 4)) for _ in range(16)]
            expected = numpy.zeros(len(queues), numpy.uint32)

            def play_rounds():
                for addends in rng.integers(0, 2**32, (40, len(queues)), numpy.uint32):
                    client.socket.sendall(b"".join(
                        msgpack.packb([NOTIFICATION, "launch", [
                            stream, kernel, [[buffer, 0], int(addend)], {"grid": 1, "block": 1}]])
                        for (stream, buffer), addend in zip(queues, addends)))
                    expected[:] = expected * numpy.uint32(31) + addends
                    client.call("wait_all")
                held = b"".join(client.call("read", *queue, 4) for queue in queues)
                self.assertEqual(held, expected.tobytes())

            wait_until(lambda: play_rounds() or "gpud-fence" in str(control.call("cache_list")),
                       "the fence kernel is compiled")
            for _ in range(5):
                play_rounds()

    @unittest.skipUnless(DEVICE.startswith("cpu"), "a GPU's driver cannot be made to refuse")
    def test_the_launches_of_a_graph_that_the_driver_refuses_run_once_and_graphs_come_back(self):
        for step in "instantiate", "update", "launch":
            with self.subTest(step), daemon_with("yes", env={"GPUD_CPU_REFUSE_GRAPH": step}) as own:
                # No graph can run before the refusal.
                wait_until(lambda: play(own, step) and graph_launches(own), "a graph has run")

    def test_more_looping_clients_than_the_cache_has_graphs_get_their_own_results(self):
        forced, rng = self.daemons["yes"], numpy.random.default_rng(SEED)
        with contextlib.ExitStack() as stack:
            loopers = [Looper(stack.enter_context(forced.connect()), rng)
                       for _ in range(CACHED_GRAPHS + 8)]
            # A graph of one node serves one kernel, so the last clients' graphs evict the first's.
            for looper in loopers:
                before = graph_launches(forced)
                wait_until(lambda: looper.launch() or looper.check() or
                           graph_launches(forced) > before, "the client has had a graph")
            while loopers:
                for looper in loopers * 5:
                    looper.launch()
                for looper in loopers:
                    looper.check()
                for looper in loopers[::2]:
                    looper.client.close()
                del loopers[::2]

    def test_a_client_with_a_deadline_gets_none(self):
        forced = self.daemons["yes"]
        before = graph_launches(forced)
        play(forced, "deadline", kernel_timeout_us=600_000_000)
        self.assertEqual(graph_launches(forced), before)

    @unittest.skipUnless(DEVICE.startswith("cpu"), "an emulator's faults are not a device's")
    def test_a_fault_among_many_launches_names_its_kernel(self):
        with self.daemons["yes"].connect(isolate=True) as client:
            player = Player(client, SEED)
            player.play()
            for _ in range(20):
                player.mirror(0)
            player.launch("advance", 0, None, 1)
            for _ in range(20):
                player.mirror(0)
            player.flush()
            client.read_to_end()
        with self.daemons["yes"].connect(control=True) as control:
            self.assertIn("'advance'", control.call("context_fate", client.welcome["token"]))


if __name__ == "__main__":
    unittest.main()
