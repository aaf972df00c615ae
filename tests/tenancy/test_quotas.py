"""Each quota spans a user's contexts, gives its figures, and is refunded however its use ends."""

import os
import random
import select
import signal
import unittest

import msgpack
from daemon import NOTIFICATION, Status, wait_until
from daemon_case import load_kernels
from python_case import gpud
from tenancy_case import (ALICE, BOB, KIB, ME, MIB, Gate, TenancyCase, check_a_launch, offer,
                          once_allowed, with_users)


def kill_context(client):
    os.kill(client.welcome["pid"], signal.SIGKILL)


def has_news(client):
    return bool(select.select([client.socket], [], [], 0)[0])


class Holdings:
    """For a quota of 8 units. `take` returns the ids of what it has made."""

    def setUp(self):
        super().setUp()
        self.start(f"{self.KEY} = {8 * self.UNIT}")
        self.first, self.second = self.connect(context="one"), self.connect(context="two")
        self.held = self.take(self.first, 5)
        self.take(self.second, 3)

    def assert_full(self, client):
        with self.assert_fails(Status.OVER_LIMIT, self.KEY, f"quota of {8 * self.UNIT} ",
                               f"holds {8 * self.UNIT} ", f"asks for {self.UNIT} "):
            self.take(client, 1)

    def assert_refunded(self):
        for _ in range(5):
            once_allowed(lambda: self.take(self.second, 1))
        self.assert_full(self.second)

    def test_it_is_summed_over_contexts(self):
        for client in (self.first, self.second, self.connect(isolate=True)):
            self.assert_full(client)

    def test_releasing_refunds_it(self):
        for held in self.held:
            self.first.call(self.RELEASE, held)
        self.assert_refunded()

    def test_a_clients_death_refunds_it(self):
        self.first.close()
        self.assert_refunded()

    def test_a_contexts_death_refunds_it(self):
        kill_context(self.first)
        self.assert_refunded()

    @with_users
    def test_another_user_has_their_own(self):
        alice = self.connect(ALICE, context="one")
        self.take(alice, 8)
        self.assert_full(alice)


class DeviceMemory(Holdings, TenancyCase):
    KEY, UNIT, RELEASE = "device_memory", MIB, "free"

    def take(self, client, units):
        return [client.create("alloc", units * MIB)]

    def test_a_persistent_buffer_counts_after_its_client_has_gone(self):
        self.first.call("publish", self.held[0], "kept", persistent=True)
        self.first.close()
        self.wait_until_gone(self.first)
        self.assert_full(self.second)
        self.connect(context="one").call("unpublish", "kept")
        self.assert_refunded()


class FreeMemory(TenancyCase):
    def assert_free(self, client, size):
        self.assertEqual(client.call("device_info")["free_memory"], size)

    def test_it_is_what_the_quota_leaves(self):
        self.start("device_memory = 16M")
        first, second = self.connect(context="one"), self.connect(context="two")
        size = random.randrange(1, 16 * MIB)
        first.create("alloc", size)
        self.assert_free(second, 16 * MIB - size)
        for method in ("devices", "status"):
            self.assertEqual(self.ask(ME, method)["devices"][0]["free_memory"], 16 * MIB - size)
        [quota] = self.ask(ME, "status")["quotas"]
        self.assertEqual((quota["device_memory"], quota["device_memory_limit"]), (size, 16 * MIB))
        second.create("alloc", 16 * MIB - size)
        self.assert_free(first, 0)

    def test_a_client_has_the_lower_of_its_own_cap_and_the_admins(self):
        self.start("client_memory = 4M")
        for requested, cap in ((0, 4 * MIB), (MIB, MIB), (9 * MIB, 4 * MIB)):
            client = self.connect(memory_limit=requested)
            self.assert_free(client, cap)
            held = client.create("alloc", cap)
            with self.assert_fails(Status.OVER_LIMIT, f"this client has a quota of {cap} "):
                client.create("alloc", 1)
            client.call("free", held)
            client.create("alloc", cap)

    def test_what_a_client_leaves_behind_is_not_charged_to_the_next(self):
        self.start("client_memory = 4M")
        first = self.connect()
        first.call("publish", first.create("alloc", 3 * MIB), "kept", persistent=True)
        first.close()
        self.wait_until_gone(first)
        second = self.connect()
        second.create("buffer_open", "kept")
        self.assert_free(second, 4 * MIB)


class FreedByANeighbour(TenancyCase):
    def test_it_can_be_allocated_at_once(self):
        self.start("pinned_memory = 4M")
        clients = [self.connect(), self.connect()]
        for step in range(40):
            client = clients[step % 2]
            client.call("free", client.create("alloc", 3 * MIB, host=True))


class PinnedMemory(Holdings, TenancyCase):
    KEY, UNIT, RELEASE = "pinned_memory", MIB, "free"

    def take(self, client, units):
        return [client.create("alloc", units * MIB, host=True)]


class Objects(Holdings, TenancyCase):
    KEY, UNIT, RELEASE = "objects", 1, "event_destroy"

    def take(self, client, units):
        return [client.create("event_create") for _ in range(units)]

    def test_every_kind_counts(self):
        for call in (("alloc", 1), ("stream_create",)):
            with self.subTest(call), self.assert_fails(Status.OVER_LIMIT, "objects"):
                self.first.create(*call)


class Connections(TenancyCase):
    def test_clients(self):
        self.start("clients = 3")
        first, second, _ = (self.connect(context=name) for name in ("one", "two", "two"))

        def refill(count):
            for _ in range(count):
                once_allowed(lambda: self.connect(context="three"))
            with self.assert_fails(Status.OVER_LIMIT, "clients", "quota of 3 ", "holds 3 "):
                self.connect(context="three")

        refill(0)
        self.assertEqual(len(self.listed()), 3)
        first.close()
        refill(1)
        kill_context(second)
        refill(2)

    def test_contexts(self):
        self.start("contexts = 2")
        named, isolated = self.connect(context="one"), self.connect(isolate=True)

        def assert_full():
            for options in ({"context": "more"}, {"isolate": True}):
                with self.assert_fails(Status.OVER_LIMIT, "contexts", "quota of 2 ", "holds 2 "):
                    self.connect(**options)

        assert_full()
        self.assert_usable(self.connect(context="one"))
        isolated.close()
        second = once_allowed(lambda: self.connect(context="two"))
        assert_full()
        kill_context(named)
        once_allowed(lambda: self.connect(context="three"))
        assert_full()
        second.close()
        once_allowed(lambda: self.connect(context="in place of an empty one"))
        assert_full()

    @with_users
    def test_a_users_section_overrides_everyones(self):
        self.start("clients = 1", sections=f"[user {ALICE.uid}]\nclients = 2")
        for user, limit in ((ALICE, 2), (BOB, 1)):
            for _ in range(limit):
                self.connect(user)
            with self.assert_fails(Status.OVER_LIMIT, user.uid, f"quota of {limit} "):
                self.connect(user)


class Backlog:
    """Writes that have to queue behind a gate."""
    PIECE = 128 * KIB

    def __init__(self, client, size):
        self.client, self.data = client, random.randbytes(size)
        self.buffer = client.create("alloc", size)
        self.gate = Gate(client)
        self.messages = b"".join(
            msgpack.packb([NOTIFICATION, "write",
                           [0, [self.buffer, at], self.data[at:at + self.PIECE]]])
            for at in range(0, size, self.PIECE))

    def queue_whole(self):
        self.client.socket.sendall(self.messages)
        self.client.call("buffer_info", self.buffer)
        self.gate.assert_shut()
        return self

    def check(self, unsent=b""):
        self.gate.open()
        self.client.socket.sendall(unsent)
        assert self.client.call("read", 0, self.buffer, len(self.data)) == self.data


class QueuedWork(TenancyCase):
    def setUp(self):
        super().setUp()
        self.start("queued_work = 8M")
        self.first, self.second = self.worker(context="one"), self.worker(context="two")
        self.backlog = Backlog(self.first, 7 * MIB).queue_whole()

    def test_beyond_it_requests_wait_and_none_is_lost(self):
        backlog = Backlog(self.second, 7 * MIB)
        unsent = offer(self.second, backlog.messages)
        self.assertGreater(len(unsent), 4 * MIB)
        self.assert_usable(self.connect(context="one"))
        backlog.check(unsent)
        self.backlog.check()

    def test_finishing_refunds_it(self):
        self.backlog.check()
        self.first.call("wait_all")
        Backlog(self.second, 7 * MIB).queue_whole().check()

    def test_a_clients_death_refunds_it(self):
        self.first.close()
        self.backlog.gate.open()
        self.wait_until_gone(self.first)
        Backlog(self.second, 7 * MIB).queue_whole().check()

    def test_a_contexts_death_refunds_it(self):
        kill_context(self.first)
        self.wait_until_gone(self.first)
        Backlog(self.second, 7 * MIB).queue_whole().check()


class Compiles(TenancyCase):
    def start_compile(self, client):
        source = f"__global__ void k{random.getrandbits(32)}() {{}}"
        return client.request("compile", client.new_id(), source)

    def test_those_beyond_it_queue(self):
        self.start("compiles = 1")
        clients = [self.connect(context="one"), self.connect(context="two")]
        counts = [0]

        def all_answered():
            counts.append(len(self.compilers()))
            return all(map(has_news, clients))

        def compile_both():
            requests = [self.start_compile(client) for client in clients]
            wait_until(all_answered, "the compiles have ended")
            for client, request in zip(clients, requests):
                self.assertEqual(len(client.result(request)["kernels"]), 1)
            return max(counts)

        # Both may end between two looks.
        self.assertEqual(wait_until(compile_both, "a compiler has been seen"), 1)

    def test_a_death_refunds_it(self):
        self.start("compiles = 1")
        for end in (lambda client: client.close(), kill_context):
            client = self.connect(context="doomed")
            self.start_compile(client)
            wait_until(lambda: self.compilers() or has_news(client), "it compiles")
            end(client)
            check_a_launch(self.worker())


class Memory(TenancyCase):
    def test_out_of_memory_is_not_over_quota(self):
        self.start()
        client = self.connect()
        total = client.call("device_info")["total_memory"]
        with self.assert_fails(Status.OUT_OF_MEMORY, total):
            client.create("alloc", 2 * total)
        with self.assert_fails(Status.OVER_LIMIT, "pinned_memory", total * 3 // 4):
            client.create("alloc", total * 3 // 4, host=True)
        self.assert_usable(client)

    def test_no_size_wraps_round_a_quota(self):
        self.start("device_memory = 1M")
        client = self.connect()
        client.create("alloc", KIB)
        for size in (2**64 - 1, 2**64 - KIB, 2**63):
            with self.subTest(size), self.assert_fails(Status.OUT_OF_MEMORY, size):
                client.create("alloc", size)
        client.create("alloc", MIB - KIB)

    def check_copies(self):
        with gpud.connect(socket=self.daemon.socket) as gpu:
            for size in (100, 5 * MIB + 3):
                data = random.randbytes(size)
                self.assertTrue(gpu.array(memoryview(data)).numpy().tobytes() == data)

    def test_copies_work_with_no_quota_of_pinned_memory(self):
        self.start("pinned_memory = 0")
        self.check_copies()

    def test_copies_work_where_nothing_can_be_pinned_with_one_warning(self):
        self.start(daemon="standby = no", env={"GPUD_CPU_NO_PINNING": "1"})
        self.check_copies()
        self.check_copies()
        client = self.connect()
        [advance] = load_kernels(client, "basics.hip", "advance")
        client.kernels = {"advance": advance}
        check_a_launch(client)
        self.daemon.stop()
        self.assertEqual(self.daemon.log().count("locked memory"), 1, self.daemon.log())


if __name__ == "__main__":
    unittest.main()
