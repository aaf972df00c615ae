"""gpuctl profile, on work whose counts and times are known."""

import collections
import json
import os
import signal
import subprocess
import sys
import textwrap
import unittest

from daemon import PATIENCE, Status, wait_until
from gpuctl_case import GPUCTL, DaemonTest
from python_case import ON_CPU, SOURCE, child_environment, gpud
from tenancy_case import ALICE, BOB, ME, TenancyCase, check_a_launch, with_users

WORKER = f"""
import gpud, os, sys, time
gpu = gpud.connect(name=sys.argv[1])
module, words = gpu.compile({SOURCE!r} + "__device__ int n;"), gpu.pinned(3, "u4")
x, saxpy = gpu.zeros(64), module["saxpy"]
for _ in range(int(sys.argv[2])):
    saxpy(64, 1, x, x, threads=64)
"""


class Profile(DaemonTest):
    def record(self, code, *arguments, status=0):
        # Only Python may get a sanitizer's runtime first.
        settings = [f"{name}={value}" for name, value in child_environment(self.daemon).items()
                    if self.env.get(name) != value]
        done = self.gpuctl("profile", "-o", "trace.json", "--", "env", *settings, sys.executable,
                           "-c", WORKER + textwrap.dedent(code), *arguments, status=status)
        self.events = json.loads((self.directory / "trace.json").read_bytes())["traceEvents"]
        return done

    def spans(self, kind, name=""):
        return [each for each in self.events if each.get("cat") == kind and name in each["name"]]

    def test_each_launch_of_the_program_and_its_children_is_there_once(self):
        count, name = int(self.random.integers(500, 1000)), 'a "name"\n\x1b[31m'
        with gpud.connect(socket=self.daemon.socket, name="other") as other:
            other.zeros(1).numpy()
            done = self.record("""
                if os.fork() == 0:
                    saxpy(64, 1, x, x, threads=64)
                    gpu.wait()
                    os._exit(0)
                os.wait()
                print(x.numpy().size)
                sys.exit(2)""", name, str(count), status=2)
        self.assertEqual(done.stdout, "64\n")
        self.assertRegex(done.stderr, rf"\n *{count + 1} .* kernel 'saxpy'\n")
        self.assertNotIn("--help", done.stderr)
        kernels = self.spans("kernel")
        self.assertCountEqual(collections.Counter(each["pid"] for each in kernels).values(),
                              [count, 1])
        for first, second in zip(kernels, kernels[1:]):
            self.assertLessEqual(first["ts"] + first["dur"], second["ts"] + 0.001)
        names = [event["args"]["name"] for event in self.events if event["name"] == "process_name"]
        self.assertEqual([each.split(" (process")[0][:8] for each in names], [name[:8]] * 2)
        for kind, word in (("copy", "a read"), ("load", "source.hip"), ("call", "compile"),
                           ("call", "wait")):
            self.assertTrue(self.spans(kind, word), (kind, word))

    @unittest.skipUnless(ON_CPU, "only its clock64 counts nanoseconds")
    def test_times_are_the_devices_and_a_delay_has_its_cause(self):
        self.record("""
            first, second, event = gpu.stream(), gpu.stream(), gpu.event()
            host = words.host
            module["gate"](words, 60 * 10**9, threads=1, block=1, stream=first)
            second.wait_for(event.record(first))
            saxpy(64, 1, x, x, threads=64, stream=second)
            gpu.pinned(1, "u4")  # by its answer, the second stream is waiting
            while not host[0]:
                time.sleep(0.01)
            time.sleep(0.2)
            host[1] = 1
            gpu.wait()""", "timed", "0")
        [gate], [saxpy] = self.spans("kernel", "gate"), self.spans("kernel", "saxpy")
        self.assertGreaterEqual(gate["dur"], 200_000)
        self.assertGreaterEqual(saxpy["ts"] + 1, gate["ts"] + gate["dur"])
        self.assertNotEqual(saxpy["tid"], gate["tid"])
        waited = max(each["dur"] for each in self.spans("delay", "an event"))
        self.assertGreater(saxpy["args"]["queued_microseconds"], 0)
        self.assertGreater(waited, 0)

    def test_tracks_read_well_and_stay_together_in_perfetto(self):
        # It sorts threads by number, with the process's own number first, and appends that number.
        (self.directory / "gate.hip").write_text(SOURCE)
        self.record("""
            for _ in range(6):
                gpu = gpud.connect()
                module = gpu.compile_file(os.path.abspath("gate.hip"))
                words, first, second = gpu.pinned(3, "u4"), gpu.stream(), gpu.stream()
                host = words.host
                for stream in second, first:
                    module["gate"](words, 0, threads=1, block=1, stream=stream)
                    stream.wait()
                module["gate"](words, 10**10, threads=1, block=1, stream=first)
                second.wait_for(gpu.event().record(first))
                module["gate"](words, 0, threads=1, block=1, stream=second)
                time.sleep(0.05)
                host[1] = 1
                gpu.wait()""", "tracks", "0")
        tracks = {(each["pid"], each["tid"]): each["args"]["name"] for each in self.events
                  if each["name"] == "thread_name"}
        for (client, thread), name in tracks.items():
            self.assertNotEqual(thread, client)
            self.assertRegex(name, r"^stream \d+ \((work|delays)\)$")
        numbers = {(client, name): thread for (client, thread), name in tracks.items()}
        distances = [thread - numbers[client, work] for (client, name), thread in numbers.items()
                     if (work := name.replace("delays", "work")) != name
                     and (client, work) in numbers]
        self.assertEqual(set(distances), {1})
        self.assertEqual({each["name"] for each in self.spans("kernel")}, {"gate"})
        self.assertEqual({each["name"] for each in self.spans("load")},
                         {"load source.hip", "load gate.hip"})

    def test_a_fault_shows_as_a_pause_and_the_recording_goes_on(self):
        done = self.record("""
            gpu.wait()  # or the fault could cut off the fill of x too
            module["store"](None, threads=1)
            try:
                gpu.wait()
            except gpud.ContextLost:
                gpu.recover()
            saxpy(64, 1, x, x, threads=64)
            gpu.wait()""", "faulting", "0")
        self.assertEqual([each["ph"] for each in self.spans("pause")], ["b", "e"])
        self.assertEqual([each["name"] for each in self.spans("kernel")], ["saxpy"])
        self.assertIn("1 events came too fast or were cut off", done.stderr)

    def test_a_context_that_ends_for_good_still_reports_what_has_run(self):
        # Like a HIP program, this client cannot recover, so nothing of its context is saved.
        count, shape = int(self.random.integers(20, 60)), {"grid": 1, "block": 1}
        for last in "store", "gate":
            with self.subTest(last), self.daemon.connect(control=True) as control:
                profile = control.call("profile_start")["id"]
                with self.daemon.connect(profile=profile, isolate=True,
                                         kernel_timeout_us=2_000_000) as client:
                    module, words = client.create("compile", SOURCE), client.create("alloc", 12)
                    kernels = {name: client.create("kernel", module, name)
                               for name in ("store", "gate")}
                    for _ in range(count):
                        client.notify("launch", 0, kernels["store"], [[words, 0]], **shape)
                    client.call("stream_wait", 0)
                    client.notify("launch", 0, kernels[last],
                                  [None] if last == "store" else [[words, 0], 10**10], **shape)
                    client.read_to_end()
                reads = []
                wait_until(lambda: reads.append(control.call("profile_read", profile))
                           or not reads[-1]["clients"], "the client has gone")
                control.call("profile_read", profile, end=True)
                self.assertEqual([span["name"] for read in reads for span in read["spans"]
                                  if span["kind"] == "kernel"], ["kernel 'store'"] * count)
                self.assertEqual(sum(read["dropped"] for read in reads), 1)

    def test_running_clients_are_recorded_until_a_signal(self):
        with gpud.connect(socket=self.daemon.socket) as gpu, subprocess.Popen(
                [GPUCTL, "profile", "--for", "1000s", "--json", "-o", "trace.json"], env=self.env,
                cwd=self.directory, stdout=subprocess.PIPE) as profiler:
            x = gpu.zeros(9)
            # The trace is written as it comes, under another name.
            wait_until(lambda: (x + 1).numpy().all() and any(
                path.stat().st_size > 8000 for path in self.directory.iterdir()), "it records")
            self.assertIn("no client", self.gpuctl("profile", "--for", "1s", status=1).stderr)
            profiler.send_signal(signal.SIGINT)
            result = json.loads(profiler.communicate(timeout=PATIENCE)[0])
        events = json.loads((self.directory / "trace.json").read_bytes())["traceEvents"]
        self.assertEqual((profiler.returncode, result["dropped"]), (0, 0))
        for row in result["work"]:
            times = [event["dur"] for event in events
                     if row["name"] in (event["name"], f"kernel '{event['name']}'")]
            self.assertEqual(row["calls"], len(times))
            self.assertAlmostEqual(row["device_microseconds"], sum(times), 2)
        self.assertIn("kernel 'add_elements'", [row["name"] for row in result["work"]])

    def test_what_is_not_read_in_time_is_dropped_and_counted(self):
        with gpud.connect(socket=self.daemon.socket) as gpu, \
                self.daemon.connect(control=True) as control:
            saxpy, x, count = gpu.compile(SOURCE)["saxpy"], gpu.zeros(1), 34_000
            gpu.wait()
            profile = control.call("profile_start", running=True)["id"]
            control.call("clients")  # its context answers in order
            gpu.wait()
            for _ in range(count):
                saxpy(1, 1, x, x, threads=1, block=1)
            gpu.wait()
            gpu.close()
            wait_until(lambda: not control.call("clients")["clients"], "it has gone")
            result = control.call("profile_read", profile, end=True)
        self.assertEqual(len(result["spans"]), 32768)
        self.assertIn(len(result["spans"]) + result["dropped"] - count, range(20))

    def test_mistakes_leave_no_file(self):
        for status, words, line in ((2, "either", []), (2, "either", ["--for", "1s", "true"]),
                                    (127, "cannot run", ["no-such-program"]),
                                    (2, "--json", ["--json", "true"])):
            done = self.gpuctl("profile", "-o", "trace.json", *line, status=status)
            self.assertIn(words, done.stderr)
        self.assertEqual(os.listdir(self.directory), [])
        (self.directory / "keep.sh").write_text("true")
        done = self.gpuctl("profile", "-o", "./keep.sh", "sh", "keep.sh", status=1)
        self.assertIn("would overwrite", done.stderr)
        self.assertEqual((self.directory / "keep.sh").read_text(), "true")
        done = self.gpuctl("profile", "-o", "t.json", "sh", "-c", "kill -HUP $PPID; exec sleep 100",
                           status=128 + signal.SIGHUP)
        self.assertIn("no connection", done.stderr)
        self.assertTrue(json.loads((self.directory / "t.json").read_text())["otherData"])

    def test_a_client_that_is_stuck_does_not_look_idle(self):
        with gpud.connect(socket=self.daemon.socket) as gpu:
            words = gpu.pinned(3, "u4")
            host = words.host
            gpu.compile(SOURCE)["gate"](words, 10**10 * (1 + 5 * ON_CPU), threads=1, block=1)
            wait_until(lambda: host[0], "the kernel runs")
            self.assertIn("unfinished operations", self.gpuctl("profile", "--for", "1ms").stderr)
            host[1] = 1
            gpu.wait()


@with_users
class Users(TenancyCase):
    def test_only_an_admin_records_others_and_nobody_reads_anothers(self):
        self.start()
        for uid in ALICE, BOB:
            check_a_launch(self.worker(uid))
        own = self.ask(ALICE, "profile_start", running=True)
        self.assertEqual(own["clients"], 1)
        with self.assert_fails(Status.NOT_FOUND):
            self.ask(BOB, "profile_read", own["id"])
        self.ask(ALICE, "profile_read", own["id"], end=True)
        self.assertEqual(self.ask(ME, "profile_start", running=True)["clients"], 2)
        with self.assert_fails(Status.OVER_LIMIT, "profiles"):
            for _ in range(5):
                self.ask(BOB, "profile_start")


if __name__ == "__main__":
    unittest.main()
