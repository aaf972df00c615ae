"""`ps`, `kill` and `health`, and launches that are limited, ranked or interrupted."""

import concurrent.futures
import os
import pwd
import signal
import struct
import subprocess
import unittest

from daemon import PATIENCE, Daemon, Status, wait_until
from daemon_case import is_running, stopped
from gpuctl_case import GPUCTL, DaemonTest, GpuctlTest

# Clocks count 1 to 2.5 billion in a second, so this ends by itself after 3 to 8 seconds.
LINGER = """__global__ void linger(volatile int *x) {
    for (long long start = clock64(); clock64() - start < 8000000000LL;)
        *x += 1;
}
"""
LAUNCH = ["launch", "linger.hip", "--grid=1", "--block=1", "0", "--save", "x=x.npy"]


class Clients(DaemonTest):
    def setUp(self):
        super().setUp()
        (self.directory / "linger.hip").write_text(LINGER)

    def clients(self, **wanted):
        return [client for client in self.json("ps")["clients"] if wanted.items() <= client.items()]

    def start_lingering(self, *options):
        """Returns a gpuctl whose kernel has started, and what `ps` says of it."""
        process = subprocess.Popen(
            [GPUCTL, *LAUNCH, *options], cwd=self.directory, env=self.env, stderr=subprocess.PIPE,
            encoding="utf-8", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        self.addCleanup(process.communicate)
        self.addCleanup(process.kill)

        def running():
            """On a busy machine, the uploads before the kernel can take some time too."""
            self.assertIsNone(process.poll())
            return [client for client in self.clients(pid=process.pid)
                    if client["queued"] and client["gpu_microseconds"] > 300_000]

        return process, wait_until(running, "the kernel runs")[0]

    def assert_closed(self, client, status):
        self.assertEqual([params[0] for name, params in client.read_to_end() if name == "closing"],
                         [status])

    def test_ps_shows_what_a_client_holds_and_its_name_as_text(self):
        name = 'a\x1b[2J\n"b'
        with self.daemon.connect(name=name, context="lab") as client:
            client.create("alloc", 3 << 20)
            client.create("alloc", 1 << 20, host=True)
            [shown] = wait_until(lambda: self.clients(command=name, pinned_memory=1 << 20),
                                 "ps shows its memory")
            self.assertEqual(
                [shown[key] for key in ("pid", "uid", "device", "context", "device_memory")],
                [os.getpid(), os.getuid(), client.welcome["device"], "lab", 3 << 20])
            self.assertEqual(shown["user"], pwd.getpwuid(os.getuid()).pw_name)
            self.assertRegex(self.gpuctl("ps").stdout,
                             rf'\n{shown["id"]} +{os.getpid()} .* lab +3.0 MiB +1.0 MiB .*'
                             r' a\\x1b\[2J\\x0a"b\n')

    def test_ps_counts_a_shared_buffer_once(self):
        with self.daemon.connect(name="maker", context="once") as maker, \
                self.daemon.connect(name="reader", context="once") as reader:
            maker.call("publish", maker.create("alloc", 3 << 20), "w")
            reader.create("alloc", 1 << 20)
            for client in (maker, reader, reader):
                client.create("buffer_open", "w")
            wait_until(lambda: self.clients(command="reader", device_memory=1 << 20),
                       "ps shows their memory")
            self.assertEqual([(each["command"], each["device_memory"], each["shared_memory"])
                              for each in self.clients(context="once")],
                             [("maker", 3 << 20, 0), ("reader", 1 << 20, 3 << 20)])

    def test_a_launch_stays_within_its_memory_limit(self):
        line = "keep_f32 zeros:1e6 --memory-limit="
        self.launch(line + "16M")
        self.assertIn(f"this client has a quota of {2 << 20} ",
                      self.launch(line + "2M", status=1).stderr)

    def test_kill_evicts_a_client_or_those_of_a_process(self):
        with self.daemon.connect(name="first") as first, self.daemon.connect() as second, \
                self.daemon.connect(context="other") as third:
            [shown] = wait_until(lambda: self.clients(command="first"), "ps shows it")
            self.assertEqual(self.json("kill", str(shown["id"])), {"evicted": [shown["id"]]})
            self.assert_closed(first, Status.CANCELLED)
            second.create("alloc", 16)
            wait_until(lambda: len(self.clients(pid=os.getpid())) == 2, "ps shows the other two")
            self.assertEqual(len(self.json("kill", "--pid", str(os.getpid()))["evicted"]), 2)
            self.assert_closed(second, Status.CANCELLED)
            self.assert_closed(third, Status.CANCELLED)
        wait_until(lambda: not self.clients(pid=os.getpid()), "all have gone")
        self.assertIn(str(shown["id"]), self.gpuctl("kill", str(shown["id"]), status=1).stderr)
        self.assertIn("no client", self.gpuctl("kill", "--pid", str(os.getpid()), status=1).stderr)

    def test_ps_says_what_a_client_waits_for_and_that_it_is_dead(self):
        neighbour = self.daemon.connect(context="dead")
        self.addCleanup(neighbour.close)
        process, shown = self.start_lingering("--context=dead")
        self.assertEqual(shown["state"], "connected")
        wait_until(lambda: self.clients(pid=process.pid)[0]["waiting_for"], "it waits")
        process.kill()
        process.wait(PATIENCE)
        # Or the context could end the kernel, after gpuctl's grace of 2 s, before `ps` has asked.
        with stopped(neighbour.welcome["pid"]):
            listed = self.clients(pid=process.pid)
        self.assertEqual([client["state"] for client in listed], ["dead"])

    def test_timeout_ends_a_kernel(self):
        error = self.json(*LAUNCH, "--timeout", "0.2", status=1)["error"]
        self.assertEqual(error["status"], "GPUD_CONTEXT_LOST")
        self.assertIn("linger", error["message"])
        self.assertEqual(os.listdir(self.directory), ["linger.hip"])

    def test_interrupt_leaves_no_file_and_no_kernel(self):
        with self.daemon.connect(context="shared") as neighbour:
            process, shown = self.start_lingering("--context=shared", "--priority=low",
                                                  "--weight=7", "--reserve=1")
            self.assertEqual((shown["command"], shown["priority"], shown["weight"]),
                             ("gpuctl", "low", 7))
            self.assertGreaterEqual(shown["reserved_units"], 1)
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(PATIENCE), -signal.SIGINT)
            wait_until(lambda: not is_running(neighbour.welcome["pid"]), "the kernel has ended")
            neighbour.call("device_info")
        self.assertEqual(os.listdir(self.directory), ["linger.hip"])

    def test_a_launch_outlives_the_kernel_that_an_interrupt_left(self):
        process, _ = self.start_lingering()
        process.send_signal(signal.SIGINT)
        process.wait(PATIENCE)
        self.assertEqual(self.printed("saxpy --threads 2 n=2 a=2 x=1,2 y=3,4 --print y"),
                         ["5", "8"])

    def test_a_launch_that_starts_again_keeps_what_a_pipe_gave(self):
        os.mkfifo(self.directory / "x.bin")
        with self.daemon.connect(context="doomed") as neighbour, \
                concurrent.futures.ThreadPoolExecutor() as pool:
            run = pool.submit(self.launch, "keep_f32 @x.bin --context=doomed --print x")
            # gpuctl has connected by the time it opens the pipe.
            with open(self.directory / "x.bin", "wb") as pipe:
                os.kill(neighbour.welcome["pid"], signal.SIGKILL)
                neighbour.read_to_end()
                pipe.write(struct.pack("f", 2.5))
        self.assertIn("starting again", run.result().stderr)
        self.assertEqual(run.result().stdout, "2.5\n")


class Health(GpuctlTest):
    def test_every_device_is_tried(self):
        with Daemon("--device", "cpu:1") as daemon:
            ids = [device["id"] for device in self.json("devices", env=daemon.env)["devices"]]
            self.assertEqual(self.json("health", env=daemon.env)["devices"],
                             [{"id": name, "healthy": True, "problem": None} for name in ids])
            self.assertEqual(self.gpuctl("health", "--device=1", env=daemon.env).stdout.split(),
                             ["DEVICE", "HEALTH", ids[1], "ok"])

    def test_a_failure_names_its_device_and_cause(self):
        (self.directory / "gpud.conf").write_text("[users]\ndevice_memory = 1K\n")
        with Daemon("--config", str(self.directory / "gpud.conf")) as daemon:
            report = self.json("health", env=daemon.env, status=1)
        [device] = report["devices"]
        self.assertFalse(device["healthy"])
        self.assertRegex(device["problem"], "^while [a-z ]+: .*quota of 1024 bytes")
        self.assertEqual(report["error"]["message"], f"{device['id']}: {device['problem']}")

    def test_a_daemon_that_hangs_is_a_failure(self):
        with Daemon() as daemon:
            daemon.process.send_signal(signal.SIGSTOP)
            try:
                for options, step in [((), "asking the daemon"), (("--device=0",), "starting a")]:
                    done = self.gpuctl("health", "--timeout=0.3", *options, env=daemon.env,
                                       status=1)
                    self.assertIn(f"timed out after 0.3 s while {step}", done.stderr)
            finally:
                daemon.process.send_signal(signal.SIGCONT)


if __name__ == "__main__":
    unittest.main()
