"""Clients check their results while kernels fault, processes are killed and the daemon restarts."""

import contextlib
import os
import random
import signal
import subprocess
import unittest

from daemon import PATIENCE, Status, program, wait_until
from daemon_case import SPARE_CHUNKS, descriptor_count, upload
from tenancy_case import (LONG, ME, MIB, SANITIZERS, TRACEABLE, TenancyCase, check_a_launch, code,
                          launch, load, resident_memory)

CLIENTS = 32
KILLS = 2000 if LONG else 40
CONTEXTS = ("north", "east", "south", "west")
MEMORY_QUOTA, OBJECT_QUOTA = 2048 * MIB, 1000
# ThreadSanitizer takes any SIGABRT for a thread's own, and can crash in calling its handler.
SIGNALS = [signal.SIGKILL] if b"tsan" in SANITIZERS else [signal.SIGKILL, signal.SIGABRT]


class Player:
    """A process of chaos_client.c."""

    def __init__(self, daemon, context):
        seed = random.getrandbits(31)
        self.context, self.output = context, daemon.directory / f"output-{seed}"
        with open(self.output, "wb") as output:
            self.process = subprocess.Popen(
                [program("tenancy-chaos-client"), daemon.directory / "code", str(seed)],
                stdout=output, env={**daemon.env, "GPUD_CONTEXT": context, "GPUD_DEVICE": "cpu"})

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()

    def count(self, event="."):
        assert self.process.poll() is None, "a client has failed"
        return self.output.read_text().count(event)

    def end(self, how):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)


class Chaos(TenancyCase):
    def setUp(self):
        super().setUp()
        self.start(f"device_memory = {MEMORY_QUOTA}\npinned_memory = {MEMORY_QUOTA}\n"
                   f"objects = {OBJECT_QUOTA}\ncontexts = {len(CONTEXTS)}", env=TRACEABLE)
        (self.daemon.directory / "code").write_bytes(code())

    def test_nobody_loses_a_buffer(self):
        idle = [self.keep(self.daemon.connect(context=name)) for name in CONTEXTS]
        data = random.randbytes(MIB)
        buffers = [upload(client, data) for client in idle]
        for client in idle:
            client.call("wait_all")
        self.players = [self.keep(Player(self.daemon, CONTEXTS[i % len(CONTEXTS)]))
                        for i in range(CLIENTS)]
        self.wait_for_results(self.players)
        for _ in range(KILLS):
            random.choices((self.kill_a_client, self.fault, self.hang, self.restart),
                           (3, 3, 1, 1))[0]()
            self.wait_for_results(random.sample(self.players, 1))
        self.wait_for_results(self.players)
        self.assertEqual(sum(player.count("r") for player in self.players), 0)
        self.assertEqual([player.end(signal.SIGTERM) for player in self.players], [0] * CLIENTS)
        for client, buffer in zip(idle, buffers):
            self.assertEqual(client.call("read", 0, buffer, MIB), data)
            client.close()
        wait_until(lambda: not self.listed(), "no client is left")
        self.check_whole_quotas()
        self.assertNotIn("is lost", self.daemon.log())

    def misbehave(self, kernel, arguments, **options):
        with self.daemon.connect(context=random.choice(CONTEXTS), **options) as client:
            load(client)
            launch(client, kernel, *arguments)
            client.read_to_end()

    def fault(self):
        self.misbehave("store", [None], name=f"culprit {random.random()}")

    def hang(self):
        self.misbehave("toil", [None, 10**12], kernel_timeout_us=50_000)

    def restart(self):
        done = subprocess.run([program("gpuctl"), "restart"], env=self.daemon.env, text=True,
                              timeout=PATIENCE, capture_output=True)
        self.assertEqual(done.returncode, 0, done.stderr + self.daemon.log()[-3000:])

    def test_no_wrong_result_no_hang_and_no_leak(self):
        supervisor = self.daemon.process.pid
        with self.watchers() as pids:
            descriptors, memory = list(map(descriptor_count, pids)), resident_memory(supervisor)

        self.players = [self.keep(Player(self.daemon, CONTEXTS[i % len(CONTEXTS)]))
                        for i in range(CLIENTS)]
        self.wait_for_results(self.players)
        for _ in range(KILLS):
            random.choices((self.kill_a_client, self.kill_a_context), (3, 1))[0]()
            self.wait_for_results(random.sample(self.players, 1))
        self.kill_a_context()
        self.wait_for_results(self.players)
        wait_until(lambda: any(player.count("r") for player in self.players), "one reconnects")
        self.wait_for_results(self.players)
        self.assertEqual([player.end(signal.SIGTERM) for player in self.players], [0] * CLIENTS)

        wait_until(lambda: not self.listed(), "no client is left")
        self.check_whole_quotas()
        with self.watchers() as pids:
            for pid, count in zip(pids, descriptors):
                count += 0 if pid == supervisor else SPARE_CHUNKS
                wait_until(lambda: descriptor_count(pid) <= count, f"{pid} has {count} descriptors")
        self.assertNotRegex(self.daemon.log(), r"is lost: (?!.*signal [69] )")
        self.assert_memory(resident_memory(supervisor) - memory, 8 * MIB)

    @contextlib.contextmanager
    def watchers(self):
        """One client in each context. Yields the daemon's processes."""
        with contextlib.ExitStack() as stack:
            clients = [stack.enter_context(self.daemon.connect(context=name)) for name in CONTEXTS]
            for client in clients:
                wait_until(lambda: not client.call("device_info").get("context_memory"),
                           "the context holds no buffer")
                check_a_launch(load(client))
            yield [self.daemon.process.pid, *(client.welcome["pid"] for client in clients)]

    def wait_for_results(self, players):
        for player, count in [(player, player.count()) for player in players]:
            wait_until(lambda: player.count() > count, f"client {player.process.pid} has a result")

    def kill_a_client(self):
        index = random.randrange(CLIENTS)
        victim = self.players[index]
        self.assertEqual(victim.end(signal.SIGKILL), -signal.SIGKILL)
        self.players[index] = self.keep(Player(self.daemon, victim.context))

    def kill_a_context(self):
        with self.daemon.connect(context=random.choice(CONTEXTS)) as client:
            os.kill(client.welcome["pid"], random.choice(SIGNALS))
            client.read_to_end()

    def check_whole_quotas(self):
        # A departed client's memory stays charged until the driver has it back.
        wait_until(lambda: not any(quota["device_memory"] or quota["pinned_memory"]
                                   for quota in self.ask(ME, "status").get("quotas", [])),
                   "all memory is refunded")
        with self.daemon.connect(context=CONTEXTS[0]) as client:
            for host in (False, True):
                with self.assert_fails(Status.OVER_LIMIT, "holds 0 "):
                    client.create("alloc", MEMORY_QUOTA + 1, host=host)
            for _ in range(OBJECT_QUOTA):
                client.create("event_create")
            with self.assert_fails(Status.OVER_LIMIT, "objects"):
                client.create("event_create")
        wait_until(lambda: not self.listed(), "no client is left")


if __name__ == "__main__":
    unittest.main()
