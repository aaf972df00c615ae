"""Runs the tests of sharing.hip, each group with the daemon and the settings that it needs."""

import ctypes
import os
import platform
import subprocess
import unittest

from daemon import DEVICE, PATIENCE, Daemon, program, wait_until
from daemon_case import Case
from tenancy_case import SANITIZED

PROGRAM = program("test-hip-sharing")
USERFAULTFD = {"x86_64": 323, "aarch64": 282}
USER_MODE_ONLY = 1


def can_hold_writers():
    """Whether userfaultfd is allowed, and can protect shared memory."""
    release = tuple(int(part) for part in platform.release().split(".")[:2])
    descriptor = ctypes.CDLL(None).syscall(USERFAULTFD.get(platform.machine(), -1), USER_MODE_ONLY)
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0 and release >= (5, 19)


class Sharing(Case):
    def run_tests(self, *names, devices=(DEVICE,), **settings):
        with Daemon(devices=devices) as daemon:
            result = subprocess.run([PROGRAM, *names], env={**daemon.env, **settings}, text=True,
                                    capture_output=True, timeout=10 * PATIENCE, check=False)
            self.assertEqual(result.returncode, 0, result.stderr)
            return result.stderr

    def test_registered_memory(self):
        self.run_tests("registered_anywhere", "registered_side_by_side", "registered_files",
                       "registered_between_busy_neighbours", "registered_across_a_fork",
                       "registered_and_unmapped_too_early", "registered_again_after_it_was_freed",
                       "registered_flags_can_be_polled")

    @unittest.skipUnless(can_hold_writers(), "needs userfaultfd, and Linux 5.19 or later")
    def test_writes_during_a_registration_are_kept(self):
        self.run_tests("registered_while_it_is_written")

    def test_registered_memory_outlives_an_eviction(self):
        with Daemon() as daemon, subprocess.Popen(
                [PROGRAM, "evicted_with_registered_memory"], env=daemon.env, text=True,
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as client:
            self.assertEqual(client.stdout.readline(), "ready\n")
            control = self.keep(daemon.connect(control=True))
            control.call("evict", control.call("clients")["clients"][0]["id"])
            wait_until(lambda: not any(quota["pinned_memory"] for quota in
                                       control.call("status").get("quotas", [])),
                       "the daemon has freed the pinned memory")
            errors = client.communicate("\n", timeout=PATIENCE)[1]
            self.assertEqual(client.returncode, 0, errors)

    def test_a_fault_on_registered_memory_names_the_way_out(self):
        self.assertIn("hipHostGetDevicePointer", self.run_tests("registered_and_named_in_a_struct"))

    @unittest.skipIf(SANITIZED, "a sanitizer's own malloc may stay locked in the child")
    def test_a_child_inherits_no_taken_lock(self):
        self.run_tests("forked_while_a_thread_allocates")

    def test_two_devices(self):
        for checked in ({}, {"GPUD_CHECK": "1"}):
            with self.subTest(**checked):
                self.run_tests("peers_copy_to_each_other", "peers_see_host_memory_at_one_address",
                               devices=("cpu", "cpu:1"), **checked)

    def test_an_address_that_the_program_has_mapped(self):
        self.run_tests("a_taken_address_is_passed_over", devices=("cpu",))

    def test_a_memory_cap(self):
        self.run_tests("a_cap_is_what_is_free", GPUD_MEMORY_LIMIT="64M")

    def test_ipc_handles(self):
        errors = self.run_tests("handles_reach_another_process", GPUD_CONTEXT="shared")
        self.assertIn("both processes must share a context", errors)


if __name__ == "__main__":
    unittest.main()
