"""The shipped units, by systemd's own checks and under a real systemd."""

import os
import pathlib
import random
import re
import shutil
import subprocess
import tempfile
import unittest

from daemon import ROOT, program, wait_until
from service_case import parse_metrics
from systemd_machine import BUSY, MachineCase

CPU = "[daemon]\ndevices = cpu\ncpu_users = alice bob\n"


@unittest.skipUnless(shutil.which("systemd-analyze"), "systemd-analyze is missing")
class Files(unittest.TestCase):
    def analyze(self, *words, **options):
        done = subprocess.run(["systemd-analyze", *words], capture_output=True, encoding="utf-8",
                              check=False, **options)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_they_are_valid(self):
        for kind in ("system", "user"):
            with tempfile.TemporaryDirectory() as directory:
                for unit in (ROOT / "systemd" / kind).iterdir():
                    text = re.sub(r"(?<=Start=)(?=gpu)|(?<=Reload=)(?=gpu)",
                                  os.path.abspath(program("")) + "/", unit.read_text())
                    pathlib.Path(directory, unit.name).write_text(text)
                self.analyze("verify", "--man=no", "--recursive-errors=no",
                             *(entry.path for entry in os.scandir(directory)))

    def test_the_exposure_is_at_most_2(self):
        for unit in ("gpud.service", "gpud-metrics.service"):
            self.analyze("security", "--offline=true", "--threshold=20",
                         ROOT / "systemd/system" / unit)


class Running(MachineCase):
    def setUp(self):
        super().setUp()
        self.run_there = self.machine.run

    def start_launch(self, user="alice", **env):
        addend = random.getrandbits(31)
        process = self.machine.start("gpuctl", "launch", "kernels.hip", "advance", "7,8", "2",
                                     str(addend), "--threads=2", "--print=values", user=user, **env)
        return lambda: self.assertEqual(self.machine.finish(process).stdout.split(),
                                        [str(7 * 31 + addend), str(8 * 31 + addend)])

    def await_status(self, words):
        wait_until(lambda: words in self.machine.show("StatusText"), f"its status has '{words}'")

    def check_activation(self):
        self.assertEqual(self.machine.show("ActiveState"), "inactive")
        self.start_launch()()
        self.await_status("Serving: 0 clients in 1 context on 1 device")
        pid = self.machine.show("MainPID")
        self.assertEqual(self.run_there("stat", "-c%U", f"/proc/{pid}").stdout, "gpud\n")
        self.assertIn("allow_groups", self.run_there("gpuctl", "ps", user="bob", status=1).stderr)

    def check_reload(self):
        pid = self.machine.show("MainPID")
        self.machine.write("/etc/gpud/gpud.conf.d/bob.conf", "[daemon]\nallow_user = bob\n")
        self.run_there("systemctl", "reload", "gpud", status=1)
        self.await_status("the last reload was refused")
        self.machine.write("/etc/gpud/gpud.conf.d/bob.conf", "[daemon]\nallow_users = bob\n")
        self.run_there("systemctl", "reload", "gpud")
        self.assertEqual(self.json("status", user="bob")["pid"], int(pid))

    def check_journal(self):
        self.run_there(*BUSY, "--timeout=0.1", "--context=lab", user="alice", status=1)
        [entry] = wait_until(lambda: self.machine.journal("GPUD_KERNEL=toil"), "it is logged")
        self.assertEqual([entry[key] for key in ("GPUD_UID", "GPUD_CONTEXT", "GPUD_DEVICE",
                                                 "PRIORITY")], ["1001", "lab", "cpu:0", "3"])
        self.assertIn(f"(process {entry['GPUD_PID']})", entry["MESSAGE"])

    def check_metrics(self):
        directory = "/var/lib/prometheus/node-exporter"
        self.run_there("install", "-d", "-o", "bob", directory)
        self.run_there("systemctl", "start", "gpud-metrics.timer")
        wait_until(lambda: self.machine.show("ExecMainExitTimestamp", "gpud-metrics.service"),
                   "the timer has run")
        text = self.run_there("cat", f"{directory}/gpud.prom", user="bob").stdout
        self.run_there("systemctl", "stop", "gpud-metrics.timer")
        self.assertEqual(parse_metrics(text)['gpud_faults_total{uid="1001"}'], 1)

    def start_keeper(self):
        """A process that holds memory, and says for each line of input whether it is intact."""
        keeper = self.machine.start("run-keeper", user="alice", stdin=subprocess.PIPE)
        self.addCleanup(keeper.communicate)
        self.addCleanup(keeper.kill)

        def check():
            print(file=keeper.stdin, flush=True)
            self.assertEqual(keeper.stdout.readline(), "intact\n", self.machine.log())

        check()
        return check

    def check_clients_outlive_the_supervisor(self):
        check = self.start_keeper()
        self.run_there("gpuctl", "buffer", "put", "kept", "u32:4,5", "--context=x", user="alice")
        for command in (("systemctl", "restart", "gpud"), ("gpuctl", "restart"),
                        ("systemctl", "kill", "--kill-who=main", "--signal=KILL", "gpud")) * 2:
            started = self.machine.log().count("listening on")
            self.run_there("systemctl", "reset-failed", "gpud")
            self.run_there(*command)
            check()
            wait_until(lambda: self.machine.log().count("listening on") > started and
                       not self.json("status")["restarting"], "the next daemon has taken over")
            check()
            self.assertEqual([each["user"] for each in self.json("ps")["clients"]], ["alice"])
        self.assertEqual(self.run_there("gpuctl", "buffer", "get", "kept", user="alice").stdout,
                         "4\n5\n")
        wait_until(lambda: self.machine.show("NFileDescriptorStore") in "23", "none is left over")
        self.run_there("systemctl", "stop", "gpud.socket")
        wait_until(lambda: re.search("persistent buffer 'kept' .* is dropped", self.machine.log()),
                   "the buffer's end is logged")

    def check_a_client_waits_out_a_stop(self):
        busy = self.machine.start(*BUSY, user="alice")
        wait_until(lambda: any(each["gpu_microseconds"] and each["queued"]
                               for each in self.json("ps")["clients"]), "the kernel runs")
        self.run_there("systemctl", "stop", "--no-block", "gpud")
        self.await_status("Stopping: 1 client")
        finish_launch = self.start_launch()
        # A connection has no inode until it is accepted.
        waiting = " 0 /run/gpud/gpud.sock"
        wait_until(lambda: waiting in self.run_there("cat", "/proc/net/unix").stdout,
                   "the client waits in the backlog")
        self.run_there("systemctl", "kill", "--kill-who=main", "--signal=INT", "gpud")
        self.assertIn("the daemon is stopping", self.machine.finish(busy, 1).stderr)
        finish_launch()

    def check_watchdog(self):
        self.machine.write("/etc/systemd/system/gpud.service.d/quick.conf",
                           "[Service]\nWatchdogSec=4s\nTimeoutAbortSec=100ms\n")
        self.run_there("systemctl", "daemon-reload")
        self.run_there("systemctl", "restart", "gpud")
        fed = self.machine.show("WatchdogTimestampMonotonic")
        wait_until(lambda: self.machine.show("WatchdogTimestampMonotonic") != fed, "it is fed")
        stuck = self.machine.show("MainPID")
        self.run_there("systemctl", "kill", "--kill-who=main", "--signal=STOP", "gpud")
        self.assertNotEqual(self.json("status")["pid"], int(stuck))
        wait_until(lambda: "Watchdog timeout" in self.machine.log(), "the timeout is logged")
        self.start_launch()()

    def check_stop(self):
        self.run_there("systemctl", "stop", "gpud.socket")
        wait_until(lambda: self.machine.show("ActiveState") == "inactive", "it has stopped")
        self.assertEqual(self.machine.show("Result"), "success")
        self.assertNotIn("gpud", self.run_there("sh", "-c", "cat /proc/[0-9]*/comm",
                                                status=None).stdout)
        self.assertIn("systemctl start gpud.socket",
                      self.run_there("gpuctl", "ps", status=1).stderr)

    def test_the_life_of_the_system_service(self):
        self.machine.write("/etc/gpud/gpud.conf.d/cpu.conf", CPU + "stop_timeout = 10min\n")
        self.machine.boot()
        self.run_there("systemctl", "start", "gpud.socket")
        self.check_activation()
        self.check_reload()
        self.check_journal()
        self.check_metrics()
        self.check_a_client_waits_out_a_stop()
        self.check_watchdog()
        self.check_stop()

    def test_a_restart_and_a_crash_cost_nothing(self):
        self.machine.write("/etc/gpud/gpud.conf.d/cpu.conf", CPU)
        self.machine.boot()
        self.run_there("systemctl", "start", "gpud.socket")
        self.check_clients_outlive_the_supervisor()
        self.check_stop()

    def test_a_context_ends_with_its_jobs_cgroup(self):
        self.machine.write("/etc/gpud/gpud.conf.d/cpu.conf", "[daemon]\ncpu_users = alice\n"
                           "devices = cpu,node=/dev/full\nrequire_device_access = yes\n")
        self.machine.boot()
        self.run_there("systemctl", "start", "gpud.socket")
        job = "/sys/fs/cgroup/slurmstepd.scope/job_42"
        self.run_there("mkdir", "-p", f"{job}/step_0")
        for words in ("put kept u32:range:3", "rm kept", "put kept u32:range:3"):
            self.run_there("sh", "-ec", f"echo 0 >{job}/step_0/cgroup.procs; setpriv --reuid alice "
                                        f"--regid alice --init-groups gpuctl buffer {words}")
        self.assertEqual(len(self.json("buffer", "ls", user="alice")["buffers"]), 1)
        self.run_there("rmdir", f"{job}/step_0", job)
        wait_until(lambda: self.machine.journal("GPUD_JOB=42"), "the job's end is logged")
        wait_until(lambda: self.json("status")["contexts"] == 0, "its context has ended")

    def test_a_users_own_service(self):
        runtime = {"XDG_RUNTIME_DIR": "/run/alice"}
        self.machine.write("/home/alice/.config/gpud/gpud.conf", "[daemon]\ndevices = cpu cpu\n")
        self.machine.write(
            "/etc/systemd/system/alice.service",
            "[Service]\nType=notify\nUser=alice\nDelegate=yes\nRuntimeDirectory=alice\n"
            "Environment=XDG_RUNTIME_DIR=/run/alice HOME=/home/alice\n"
            "ExecStart=/lib/systemd/systemd --user --unit=gpud.socket\n")
        self.machine.boot()
        self.run_there("chown", "-R", "alice", "/home/alice")
        self.run_there("systemctl", "start", "alice")
        self.run_there("systemctl", "--user", "start", "gpud.socket", user="alice", **runtime)
        self.start_launch(GPUD_DEVICE="cpu:1", **runtime)()
        self.run_there("systemctl", "--user", "reload", "gpud", user="alice", **runtime)
        self.run_there("systemctl", "--user", "stop", "gpud", user="alice", **runtime)


if __name__ == "__main__":
    unittest.main()
