"""gpuctl run: what the program gets, and what comes back from it."""

import concurrent.futures
import contextlib
import json
import os
import pathlib
import pty
import random
import re
import select
import shlex
import signal
import subprocess
import sys
import time
import unittest

from daemon import PATIENCE, SANDBOX_ENV, Daemon, program, wait_until
from daemon_case import Case, is_running, process_tree
from gpuctl_case import GPUCTL, GpuctlTest

CLIENT = os.path.abspath(program("run-client"))
HIP_CLIENT = os.path.abspath(program("run-hip-client"))
DROP_IN = os.path.realpath(program("../lib/gpud/hip"))
PLAIN = {name: value for name, value in os.environ.items()
         if not name.startswith(("GPUD_", "SLURM_", "PMIX_"))}
TWO_CHILDREN = "sh", "-c", f"{shlex.quote(CLIENT)}; sh -c '\"$0\"; true' {shlex.quote(CLIENT)}"


class RunTest(GpuctlTest, Case):
    def clients(self, *words, **variables):
        """What each client that the command starts says of itself."""
        done = self.gpuctl(*words, env={**self.env, **variables}, stdin=subprocess.DEVNULL)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def context(self, *words, **variables):
        [name] = {client["context"] for client in self.clients(*words, **variables)}
        return name


class WithDaemon(RunTest):
    @classmethod
    def setUpClass(cls):
        cls.daemon = Daemon(devices=["cpu", "cpu"]).__enter__()
        cls.addClassCleanup(cls.daemon.__exit__, None)
        cls.env = {**PLAIN, "GPUD_SOCKET": cls.daemon.socket}

    def test_the_words_after_the_program_are_its_own(self):
        words = ["--help", "--device", "", "--", "-x", "two words"]
        for separator in [], ["--"]:
            done = self.gpuctl("run", "--weight=5", *separator, "printf", "%s|", *words)
            self.assertEqual(done.stdout.split("|")[:-1], words)

    def test_the_exit_status_and_a_death_by_signal_come_back(self):
        status = random.randrange(3, 256)
        self.gpuctl("run", "sh", "-c", f"exit {status}", status=status)
        for number in signal.SIGTERM, signal.SIGKILL, signal.SIGPIPE:
            self.gpuctl("run", "sh", "-c", f"kill -{number:d} $$", status=-number)

    def test_a_program_that_cannot_run(self):
        (self.directory / "data").write_text("")
        (self.directory / "only-here").write_text("#!/bin/sh\n")
        (self.directory / "only-here").chmod(0o755)
        self.assertIn("cannot run ./none", self.gpuctl("run", "./none", status=127).stderr)
        self.assertIn("write ./only-here", self.gpuctl("run", "only-here", status=127).stderr)
        self.assertIn("Permission denied", self.gpuctl("run", "./data", status=126).stderr)
        self.assertIn("run needs", self.gpuctl("run", status=2).stderr)

    def test_it_inherits_signals_and_descriptors_as_they_were(self):
        def prepare():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
            os.close(0)

        for command in ["grep", "^Sig[IB]", "/proc/self/status"], ["ls", "/proc/self/fd"]:
            direct = subprocess.run(command, preexec_fn=prepare, capture_output=True, text=True)
            self.assertEqual(self.gpuctl("run", *command, preexec_fn=prepare).stdout, direct.stdout)

    def test_ctrl_c_arrives_once(self):
        counter = ("import signal as s; s.pthread_sigmask(s.SIG_BLOCK, [s.SIGINT]); print('ready');"
                   "s.sigwait([s.SIGINT]); exit(41 + bool(s.sigtimedwait([s.SIGINT], 0.2)))")
        pid, terminal = pty.fork()
        if pid == 0:
            os.execve(GPUCTL, [GPUCTL, "run", sys.executable, "-c", counter], self.env)
        self.addCleanup(os.close, terminal)
        self.assertTrue(select.select([terminal], [], [], PATIENCE)[0])
        self.assertIn(b"ready", os.read(terminal, 1000))
        os.write(terminal, b"\x03")
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), 41)

    def test_each_run_has_a_context_that_its_children_share(self):
        first, second = (self.context("run", *TWO_CHILDREN) for _ in range(2))
        self.assertRegex(first, "^run:")
        self.assertNotEqual(first, second)
        self.assertNotEqual(self.context("run", CLIENT, GPUD_CONTEXT=first), first)

    def test_the_variable_alone_does_the_same(self):
        def contexts(**variables):
            output = subprocess.check_output(
                TWO_CHILDREN, stdin=subprocess.DEVNULL, text=True,
                env={**self.env, "LD_AUDIT": f"{DROP_IN}/gpud-audit.so", **variables})
            return {json.loads(line)["context"] for line in output.splitlines()}

        [first], [second] = contexts(), contexts()
        self.assertRegex(first, "^run:")
        self.assertNotEqual(first, second)
        self.assertEqual(contexts(SLURM_JOB_ID="31"), {"run:job-31"})
        self.assertEqual(contexts(GPUD_CONTEXT="mine"), {"mine"})

    def test_a_hip_program_sees_the_devices_that_it_is_given(self):
        for options, variables, seen in (([], {}, "2"), (["--device=1"], {}, "1"),
                                         ([], {"HIP_VISIBLE_DEVICES": "1"}, "1")):
            done = self.gpuctl("run", *options, HIP_CLIENT, env={**self.env, **variables})
            self.assertEqual(done.stdout, f"devices: {seen}\n")

    def test_the_tasks_of_a_job_share_a_context(self):
        for variable in "SLURM_JOB_ID", "PMIX_NAMESPACE":
            first, second, other = (self.context("run", CLIENT, **{variable: job})
                                    for job in ("71", "71", "72"))
            self.assertEqual(first, second)
            self.assertNotEqual(first, other)

    def test_a_named_context_is_joined(self):
        self.assertEqual(self.context("run", "--context=team", CLIENT, SLURM_JOB_ID="7"), "team")
        self.assertEqual(self.context("run", CLIENT, GPUD_CONTEXT="team"), "team")
        self.assertEqual(self.gpuctl("run", "--context=team", "printenv", "GPUD_GRACE").stdout,
                         "2000000us\n")

    def test_the_options_reach_every_process(self):
        weight, mebibytes = random.randrange(1, 10000), random.randrange(1, 1000)
        for client in self.clients("run", "--device=1", "--priority=low", f"--weight={weight}",
                                   f"--memory-limit={mebibytes}M", *TWO_CHILDREN):
            del client["context"]
            self.assertEqual(client, {"device": "cpu:1", "priority": 1, "weight": weight,
                                      "memory_limit": mebibytes << 20, "reserved_units": 0})
        done = self.gpuctl("run", "--memory-limit=1M", CLIENT, "2000000", status=3)
        self.assertIn("GPUD_OVER_LIMIT", done.stderr)
        self.assertEqual(self.gpuctl("run", "--timeout=1.5", "--isolate", "--check", "--reserve=1",
                                     "printenv", "GPUD_TIMEOUT", "GPUD_ISOLATE", "GPUD_CHECK",
                                     "GPUD_RESERVE").stdout.split(), ["1500000us", "1", "1", "1"])

    def test_an_option_overrides_its_variable(self):
        variables = {"GPUD_PRIORITY": "low", "GPUD_MEMORY_LIMIT": "1.5K"}
        [client] = self.clients("run", CLIENT, **variables)
        self.assertEqual([client["priority"], client["memory_limit"]], [1, 1536])
        [client] = self.clients("run", "--priority=normal", "--memory-limit=0", CLIENT, **variables)
        self.assertEqual([client["priority"], client["memory_limit"]], [0, 0])

    def test_a_malformed_variable_is_named(self):
        for name, value in (("PRIORITY", "1"), ("WEIGHT", "-1"), ("RESERVE", "9" * 30),
                            ("MEMORY_LIMIT", "1.5"), ("TIMEOUT", "0"), ("GRACE", "soon"),
                            ("ISOLATE", "2"), ("CHECK", "yes")):
            done = self.gpuctl("run", CLIENT, status=3, env={**self.env, f"GPUD_{name}": value})
            self.assertIn(f"GPUD_{name} is '{value}'; give it", done.stderr)

    def test_the_least_loaded_device_is_chosen_once_for_all_processes(self):
        self.assertRegex(self.gpuctl("run", "--device=any", "printenv", "GPUD_DEVICE").stdout,
                         r"^cpu:\d\n$")

    def test_a_mistake_keeps_the_program_from_starting(self):
        for option, words in (("--device=hip:9", "no device 'hip:9'"), ("--weight=10001", "weight"),
                              ("--socket=none", "no daemon answers on none")):
            self.assertIn(words, self.gpuctl("run", option, "touch", "ran", status=1).stderr)
        self.assertEqual(self.files(), {})

    def test_a_relative_socket_survives_a_change_of_directory(self):
        (self.directory / "link").symlink_to(self.daemon.socket)
        self.context("run", "--socket=link", "env", "--chdir=/", CLIENT)

    def test_a_run_within_a_run_adds_nothing_to_the_loaders_variables(self):
        show = "printenv", "LD_AUDIT", "GLIBC_TUNABLES"
        self.assertEqual(self.gpuctl("run", GPUCTL, "run", *show).stdout,
                         self.gpuctl("run", *show).stdout)

    def test_a_daemons_children_do_not_get_our_runtime(self):
        env = {"GPUD_SANDBOX": "traceable", "LD_AUDIT": f"{DROP_IN}/gpud-audit.so",
               "LD_LIBRARY_PATH": f"/first:{DROP_IN}/.:/last"}
        with Daemon(devices=["cpu"], env=env) as daemon, daemon.connect() as client:
            inherited = pathlib.Path(f"/proc/{client.welcome['pid']}/environ").read_bytes()
        self.assertEqual([each for each in inherited.split(b"\0") if each.startswith(b"LD_")],
                         [b"LD_LIBRARY_PATH=/first:/last"])


@unittest.skipIf(os.path.exists("/run/gpud"), "a system daemon would answer first")
class WithoutDaemon(RunTest):
    def setUp(self):
        super().setUp()
        self.env = {**PLAIN, **SANDBOX_ENV, "XDG_RUNTIME_DIR": str(self.directory),
                    "SYSTEMD_UNIT_PATH": str(self.directory), "GPUD_CONFIG": os.devnull}
        self.daemons = []

    def note_daemons(self, text):
        for pid in map(int, re.findall(r"started gpud \(pid (\d+)\)", text)):
            self.daemons.append(pid)
            with contextlib.suppress(ProcessLookupError):
                self.addCleanup(self.end, os.pidfd_open(pid))

    def end(self, process):
        if not select.select([process], [], [], 0)[0]:
            signal.pidfd_send_signal(process, signal.SIGINT)
        select.select([process], [], [], PATIENCE)
        os.close(process)

    def execute(self, *words, **options):
        done = super().execute(*words, **options)
        self.note_daemons(done.stderr)
        return done

    def test_the_daemon_waits_for_a_program_that_connects_late(self):
        run = self.keep(subprocess.Popen(
            [GPUCTL, "run", "sh", "-c", 'echo >&2; read go; exec "$0"', CLIENT], text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            env={**self.env, "GPUD_IDLE_EXIT": "3"}))
        self.note_daemons(run.stderr.readline())
        run.stderr.readline()
        [daemon] = self.daemons
        self.assertEqual(process_tree(run.pid), [run.pid])
        time.sleep(3.5)
        self.assertIn("run:", run.communicate("go\n", PATIENCE)[0])
        wait_until(lambda: not is_running(daemon), "the daemon has left")

    def test_ranks_start_one_daemon_that_inherits_none_of_their_bindings(self):
        cores = os.sched_getaffinity(0)
        rank = ["taskset", "-c", str(min(cores)), GPUCTL, "run", CLIENT]
        env = {**self.env, "PMIX_NAMESPACE": "job", "HIP_VISIBLE_DEVICES": "0",
               "ROCR_VISIBLE_DEVICES": "1", "GPUD_SANDBOX": "traceable"}
        ranks = [subprocess.Popen(rank, env=env, text=True, stdin=subprocess.DEVNULL,
                                  stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in range(4)]
        outputs, notes = zip(*(each.communicate(timeout=PATIENCE) for each in ranks))
        self.note_daemons("".join(notes))
        self.assertEqual(len({json.loads(output)["context"] for output in outputs}), 1)
        [daemon] = self.daemons
        self.assertLessEqual(cores, os.sched_getaffinity(daemon))
        self.assertNotRegex(pathlib.Path(f"/proc/{daemon}/environ").read_bytes(),
                            rb"(HIP|ROCR)_VISIBLE")

    def test_a_daemon_in_a_slurm_step_serves_no_other(self):
        def task(step):
            job, _, number = step.partition(".")
            return self.context("run", CLIENT, SLURM_JOB_ID=job, SLURM_STEP_ID=number)

        with concurrent.futures.ThreadPoolExecutor() as pool:
            list(pool.map(task, ["5.0", "5.0", "6.0"]))
        self.assertEqual(len(self.daemons), 2)
        self.assertEqual(sorted(path.name for path in self.directory.glob("gpud/*.sock")),
                         ["job-5.0.sock", "job-6.0.sock"])

    def test_a_daemon_that_fails_is_reported_once(self):
        done = self.gpuctl("run", "touch", "ran", status=1, env={**self.env, "GPUD_IDLE_EXIT": "x"})
        self.assertEqual(done.stderr.count("gpud ended as it started"), 1)
        self.assertFalse((self.directory / "ran").exists())


if __name__ == "__main__":
    unittest.main()
