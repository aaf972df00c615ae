"""A kernel faults. Those with nothing in the device go on, and the others can recover."""

import os
import random
import signal
import struct
import threading
import unittest

from daemon import DEVICE, RpcError, Status, wait_until
from daemon_case import advanced, upload
from survival_case import COUNT, Belongings, Gate, SurvivalCase, word_of
from tenancy_case import LONG, SANITIZED, Words, launch

FAULTS = 100 if LONG or not SANITIZED else 10


class Faults(SurvivalCase):
    def setUp(self):
        super().setUp()
        self.start()

    def test_an_idle_client_keeps_everything(self):
        held = [Belongings(self.worker(recovers=recovers)) for recovers in (True, False)]
        for _ in range(3):
            before = self.context_pid()
            self.fault()
            for belongings in held:
                belongings.check()
            self.assertNotEqual(self.context_pid(), before)
        wait_until(lambda: len(self.ask("clients")["clients"]) == 2, "only these two are left")

    def test_work_that_waits_runs_once_and_its_wait_ends(self):
        belongings = Belongings(client := self.worker())
        release = Words(client, 2)
        hold = client.request("stream_hold", belongings.stream, release.place(0), 1)
        for _ in range(50):
            belongings.queue()
        read = client.request("read", belongings.stream, belongings.buffer, 4 * COUNT)
        client.result(hold)
        self.fault()
        release[0] = 1
        self.assertEqual(client.result(read), belongings.data)
        belongings.check()

    def test_a_busy_client_learns_what_was_cut_off_and_gets_its_objects_back(self):
        belongings = Belongings(client := self.worker())
        closed, culprit = self.worker(recovers=False), self.worker()
        counter, stream = client.create("alloc", 4), client.create("stream_create")
        launch(client, "advance", [counter, 0], 1, 5)
        client.call("wait_all")
        self.keep(Gate(client, stream))
        self.keep(Gate(closed))
        release = Words(client, 2)
        client.request("stream_hold", stream, release.place(0), 1)
        for _ in range(3):
            launch(client, "advance", [counter, 0], 1, 1, stream=stream)
        client.call("device_info")
        launch(culprit, "store", None, 0)

        report = self.recover(client, "fault", "'store'", "'gate'")
        self.assertEqual(report["half_done"], [{"stream": stream, "what": "kernel 'gate'"}])
        self.assertEqual(report["dropped"], 3)
        self.assertEqual(word_of(client, counter), 5)
        self.assertEqual(client.call("recover")["reason"], "")
        belongings.check()
        [(method, (status, reason))] = closed.read_to_end()
        self.assertEqual((method, status, reason), ("closing", Status.CONTEXT_LOST,
                                                    report["reason"]))

    def test_work_that_is_sent_before_the_recovery_never_runs(self):
        client = self.worker()
        counter = upload(client, struct.pack("I", 9))
        client.call("wait_all")
        launch(client, "store", None, 0)
        wait_until(lambda: client.receive() and client.notifications, "it is told")
        for _ in range(10):
            launch(client, "advance", [counter, 0], 1, 1)
        self.assertEqual(self.recover(client)["dropped"], 10)
        self.assertEqual(word_of(client, counter), 9)

    def test_state_that_cannot_be_kept_is_never_reset_in_silence(self):
        for word, source in (
                ("static", "__global__ void k(int *o) { static int n; *o = ++n; }"),
                ("malloc", "__global__ void k(void **o) { *o = malloc(16); }"),
                ("stored", "__device__ int n; __global__ void k(int **o) { *o = &n; }")):
            with self.subTest(word), self.worker() as client:
                kernel = client.create("kernel", client.create("compile", source, name="mine"), "k")
                client.call("launch", 0, kernel, [[client.create("alloc", 8), 0]], grid=1, block=1)
                client.call("wait_all")
                self.fault()
                [loss] = self.recover(client, "mine", word)["lost"]
                self.assertIn(word, loss)

    def test_nor_is_that_of_an_instance_that_was_compiled_later(self):
        client = self.worker()
        module = client.create(
            "compile", "template <int N> __global__ void k(void **o) { *o = malloc(N); }")
        client.call("launch", 0, client.create("kernel", module, "k<16>"),
                    [[client.create("alloc", 8), 0]], grid=1, block=1)
        client.call("wait_all")
        self.fault()
        self.assertIn("malloc", self.recover(client)["lost"][0])

    def test_a_client_that_has_read_a_functions_address_is_told(self):
        source = """__device__ int f() { return 1; } __device__ int (*pointer)() = f;
                    __device__ int numbers[] = {1, 2}; __global__ void k() {}"""
        clients = {name: self.worker() for name in ("pointer", "numbers")}
        for name, client in clients.items():
            module = client.create("compile", source)
            client.call("read", 0, client.create("global", module, name), 8)
        self.fault()
        self.assertIn("'pointer'", self.recover(clients["pointer"])["lost"][0])
        clients["numbers"].call("wait_all")

    def test_an_error_from_before_the_interruption_is_still_reported(self):
        client, culprit = self.worker(), self.worker()
        word = client.create("alloc", 4)
        failed, running = (client.create("stream_create", non_blocking=True) for _ in range(2))
        client.notify("fill", failed, word, 1, 99999)
        self.keep(Gate(client, running))
        launch(culprit, "store", None, 0)
        wait_until(lambda: client.call("recover")["reason"], "it is interrupted")
        with self.assert_fails(Status.OUT_OF_RANGE, "fill"):
            client.call("stream_wait", failed)
        client.call("wait_all")

    def test_a_published_variable_is_kept_or_its_holders_are_told(self):
        owner, other, value = self.worker(), self.worker(), random.getrandbits(32)
        owner.call("publish", owner.create("global", owner.module, "total"), "v", persistent=True)
        opened = other.create("buffer_open", "v")
        other.call("write", 0, opened, struct.pack("I", value))
        self.assertEqual(word_of(other, opened), value)
        owner.close()
        self.gpuctl("restart")
        self.assertEqual(word_of(other, opened), value)
        self.fault()
        self.assertIn("published variable", self.recover(other)["lost"][0])
        with self.assert_fails(Status.NOT_FOUND):
            other.create("buffer_open", "v")
        self.assertIn("'v' is a module's variable", self.daemon.log())

    def test_published_and_persistent_buffers_outlive_it(self):
        data = random.randbytes(100_000)
        with self.worker() as publisher:
            publisher.call("publish", upload(publisher, data), "kept", persistent=True)
            publisher.call("wait_all")
        culprit = self.worker()
        culprit.call("publish", upload(culprit, data[::-1]), "its own")
        culprit.call("wait_all")
        launch(culprit, "store", None, 0)
        self.recover(culprit)
        reader = self.worker()
        for name, expected in (("kept", data), ("its own", data[::-1])):
            self.assertEqual(reader.call("read", 0, reader.create("buffer_open", name), len(data)),
                             expected)

    def test_persistent_buffers_outlive_a_killed_context(self):
        data = random.randbytes(100_000)
        client = self.worker()
        for name, options in (("plain", {}), ("fixed", {"read_only": True})):
            client.call("publish", upload(client, data), name, persistent=True, **options)
        client.call("wait_all")
        for _ in range(2):
            wait_until(lambda: len(self.ask("shares")["shares"]) == 2, "both are listed")
            os.kill(client.welcome["pid"], signal.SIGKILL)
            client.read_to_end()
            client = self.worker()
            for name in ("plain", "fixed"):
                opened = client.create("buffer_open", name)
                self.assertEqual(client.call("read", 0, opened, len(data)), data)
            with self.assert_fails(Status.DENIED, "read-only"):
                client.call("write", 0, opened, b"x")

    def test_a_stray_write_faults_instead_of_reaching_a_neighbour(self):
        clients = [self.worker() for _ in range(8)]
        held = [(client, upload(client, bytes(4096))) for client in clients]
        addresses = sorted(client.call("buffer_address", buffer) for client, buffer in held)
        self.assertGreater(min(b - a for a, b in zip(addresses, addresses[1:])), 16 << 30)
        for client in clients:
            client.call("wait_all")
        for index in (-2**31, 2**31 - 1, 2**32 - 1, -1, 1 << 20):
            launch(clients[0], "store", [held[0][1], 0], index)
            self.recover(clients[0], "fault")
        for client, buffer in held:
            self.assertEqual(client.call("read", 0, buffer, 4096), bytes(4096))

    def check_kept_apart(self, fault):
        busy, interruptions, stop = self.worker(name="busy"), [], threading.Event()
        buffer = busy.create("alloc", 4 * COUNT)

        def work():
            while not stop.is_set():
                data = random.randbytes(4 * COUNT)
                busy.notify("write", 0, buffer, data)
                for _ in range(20):
                    launch(busy, "advance", [buffer, 0], COUNT, 0, threads=COUNT)
                    launch(busy, "gate", [scratch, 0], 200_000)
                try:
                    found = busy.call("read", 0, buffer, 4 * COUNT)
                except RpcError as error:
                    interruptions.append(error.status)
                    busy.call("recover")
                    continue
                for _ in range(20):
                    data = advanced(data[:8], 0)
                results.append(found[:8] == data)

        results, scratch = [], busy.create("alloc", 12)
        thread = threading.Thread(target=work)
        thread.start()
        try:
            for _ in range(FAULTS):
                fault()
            done = len(results)
            wait_until(lambda: len(results) > done, "the neighbour works")
        finally:
            stop.set()
            thread.join()
        self.assertLessEqual(len(interruptions), 2)
        self.assertLessEqual(set(interruptions), {Status.CONTEXT_LOST})
        self.assertTrue(all(results))

    @unittest.skipUnless(DEVICE.startswith("cpu") or LONG, "each fault takes a GPU a second")
    def test_a_program_that_is_started_again_and_again_is_kept_apart(self):
        self.check_kept_apart(lambda: self.fault(name="culprit"))

    @unittest.skipUnless(DEVICE.startswith("cpu") or LONG, "each fault takes a GPU a second")
    def test_so_is_one_that_recovers_and_has_its_neighbours_name(self):
        culprit = self.worker(name="busy")

        def fault():
            launch(culprit, "store", None, 0)
            self.recover(culprit, "'store'")

        self.check_kept_apart(fault)

    @unittest.skipUnless(DEVICE.startswith("cpu") or LONG, "each fault takes a GPU a second")
    def test_so_are_the_workers_of_a_pool_that_fault_one_after_another(self):
        pool = [self.worker(name="culprit") for _ in range(FAULTS)]

        def fault():
            with pool.pop() as culprit:
                launch(culprit, "store", None, 0)
                self.recover(culprit, "'store'")

        self.check_kept_apart(fault)


if __name__ == "__main__":
    unittest.main()
