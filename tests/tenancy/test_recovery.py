"""A context is lost: who learns what, and how they go on."""

import json
import os
import random
import re
import signal
import socket
import subprocess
import unittest

from daemon import RpcError, program, wait_until
from daemon_case import is_running, stopped, upload
from python_case import gpud
from syscall_context import native_module
from tenancy_case import ME, MIB, Gate, TenancyCase, Words, check_a_launch, code, launch


class Loss(TenancyCase):
    """One client of the context uses libgpud, and two are in the middle of a kernel."""

    def setUp(self):
        super().setUp()
        self.start()
        self.bystander = self.worker(context="elsewhere")
        self.busy = [self.worker(), self.worker()]
        self.culprit = self.worker()
        self.gpu = self.keep(gpud.connect(socket=self.daemon.socket))
        self.array = self.gpu.zeros(1)
        self.gates = [self.keep(Gate(client)) for client in self.busy]
        self.waits = [client.request("stream_wait", 0) for client in self.busy]
        for client in self.busy:
            client.call("device_info")

    def check_loss(self, cause):
        for client, wait in zip(self.busy, self.waits):
            with self.assertRaises(EOFError):
                client.result(wait)
        reason = self.exit_reason(self.culprit)
        self.assertRegex(reason, cause)
        for client, gate in zip(self.busy, self.gates):
            self.assertEqual(self.exit_reason(client), reason)
            self.assertIn(f"'gate' (process {client.pid})", reason)
            gate.assert_shut()
        self.assertIn(reason, self.daemon.log())
        for _ in range(2):
            self.assertRaisesRegex(gpud.ContextLost, re.escape(reason), self.array.numpy)
        check_a_launch(self.bystander)
        self.check_reconnecting()
        check_a_launch(self.worker())
        return reason

    def check_reconnecting(self):
        self.gpu.recover()
        number = random.getrandbits(32)
        self.assertEqual(self.gpu.array(number).item(), number)
        self.assertRaisesRegex(gpud.Error, "gone", self.array.numpy)

    def test_a_kill(self):
        check_a_launch(self.culprit)
        os.kill(self.culprit.welcome["pid"], signal.SIGKILL)
        self.assertNotIn("advance", self.check_loss("signal 9"))

    def test_an_abort(self):
        os.kill(self.culprit.welcome["pid"], signal.SIGABRT)
        self.check_loss("signal 6")


class Deadlines(TenancyCase):
    def check_ended(self, client, gate, cause):
        self.assertRegex(self.exit_reason(client), cause)
        wait_until(lambda: not is_running(client.welcome["pid"]), "the context has ended")
        gate.assert_shut()
        check_a_launch(self.worker())

    def test_a_clients_timeout_ends_its_kernel(self):
        self.start()
        client = self.worker(kernel_timeout_us=300_000)
        self.check_ended(client, Gate(client), f"{client.pid}.*deadline of 0.3 s.*'gate'")

    def test_the_admins_deadline_holds_whatever_a_client_asks(self):
        self.start(daemon="kernel_deadline = 0.5s")
        for terms in ({}, {"kernel_timeout_us": 2**64 - 1}):
            client = self.worker(**terms)
            self.check_ended(client, Gate(client), f"{client.pid}.*deadline of 0.5 s")

    def test_a_timeout_is_for_each_of_that_clients_own_kernels(self):
        self.start()
        client, neighbour = self.worker(kernel_timeout_us=1_000_000), self.worker()
        gate, launches = self.keep(Gate(neighbour)), Words(client, 1)
        for _ in range(60):
            launch(client, "toil", launches.place(0), 20_000_000)
        client.call("stream_wait", 0)
        self.assertEqual(launches[0], 60)
        gate.open()

    def test_a_kernel_that_outlasts_its_grace_is_stopped(self):
        self.start()
        client, neighbour = self.worker(grace_us=200_000), self.connect()
        gate = Gate(client)
        client.close()
        wait_until(lambda: not is_running(client.welcome["pid"]), "the process has ended")
        gate.assert_shut()
        self.assertRegex(self.daemon.log(), f"{client.pid}.*0.2 s after")
        self.assert_usable(neighbour)

    def test_a_kernel_that_ends_within_it_does_not(self):
        self.start()
        client, neighbour = self.worker(grace_us=60_000_000), self.worker()
        gate = Gate(client)
        client.close()
        check_a_launch(neighbour)
        gate.open()
        self.wait_until_gone(client)
        check_a_launch(neighbour)

    def test_an_isolated_clients_kernel_ends_with_it(self):
        self.start()
        client = self.worker(isolate=True)
        gate = Gate(client)
        client.close()
        wait_until(lambda: not is_running(client.welcome["pid"]), "the context has ended")
        gate.assert_shut()


class Departures(TenancyCase):
    QUEUED = 2000

    def check_dropped(self, end):
        """Some of the work may be in the driver already, but most must never run."""
        self.start()
        client, neighbour = self.worker(), self.worker()
        launches = Words(client, 1)
        gate = self.keep(Gate(client))
        for _ in range(self.QUEUED):
            launch(client, "toil", launches.place(0), 100_000)
        client.call("device_info")
        entry = self.listed()[client.pid]
        self.assertGreater(entry["queued"], self.QUEUED)
        end(client, entry["id"])
        self.assertEqual(self.listed()[client.pid]["pinned_memory"], entry["pinned_memory"])
        gate.open()
        self.wait_until_gone(client)
        self.assertLess(launches[0], self.QUEUED / 2)
        check_a_launch(neighbour)

    def test_memory_is_listed_for_as_long_as_work_holds_it(self):
        self.start()
        client = self.worker()
        freed, _ = (upload(client, bytes(size)) for size in (1000, 200))
        self.keep(Gate(client))
        client.call("free", freed)
        self.assertEqual(self.listed()[client.pid]["device_memory"], 1200)
        self.ask(ME, "evict", self.listed()[client.pid]["id"])
        self.assert_evicted(client)
        self.assertEqual(self.listed()[client.pid]["device_memory"], 1200)

    def test_top_counts_one_that_comes_and_goes_between_two_views(self):
        self.start(devices=["cpu", "cpu"])
        client = self.worker(device="cpu:1")
        with subprocess.Popen([program("gpuctl"), "top", "--json", "--interval=1"],
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                              env={**self.daemon.env, "GPUD_TRACE": "1"}) as top:
            next(line for line in top.stderr if b"uptime_us" in line)
            with stopped(top.pid):
                launch(client, "toil", Words(client, 1).place(0), 20_000_000)
                client.call("stream_wait", 0)
                client.close()
                self.wait_until_gone(client)
            view = json.load(top.stdout)
        self.assertEqual(view["clients"], [])
        [user], [idle, used] = view["users"], view["devices"]
        self.assertEqual((user["uid"], user["clients"], idle["gpu_share"]), (ME.uid, 0, 0))
        for row in (user, used):
            self.assertGreater(row["gpu_share"], 0)
            self.assertGreater(row["gpu_microseconds"], 0)

    def test_a_dead_clients_queued_work_is_dropped(self):
        def hang_up(client, _):
            client.socket.shutdown(socket.SHUT_WR)
            client.read_to_end()

        self.check_dropped(hang_up)

    def test_an_evicted_clients_queued_work_is_dropped(self):
        def evict(client, client_id):
            self.connect(control=True).call("evict", client_id)
            self.assert_evicted(client)

        self.check_dropped(evict)


class FailedStarts(TenancyCase):
    def test_a_context_that_fails_to_start_backs_off(self):
        directory = os.path.normpath(program("../lib/fake-cuda-open-fails"))
        self.start(devices=["cuda:0", "cpu"], env={"LD_LIBRARY_PATH": directory})
        attempts, delays = [], [0.0]

        def has_backed_off_further():
            with self.assertRaisesRegex(RpcError, "cuda:0.*the device is busy") as caught:
                self.daemon.connect(device="cuda:0", context=f"attempt {len(attempts)}")
            attempts.append(caught.exception)
            delays.extend(map(float, re.findall(r"next try .* ([\d.]+) s", str(attempts[-1]))))
            return max(delays) > 1

        wait_until(has_backed_off_further, "the delay has grown")
        starts = self.daemon.log().count("the device is busy")
        self.assertEqual(starts + len(delays) - 1, len(attempts))
        self.assertLess(starts, 6)
        self.assert_usable(self.connect(device="cpu"))


class HostileNames(TenancyCase):
    NAME = "a\x1b[2J\r\ngpud: forged\x07\u009b%n%s"

    def test_they_stay_text_in_the_log(self):
        self.start()
        evicted, lost = (self.connect(context=self.NAME, name=self.NAME) for _ in range(2))
        entry = self.listed()[evicted.pid]
        self.assertEqual((entry["name"], entry["context"]), (self.NAME, self.NAME))
        self.connect(control=True).call("evict", entry["id"])
        self.assert_evicted(evicted)
        kernel = lost.create("kernel", lost.create("load", code(), name=self.NAME), "store")
        lost.notify("launch", 0, kernel, [None], grid=1, block=1)
        self.assertTrue(self.exit_reason(lost))
        log = (self.daemon.directory / "gpud.log").read_bytes().decode()
        self.assertEqual(log.count("%n%s"), 2, log)
        self.assertNotRegex(log, "[\x00-\x09\x0b-\x1f\x7f-\x9f]|\ngpud: forged")

    def shout(self, client, text, times):
        """Has a kernel write to its process's standard error, as a runtime might."""
        kernel = client.create("kernel", client.create("load", native_module()), "shout")
        data = text.encode()
        client.notify("launch", 0, kernel, [[upload(client, data), 0], len(data), times], grid=1,
                      block=1)
        client.call("stream_wait", 0)

    def test_so_does_what_a_context_writes_and_a_flood_is_cut_short(self):
        self.start()
        client = self.connect(context="loud")
        self.shout(client, f"{self.NAME}\n", 1)
        self.shout(client, "flood " * 1000, 5000)
        check_a_launch(self.worker())
        self.daemon.stop()
        log = (self.daemon.directory / "gpud.log").read_bytes().decode()
        author = f"context 'loud' of user {os.geteuid()} on cpu:0 wrote"
        self.assertIn(f"gpud: {author}: a\\x1b[2J\\x0d\ngpud: {author}: forged\\x07", log)
        self.assertNotRegex(log, "[\x00-\x09\x0b-\x1f\x7f-\x9f]|\ngpud: forged|\nflood")
        self.assertRegex(log, f"warning: {author} more than the log takes; left out: \\d+ bytes")
        self.assertLess(len(log), MIB)

    def test_a_long_one_is_cut_and_stays_valid_text(self):
        self.start()
        for padding in range(3):
            name = "x" * padding + "€" * 100
            client = self.connect(name=name)
            kept = self.listed()[client.pid]["name"]
            self.assertTrue(name.startswith(kept.rstrip("?")), kept)
            self.assertIn(len(kept.encode()), range(62, 65))


if __name__ == "__main__":
    unittest.main()
