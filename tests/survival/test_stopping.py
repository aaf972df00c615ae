"""A kernel that must be stopped costs the other clients nothing, even the busy ones."""

import signal
import subprocess
import unittest

from daemon import PATIENCE, Status, program, wait_until
from daemon_case import is_running
from survival_case import GATE_TICKS, SOURCE, Belongings, Gate, SurvivalCase


class Stopping(SurvivalCase):
    def setUp(self):
        super().setUp()
        self.start()
        self.held = [Belongings(self.worker(recovers=False)) for _ in range(2)]
        self.pid = self.context_pid()

    def keep_working_until_replaced(self):
        def work():
            for belongings in self.held:
                for _ in range(10):
                    belongings.queue()
            self.held[0].check()
            return not is_running(self.pid)

        wait_until(work, "the context's process has ended")
        for belongings in self.held:
            belongings.check()

    def test_a_deadline(self):
        late = Belongings(client := self.worker(kernel_timeout_us=1_000_000))
        gate = Gate(client)
        self.keep_working_until_replaced()
        gate.open()
        report = self.recover(client, "deadline of 1 s")
        self.assertEqual([call["what"] for call in report["half_done"]], ["kernel 'gate'"])
        late.check()

    def test_a_neighbours_running_kernel_is_waited_for(self):
        neighbour, client = self.worker(), self.worker(kernel_timeout_us=100_000)
        running = self.keep(Gate(neighbour))
        self.keep(Gate(client))
        with self.assert_fails(Status.CONTEXT_LOST, "deadline"):
            client.call("wait_all")
        recovery = client.request("recover")
        self.held[0].check()
        self.assertTrue(is_running(self.pid))
        running.open()
        neighbour.call("wait_all")
        self.assertIn("deadline", client.result(recovery)["reason"])
        self.keep_working_until_replaced()

    def test_gpuctl_kill(self):
        gate = Gate(self.worker(name="stuck"))
        [entry] = [each for each in self.ask("clients")["clients"] if each["name"] == "stuck"]
        self.gpuctl("kill", str(entry["id"]))
        self.keep_working_until_replaced()
        gate.open()

    def test_a_dead_clients_kernel_by_default(self):
        client = self.worker()
        gate = Gate(client)
        client.close()
        self.keep_working_until_replaced()
        gate.open()
        self.assertEqual(len(self.ask("clients")["clients"]), 2)

    def test_an_interrupted_launch_command(self):
        source = self.daemon.directory / "kernels.hip"
        source.write_bytes(SOURCE)
        with subprocess.Popen([program("gpuctl"), "launch", source, "gate", "zeros:3",
                               str(GATE_TICKS), "--threads=1", "--context=default"],
                              env=self.daemon.env,
                              stderr=subprocess.DEVNULL) as command:
            # On a busy machine, the upload before the kernel can take that long too.
            wait_until(lambda: any(each["pid"] == command.pid and each["queued"]
                                   and each["gpu_us"] > 200_000
                                   for each in self.ask("clients")["clients"]), "its kernel runs")
            command.send_signal(signal.SIGINT)
            command.wait(PATIENCE)
        self.keep_working_until_replaced()


if __name__ == "__main__":
    unittest.main()
