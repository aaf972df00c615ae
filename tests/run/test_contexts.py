"""The life of a run's context."""

import unittest

from daemon import PATIENCE, Status, wait_until
from daemon_case import is_running
from service_case import ServiceCase
from tenancy_case import ALICE, BOB, ME, MIB, Gate, check_a_launch, launch, with_users


class Contexts(ServiceCase):
    def setUp(self):
        super().setUp()
        self.serve("[users]\ncontexts = 2\n")

    def finish(self, client):
        """Returns the process of its context."""
        client.close()
        self.wait_until_gone(client)
        return client.welcome["pid"]

    def test_runs_in_a_row_take_one_context_over(self):
        processes = set()
        for number in range(10):
            client = self.worker(context=f"run:{number}")
            self.assertEqual(self.listed()[client.pid]["context"], f"run:{number}")
            with self.assert_fails(Status.NOT_FOUND, f"context 'run:{number}'"):
                client.create("buffer_open", "result")
            client.call("publish", client.create("alloc", 8), "result")
            check_a_launch(client)
            processes.add(self.finish(client))
        self.assertEqual(len(processes), 1)

    def test_a_fault_ends_only_its_own_run(self):
        first, second = self.worker(context="run:1"), self.worker(context="run:2")
        with self.assert_fails(Status.OVER_LIMIT, "contexts"):
            self.connect(context="run:3")
        launch(first, "store", None)
        self.assertIn("store", self.exit_reason(first))
        check_a_launch(second)
        check_a_launch(self.worker(context="run:3"))

    def test_only_an_empty_context_of_a_run_is_taken_over(self):
        self.reload("")
        keeper = self.connect(context="run:1")
        keeper.call("publish", keeper.create("alloc", MIB), "kept", persistent=True)
        taken = {self.finish(keeper), self.finish(self.connect(context="named"))}
        run = self.finish(self.connect(context="run:2"))
        self.assertNotIn(run, taken)
        self.assertNotEqual(self.connect(context="other").welcome["pid"], run)
        self.assertNotEqual(self.connect(context="run:3", isolate=True).welcome["pid"], run)
        self.connect(context="run:1").create("buffer_open", "kept")

    @with_users
    def test_another_user_never_takes_it_over(self):
        alices = self.finish(self.connect(ALICE, context="run:1"))
        for user in BOB, ME:
            self.assertNotEqual(self.connect(user, context="run:1").welcome["pid"], alices)

    def test_one_empty_context_stays(self):
        clients = [self.connect(context=f"run:{number}") for number in range(2)]
        first, second = map(self.finish, clients)
        wait_until(lambda: not is_running(second), "the second has ended")
        self.assertEqual(self.connect(context="run:3").welcome["pid"], first)

    def test_a_kernel_that_is_left_behind_ends_with_the_last_connection(self):
        # The default grace would end its kernel too, after 3 s.
        leaver = self.worker(context="run:1", grace_us=PATIENCE * 10**6)
        stayer = self.worker(context="run:1")
        with Gate(leaver) as gate:
            leaver.close()
            wait_until(lambda: self.listed()[leaver.pid].get("disconnected"), "it has gone")
            self.assertEqual(stayer.call("device_info")["id"], "cpu:0")
            stayer.close()
            wait_until(lambda: not is_running(stayer.welcome["pid"]), "the context has ended")
            gate.assert_shut()
        self.assertEqual(self.metrics()['gpud_context_faults_total{device="cpu:0"}'], 0)


if __name__ == "__main__":
    unittest.main()
