"""A real systemd with the shipped units, in its own namespaces, root directory and cgroup."""

import contextlib
import json
import os
import pathlib
import re
import shutil
import subprocess
import tempfile
import unittest

from daemon import PATIENCE, ROOT, SANITIZER_REPORT, program, wait_until
from daemon_case import Case, process_tree

UNSHARE = ["unshare", "--pid", "--fork", "--mount", "--net", "--uts", "--ipc", "--cgroup",
           "--kill-child"]
PATH = "/usr/local/bin:/usr/sbin:/usr/bin"
STOCK_UNITS = pathlib.Path("/usr/lib/systemd/system")
UNITS = {
    "basic.target": "Wants=sysinit.target sockets.target",
    "sysinit.target": "Wants=systemd-journald.service",
    "sockets.target": "", "timers.target": "", "shutdown.target": "",
    "systemd-journald.service": "Requires=systemd-journald.socket\nAfter=systemd-journald.socket\n"
                                "[Service]\nType=notify\nExecStart=/lib/systemd/systemd-journald\n"
                                "StandardOutput=null\nFileDescriptorStoreMax=100",
}
FROM_HOST = ("alternatives", "ld.so.conf", "ld.so.conf.d", "os-release", "protocols")
ACCOUNTS = "u root 0\nu alice 1001\nu bob 1002\nm alice render\n"
# Until its daemon is stopped.
BUSY = ("gpuctl", "launch", "kernels.hip", "toil", "zeros:1", "600000000000", "--grid=1",
        "--block=1")


def own_cgroup(controller=""):
    """This process's directory in the unified hierarchy, or in an old controller's; else None."""
    kind = rf"cgroup rw\S*,{controller}\b" if controller else "cgroup2 rw"
    mounts = re.findall(rf"^\S+ (\S+) {kind}", pathlib.Path("/proc/mounts").read_text(), re.M)
    paths = re.findall(rf"^\d+:{controller}:(.*)", pathlib.Path("/proc/self/cgroup").read_text(),
                       re.M)
    return mounts[0] + paths[0] if mounts and paths else None


def require_nesting():
    if os.geteuid() != 0:
        raise unittest.SkipTest("only root can run a nested systemd")
    if not (STOCK_UNITS / "systemd-journald.socket").exists() or not os.path.islink("/lib"):
        raise unittest.SkipTest("systemd is not installed in a merged /usr")
    if not own_cgroup() or not os.access(own_cgroup(), os.W_OK):
        raise unittest.SkipTest("there is no cgroup2 hierarchy that this process may add to")
    if subprocess.run([*UNSHARE, "--mount-proc", "true"], check=False).returncode:
        raise unittest.SkipTest("this process may not make namespaces")


class Machine:
    """Lay out `root`, and then `boot`. Leaving it ends all its processes."""

    def __enter__(self):
        require_nesting()
        self._stack = contextlib.ExitStack()
        self.root = pathlib.Path(self._stack.enter_context(
            tempfile.TemporaryDirectory(prefix="gpud-test-")))
        self.root.chmod(0o755)
        self._lay_out_system()
        self._install_gpud()
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def write(self, path, text):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def _lay_out_system(self):
        for name in "usr proc sys dev run host etc tmp var/tmp local/bin local/lib".split():
            (self.root / name).mkdir(parents=True)
        for name in ("tmp", "var/tmp"):
            (self.root / name).chmod(0o1777)
        for name in ("bin", "sbin", "lib", "lib64"):
            (self.root / name).symlink_to(f"usr/{name}")
        (self.root / "var/run").symlink_to("/run")
        for path in (pathlib.Path("/etc", name) for name in FROM_HOST):
            if path.is_dir():
                shutil.copytree(path, self.root / "etc" / path.name, symlinks=True)
            elif path.exists():
                shutil.copy(path, self.root / "etc")
        self.write("/console.log", "")
        # Without one it is a first boot, which enables every unit.
        self.write("/etc/machine-id", os.urandom(16).hex() + "\n")
        self.write("/etc/sysusers.d/00-people.conf", ACCOUNTS)
        # A search for leaks needs ptrace, which the units forbid.
        self.write("/etc/systemd/system.conf",
                   "[Manager]\nDefaultEnvironment=ASAN_OPTIONS=detect_leaks=0\n")
        self.write("/etc/systemd/journald.conf", "[Journal]\nReadKMsg=no\nAudit=no\n")
        for name, text in UNITS.items():
            self.write(f"/etc/systemd/system/{name}", f"[Unit]\nDefaultDependencies=no\n{text}\n")
        shutil.copy(STOCK_UNITS / "systemd-journald.socket", self.root / "etc/systemd/system")

    def _install_gpud(self):
        for name in ("gpud", "gpuctl", "run-hip-client", "run-keeper"):
            shutil.copy(program(name), self.root / "local/bin")
        (self.root / "local/lib/gpud/hip").mkdir(parents=True)
        for name in ("gpud-audit.so", "libamdhip64.so.6"):
            shutil.copy(program(f"../lib/gpud/hip/{name}"), self.root / "local/lib/gpud/hip")
        shutil.copy(program("../lib/libgpud.so.0"), self.root / "local/lib")
        for kind in ("system", "user"):
            shutil.copytree(ROOT / "systemd" / kind, self.root / "etc/systemd" / kind,
                            dirs_exist_ok=True)
        shutil.copy(ROOT / "systemd/sysusers.conf", self.root / "etc/sysusers.d/gpud.conf")
        self.write("/etc/gpud/gpud.conf", (ROOT / "systemd/gpud.conf").read_text())

    def _make_cgroup(self, controller):
        cgroup = pathlib.Path(tempfile.mkdtemp(prefix="gpud-test-", dir=own_cgroup(controller)))
        cgroup.chmod(0o755)
        self._stack.callback(wait_until, lambda: self._remove(cgroup), "its cgroup is gone")
        return cgroup

    def boot(self, old_controllers=()):
        """It also gets a subtree in the hierarchy of each of `old_controllers`."""
        cgroups = [self._make_cgroup(name) for name in ("", *old_controllers)]
        with open(self.root / "console.log", "a") as log:
            process = subprocess.Popen(
                [*UNSHARE, pathlib.Path(__file__).with_name("boot"), self.root],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={"PATH": PATH},
                start_new_session=True,
                preexec_fn=lambda: [(each / "cgroup.procs").write_text("0") for each in cgroups])
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)

        def has_booted():
            assert process.poll() is None, (self.root / "console.log").read_text()
            self.pid = [*process_tree(process.pid), None][1]
            # Until it is systemd, its root may still be the host's.
            return self.pid and pathlib.Path(f"/proc/{self.pid}/comm").read_text() == "systemd\n" \
                and self.run("systemctl", "is-active", "basic.target", status=None).returncode == 0

        wait_until(has_booted, "systemd has booted")
        for name in old_controllers:
            self.run("mount", "--mkdir", "-t", "cgroup", "-o", name, name, f"/sys/fs/cgroup/{name}")

    @staticmethod
    def _remove(cgroup):
        with contextlib.suppress(OSError):
            for directory, _, _ in os.walk(cgroup, topdown=False):
                os.rmdir(directory)
        return not cgroup.exists()

    def start(self, *command, user="root", stdin=subprocess.DEVNULL, **env):
        return subprocess.Popen(
            ["nsenter", "--all", "--target", str(self.pid), "setpriv", "--reuid", user,
             "--regid", user, "--init-groups", "env", "--chdir=/tmp", *command],
            stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            encoding="utf-8",
            env={"PATH": PATH, "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", ""), **env})

    def finish(self, process, status=0):
        out, err = process.communicate(timeout=PATIENCE)
        assert status in (None, process.returncode), \
            f"{process.args} ended with {process.returncode}:\n{out}{err}\n{self.log()}"
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def run(self, *command, status=0, **options):
        return self.finish(self.start(*command, **options), status)

    def log(self):
        return self.run("journalctl", "--no-pager", status=None).stdout

    def journal(self, *matches):
        lines = self.run("journalctl", "--output=json", *matches).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def show(self, name, unit="gpud.service"):
        return self.run("systemctl", "show", "--value", "-p", name, unit).stdout.strip()


class MachineCase(Case):
    def setUp(self):
        self.machine = self.keep(Machine())
        self.machine.write("/tmp/kernels.hip",
                           (ROOT / "tests/support/kernels/tenancy.hip").read_text())

    def tearDown(self):
        self.assertNotRegex(self.machine.log(), SANITIZER_REPORT)

    def json(self, *words, **options):
        return json.loads(self.machine.run("gpuctl", *words, "--json", **options).stdout)
