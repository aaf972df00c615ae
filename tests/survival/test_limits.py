"""Many clients and buffers take few descriptors, lie far apart, and all outlive a fault."""

import resource
import struct
import unittest

from daemon_case import descriptor_count
from survival_case import SurvivalCase
from tenancy_case import SANITIZED, SANITIZERS

CLIENTS, BUFFERS = (100, 20) if SANITIZED else (1000, 100)
# Its socket, its ring, its fence page and a chunk.
PER_CLIENT = 4


class Limits(SurvivalCase):
    def setUp(self):
        super().setUp()
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        if limit < 8 * CLIENTS:
            self.skipTest(f"this process may open only {limit} files")
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

    def fill(self, client, count, size, salt):
        buffers = [client.new_id() for _ in range(count)]
        answers = [client.request("alloc", buffer, size) for buffer in buffers]
        for answer in answers:
            client.result(answer)
        for buffer in buffers:
            client.notify("write", 0, buffer, struct.pack("Q", salt << 32 | buffer))
        client.call("wait_all")
        return buffers

    def check(self, client, buffers, salt):
        answers = [client.request("read", 0, buffer, 8) for buffer in buffers]
        self.assertEqual([struct.unpack("Q", client.result(answer))[0] for answer in answers],
                         [salt << 32 | buffer for buffer in buffers])

    def test_many_clients(self):
        self.start()
        self.fault()
        before = descriptor_count(self.context_pid())
        clients = [self.keep(self.daemon.connect()) for _ in range(CLIENTS)]
        held = [self.fill(client, BUFFERS, 4096, salt) for salt, client in enumerate(clients)]
        addresses = sorted(client.call("buffer_address", buffers[0])
                           for client, buffers in zip(clients, held))
        if b"tsan" not in SANITIZERS:
            self.assertGreater(min(b - a for a, b in zip(addresses, addresses[1:])), 16 << 30)
        for disturb in (self.fault, lambda: self.gpuctl("restart")):
            disturb()
            self.assertLess(descriptor_count(self.context_pid()), before + PER_CLIENT * CLIENTS)
            self.assertLess(descriptor_count(self.daemon.process.pid), 100 + CLIENTS)
        for salt, (client, buffers) in enumerate(zip(clients, held)):
            self.check(client, buffers, salt)

    def test_many_buffers_of_one_client(self):
        self.start()
        client = self.keep(self.daemon.connect())
        before = descriptor_count(self.context_pid())
        batches = [self.fill(client, 1000, 4096, 1) for _ in range(CLIENTS * BUFFERS // 1000)]
        self.fault()
        self.assertLess(descriptor_count(self.context_pid()), before + 100)
        for buffers in batches:
            self.check(client, buffers, 1)


if __name__ == "__main__":
    unittest.main()
