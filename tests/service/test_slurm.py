"""The recipes for Slurm, on a one-node cluster inside a nested machine."""

import shlex
import shutil
import socket
import sys
import unittest

from daemon import ROOT, wait_until
from systemd_machine import BUSY, PATH, MachineCase, own_cgroup

RECIPES = ROOT / "examples/slurm"
HOST = socket.gethostname().partition(".")[0]
OLD_CONTROLLERS = [name for name in ("freezer", "devices") if own_cgroup(name)]
PUT = "gpuctl buffer put drawn u32:zeros:1"
DRAW = "gpuctl launch draw.hip shared:drawn zeros:1 --threads=1 --print=ticket"
STAY = f"{PUT} && {shlex.join(BUSY)}"
FILES = {
    "/etc/hosts": f"127.0.0.1 localhost {HOST}\n",
    "/etc/slurm/slurm.conf": f"""
        ClusterName=test
        SlurmctldHost={HOST}(127.0.0.1)
        StateSaveLocation=/tmp/state
        SlurmdSpoolDir=/tmp/spool
        ProctrackType=proctrack/cgroup
        TaskPlugin=task/cgroup
        SelectType=select/cons_tres
        SelectTypeParameters=CR_CPU
        SlurmdParameters=config_overrides
        SchedulerParameters=batch_sched_delay=0
        CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
        MpiDefault=none
        GresTypes=gpu
        NodeName={HOST} NodeAddr=127.0.0.1 CPUs=16 Gres=gpu:2
        PartitionName=all Nodes=ALL Default=YES
        """,
    "/etc/slurm/cgroup.conf": f"CgroupPlugin=cgroup/v{1 if OLD_CONTROLLERS else 2}\n"
                              "IgnoreSystemd=yes\nConstrainDevices=yes\n",
    # Two nodes that open without a driver, and that nothing else needs.
    "/etc/slurm/gres.conf": "Name=gpu File=/dev/gpu[0-1]\n",
    "/etc/systemd/system/munge.service":
        "[Service]\nType=forking\nRuntimeDirectory=munge\nStateDirectory=munge\n"
        "ConfigurationDirectory=munge\nExecStartPre=mungekey\nExecStart=munged --syslog\n",
    "/etc/systemd/system/slurmctld.service": "[Service]\nExecStart=slurmctld -D\n",
    "/etc/systemd/system/slurmd.service": "[Service]\nExecStart=slurmd -D\nDelegate=yes\n",
    # No task may wait here for the others, whose modules load only when this kernel has ended.
    "/tmp/draw.hip": """
        __global__ void draw(unsigned *drawn, unsigned *ticket) {
            *ticket = atomicAdd(drawn, 1u) + 1;
        }
        """,
}


class Slurm(MachineCase):
    def boot(self):
        for path, text in FILES.items():
            self.machine.write(path, text)
        self.machine.boot(OLD_CONTROLLERS)
        for name, minor in (("gpu0", "5"), ("gpu1", "7")):
            self.machine.run("mknod", "-m666", f"/dev/{name}", "c", "1", minor)
        # Slurm resolves no address on a host that has only 127.0.0.1.
        self.machine.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
        self.machine.run("systemctl", "start", "munge")
        self.machine.run("systemctl", "start", "slurmctld", "slurmd")
        wait_until(lambda: self.machine.run("sinfo", "-ho%t", status=None).stdout == "idle\n",
                   "the node is up")

    def processes(self):
        names = self.machine.run("sh", "-c", "cat /proc/[0-9]*/comm", status=None).stdout.split()
        return sorted(name for name in names if name.startswith("gpu"))

    def submit(self, *words, **options):
        """Runs a batch job of four tasks to its end, and returns its id and its output."""
        done = self.machine.run("sbatch", "--wait", "--parsable", "--ntasks=4", "--gres=gpu:1",
                                "--output=job.out", *words, user="alice", status=None, **options)
        output = self.machine.run("cat", "job.out").stdout
        self.assertEqual(done.returncode, 0, output + done.stderr)
        return done.stdout.strip(), output

    def assert_one_counter_was_shared(self, output):
        tickets = [int(line) for line in output.splitlines() if line.isdigit()]
        self.assertEqual(sorted(tickets), [1, 2, 3, 4], output)

    def assert_nothing_left(self):
        wait_until(lambda: not self.machine.run("squeue", "-h").stdout, "the job has ended")
        self.assertEqual(self.processes(), [])
        self.assertNotIn("gpud-", self.machine.run("ls", "/tmp").stdout)

    def test_a_daemon_for_each_job(self):
        self.machine.write("/tmp/job.sbatch", (RECIPES / "job.sbatch").read_text())
        self.boot()
        _, output = self.submit("job.sbatch", "sh", "-c", f"""
            test $SLURM_PROCID != 0 || {PUT}
            until gpuctl buffer ls | grep -q drawn; do sleep 0.1; done
            {DRAW}""")
        self.assert_one_counter_was_shared(output)
        self.assert_nothing_left()

        job = self.machine.run("sbatch", "--parsable", "job.sbatch", "sh", "-c", STAY,
                               user="alice").stdout.strip()
        wait_until(lambda: "gpud-context" in self.processes(), "the job runs")
        self.machine.run("scancel", job)
        self.assert_nothing_left()

    def test_a_step_starts_a_daemon_of_its_own(self):
        for unit in self.machine.root.glob("etc/systemd/system/gpud*"):
            unit.unlink()
        self.boot()
        done = self.machine.run("srun", "--ntasks=4", "--gres=gpu:1", "gpuctl", "run",
                                "run-hip-client", user="alice")
        self.assertEqual(done.stdout, 4 * "devices: 1\n")
        self.assertEqual(done.stderr.count("started gpud"), 1)
        wait_until(lambda: not self.processes(), "the daemon has ended with the step")

    def test_one_daemon_for_the_node(self):
        self.machine.write("/etc/gpud/gpud.conf.d/slurm.conf", (RECIPES / "node.conf").read_text())
        self.machine.write("/etc/gpud/gpud.conf.d/cpu.conf", "[daemon]\ncpu_users = alice bob\n"
                           "devices = cpu,node=/dev/gpu0 cpu,node=/dev/gpu1\n")
        self.boot()
        self.machine.run("systemctl", "start", "gpud.socket")
        self.assertIn("require_device_access", self.machine.run(
            "srun", "gpuctl", "health", user="bob", status=1).stderr)

        # Bob's job has the first GPU. Its cgroup says which job it is, whatever it claims.
        bobs = self.machine.start("srun", "--gres=gpu:1", "env", "SLURM_JOB_ID=99", "sh", "-c",
                                  STAY, user="bob")
        [client] = wait_until(lambda: [each for each in self.json("ps")["clients"]
                                       if each["gpu_microseconds"] > 100_000], "Bob's kernel runs")
        self.assertEqual([client["device"], client["job"]],
                         ["cpu:0", self.machine.run("squeue", "-ho%i").stdout.strip()])
        self.assertIn(f'slurm_job="{client["job"]}"', self.machine.run("gpuctl", "metrics").stdout)

        self.assertEqual(self.machine.run("srun", "--gres=gpu:1", "gpuctl", "run", "run-hip-client",
                                          user="alice").stdout, "devices: 1\n")
        job, output = self.submit("--wrap", f"set -e; {PUT}; srun -n 4 {DRAW}; gpuctl buffer ls; "
                                            "! gpuctl health --device cpu:0")
        self.assert_one_counter_was_shared(output)
        self.assertRegex(output, "(?s)cpu:1.*cpu:0 is only for processes that can open /dev/gpu0")
        wait_until(lambda: self.json("status")["contexts"] == 1, "Alice's context has ended")
        entries = wait_until(lambda: self.machine.journal(f"GPUD_JOB={job}", "GPUD_DEVICE=cpu:1"),
                             "its end is logged")
        self.assertEqual(len(entries), 1)
        self.machine.run("scancel", client["job"])
        self.machine.finish(bobs, None)
        wait_until(lambda: self.processes() == ["gpud"], "only the supervisor is left")
        self.assertEqual(self.json("buffer", "ls", user="bob")["buffers"], [])


if __name__ == "__main__":
    if not all(shutil.which(name, path=PATH) for name in ("slurmd", "slurmctld", "srun", "ip")):
        print("skipped: this needs slurmd, slurmctld, slurm-client and iproute2")
        sys.exit(77)
    unittest.main()
