"""Streams, events and graphs, and waits in threads, under signals and in asyncio."""

import asyncio
import concurrent.futures
import os
import signal
import threading
import time
import unittest

import numpy as np

from daemon import PATIENCE, wait_until
from python_case import ON_CPU, PythonCase, gpud


class Waits(PythonCase):
    def test_a_stream_runs_beside_a_kernel_until_it_waits_for_an_event(self):
        (x, a), y, saxpy = self.reals(100), self.gpu.pinned(100), self.module["saxpy"]
        first, second, event = self.gpu.stream(), self.gpu.stream(), self.gpu.event()
        saxpy(100, 0, x, y, threads=100)
        self.gpu.wait()
        with first, self.gate():
            event.record()
            with second:
                saxpy(100, 1, x, y, threads=100)
            np.testing.assert_array_equal(y.host, a)
            second.wait_for(event)
            saxpy(100, 1, x, y, threads=100, stream=second)
            self.assertRaises(TimeoutError, second.wait, 0.05)
            self.assertEqual([first.done, second.done, event.done], [False] * 3)
        self.assert_close(y, 2 * a)

    def test_an_event_times_its_block(self):
        with self.gpu.event() as event, self.gate():
            time.sleep(0.02)
        self.assertGreater(event.seconds, 0.015)

    def test_a_graph_replays_its_block(self):
        (x, _), (w, b) = self.reals(4, 8), self.reals(8, 8)

        def model():
            return gpud.softmax(gpud.matmul(x, w, bias=w[0], activation="relu"))

        model()
        with self.gpu.graph() as graph:
            y = model()
        for _ in range(3):
            x[...] = a = self.random.standard_normal((4, 8)).astype("f4")
            graph.launch()
            powers = np.exp(np.maximum(a @ b + b[0], 0))
            self.assert_close(y, powers / powers.sum(1, keepdims=True))

    def test_a_graph_starts_from_zeros_and_leaves_other_threads_alone(self):
        x, a = self.reals(50)
        with concurrent.futures.ThreadPoolExecutor(1) as other:
            for block in self.gpu.stream(), self.gpu.graph():
                with block:
                    total = self.gpu.zeros(50)
                    total += x
                    other.submit(self.assert_close, x, a).result()
        for _ in range(2):
            block.launch()
            self.assert_close(total, a)

    def test_a_graph_whose_block_fails_does_not_run(self):
        x = self.gpu.zeros(4)
        with self.assertRaisesRegex(gpud.Error, "captur"), self.gpu.graph() as graph:
            x.numpy()
        self.assertRaisesRegex(ValueError, "recorded no", graph.launch)
        self.assert_equal(x, np.zeros(4, "f4"))

    def test_ctrl_c_ends_a_wait_and_other_threads_run_meanwhile(self):
        x, a = self.reals(100_000)
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.addCleanup(signal.signal, signal.SIGINT, before)
        with self.gate():
            with self.assertRaises(KeyboardInterrupt):
                threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
                x.numpy()
            untouched = [np.ones(100_000, "f4") for _ in range(4)]
        self.assert_close(x, a)
        self.assertTrue(np.all(untouched), "the abandoned download has gone astray")

    def test_threads_share_a_connection(self):
        def work(seed):
            host = np.random.default_rng(seed).integers(0, 100, 500)
            with self.gpu.stream():
                return all(int((self.gpu.array(host) * i).sum()) == host.sum() * i
                           for i in range(50))

        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(work, range(8))), [True] * 8)

    def test_asyncio_goes_on_while_it_waits(self):
        x, a = self.reals(100)
        (x + 1).numpy()

        async def beside(stream):
            async with stream:
                return await (x + 1).numpy_async()

        async def main():
            first, second, event = self.gpu.stream(), self.gpu.stream(), self.gpu.event()
            other = asyncio.ensure_future(beside(second))
            async with first:
                with self.gate():
                    blocked = asyncio.gather(event.record(), first)
                    np.testing.assert_array_equal(await other, (a + 1).astype("f4"))
                    with self.assertRaises(asyncio.TimeoutError):
                        await asyncio.wait_for(x.numpy_async(), 0.05)
                    self.assertFalse(blocked.done())
                await blocked
            await self.gpu
            # The release polls an event, and a poll gives up on a daemon that is slow to answer.
            wait_until(lambda: self.gpu.zeros(1).size and not self.gpu._abandoned,
                       "the abandoned download is released")
            self.module["saxpy"](1, 1, x, x, threads=1, block=10**6)
            with self.assertRaisesRegex(gpud.Error, "block"):
                await self.gpu
            await self.gpu

        for _ in range(2):
            asyncio.run(asyncio.wait_for(main(), PATIENCE))


class Faults(PythonCase):
    def test_recovery_is_one_line(self):
        (x, a), neighbour = self.reals(100), self.connect()
        store = neighbour.compile("__global__ void k(volatile int *p) { *p = 1; }")["k"]

        async def interrupted():
            store(None, threads=1)
            await self.gpu

        with self.gate(), self.assertRaisesRegex(gpud.ContextLost, "fault"):
            asyncio.run(asyncio.wait_for(interrupted(), PATIENCE))
        self.assertRaises(gpud.ContextLost, x.numpy)
        self.assertIn("kernel 'gate'", self.gpu.recover().half_done)
        self.assert_close(x + x, 2 * a)

    def test_one_recovery_does_not_hide_the_loss_from_another_thread_or_task(self):
        (x, a), y = self.reals(100), self.gpu.zeros(100)
        saxpy, store = self.module["saxpy"], self.module["store"]

        def fault_and_recover():
            store(None, threads=1)
            self.assertRaises(gpud.ContextLost, self.gpu.wait)
            self.assertIn("fault", self.gpu.recover().reason)

        async def victim():
            saxpy(100, 1, x, y, threads=100)
            await asyncio.sleep(0)
            for wait in y.numpy_async(), self.gpu, asyncio.to_thread(y[::2].numpy):
                with self.assertRaises(gpud.ContextLost):
                    await asyncio.wait_for(wait, PATIENCE)
            self.assertIn("fault", self.gpu.recover().reason)
            await self.gpu

        async def culprit():
            fault_and_recover()

        async def main():
            await asyncio.gather(victim(), culprit())

        with concurrent.futures.ThreadPoolExecutor(1) as other:
            other.submit(saxpy, 100, 1, x, y, threads=100).result()
            fault_and_recover()
            self.assertRaises(gpud.ContextLost, other.submit(y.numpy).result)
            self.assertTrue(other.submit(self.gpu.recover).result().reason)
            other.submit(self.assert_close, x, a).result()
        asyncio.run(main())

    def test_after_a_killed_context_persistent_arrays_and_kernels_work(self):
        ones = self.gpu.shared("ones", lambda: np.ones(4, "f4"), persistent=True)
        lost, saxpy = self.gpu.zeros(4), self.module["saxpy"]
        with self.daemon.connect() as client:
            with self.daemon.connect(control=True) as control:
                while not control.call("shares")["shares"]:
                    pass
            os.kill(client.welcome["pid"], signal.SIGKILL)
        self.assertRaises(gpud.ContextLost, lost.numpy)
        self.assertIn("only persistent", self.gpu.recover().lost[0])
        self.assertRaisesRegex(gpud.Error, "gone", lost.numpy)
        y = self.gpu.zeros(4)
        saxpy(4, 2, ones, y, threads=4)
        self.assert_equal(y, np.full(4, 2, "f4"))
        self.gpu.unshare("ones")

    @unittest.skipUnless(ON_CPU, "one device shows it")
    def test_the_culprit_need_not_wait_for_the_next_process(self):
        os.kill(self.daemon.process.pid, signal.SIGSTOP)
        try:
            self.module["store"](None, threads=1)
            self.assertRaises(gpud.ContextLost, self.gpu.wait, PATIENCE)
        finally:
            os.kill(self.daemon.process.pid, signal.SIGCONT)


if __name__ == "__main__":
    unittest.main()
