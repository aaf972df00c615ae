"""A driver that cannot export memory: the device says so, and planned restarts lose nothing."""

import json
import unittest

from daemon import Status, wait_until
from daemon_case import is_running
from survival_case import Belongings, Gate, SurvivalCase


class Plain(SurvivalCase):
    def setUp(self):
        super().setUp()
        self.start(devices=["cpu"], env={"GPUD_CPU_NO_EXPORT": "1"})

    def test_devices_says_what_memory_survives(self):
        for protects, word in ((False, "restarts"), (True, "faults")):
            [device] = json.loads(self.gpuctl("devices", "--json").stdout)["devices"]
            self.assertEqual(device["protects"], protects)
            self.assertIn(f" {word} ", self.gpuctl("devices").stdout)
            self.start(devices=["cpu"])

    def test_a_restart_and_a_deadline_keep_the_data(self):
        belongings = Belongings(self.worker(), stores_address=False)
        belongings.queue()
        self.gpuctl("restart")
        belongings.check()
        pid = self.context_pid()
        self.keep(Gate(self.worker(kernel_timeout_us=100_000)))
        wait_until(lambda: not is_running(pid), "the context's process has ended")
        belongings.check()

    def test_a_client_that_has_taken_an_address_is_told_that_it_has_moved(self):
        belongings = Belongings(client := self.worker())
        self.gpuctl("restart")
        [loss] = self.recover(client, "has moved")["lost"]
        self.assertIn(f"buffer {belongings.buffer} ", loss)
        belongings.pointer = None
        belongings.check()

    def test_a_fault_ends_the_context(self):
        bystander = self.worker()
        with self.assertRaises(EOFError):
            self.fault()
        bystander.read_to_end()
        self.assertIn("'store'", self.ask("context_fate", bystander.welcome["token"]))

    def test_what_needs_exported_memory_is_refused(self):
        client = self.worker()
        buffer = client.create("alloc", 4)
        with self.assert_fails(Status.UNSUPPORTED, "gpuctl devices"):
            client.call("buffer_export", buffer)
        with self.assert_fails(Status.UNSUPPORTED, "gpuctl devices"):
            client.call("publish", buffer, "name", read_only=True)
        client.call("publish", buffer, "name")
        with self.assert_fails(Status.NOT_FOUND, "connect there"):
            self.worker(context="other").create("buffer_open", "name")


if __name__ == "__main__":
    unittest.main()
