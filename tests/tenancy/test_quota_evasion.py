"""Ways in which a client might get round a quota, or use up what its neighbours need."""

import mmap
import os
import random
import resource
import time
import unittest

import msgpack
from daemon import NOTIFICATION, RpcError, Status, wait_until
from daemon_case import is_running
from tenancy_case import (ALICE, BOB, KIB, LONG, ME, MIB, Gate, TenancyCase, Words, check_a_launch,
                          launch, mapped_device_memory, once_allowed, with_users)

MILLISECOND = 1_000_000
# A million instances, each with a loop to evaluate.
ENDLESS_SOURCE = """
constexpr long sum(long n) { long s = 0; for (int i = 0; i < 9000; i++) s += i ^ n; return s; }
template <int Depth, long N> constexpr long tree =
    tree<Depth - 1, 2 * N> + tree<Depth - 1, 2 * N + 1> + sum(N) % 2;
template <long N> constexpr long tree<0, N> = 1;
__global__ void endless(long *place) { *place = tree<20, 1>; }
"""


class FreedMemory(TenancyCase):
    KINDS = {"device_memory": False, "pinned_memory": True}

    def setUp(self):
        super().setUp()
        self.start("device_memory = 8M\npinned_memory = 8M")

    def use_and_free(self, client, host):
        buffer = client.create("alloc", 6 * MIB, host=host)
        client.notify("fill", 0, [buffer, 0], 1, 6 * MIB)
        client.call("free", buffer)

    def test_it_stays_charged_until_the_driver_has_it(self):
        clients = {key: self.connect() for key in self.KINDS}
        gate, requests = self.keep(Gate(self.worker())), {}
        for key, client in clients.items():
            self.use_and_free(client, self.KINDS[key])
            client.call("wait_all")
            requests[key] = client.request("alloc", client.new_id(), 6 * MIB, host=self.KINDS[key])
        for key, client in clients.items():
            with self.assert_fails(Status.OVER_LIMIT, key):
                client.result(requests[key])
        gate.open()
        for key, client in clients.items():
            once_allowed(lambda: self.use_and_free(client, self.KINDS[key]))

    def test_an_allocation_waits_for_it(self):
        client = self.connect()
        for host in 5 * [False, True]:
            self.use_and_free(client, host)

    def test_a_kept_descriptor_keeps_no_pages(self):
        client = self.connect()
        buffer = client.create("alloc", 6 * MIB, host=True)
        client.call("map", buffer)
        client.notify("fill", 0, [buffer, 0], 1, 6 * MIB)
        client.call("wait_all")
        [kept] = client.descriptors
        self.assertGreaterEqual(os.fstat(kept).st_blocks * 512, 6 * MIB)
        client.call("free", buffer)
        wait_until(lambda: os.fstat(kept).st_blocks == 0, "the pages are gone")


class Pool(TenancyCase):
    def test_it_gives_way_to_a_context_that_runs_short(self):
        self.start()
        keeper, needy = self.connect(context="keeper"), self.connect(context="needy")

        def held():
            # A pool that is in use keeps what it has.
            keeper.call("free", keeper.create("alloc", 1))
            return self.ask(ME, "status")["devices"][0].get("freed_memory", 0)

        before = held()
        keeper.call("free", keeper.create("alloc", 64 * MIB))
        needy.create("alloc", 64 * MIB)
        self.assertGreater(held(), before + 32 * MIB)
        with self.assert_fails(Status.OUT_OF_MEMORY):
            needy.create("alloc", needy.call("device_info")["total_memory"] - 32 * MIB)
        wait_until(lambda: held() < before + 32 * MIB, "the pool has given it back")

    def test_a_small_buffer_does_not_keep_a_large_chunk(self):
        self.start()
        client = self.connect()
        client.call("free", client.create("alloc", 256 * MIB))
        client.create("alloc", 1)
        wait_until(lambda: mapped_device_memory(client.welcome["pid"]) == 2 * MIB, "it is unmapped")

    def test_40000_small_buffers_do_not_use_up_the_mappings(self):
        self.start()
        client = self.connect()
        for _ in range(80):
            for request in [client.request("alloc", client.new_id(), 8) for _ in range(500)]:
                client.result(request)
        self.assert_usable(client)


class HostBuffers(TenancyCase):
    def test_each_is_charged_whole_pages(self):
        self.start(f"pinned_memory = {4 * mmap.PAGESIZE}")
        client = self.connect()
        for size in (0, 1, mmap.PAGESIZE + 1):
            client.create("alloc", size, host=True)
        with self.assert_fails(Status.OVER_LIMIT, "pinned_memory", f"holds {4 * mmap.PAGESIZE} "):
            client.create("alloc", 0, host=True)

    def test_they_leave_descriptors_for_newcomers(self):
        self.start()
        greedy, limit = self.connect(), 400
        resource.prlimit(greedy.welcome["pid"], resource.RLIMIT_NOFILE, (limit, limit))
        with self.assert_fails(Status.OVER_LIMIT, "descriptor"):
            for _ in range(limit):
                greedy.create("alloc", 1, host=True)
        self.assert_usable(self.connect())
        with self.assertRaisesRegex(RpcError, "OVER_LIMIT.*descriptors"):
            for _ in range(limit):
                self.connect()
        self.assert_usable(greedy)


class LargeRequests(TenancyCase):
    def test_one_write_may_exceed_the_quota_of_queued_work(self):
        self.start("queued_work = 1M")
        client, data = self.connect(), random.randbytes(8 * MIB)
        buffer = client.create("alloc", len(data))
        client.call("write", 0, buffer, data)
        self.assertTrue(client.call("read", 0, buffer, len(data)) == data)

    def test_a_million_options_cost_no_neighbour_its_context(self):
        self.start()
        client, neighbour = self.connect(), self.connect()
        # The most that this message can hold; the context's to the supervisor has more fields.
        with self.assert_fails(Status.OVER_LIMIT, "options"):
            client.create("compile", "", options=[""] * (2**20 - 12))
        self.assert_usable(neighbour)


class Compiles(TenancyCase):
    def setUp(self):
        super().setUp()
        self.start("compiles = 1\nqueued_work = 2M", daemon="compile_time = 60min")

    def start_endless(self, client):
        """Returns the compiler's pid."""
        client.request("compile", client.new_id(), ENDLESS_SOURCE)
        return wait_until(self.compilers, "it compiles")[0]

    def test_every_string_counts_as_queued_work(self):
        self.start_endless(self.connect())
        client, long = self.connect(), "x" * (2 * MIB - KIB)
        for options in ({"name": long}, {"options": [long]}, {"kernels": [long]},
                        {"headers": [{"path": long, "content": b""}]}):
            with self.subTest(*options), self.assert_fails(Status.OVER_LIMIT, "queued_work"):
                client.create("compile", "", **options)

    def check_cancelled(self, depart):
        client, neighbour = self.connect(), self.connect()
        compiler = self.start_endless(client)
        for number in range(3):
            client.request("compile", client.new_id(), f"{ENDLESS_SOURCE} // {number}")
        client.call("device_info")
        request = neighbour.request("compile", neighbour.new_id(), "__global__ void quick() {}")
        depart(client)
        self.wait_until_gone(client)
        wait_until(lambda: not is_running(compiler), "the compiler has ended")
        self.assertEqual(neighbour.result(request)["kernels"][0]["name"], "quick")

    def test_a_dead_clients_are_cancelled(self):
        self.check_cancelled(lambda client: client.close())

    def test_an_evicted_clients_are_cancelled(self):
        self.check_cancelled(lambda client: self.ask(ME, "evict", self.listed()[client.pid]["id"]))


class Scheduling(TenancyCase):
    def test_kernels_that_were_thought_short_have_a_deadline_each(self):
        self.start(daemon="kernel_deadline = 1s")
        client = self.worker()
        launches = Words(client, 1)
        for _ in range(200):
            launch(client, "toil", launches.place(0), 0)
            client.call("wait_all")
        # In one piece, so that the daemon submits them together.
        client.socket.sendall(8 * msgpack.packb([NOTIFICATION, "launch", [
            0, client.kernels["toil"], [launches.place(0), 250 * MILLISECOND],
            {"grid": 1, "block": 1}]]))
        client.call("wait_all")
        self.assertEqual(launches[0], 208)

    def test_no_client_takes_every_hardware_stream(self):
        self.start()
        greedy, neighbour = self.worker(), self.worker()
        streams = [greedy.create("stream_create", non_blocking=True) for _ in range(40)]
        with Gate(greedy, streams.pop()) as gate:
            for stream in streams:
                launch(greedy, "gate", *map(gate.words.place, range(3)), stream=stream)
            greedy.call("device_info")
            check_a_launch(neighbour)
            gate.open()
        greedy.call("wait_all")

    def assert_long_work_flows_after(self, disturb):
        """Work that is held back is overtaken by short launches without end."""
        self.start("device_memory = 8M")
        slow, quick = self.worker(), self.worker()
        launches, place = Words(slow, 1), Words(quick, 1).place(0)
        # More than the pool keeps, and so many that they are due to go back to the driver at once.
        buffers = [quick.create("alloc", 4 * KIB) for _ in range(1500)]

        def overtakers():
            before, count = launches[0], 0
            launch(slow, "toil", launches.place(0), 20 * MILLISECOND)
            while launches[0] == before:
                launch(quick, "store", place)
                quick.call("wait_all")
                time.sleep(0.001)
                count += 1
            return count

        overtakers()
        with Gate(self.worker()) as gate:
            disturb(quick, buffers)
            self.assertLess(max(overtakers() for _ in range(3)), 500)
            gate.open()

    def test_a_neighbours_free_holds_no_long_work_back(self):
        def free_all(client, buffers):
            for buffer in buffers:
                client.call("free", buffer)

        self.assert_long_work_flows_after(free_all)

    def test_nor_does_a_request_over_the_quota(self):
        def ask_too_much(client, buffers):
            client.call("free", buffers[0])
            greedy = self.connect()
            greedy.request("alloc", greedy.new_id(), 4 * MIB)

        self.assert_long_work_flows_after(ask_too_much)


class Names(TenancyCase):
    PER_CONTEXT = 4096

    @with_users
    @unittest.skipUnless(LONG, "it publishes 65536 names; set GPUD_TEST_LONG=1")
    def test_one_users_names_leave_room_for_anothers(self):
        self.start(sections=f"[user {BOB.uid}]\ncontexts = 1")
        for context in range(16):
            alice = self.connect(ALICE, context=f"filler {context}")
            for name in range(self.PER_CONTEXT):
                alice.call("publish", alice.create("event_create"), str(name))
            with self.assert_fails(Status.OVER_LIMIT, self.PER_CONTEXT):
                alice.call("publish", alice.create("event_create"), "one more")
        bob = self.connect(BOB)
        bob.call("publish", bob.create("alloc", 16), "model", persistent=True)
        bob.close()
        self.wait_until_gone(bob)
        # A context that holds a name is not empty, so it makes way for no other.
        with self.assert_fails(Status.OVER_LIMIT, "contexts"):
            self.connect(BOB, context="another")
        self.connect(BOB).create("buffer_open", "model")


if __name__ == "__main__":
    unittest.main()
