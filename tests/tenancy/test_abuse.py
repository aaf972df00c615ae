"""Clients misbehave, while a good one is served throughout and the daemon's memory is bounded."""

import concurrent.futures
import contextlib
import os
import random
import resource
import socket
import threading
import unittest

import msgpack
from daemon import NOTIFICATION, REQUEST, Client, RpcError, Status, wait_until
from daemon_case import SPARE_CHUNKS, descriptor_count, stopped, upload
from ring import DATA, DOORBELL, WRITTEN, Ring
from tenancy_case import (KIB, LONG, ME, MIB, SANITIZED, TRACEABLE, Gate, TenancyCase,
                          check_a_launch, offer, resident_memory)

QUEUED_WORK = 16 * MIB
DESCRIPTORS_NEEDED = 4096


def set_descriptor_limit(limit):
    resource.setrlimit(resource.RLIMIT_NOFILE,
                       (limit, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


def request(method, *params):
    return msgpack.packb([REQUEST, 1, method, params])


def ignoring_a_hang_up():
    return contextlib.suppress(BrokenPipeError, ConnectionResetError)


class AbuseCase(TenancyCase):
    def start_watched(self, users):
        self.start(users, env=TRACEABLE)
        self.good = self.worker()
        check_a_launch(self.good)
        self.pids = self.daemon.process.pid, self.good.welcome["pid"]

    def start_for_many_clients(self, users=""):
        """The daemon starts with the usual limit on descriptors, and has to raise it itself."""
        if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < DESCRIPTORS_NEEDED:
            self.skipTest(f"a process may not have {DESCRIPTORS_NEEDED} descriptors")
        set_descriptor_limit(1024)
        self.start_watched(users)
        set_descriptor_limit(DESCRIPTORS_NEEDED)

    def descriptors(self):
        return sum(map(descriptor_count, self.pids))

    @contextlib.contextmanager
    def abuse(self, memory):
        """Yields a function that keeps clients until the block ends."""
        descriptors, sizes = self.descriptors(), [resident_memory(*self.pids)]
        over = threading.Event()

        def watch():
            while not over.wait(0.01):
                check_a_launch(self.good)
                sizes.append(resident_memory(*self.pids))

        with concurrent.futures.ThreadPoolExecutor() as pool, contextlib.ExitStack() as abusers:
            watching = pool.submit(watch)
            try:
                yield abusers.enter_context
                enough = len(sizes) + 3
                wait_until(lambda: len(sizes) >= enough or watching.done(), "the good one works")
            finally:
                over.set()
            watching.result()
        wait_until(lambda: self.descriptors() <= descriptors + SPARE_CHUNKS,
                   "the descriptors are closed")
        check_a_launch(self.good)
        self.assert_memory(max(sizes) - sizes[0], memory)


class Misbehaviour(AbuseCase):
    def setUp(self):
        super().setUp()
        self.start_watched(f"queued_work = {QUEUED_WORK}")

    def each_kind(self):
        return Client(self.daemon.socket), self.daemon.connect(control=True), self.daemon.connect()

    def test_never_reading_data(self):
        with self.abuse(memory=6 * QUEUED_WORK) as keep:
            for _ in range(4):
                client = keep(self.daemon.connect())
                buffer = upload(client, bytes(MIB))
                self.assertTrue(offer(client, request("read", 0, buffer, MIB) * 100_000))

    def test_never_reading_descriptions_or_descriptors(self):
        with self.abuse(memory=4 * QUEUED_WORK) as keep:
            for options in ({"control": True}, {}):
                client = keep(self.daemon.connect(**options))
                self.assertTrue(offer(client, request("api_info") * 200_000))
            client, before = keep(self.daemon.connect()), self.descriptors()
            buffer = client.create("alloc", 1, host=True)
            self.assertTrue(offer(client, request("map", buffer) * 200_000))
            self.assertLess(self.descriptors() - before, 100)

    def test_waits_without_end(self):
        client = self.worker()
        with self.abuse(memory=4 * QUEUED_WORK) as keep:
            keep(client)
            keep(Gate(client))
            with ignoring_a_hang_up():
                self.assertTrue(offer(client, request("stream_wait", 0) * 2_000_000))

    def test_half_a_frame(self):
        with self.abuse(memory=4 * MIB) as keep:
            for _ in range(20):
                for client in map(keep, self.each_kind()):
                    frame = request("hello", 1, {"context": "x" * 50})
                    client.socket.sendall(frame[:random.randrange(1, len(frame))])

    def test_half_of_many_large_frames(self):
        frame = msgpack.packb([REQUEST, 1, "write", [0, 1, bytes(24 * MIB)]])[:-1]
        with self.abuse(memory=5 * QUEUED_WORK) as keep:
            for options in ({"control": True}, {}) * 8:
                with ignoring_a_hang_up():
                    offer(keep(self.daemon.connect(**options)), frame)

    def test_four_billion_elements(self):
        start = request("launch", 0)[:-1]
        with self.abuse(memory=4 * MIB) as keep:
            # An array, a map, a string and binary data.
            for kind in (b"\xdd", b"\xdf", b"\xdb", b"\xc6"):
                for prefix in (b"", start):
                    for client in map(keep, self.each_kind()):
                        client.socket.sendall(prefix + kind + b"\xff\xff\xff\xff")
                        self.assert_closed(client)

    def test_scribbling_on_the_ring(self):
        with self.abuse(memory=16 * MIB) as keep:
            for _ in range(1000 if LONG else 40):
                with self.daemon.connect() as client, Ring(client) as ring, ignoring_a_hang_up():
                    self.scribble(ring)
            ring = keep(Ring(keep(self.daemon.connect())))
            ring.call("alloc", 1, 4)
            self.assertEqual(ring.call("read", 0, 1, 4), bytes(4))

    def scribble(self, ring):
        """Good requests, whose bytes and cursors change while the daemon reads them."""
        for _ in range(20):
            ring.write(request("device_info") * 20)
            end = DATA + ring.words[WRITTEN // 4]
            ring.memory[random.randrange(DATA, end)] = random.getrandbits(8)
        for _ in range(20):
            cursor = random.choice((0, ring.replies)) + random.choice((0, 128, 256))
            ring.words[cursor // 4] = random.getrandbits(random.choice((8, 16, 32)))
            ring.client.socket.sendall(DOORBELL)

    def test_stray_descriptors(self):
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        with self.abuse(memory=4 * MIB) as keep, open(writer, "wb"):
            clients = [*map(keep, self.each_kind()), keep(self.daemon.connect())]
            clients[-1].call("attach_ring")
            for client, message in zip(clients, (request("hello", 1), request("api_info"),
                                                 request("wait_all"), DOORBELL)):
                with ignoring_a_hang_up():
                    for count in (1, 250, 16, 100):
                        socket.send_fds(client.socket, [message], [writer] * count)
        self.assertEqual(os.read(reader, 1), b"", "a pipe ends when no one holds its other end")


class ManyClients(AbuseCase):
    def test_two_thousand_connections_in_a_row(self):
        self.start_watched("")
        with self.abuse(memory=8 * MIB):
            for _ in range(2000):
                with Client(self.daemon.socket) as client:
                    stage = random.randrange(4)
                    if stage == 1:
                        client.request("hello", 1)
                    elif stage > 1:
                        client.hello(control=stage == 2).request("api_info")

    def test_two_thousand_connections_at_once(self):
        self.start_for_many_clients("clients = 200")
        with self.abuse(memory=200 * 256 * KIB) as keep:
            admitted = 0
            for _ in range(2000):
                try:
                    keep(self.daemon.connect())
                    admitted += 1
                except RpcError as error:
                    self.assertEqual(error.status, Status.OVER_LIMIT)
            self.assertEqual(admitted, 199)

    def test_a_thousand_hellos_while_the_context_is_busy(self):
        self.start_for_many_clients()
        context = self.good.welcome["pid"]
        with stopped(context):
            clients = [self.keep(Client(self.daemon.socket)) for _ in range(1000)]
            hellos = [client.request("hello", 1) for client in clients]
            # By now the supervisor has read them.
            self.ask(ME, "api_info")
        for client, hello in zip(clients, hellos):
            self.assertEqual(client.result(hello)["pid"], context)

    def test_two_thousand_that_never_say_hello(self):
        self.start_for_many_clients("clients = 200")
        with self.abuse(memory=16 * MIB) as keep:
            before = self.descriptors()
            last = [keep(Client(self.daemon.socket)) for _ in range(2000)][-1]
            [(method, (status, _))] = last.read_to_end()
            self.assertEqual((method, status), ("closing", Status.OVER_LIMIT))
            self.assertLess(self.descriptors() - before, 300)

    def test_a_thousand_clients_work_and_then_cost_little(self):
        count, size = 1000, 60 * KIB  # enough to touch nearly all of both rings
        self.start_for_many_clients()
        before, rings = resident_memory(*self.pids), []
        for _ in range(count):
            client = self.keep(self.daemon.connect())
            client.create("alloc", size)
            client.call("map_fences")
            rings.append(self.keep(Ring(client)))
            while client.descriptors:
                os.close(client.descriptors.pop())

        data = [random.randbytes(size) for _ in rings]
        for ring, own in zip(rings, data):
            ring.write(msgpack.packb([NOTIFICATION, "write", [0, 1, own]]) +
                       request("read", 0, 1, size))
        for ring, own in zip(rings, data):
            end = wait_until(lambda: ring.words[(ring.replies + WRITTEN) // 4], "a reply comes")
            reply = msgpack.unpackb(ring.memory[ring.replies + DATA:ring.replies + DATA + end])
            self.assertTrue(reply[3] == own)
            # The CPU device's memory is the daemon's, but is not what is measured here.
            ring.write(request("free", 1))
        check_a_launch(self.good)
        self.assertEqual(len(self.connect(control=True).call("clients")["clients"]), count + 1)

        def cost():
            return (resident_memory(*self.pids) - before) / count

        with contextlib.suppress(AssertionError):
            wait_until(lambda: SANITIZED or cost() <= 256 * KIB, "the clients are idle")
        self.assert_memory(cost(), 256 * KIB)


if __name__ == "__main__":
    unittest.main()
