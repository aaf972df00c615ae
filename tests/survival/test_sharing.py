"""Buffers that leave their context: borrowed by another, or exported as a descriptor."""

import mmap
import os
import random
import signal
import unittest

from daemon import DEVICE, ROOT, Status, wait_until
from daemon_case import upload
from python_case import gpud
from survival_case import SurvivalCase
from tenancy_case import ALICE, BOB, MIB, TenancyCase, with_users, launch


class Borrowing(SurvivalCase):
    def setUp(self):
        super().setUp()
        self.start()
        self.data = random.randbytes(3 * MIB + 12)
        self.owner = self.worker(context="owner")

    def publish(self, name, **options):
        buffer = upload(self.owner, self.data)
        self.owner.call("wait_all")
        self.owner.call("publish", buffer, name, **options)
        return buffer

    def held(self):
        return sum(quota["device_memory"] for quota in self.ask("status")["quotas"])

    def test_it_is_charged_once_and_outlives_both_contexts_processes(self):
        self.publish("weights", read_only=True, label="f32")
        before = self.held()
        borrower = self.worker(context="borrower")
        opened = borrower.new_id()
        self.assertEqual(borrower.call("buffer_open", opened, "weights"),
                         {"size": len(self.data), "label": "f32", "read_only": True,
                          "borrowed": True})
        self.assertLess(self.held() - before, MIB)
        for disturb in (lambda: self.fault(context="owner"), lambda: self.fault(context="borrower"),
                        lambda: self.gpuctl("restart"),
                        lambda: os.kill(self.context_pid(context="owner"), signal.SIGKILL)):
            disturb()
            self.assertEqual(borrower.call("read", 0, opened, len(self.data)), self.data)
        launch(borrower, "store", [opened, 0], 5)
        self.recover(borrower, "fault")
        self.assertEqual(borrower.call("read", 0, opened, len(self.data)), self.data)
        wait_until(lambda: len(self.data) <= self.held() < 2 * len(self.data), "the borrower pays")
        borrower.close()
        wait_until(lambda: self.held() == 0, "the memory is refunded")

    def test_a_name_that_two_other_contexts_hold_is_refused_with_both(self):
        self.publish("twice")
        other = self.worker(context="second")
        other.call("publish", other.create("alloc", 4), "twice")
        wait_until(lambda: len(self.ask("shares")["shares"]) == 2, "both are listed")
        with self.assert_fails(Status.NOT_FOUND, "'owner'", "'second'"):
            self.worker().create("buffer_open", "twice")

    def test_what_others_can_write_cannot_become_read_only(self):
        buffer = self.publish("open")
        reader = self.worker(context="owner")
        reader.create("buffer_open", "open")
        self.owner.call("unpublish", "open")
        with self.assert_fails(Status.INVALID_ARGUMENT, "others"):
            self.owner.call("publish", buffer, "fixed", read_only=True)
        with self.assert_fails(Status.INVALID_ARGUMENT, "host"):
            self.owner.call("publish", self.owner.create("alloc", 4, host=True), "h",
                            read_only=True)

    def test_gpuctl_puts_and_lists_a_read_only_buffer(self):
        self.gpuctl("buffer", "put", "table", "u32:1,2,3", "--read-only")
        self.assertIn("read-only", self.gpuctl("buffer", "ls").stdout)
        self.assertEqual(self.gpuctl("buffer", "get", "table", "--context=far").stdout.split(),
                         ["1", "2", "3"])

    def test_gpuctl_never_saves_over_another_contexts_buffer(self):
        self.gpuctl("buffer", "put", "y", "f32:7,8", "--context=far")
        self.gpuctl("launch", ROOT / "examples/saxpy.hip", "--threads=2", "2", "1", "1,2", "0,0",
                    "--save=y=shared:y")
        for context, values in (("far", ["7", "8"]), ("scratch", ["1", "2"])):
            self.assertEqual(self.gpuctl("buffer", "get", "y", "--context", context).stdout.split(),
                             values)

    @unittest.skipUnless(DEVICE.startswith("cpu"), "only the CPU device's memory suits mmap")
    def test_an_exported_descriptor_is_the_memory_itself(self):
        plain = self.publish("plain")
        self.publish("fixed", read_only=True)
        native = gpud._native
        gpu = self.keep(gpud.connect(socket=self.daemon.socket))._live()
        for name in ("plain", "fixed"):
            fd, offset, whole = native.export(gpu, native.open_buffer(gpu, name))
            with mmap.mmap(fd, whole, prot=mmap.PROT_READ) as memory:
                self.assertEqual(memory[offset:offset + len(self.data)], self.data)
            if name == "fixed":
                self.assertRaises(PermissionError, mmap.mmap, fd, whole)
            else:
                os.pwrite(fd, b"mine", offset)
                self.assertEqual(self.owner.call("read", 0, plain, 4), b"mine")
            self.assertRaises(OSError, os.ftruncate, fd, 0)
            os.close(fd)


@with_users
class Users(TenancyCase):
    def test_nobody_opens_another_users_buffer(self):
        self.start()
        alice = self.connect(ALICE)
        alice.call("publish", alice.create("alloc", 4), "hers")
        self.connect(ALICE, context="other").create("buffer_open", "hers")
        with self.assert_fails(Status.NOT_FOUND):
            self.connect(BOB).create("buffer_open", "hers")


if __name__ == "__main__":
    unittest.main()
