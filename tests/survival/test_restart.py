"""gpuctl restart: the installed program takes over, or the daemon goes on as it is."""

import json
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from unittest import mock

from daemon import PATIENCE, Status, program, wait_until
from daemon_case import descriptor_count, is_running, process_tree, upload
from survival_case import Belongings, Gate, SurvivalCase
from tenancy_case import ALICE, ME, TenancyCase, check_a_launch, connect_as, with_users


class Restart(SurvivalCase):
    def start_from_a_copy(self, *arguments):
        self.installed = os.path.join(self.keep(tempfile.TemporaryDirectory()), "gpud")
        shutil.copy(program("gpud"), self.installed)
        with mock.patch("daemon.program", return_value=self.installed):
            self.start(*arguments)

    def install(self, content):
        """As a package manager does, with a new file under the old name."""
        with open(self.installed + ".new", "wb") as file:
            file.write(content)
        os.chmod(file.name, 0o755)
        os.rename(file.name, self.installed)

    def test_clients_carry_on_with_the_installed_program(self):
        self.start_from_a_copy()
        held = [Belongings(self.worker(**options))
                for options in ({}, {"recovers": False}, {"context": "other"}, {"isolate": True})]
        listed, descriptors = self.ask("clients")["clients"], None
        with open(program("gpud"), "rb") as file:
            self.install(file.read())
        for _ in range(3):
            old = process_tree(self.daemon.process.pid)[1:]
            for belongings in held:
                belongings.queue()
            self.assertEqual(json.loads(self.gpuctl("restart", "--json").stdout)["clients"], 4)
            for belongings in held:
                belongings.check()
            wait_until(lambda: not any(os.path.exists(f"/proc/{pid}") for pid in old),
                       "the old processes are reaped")
            pid = self.daemon.process.pid
            self.assertTrue(os.path.samefile(f"/proc/{pid}/exe", self.installed))
            descriptors = descriptors or descriptor_count(pid) + 8
            wait_until(lambda: descriptor_count(pid) <= descriptors, "no descriptor is left over")
        for key in ("id", "name", "context", "device_memory"):
            self.assertCountEqual([entry[key] for entry in self.ask("clients")["clients"]],
                                  [entry[key] for entry in listed])
        self.fault()
        held[0].check()

    def restart_behind_a_kernel(self):
        self.start()
        busy, idle = self.worker(name="busy"), Belongings(self.worker(name="idle"))
        self.gpuctl("buffer", "put", "table", "u32:1,2", "--context", "default")
        self.keep(Gate(busy))
        self.gpuctl("restart", "--no-wait")
        wait_until(lambda: "restarting" in self.gpuctl("status").stdout
                   and "table" in self.gpuctl("buffer", "ls").stdout
                   and self.daemon.log().count("listening") == 2, "the new daemon knows it")
        return busy, idle

    def test_the_client_that_holds_a_restart_up_can_be_seen_and_killed(self):
        busy, idle = self.restart_behind_a_kernel()
        ids = {entry["name"]: entry["id"] for entry in self.ask("clients")["clients"]}
        self.gpuctl("kill", str(ids["busy"]))
        wait_until(lambda: not is_running(busy.welcome["pid"]), "the context has moved")
        idle.check()
        wait_until(lambda: [entry["name"] for entry in self.ask("clients")["clients"]] == ["idle"],
                   "the other client alone is left")

    def test_persistent_buffers_outlive_a_context_that_is_killed_meanwhile(self):
        busy, _ = self.restart_behind_a_kernel()
        os.kill(busy.welcome["pid"], signal.SIGKILL)
        self.assertEqual(self.gpuctl("buffer", "get", "table").stdout.split(), ["1", "2"])
        wait_until(lambda: not self.ask("clients")["clients"], "no client is left")

    def test_a_dead_clients_kernel_does_not_hold_it_up(self):
        self.start()
        stateful, dead = self.worker(), self.worker()
        module = stateful.create("compile", "__global__ void k(void **o) { *o = malloc(1); }")
        stateful.call("launch", 0, stateful.create("kernel", module, "k"),
                      [[stateful.create("alloc", 8), 0]], grid=1, block=1)
        self.keep(Gate(dead))
        dead.close()
        self.gpuctl("restart")
        self.assertIn("malloc", self.recover(stateful)["lost"][0])

    def test_a_daemon_without_contexts_does_not_end_when_its_last_connection_does(self):
        self.start()
        for count in range(1, 4):
            with self.daemon.connect(control=True) as control:
                control.call("restart")
                time.sleep(0.02)  # the daemon waits a little for it
            wait_until(lambda: self.daemon.process.poll() is not None or
                       self.daemon.log().count("listening on") > count, "it has restarted")
            self.assertIsNone(self.daemon.process.poll())

    def test_a_compile_starts_again_and_leaves_no_files(self):
        self.start()
        client = self.worker()
        request = client.request("compile", client.new_id(),
                                 "#include <complex>\n__global__ void k() {}")
        self.gpuctl("restart")
        client.result(request)
        wait_until(lambda: not any(name.startswith("gpud-compile")
                                   for name in os.listdir(self.daemon.temporary)), "they are gone")

    def test_a_running_kernel_is_waited_for_and_holds_up_no_other_context(self):
        self.start()
        busy, other = self.worker(), Belongings(self.worker(context="other"))
        beside, old = Belongings(self.worker()), self.context_pid(context="other")
        gate = self.keep(Gate(busy))
        self.gpuctl("restart", "--no-wait")
        wait_until(lambda: not is_running(old), "the other context has moved")
        other.check()
        beside.check()
        self.assertIn("restarting", self.gpuctl("status").stdout)
        self.assertIn("still under way", self.gpuctl("restart", status=1).stderr)
        gate.open()
        busy.call("wait_all")
        wait_until(lambda: not self.ask("status").get("restarting"), "the restart is done")
        beside.check()

    def test_a_program_that_cannot_take_over_leaves_the_daemon_running(self):
        config = self.keep(tempfile.NamedTemporaryFile("w"))
        self.start_from_a_copy("--config", config.name)
        belongings, pid = Belongings(self.worker()), self.context_pid()
        print("[daemon]\nno_such_key = 1", file=config, flush=True)
        self.assertIn("no_such_key", self.gpuctl("restart", status=1).stderr)
        config.truncate(0)
        for content, words in (
                (f"#!/bin/sh\nexec {program('gpud')} --check-successor=0\n", "of version"),
                ("#!/bin/sh\nkill -SEGV $$\n", "does not start"), ("\0", "cannot take over")):
            self.install(content.encode())
            self.assertIn(words, self.gpuctl("restart", status=1).stderr)
            belongings.check()
        self.assertEqual(self.context_pid(), pid)

    def test_only_a_real_stop_drops_persistent_buffers_and_the_log_names_them(self):
        self.start()
        values = ",".join(str(random.getrandbits(32)) for _ in range(5))
        for name, context in (("first", "default"), ("second", "other")):
            self.gpuctl("buffer", "put", name, f"u32:{values}", "--context", context)
        self.gpuctl("restart")
        self.daemon.process.send_signal(signal.SIGUSR1)
        wait_until(lambda: self.daemon.log().count("listening") == 3, "the signal has restarted it")
        for name in ("first", "second"):
            self.assertEqual(self.gpuctl("buffer", "get", name).stdout.split(), values.split(","))
        self.assertNotIn("dropped", self.daemon.log())
        self.daemon.stop(signal.SIGTERM)
        for name in ("first", "second"):
            self.assertRegex(self.daemon.log(), f"persistent buffer '{name}' .* is dropped")

    def test_a_compile_that_is_under_way_is_answered(self):
        self.start()
        client = self.worker()
        for number in range(3):
            module = client.new_id()
            answer = client.request("compile", module, f"__global__ void k{number}() {{}}")
            self.gpuctl("restart")
            client.result(answer)
            client.create("kernel", module, f"k{number}")

    def test_a_drain_lasts(self):
        self.start()
        belongings = Belongings(self.worker())
        self.ask("drain")
        self.gpuctl("restart")
        belongings.check()
        with self.assert_fails(Status.UNAVAILABLE, "drained"):
            self.daemon.connect()


@with_users
class Users(TenancyCase):
    def test_only_an_admin_may_and_quotas_last(self):
        self.start("device_memory = 10M")
        client = self.worker(ALICE)
        data = random.randbytes(6 << 20)
        buffer = upload(client, data)
        with self.assert_fails(Status.DENIED):
            self.ask(ALICE, "restart")
        subprocess.run([program("gpuctl"), "restart"], env=self.daemon.env, check=True,
                       timeout=PATIENCE, capture_output=True)
        self.assertEqual(client.call("read", 0, buffer, len(data)), data)
        self.assertEqual(self.listed(ME)[client.pid]["uid"], ALICE.uid)
        with connect_as(self.daemon, ALICE, context="other") as second:
            with self.assert_fails(Status.OVER_LIMIT):
                second.create("alloc", len(data))
        check_a_launch(client)


if __name__ == "__main__":
    unittest.main()
