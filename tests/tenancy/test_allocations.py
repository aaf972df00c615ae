"""Each allocation of the supervisor and of a context fails in turn, or a sample of them."""

import contextlib
import random
import tempfile
import unittest
import unittest.mock

from allocations import counting, with_own_malloc
from daemon import Client, RpcError, Status
from scenarios import SCENARIOS, building, compiling, convolving, fault, lending
from tenancy_case import LONG, TenancyCase, code, configured, load, once_allowed

# What a lack of memory may turn into on its way to a client.
CLEAR = {Status.OUT_OF_MEMORY, Status.CONTEXT_LOST, Status.SYSTEM_ERROR, Status.DEVICE_ERROR,
         Status.COMPILE_FAILED, Status.INVALID_CODE, Status.CAPTURE_ERROR, Status.CANCELLED}
SAMPLE = 4
# gpud's own kernels take seconds to compile.
KERNELS_CACHE = tempfile.TemporaryDirectory(prefix="gpud-cache-")


@with_own_malloc
class Allocations(TenancyCase):
    def play(self, role, scenario, failing=0):
        """Fails that allocation of the scenario, counting from 1, and returns how many it made."""
        with counting() as (counter, env), contextlib.ExitStack() as stack:
            if scenario is convolving:
                env["CACHE_DIRECTORY"] = KERNELS_CACHE.name
            daemon = stack.enter_context(configured(env=env))

            def connect(**options):
                return stack.enter_context(daemon.connect(**options))

            client = load(connect())
            counter.failing = failing
            counter.pid = daemon.process.pid if role == "supervisor" else client.welcome["pid"]
            try:
                scenario(client, connect)
            except RpcError as error:
                # The name is gone with its context, or the supervisor could not list it.
                is_unlisted = scenario is lending and error.status == Status.NOT_FOUND
                is_clear = error.status in CLEAR or is_unlisted
                self.assertTrue(failing and is_clear and error.message, error)
            except (EOFError, ConnectionError):
                self.assertTrue(failing or scenario is fault)
                if scenario is fault:
                    with contextlib.suppress(RpcError, EOFError, ConnectionError):
                        connect(control=True).call("context_fate", client.welcome["token"])
            counter.pid = 0

            self.assert_usable(once_allowed(lambda: connect(context="next"), CLEAR))
            self.assertNotIn("killed by signal", daemon.log())
            self.assertNotIn("malformed", daemon.log())
        return counter.count

    def check_role(self, role):
        counts = {scenario: self.play(role, scenario) for scenario in SCENARIOS}
        self.assertGreater(sum(counts.values()), 50, "the allocations are not being counted")
        for scenario, count in counts.items():
            sample = 1 if scenario in (compiling, building) else SAMPLE
            numbers = range(1, count + 1)
            for failing in numbers if LONG else random.sample(numbers, min(sample, count)):
                with self.subTest(scenario.__name__, failing=failing):
                    self.play(role, scenario, failing)

    def test_in_the_supervisor(self):
        self.check_role("supervisor")

    def test_no_device_is_blamed_when_a_context_starts(self):
        def starting(_, connect):
            connect(isolate=True)

        count = self.play("supervisor", starting)
        self.assertGreater(count, 5)
        for failing in range(1, count + 1):
            with self.subTest(failing=failing):
                self.play("supervisor", starting, failing)

    def test_in_a_context(self):
        code()
        with unittest.mock.patch.object(Client, "send", autospec=True,
                                        side_effect=Client.send) as send:
            self.check_role("context")
        sent = {call.args[1][-2] for call in send.call_args_list}
        self.start()
        methods = self.connect().call("api_info")["methods"]
        self.assertEqual({entry["name"] for entry in methods if entry["role"] != "client"} - sent,
                         set(), "no scenario calls these methods")


if __name__ == "__main__":
    unittest.main()
