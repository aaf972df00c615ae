"""A launch over the ring allocates nothing at either end, and its client makes no system call."""

import random
import subprocess
import unittest

from allocations import counting, with_own_malloc
from daemon import DEVICE, PATIENCE, program, wait_until
from daemon_case import stopped
from tenancy_case import TenancyCase


@with_own_malloc
class FastPath(TenancyCase):
    def test_a_launch_makes_no_system_call_and_no_allocation(self):
        self.start()
        context = self.connect().welcome["pid"]
        counter, env = self.keep(counting())
        client = self.keep(subprocess.Popen(
            ["gpud"], executable=program("tenancy-no-syscall-client"),
            env={**self.daemon.env, **env},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0))
        self.addCleanup(client.kill)

        def next_step():
            client.stdin.write(b"\n")
            self.assertTrue(client.stdout.readline(), "it made a system call, perhaps in malloc")

        counter.pid = client.pid
        self.assertTrue(client.stdout.readline())
        # A context that ran could fall asleep again, and need another doorbell.
        with stopped(context):
            next_step()
            before = counter.count
            next_step()
        self.assertGreater(before, 0, "the allocations are not being counted")
        self.assertEqual(counter.count, before)
        client.stdin.write(b"\n")
        self.assertEqual(client.wait(PATIENCE), 0)

    @unittest.skipUnless(DEVICE.startswith("cpu"), "a vendor's driver allocates as it likes")
    def test_the_daemon_allocates_nothing_for_a_launch(self):
        import gpud  # not in a sanitized build, whose runtime would have to be preloaded

        counter, env = self.keep(counting())
        self.start(env=env)
        counter.pid = self.connect().welcome["pid"]
        gpu = self.keep(gpud.connect(socket=self.daemon.socket))
        add = gpu.compile("__global__ void add(long *sum, long n) { *sum += n; }")["add"]
        total, numbers = gpu.pinned(1, "i8"), []
        host = total.host
        self.assertGreater(counter.count, 0, "the allocations are not being counted")

        def allocations_for(launches):
            before = counter.count
            with stopped(counter.pid):  # so that they need few fences
                for _ in range(launches):
                    numbers.append(random.getrandbits(32))
                    add(total, numbers[-1], threads=1)
            wait_until(lambda: host[0] == sum(numbers), "the launches have run")
            return counter.count - before

        # Pools fill at first. The CPU device, as the driver, allocates once for each fence.
        wait_until(lambda: allocations_for(1) <= 1, "a lone launch allocates nothing")
        wait_until(lambda: allocations_for(200) < 50, "queued launches allocate nothing")


if __name__ == "__main__":
    unittest.main()
