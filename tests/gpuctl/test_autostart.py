"""When gpuctl starts a daemon, and when it must not."""

import concurrent.futures
import contextlib
import fcntl
import os
import re
import select
import shutil
import signal
import socket
import unittest

from daemon import PATIENCE, SANDBOX_ENV
from gpuctl_case import GPUCTL, KERNELS, GpuctlTest

STARTED = re.compile(r"started gpud \(pid (\d+)\)")


@unittest.skipIf(os.path.exists("/run/gpud"), "a system daemon would answer first")
class Autostart(GpuctlTest):
    def setUp(self):
        super().setUp()
        self.runtime = self.directory / "gpud"
        self.socket = self.runtime / "gpud.sock"
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith("GPUD_")}
        self.env.update(SANDBOX_ENV, XDG_RUNTIME_DIR=str(self.directory),
                        SYSTEMD_UNIT_PATH=str(self.directory))
        self.daemons = {}

    def tearDown(self):
        for pid, descriptor in self.daemons.items():
            self.end(pid)
            os.close(descriptor)

    def execute(self, *words, **options):
        done = super().execute(*words, **options)
        for pid in map(int, STARTED.findall(done.stderr)):
            try:
                self.daemons[pid] = os.pidfd_open(pid)
            except ProcessLookupError:
                pass
        return done

    def has_ended(self, pid, patience=PATIENCE):
        return bool(select.select([self.daemons[pid]], [], [], patience)[0])

    def end(self, pid, how=signal.SIGTERM):
        if not self.has_ended(pid, 0):
            signal.pidfd_send_signal(self.daemons[pid], how)
        self.assertTrue(self.has_ended(pid))

    def test_starts_one_detached_daemon(self):
        with open(self.directory / "held", "w") as held:
            done = self.gpuctl("launch", KERNELS, "store", "0", "--grid=1", "--print=to",
                               pass_fds=[held.fileno()])
        self.assertEqual(done.stdout, "1\n")
        self.assertEqual(self.gpuctl("devices").stderr, "")
        [pid] = self.daemons
        self.assertEqual(os.getsid(pid), pid)
        self.assertEqual(os.readlink(f"/proc/{pid}/cwd"), "/")
        files = set()
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            # The daemon may still be closing the last client's socket.
            with contextlib.suppress(FileNotFoundError):
                files.add(os.path.basename(os.readlink(f"/proc/{pid}/fd/{descriptor}")))
        self.assertIn("gpud.log", files)
        self.assertFalse(files & {"held", "start.lock"})

    def test_many_at_once_start_one(self):
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            runs = list(pool.map(self.gpuctl, ["devices"] * 8))
        self.assertEqual(sum(len(STARTED.findall(done.stderr)) for done in runs), 1)

    def test_the_daemon_leaves_when_idle(self):
        self.assertRegex(self.gpuctl("devices", env={**self.env, "GPUD_IDLE_EXIT": "3"}).stderr,
                         STARTED)
        self.assertTrue(all(map(self.has_ended, self.daemons)))
        self.assertFalse(self.socket.exists())

    def test_replaces_a_killed_daemon(self):
        self.gpuctl("devices")
        self.end(*self.daemons, signal.SIGKILL)
        self.assertRegex(self.gpuctl("devices").stderr, STARTED)

    def test_waits_for_a_daemon_that_is_leaving(self):
        self.runtime.mkdir(0o700)
        with concurrent.futures.ThreadPoolExecutor() as pool:
            with open(f"{self.socket}.lock", "w") as lock, socket.socket(socket.AF_UNIX) as leaver:
                fcntl.flock(lock, fcntl.LOCK_EX)
                leaver.settimeout(PATIENCE)
                leaver.bind(str(self.socket))
                leaver.listen()
                run = pool.submit(self.gpuctl, "devices")
                for _ in range(3):
                    leaver.accept()[0].close()
            self.assertEqual(len(STARTED.findall(run.result().stderr)), 1)

    def test_shows_the_log_of_a_daemon_that_fails(self):
        done = self.gpuctl("devices", status=1, env={**self.env, "GPUD_IDLE_EXIT": "soon"})
        self.assertIn((self.runtime / "gpud.log").read_text(), done.stderr)
        self.assertRegex(done.stderr, r"says:\n.*idle-exit")

    def test_says_when_there_is_no_gpud(self):
        libraries = os.path.join(os.path.dirname(GPUCTL), "../lib")
        done = self.gpuctl("devices", status=1, executable=shutil.copy(GPUCTL, self.directory),
                           env={**self.env, "PATH": "/none", "LD_LIBRARY_PATH": libraries})
        self.assertIn("cannot be started", done.stderr)

    def test_a_named_socket_starts_nothing(self):
        self.gpuctl("devices", "--socket", self.socket, status=1)
        error = self.json("devices", status=1, env={**self.env, "GPUD_SOCKET": str(self.socket)})
        self.assertEqual(error["error"]["status"], "GPUD_NO_DAEMON")
        self.assertFalse(self.runtime.exists())

    def test_a_system_service_starts_nothing(self):
        (self.directory / "gpud.socket").write_text("[Socket]\n")
        self.assertIn("systemctl start gpud.socket", self.gpuctl("devices", status=1).stderr)
        self.assertFalse(self.runtime.exists())

    def test_a_directory_that_others_can_write_is_refused(self):
        self.runtime.mkdir()
        self.runtime.chmod(0o777)
        self.assertIn(str(self.runtime), self.gpuctl("devices", status=1).stderr)
        self.assertEqual(os.listdir(self.runtime), [])


if __name__ == "__main__":
    unittest.main()
