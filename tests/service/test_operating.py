"""status, top, metrics, and stopping."""

import os
import pty
import re
import shutil
import signal
import subprocess
import unittest

from daemon import ROOT, Status, program, wait_until
from daemon_case import stopped
from service_case import ServiceCase, parse_metrics
from tenancy_case import (ALICE, BOB, ME, MIB, OPERATOR, SOURCE, Gate, Words, check_a_launch,
                          launch, with_users)

PROMTOOL = shutil.which("promtool", path=f"{ROOT}/build/tools:{os.environ.get('PATH', '')}")
MINE = f'{{uid="{ME.uid}"}}'


class Looking(ServiceCase):
    def test_status(self):
        self.serve()
        self.connect().create("alloc", 3 * MIB)
        status = self.json("status")
        self.assertEqual([status[key] for key in ("pid", "config", "clients", "contexts")],
                         [self.daemon.process.pid, str(self.config), 1, 1])
        self.assertRegex(self.gpuctl("status").stdout, r"\ncpu:0 +serving +3.0 MiB ")
        self.daemon.stop()
        self.assertIn("no daemon", self.gpuctl("status", status=1).stderr)

    def test_a_listing_is_no_older_than_its_request(self):
        self.serve()
        client = self.connect()
        buffer = client.create("alloc", 3 * MIB)
        early, late = self.connect(control=True), self.connect(control=True)
        with stopped(client.welcome["pid"]):
            early_request = early.request("clients")
            self.ask(ME, "status")  # by its answer, the context has been asked for its figures
            with stopped(self.daemon.process.pid):
                os.kill(client.welcome["pid"], signal.SIGCONT)
                client.call("stream_wait", 0)
                client.call("free", buffer)
                client.call("stream_wait", 0)
                late_request = late.request("clients")
        self.assertEqual(len(early.result(early_request)["clients"]), 1)
        [listed] = late.result(late_request)["clients"]
        self.assertEqual(listed["device_memory"], 0)

    def test_top_puts_the_busiest_first(self):
        self.serve(devices=["cpu"] * 2)
        self.connect(name="idle\x1b[2J").create("alloc", 3 * MIB)
        busy = self.worker(device="cpu:1", name="busy", job="42")
        with Gate(busy):
            view = self.json("top", "--interval", "0.3")
            text = self.gpuctl("top", "--interval", "0.01", "--count", "2").stdout
        self.assertEqual([(each["command"][:4], each["job"]) for each in view["clients"]],
                         [("busy", "42"), ("idle", None)])
        self.assertEqual([each["gpu_share"] > 0 for each in view["devices"]], [False, True])
        self.assertEqual(view["devices"][0]["device_memory"], 3 * MIB)
        [user] = view["users"]
        busy_ones_module = view["devices"][1]["device_memory"]
        self.assertEqual((user["uid"], user["clients"], user["device_memory"]),
                         (ME.uid, 2, 3 * MIB + busy_ones_module))
        self.assertEqual(len(re.findall(r"cpu:0 +0% +0.0 s +0 B +3.0 MiB +idle\\x1b", text)), 2)

    def test_top_shows_whose_buffer_has_outlived_its_client(self):
        self.serve()
        self.gpuctl("buffer", "put", "kept", f"u32:zeros:{MIB}")
        wait_until(lambda: not self.listed(), "the client has gone")
        view = self.json("top", "--interval", "0.01")
        [user], [device] = view["users"], view["devices"]
        self.assertGreaterEqual(device["device_memory"], 4 * MIB)
        self.assertEqual((user["uid"], user["clients"], user["device_memory"]),
                         (ME.uid, 0, device["device_memory"]))

    def test_top_redraws_a_terminal_until_it_is_ended(self):
        self.serve()
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as screen, subprocess.Popen(
                [program("gpuctl"), "top", "--interval=0.01"], stdout=theirs,
                env=self.daemon.env) as top:
            os.close(theirs)
            self.addCleanup(top.kill)
            shown = b""
            while shown.count(b"\x1b[2J") < 3:
                shown += screen.read(4096)
            top.terminate()
        self.assertIn(b"serving", shown)


class Metrics(ServiceCase):
    def test_counts_are_exact_and_outlive_their_context(self):
        self.serve("[users]\ndevice_memory = 8M\nclients = 2\n")
        client = self.worker()
        words = Words(client, 1)
        for _ in range(7):
            launch(client, "toil", words.place(0), 2_000_000)
        client.call("stream_wait", 0)
        with self.assert_fails(Status.OVER_LIMIT):
            client.create("alloc", 9 * MIB)
        self.connect(context="other").create("alloc", MIB)
        with self.assert_fails(Status.OVER_LIMIT):
            self.connect()
        before = self.metrics()
        expected = {f"gpud_queue_latency_seconds_count{MINE}": 7,
                    f"gpud_launch_latency_seconds_count{MINE}": 7,
                    f'gpud_launch_latency_seconds_bucket{MINE[:-1]},le="0.001"}}': 0,
                    f'gpud_refusals_total{MINE[:-1]},reason="over_limit"}}': 2,
                    f"gpud_user_device_memory_limit_bytes{MINE}": 8 * MIB}
        self.assertEqual({key: before[key] for key in expected}, expected)
        self.assertGreaterEqual(before[f"gpud_user_gpu_seconds_total{MINE}"], 0.014)

        os.kill(client.welcome["pid"], signal.SIGKILL)
        self.exit_reason(client)
        self.wait_until_gone(client)
        wait_until(lambda: self.json("status")["contexts"] == 1, "its memory is refunded")
        self.connect()
        expected.update({f"gpud_faults_total{MINE}": 1, f"gpud_user_device_memory_bytes{MINE}": MIB,
                         'gpud_context_starts_total{device="cpu:0"}': 3,
                         'gpud_context_restarts_total{device="cpu:0"}': 1,
                         'gpud_context_faults_total{device="cpu:0"}': 1})
        after = self.metrics()
        self.assertEqual({key: after[key] for key in expected}, expected)
        for key in before:
            if "_total" in key:
                self.assertGreaterEqual(after[key], before[key], key)

    def test_cache_hits(self):
        self.serve()
        for _ in range(3):
            self.ask(ME, "build_code", "cpu", "__global__ void k() {}")
        metrics = self.metrics()
        self.assertEqual([metrics[f"gpud_cache_{kind}_total{MINE}"] for kind in ("hits", "misses")],
                         [2, 1])
        [entry] = self.ask(ME, "cache_list")["entries"]
        for place in ("disk", "memory"):
            self.assertGreaterEqual(self.metrics()[f"gpud_cache_{place}_bytes{MINE}"],
                                    entry["size"])

    @with_users
    def test_users_get_their_own_series_and_admins_all(self):
        self.serve()
        self.connect(ALICE, job="41"), self.connect(BOB, job="42")
        for asker, seen in ((ALICE, {ALICE}), (OPERATOR, {ALICE, BOB, OPERATOR, ME})):
            self.assertEqual(set(re.findall(r'uid="(\d+)"', self.ask(asker, "metrics"))),
                             {str(user.uid) for user in seen})

    @unittest.skipUnless(PROMTOOL, "promtool is missing; 'scripts/setup promtool' gets it")
    def test_promtool_takes_the_file(self):
        self.serve()
        for _ in range(2):
            check_a_launch(self.worker(job='4"2\\\n# x'))
        self.connect(job=r'4"2\\x0a# x')  # what the other looks like once it is escaped
        path = self.directory / "gpud.prom"
        self.assertEqual(self.gpuctl("metrics", "--output", path, umask=0o022).stdout, "")
        self.assertEqual(path.stat().st_mode & 0o777, 0o644)
        self.assertIn("gpud_build_info", self.gpuctl("metrics", "--output", "-").stdout)
        text = path.read_text()
        done = subprocess.run([PROMTOOL, "check", "metrics"], input=text, encoding="utf-8",
                              capture_output=True, check=False)
        self.assertEqual((done.returncode, done.stdout + done.stderr), (0, ""))
        self.assertEqual(parse_metrics(text)[
            f'gpud_job_clients{MINE[:-1]},slurm_job="4\\"2\\\\x5c\\\\x0a# x"}}'], 2)

    def test_the_manual_lists_every_family(self):
        self.serve()
        manual = (ROOT / "docs/metrics.md").read_text()
        self.assertEqual(set(re.findall(r"# TYPE (\w+)", self.gpuctl("metrics").stdout)),
                         set(re.findall(r"`(gpud_\w+)`", manual)))


class Stopping(ServiceCase):
    def terminate(self):
        self.daemon.process.terminate()
        wait_until(lambda: "stopping on" in self.daemon.log(), "it has the signal")

    def test_running_work_finishes_and_its_result_arrives(self):
        self.serve("stop_timeout = 1h\n")
        idle, client = self.connect(), self.worker()
        with Gate(client) as gate:
            request = client.request("read", 0, gate.words.place(gate.OPEN), 4)
            self.terminate()
            self.assert_told(idle, Status.UNAVAILABLE, "stopping")
            self.assertTrue(self.json("status")["stopping"])
            with self.assert_fails(Status.UNAVAILABLE, "stopping"):
                self.connect()
            gate.open()
        self.assertEqual(client.result(request), b"\1\0\0\0")
        self.assert_told(client, Status.UNAVAILABLE, "stopping")
        self.assertEqual(self.daemon.wait(), 0)

    def test_a_launch_from_the_shell_still_prints_its_result(self):
        self.serve("stop_timeout = 1h\n")
        with subprocess.Popen([program("gpuctl"), "launch", SOURCE, "toil", "41", "2000000000",
                               "--threads=1", "--print=launches"], stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL, env=self.daemon.env) as process:
            wait_until(lambda: process.poll() is not None or any(
                each["gpu_us"] > 100_000 for each in self.listed().values()), "the kernel runs")
            self.terminate()
            self.assertEqual((process.stdout.read(), process.wait()), (b"42\n", 0))
        self.assertEqual(self.daemon.wait(), 0)

    def test_the_deadline_ends_what_still_runs(self):
        self.serve("stop_timeout = 100ms\n")
        client = self.worker()
        with Gate(client) as gate:
            self.terminate()
            self.assert_told(client, Status.UNAVAILABLE, "stop_timeout")
            self.assertEqual(self.daemon.wait(), 0)
            gate.assert_shut()

    def test_a_second_signal_does_not_wait(self):
        self.serve("stop_timeout = 1h\n")
        client = self.worker()
        with Gate(client) as gate:
            self.terminate()
            self.assertEqual(self.daemon.stop(signal.SIGTERM), 0)
            self.assert_told(client, Status.UNAVAILABLE, "stopping")
            gate.assert_shut()

    def test_work_that_nobody_awaits_does_not_hold_it_up(self):
        self.serve("stop_timeout = 1h\n")
        client = self.worker()
        with Gate(client) as gate:
            client.close()
            self.assertEqual(self.daemon.stop(signal.SIGTERM), 0)
            gate.assert_shut()


if __name__ == "__main__":
    unittest.main()
