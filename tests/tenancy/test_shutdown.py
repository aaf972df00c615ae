"""Processes that do not end when they should: stuck, slow to exit, or without their supervisor."""

import contextlib
import ctypes
import os
import pathlib
import signal
import tempfile
import unittest

from daemon import Status, wait_until
from daemon_case import is_running, process_status, process_tree
from tenancy_case import ME, MIB, TRACEABLE, Gate, TenancyCase, check_a_launch, launch

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_O_TRACEEXIT = 17, 0x4206, 0x40


def ptrace(request, pid, data=0):
    return ctypes.CDLL(None).ptrace(request, pid, None, ctypes.c_long(data)) == 0


class ShutdownCase(TenancyCase):
    @contextlib.contextmanager
    def exit_held(self, client):
        """Keeps its context's process from closing any descriptor, as a slow driver would."""
        pid = client.welcome["pid"]
        if not ptrace(PTRACE_SEIZE, pid, PTRACE_O_TRACEEXIT):
            self.skipTest("this process may not trace another")
        try:
            yield
            self.assertIn(pid, process_tree(self.daemon.process.pid))
        finally:
            os.kill(pid, signal.SIGKILL)
            while os.WIFSTOPPED(os.waitpid(pid, 0)[1]) and not ptrace(PTRACE_DETACH, pid):
                pass


class SlowExits(ShutdownCase):
    def check_told_meanwhile(self, end, cause):
        """On a device whose memory ends with the process."""
        self.start("clients = 2\ncontexts = 1", env={**TRACEABLE, "GPUD_CPU_NO_EXPORT": "1"})
        culprit, neighbour = self.worker(), self.worker()
        culprit.call("publish", culprit.create("alloc", MIB), "kept", persistent=True)
        with self.exit_held(culprit):
            end(culprit)
            self.assertRegex(self.exit_reason(neighbour), cause)
            self.assertEqual(self.listed(), {})
            check_a_launch(self.worker())
            self.assertGreaterEqual(self.held(), MIB)
        wait_until(lambda: self.held() < MIB, "its memory is refunded")

    def held(self):
        return self.ask(ME, "status")["devices"][0].get("held_memory", 0)

    def test_after_a_fault(self):
        self.check_told_meanwhile(lambda client: launch(client, "store", None), "illegal.*'store'")

    def test_after_a_deadline(self):
        self.start(env=TRACEABLE)
        culprit, neighbour = self.worker(kernel_timeout_us=300_000), self.worker()
        with self.exit_held(culprit):
            Gate(culprit)
            self.assertRegex(self.exit_reason(culprit), "deadline.*'gate'")
            # The culprit is told first. Killed now, the context would not have saved the neighbour.
            wait_until(lambda: process_status(culprit.welcome["pid"])["State"][0] in "Tt",
                       "the context is held at its exit")
        check_a_launch(neighbour)

    def test_after_a_runtimes_thread_aborts(self):
        def abort(client):
            pid = client.welcome["pid"]
            thread = max(set(map(int, os.listdir(f"/proc/{pid}/task"))) - {pid})
            self.assertEqual(ctypes.CDLL(None).tgkill(pid, thread, signal.SIGABRT), 0)

        self.check_told_meanwhile(abort, "signal 6")


class StuckContexts(ShutdownCase):
    def freeze(self, client):
        pid = client.welcome["pid"]
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: process_status(pid)["State"][0] in "Tt", "the context is stopped")

    def test_an_eviction_or_a_drain_kills_only_those(self):
        self.start(devices=["cpu", "cpu"], env=TRACEABLE)
        evicted, drained = self.connect(device="cpu:0"), self.connect(device="cpu:1")
        healthy = [self.connect(device="cpu:0", context="healthy") for _ in range(3)]
        control, listed = self.connect(control=True), self.listed()
        for client in healthy[1:]:
            control.call("evict", listed[client.pid]["id"])
            self.assert_evicted(client)
        self.freeze(drained)
        with self.exit_held(evicted):
            self.freeze(evicted)
            control.call("evict", listed[evicted.pid]["id"])
            control.call("drain", device="cpu:1", force=True)
            self.assertIn("told to evict a client, and was killed", self.exit_reason(evicted))
            self.assert_usable(self.connect(device="cpu:0"))
        self.assertIn("drained", self.exit_reason(drained))
        self.assertIn("on cpu:1 did not end when told to", self.daemon.log())
        for client in (evicted, drained):
            wait_until(lambda: not is_running(client.welcome["pid"]), "the context has ended")
        self.assert_usable(healthy[0])

    def test_one_does_not_keep_the_daemon_from_stopping(self):
        self.start(daemon="stop_timeout = 0.1s")
        stuck, healthy = self.connect(), self.worker(context="healthy")
        self.keep(Gate(healthy))
        self.freeze(stuck)
        self.assertEqual(self.daemon.stop(signal.SIGTERM), 0)
        self.assertEqual(stuck.read_to_end(), [])
        self.assertFalse(is_running(stuck.welcome["pid"]))
        [(_, (status, _))] = healthy.read_to_end()
        self.assertEqual(status, Status.UNAVAILABLE)


class Orphans(TenancyCase):
    def test_a_compilers_programs_die_with_the_supervisor(self):
        directory = self.keep(tempfile.TemporaryDirectory())
        compiler = pathlib.Path(directory, "clang++")
        compiler.write_text("#!/bin/sh\nsleep 1000\nexit 1\n")
        compiler.chmod(0o755)
        self.start(env={"GPUD_CLANG": str(compiler), "GPUD_SANDBOX_ALLOW": directory},
                   exit_status=-signal.SIGKILL)
        self.connect().request("compile", 1, "__global__ void nothing() {}")

        def family():
            tree = process_tree(self.daemon.process.pid)
            return tree if any(process_status(pid).get("Name") == "sleep" for pid in tree) else []

        processes = wait_until(family, "the compiler has started its program")
        self.addCleanup(lambda: [os.kill(pid, signal.SIGKILL)
                                 for pid in filter(is_running, processes)])
        self.daemon.stop(signal.SIGKILL)
        wait_until(lambda: not any(map(is_running, processes)), "they have ended")


if __name__ == "__main__":
    unittest.main()
