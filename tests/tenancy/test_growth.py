"""Nothing piles up, starves or is lost beside a stream that is blocked or busy."""

import contextlib
import os
import random
import select
import unittest

from daemon import Status, wait_until
from daemon_case import upload
from tenancy_case import (KIB, ME, MIB, Gate, TenancyCase, Words, check_a_launch, launch,
                          mapped_device_memory)

PURE = "__global__ void twice(unsigned *values) { values[threadIdx.x] *= 2; }"
COUNTING = """
__global__ void count(unsigned *out) { static unsigned calls; *out = ++calls; }
"""
OVERRUN = "__global__ void poke(char *bytes, long at) { bytes[at] = 1; }"


class GrowthCase(TenancyCase):
    def listing(self, client):
        return self.listed()[client.pid]

    def blocked_stream(self, client):
        """A stream that waits for record 1 of an event, and that event."""
        event = client.create("event_create")
        client.call("publish", event, f"event {event}")
        stream = client.create("stream_create", non_blocking=True)
        client.call("stream_wait_event", stream, event, value=1)
        return stream, event

    def keep_busy(self, client, nanoseconds, count):
        counter = Words(client, 1)
        for _ in range(count):
            launch(client, "toil", counter.place(0), nanoseconds)
        wait_until(lambda: counter[0], "its kernels run")
        return counter


class Waits(GrowthCase):
    def test_a_wait_that_ends_early_leaves_nothing_behind(self):
        self.start()
        client = self.worker()
        streams, events = zip(*(self.blocked_stream(client) for _ in range(3)))
        running = client.create("stream_create", non_blocking=True)
        idle = client.create("stream_create")
        with Gate(client, running):
            before = self.listing(client)["queued"]
            for _ in range(200):
                finished = client.call("streams_wait", [*streams, running, idle], any=True)
                self.assertEqual(finished, 4)
            for method, params in ("streams_wait", [[*streams, running]]), ("wait_all", []):
                with self.assert_fails(Status.TIMED_OUT):
                    client.call(method, *params, timeout_us=1)
            self.assertEqual(self.listing(client)["queued"], before)
            self.assertEqual(self.listing(client)["waiting_for"], "an event")
        for event in events:
            client.notify("event_record", idle, event)
        client.call("wait_all")

    def test_waits_for_many_values_end_in_any_order_of_asking(self):
        self.start()
        producer, consumer = self.connect(), self.connect()
        event = producer.create("event_create")
        producer.call("publish", event, "frames")
        opened = consumer.create("event_open", "frames")
        values = random.sample(range(1, 301), 300)
        waits = {value: consumer.request("event_wait", opened, value=value) for value in values}
        for value in range(1, 201):
            producer.notify("event_record", 0, event)
            consumer.result(waits[value])
        producer.call("event_destroy", event)
        for value in range(201, 301):
            with self.assert_fails(Status.CANCELLED, f"never reach {value}"):
                consumer.result(waits[value])


class Memory(GrowthCase):
    def test_a_blocked_stream_holds_no_later_arrays(self):
        self.start("device_memory = 4M")
        for check in False, True:
            client = self.worker(check=check)
            self.blocked_stream(client)
            for _ in range(10):
                [data] = client.call("run", 0, client.kernels["store"],
                                     [{"size": MIB, "out": True}], grid=1, block=1)["arrays"]
                self.assertEqual(data, b"\1" + bytes(MIB - 1))
            client.close()

    def test_memory_goes_back_to_the_driver_beside_a_stream_of_long_kernels(self):
        self.start()
        busy = self.worker()
        counter = self.keep_busy(busy, 10_000_000, 10_000)

        def mapped_memory():
            return mapped_device_memory(busy.welcome["pid"])

        with self.daemon.connect() as departing:
            departing.create("alloc", 256 * MIB)
            held = mapped_memory()
        wait_until(lambda: mapped_memory() < held - 200 * MIB, "the memory is returned")
        self.assertLess(counter[0], 10_000)

    def test_status_counts_freed_memory_until_the_driver_has_it_back(self):
        self.start()
        busy = self.worker()

        def figures():
            device = self.ask(ME, "status")["devices"][0]
            return device.get("held_memory", 0), device.get("freed_memory", 0)

        # Allocations keep the pool from giving its blocks back.
        def after_an_allocation():
            busy.call("free", busy.create("alloc", KIB))
            return figures()

        large = busy.create("alloc", 256 * MIB)
        self.assertGreaterEqual(figures()[0], 256 * MIB)
        busy.call("free", large)
        wait_until(lambda: after_an_allocation()[0] < 256 * MIB, "the client is refunded")
        self.assertGreaterEqual(after_an_allocation()[1], 256 * MIB)
        wait_until(lambda: figures()[1] == 0, "the memory is returned")

    def test_graphs_hold_exactly_the_buffers_whose_address_was_taken_before(self):
        limit = 64
        self.start(f"device_memory = {limit}K")
        client = self.worker()
        target = Words(client, 1)
        live, graphs = {}, {}  # a buffer: whether it is addressed; a graph: those that it holds

        def assert_held(count):
            client.call("wait_all")
            with self.assert_fails(Status.OVER_LIMIT, f"holds {base + count * KIB} "):
                client.create("alloc", 4 * MIB)

        with self.assertRaises(Exception) as refusal:
            client.create("alloc", 4 * MIB)
        base = int(str(refusal.exception).split("holds ")[1].split()[0])
        for _ in range(400):
            held = set(live).union(*graphs.values())
            assert_held(len(held))
            action = random.choice(["alloc", "address", "free", "capture", "copy", "destroy"])
            if action == "alloc" and base + (len(held) + 1) * KIB < limit * KIB:
                live[client.create("alloc", KIB)] = False
            elif action in ("address", "free") and live:
                buffer = random.choice(list(live))
                client.call("buffer_address" if action == "address" else "free", buffer)
                live[buffer] = True
                if action == "free":
                    del live[buffer]
            elif action == "capture":
                client.call("capture_begin", 0)
                launch(client, "store", target.place(0))
                graphs[client.create("capture_end", 0)] = {each for each in live if live[each]}
            elif action == "copy" and graphs:
                graph = random.choice(list(graphs))
                graphs[client.create("graph_instantiate", graph)] = graphs[graph]
            elif action == "destroy":
                for graph in random.sample(list(graphs), min(len(graphs), 2)):
                    client.call("graph_destroy", graph)
                    del graphs[graph]


class Loads(GrowthCase):
    def test_code_that_the_context_has_loaded_waits_for_no_kernel(self):
        self.start()
        first, holder = self.connect(), self.worker()
        first.create("compile", PURE)
        with Gate(holder) as gate:
            for _ in range(2):  # the second time, nobody has it any more
                with self.daemon.connect() as client:
                    kernel = client.create("kernel", client.create("compile", PURE), "")
                    data = bytes(random.randrange(100) for _ in range(64))
                    [twice] = client.call("run", 0, kernel, [{"data": data, "out": True}], grid=1,
                                          block=16)["arrays"]
                    self.assertEqual(twice, bytes(2 * byte for byte in data))
                first.close()
                wait_until(lambda: len(self.ask_for_clients()) == 1, "both have gone")
            gate.open()

    def ask_for_clients(self):
        with self.daemon.connect(control=True) as control:
            return control.call("clients")["clients"]

    def test_each_module_has_its_own_variables(self):
        self.start()
        for client in self.connect(), self.connect():
            kernel = client.create("kernel", client.create("compile", COUNTING), "")
            [out] = client.call("run", 0, kernel, [{"size": 4, "out": True}], grid=1,
                                block=1)["arrays"]
            self.assertEqual(out, b"\1\0\0\0")

    def test_staggered_long_kernels_do_not_starve_a_load(self):
        self.start()
        newcomer, clients = self.connect(), [self.worker(), self.worker()]
        code = self.connect(control=True).call("build_code", "cpu", PURE)["code"]
        gates = [self.keep(Gate(client)) for client in clients]
        request = newcomer.request("load", newcomer.new_id(), code)
        wait_until(lambda: "load a module" in self.listing(newcomer).get("waiting_for", ""),
                   "ps says what it waits for")
        select.select([], [], [], 2.5)  # so that the gate counts as a kernel of seconds
        gates[0].open()
        clients[0].call("stream_wait", 0)  # the gate's duration is learnt when it ends
        # Were this let in beside the other gate, the two could take turns for ever.
        following = Words(clients[0], 3)
        launch(clients[0], "gate", *map(following.place, range(3)))
        wait_until(lambda: "neighbour's load" in self.listing(clients[0]).get("waiting_for", ""),
                   "the next kernel is held back")
        gates[1].open()
        newcomer.result(request)
        following[Gate.OPEN] = 1
        self.assertFalse(following[Gate.EXPIRED])


class Goodbye(GrowthCase):
    def queue_behind_an_event(self, goodbye, **hello):
        self.start()
        owner, client = self.connect(), self.worker(**hello)
        counter, event = Words(owner, 1), owner.create("event_create")
        owner.call("publish", counter.buffer, "counter")
        owner.call("publish", event, "go")
        buffer = client.create("buffer_open", "counter")
        stream = client.create("stream_create")
        client.notify("stream_wait_event", stream, client.create("event_open", "go"), value=1)
        for _ in range(200):
            launch(client, "toil", [buffer, 0], 0, stream=stream)
        client.call("goodbye" if goodbye else "device_info")
        client.close()
        wait_until(lambda: self.listed().get(client.pid, {"disconnected": 1}).get("disconnected"),
                   "it has hung up")
        return owner, event, counter, client

    def test_accepted_work_finishes(self):
        owner, event, counter, client = self.queue_behind_an_event(True)
        owner.notify("event_record", 0, event)
        self.wait_until_gone(client)
        self.assertEqual(counter[0], 200)

    def test_without_it_the_work_is_dropped(self):
        _, _, counter, client = self.queue_behind_an_event(False)
        self.wait_until_gone(client)
        self.assertEqual(counter[0], 0)

    def test_work_that_waits_for_an_event_is_dropped_after_the_grace(self):
        owner, _, counter, client = self.queue_behind_an_event(True, grace_us=500_000)
        self.wait_until_gone(client)
        self.assertEqual(counter[0], 0)
        self.assert_usable(owner)

    def test_evicting_drops_the_work_all_the_same(self):
        owner, _, counter, client = self.queue_behind_an_event(True)
        self.connect(control=True).call("evict", self.listing(client)["id"])
        self.wait_until_gone(client)
        self.assertEqual(counter[0], 0)
        self.assert_usable(owner)


class Guards(GrowthCase):
    def test_a_kernel_is_not_blamed_for_a_neighbours_overrun(self):
        self.start()
        checked, careless = self.worker(check=True), self.connect()
        poke = careless.create("kernel", careless.create("compile", OVERRUN), "")
        for host in False, True:
            buffer = checked.create("alloc", 100, host=host)
            checked.call("publish", buffer, f"shared {host}")
            opened = careless.create("buffer_open", f"shared {host}")
            careless.notify("launch", 0, poke, [[opened, 0], 100 + random.randrange(KIB)], grid=1,
                            block=1)
            careless.call("wait_all")
            check_a_launch(checked)
            launch(checked, "store", [buffer, 100])
            with self.assert_fails(Status.OVERRUN, "kernel 'store' wrote 4 bytes past the end"):
                checked.call("wait_all")


class HardwareQueues(GrowthCase):
    """On the CPU device a driver stream is a thread."""

    @staticmethod
    def threads(client):
        return len(os.listdir(f"/proc/{client.welcome['pid']}/task"))

    def test_beyond_its_share_a_context_makes_no_more_streams(self):
        self.start(daemon="hardware_queues = 14")
        client = self.worker()
        client.call("read", 0, upload(client, b"x"), 1)
        counter, before = Words(client, 1), self.threads(client)
        with contextlib.ExitStack() as gates:
            # Half of the 14 are left to the next context, and 3 are the runtime's.
            for _ in range(4):
                gates.enter_context(Gate(client, client.create("stream_create")))
            for _ in range(12):
                launch(client, "toil", counter.place(0), 0, stream=client.create("stream_create"))
            client.call("device_info")
            self.assertEqual((self.threads(client) - before, counter[0]), (3, 0))
        client.call("wait_all")
        self.assertEqual(counter[0], 12)

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "one core cannot be divided")
    def test_a_reservations_streams_end_with_it(self):
        self.start()
        other = self.worker()
        counter = Words(other, 1)

        def run_one(client, place):
            launch(client, "toil", place, 0)
            client.call("wait_all")

        run_one(other, counter.place(0))
        before = self.threads(other)
        for _ in range(3):
            reserving = self.worker(reserve_units=1)
            run_one(reserving, Words(reserving, 1).place(0))
            run_one(other, counter.place(0))
            self.assertGreater(self.threads(other), before)
            reserving.close()
            wait_until(lambda: self.threads(other) == before, "its streams are destroyed")
        self.assertEqual(counter[0], 4)


if __name__ == "__main__":
    unittest.main()
