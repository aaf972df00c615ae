"""Fork, multiprocessing, Gpu.shared, and a daemon of one's own."""

import io
import multiprocessing
import os
import signal
import sys
import time
import unittest
from unittest import mock

import numpy as np

import sanitizer
from daemon import DEVICE, PATIENCE, wait_until
from daemon_case import is_running, process_tree
from python_case import SOURCE, PythonCase, gpud

FORK = multiprocessing.get_context("fork")


def double(x):
    x *= 2
    return x + 1


def write_late(out, value):
    """Behind a kernel that is still running when this returns."""
    out[...] = 0  # compiles its kernel
    out.gpu.compile(SOURCE)["gate"](out.gpu.zeros(3, "u4"), 2 * 10**8, threads=1, block=1)
    out[...] = value


def write_late_and_close(out, value):
    with out.gpu:
        write_late(out, value)
        sys.exit(0)


def write_and_fault(out):
    sys.stderr = io.StringIO()
    out.gpu.compile(SOURCE)["store"](None, threads=1)


class Processes(PythonCase):
    def fork(self, function, *arguments):
        process = FORK.Process(target=function, args=arguments)
        process.start()
        self.addCleanup(process.kill)
        return process

    def status(self, process):
        process.join(PATIENCE)
        return process.exitcode

    def test_a_child_of_fork_uses_what_its_parent_has_made(self):
        (x, a), y, saxpy = self.reals(100), self.gpu.zeros((4, 100)), self.module["saxpy"]
        stream, pinned = self.gpu.stream(), self.gpu.pinned(4, "i4")
        module = self.gpu.compile("__constant__ int n; __global__ void k(int *o) { *o = n; }")
        module.variable("n")[0] = number = int(self.random.integers(1000))
        self.assert_close(x @ x, a @ a)

        def child(row):
            with stream:
                saxpy(100, row, x, y[row], threads=100)
                module["k"](pinned[row:], threads=1)
            self.assert_close(x @ x, a @ a)

        children = [self.fork(child, row) for row in range(4)]
        self.assertEqual([self.status(each) for each in children], [0] * 4)
        self.assert_close(y, np.outer(range(4), a))
        self.assertEqual(list(pinned.host), [number] * 4)

    def test_arrays_pass_through_multiprocessing_by_reference(self):
        for method in "fork", "spawn":
            with mock.patch.dict(os.environ, sanitizer.ENV):
                pool = multiprocessing.get_context(method).Pool(2)
            with self.subTest(method), pool:
                x, a = self.reals(6, 50)
                results = pool.map_async(double, [row[::2] for row in x]).get(PATIENCE)
                a[:, ::2] *= 2
                self.assert_close(x, a)
            for result, row in zip(results, a):
                self.assertIs(result.gpu, self.gpu)
                self.assert_close(result, row[::2] + 1)
        del x, results, result
        wait_until(lambda: self.gpu.device.context_memory == 0, "all that was sent is freed")

    def test_what_a_worker_has_queued_is_done_when_it_ends_or_answers(self):
        for method in "fork", "spawn":
            context, out = multiprocessing.get_context(method), self.gpu.zeros(3, "i8")
            values = self.random.integers(1, 1000, 3)
            with self.subTest(method), mock.patch.dict(os.environ, sanitizer.ENV):
                for at, target in enumerate((write_late, write_late_and_close)):
                    child = context.Process(target=target, args=(out[at], int(values[at])))
                    child.start()
                    self.addCleanup(child.kill)
                    self.assertEqual(self.status(child), 0)
                with context.Pool(1) as pool:
                    pool.apply_async(write_late, (out[2], int(values[2]))).get(PATIENCE)
                    self.assert_equal(out, values)

    def test_failed_work_on_a_shared_array_fails_its_worker_or_task(self):
        out = self.gpu.zeros(1)
        self.assertEqual(self.status(self.fork(lambda: (out.numpy(), write_and_fault(out)))), 1)
        with FORK.Pool(1) as pool, self.assertRaisesRegex(Exception, "illegal memory access"):
            pool.apply_async(write_and_fault, (out,)).get(PATIENCE)

    def test_too_many_passed_arrays_are_named_as_the_cause(self):
        arrays = [self.gpu.zeros(1) for _ in range(2100)]
        with self.assertRaisesRegex(gpud.Error, "4096 names.*pass slices of one array"):
            for array in arrays:
                multiprocessing.reduction.ForkingPickler.dumps(array)

    def test_an_array_outlasts_its_senders_last_reference_and_its_end(self):
        dropped = FORK.Event()
        child = self.fork(lambda x: dropped.wait() and self.assert_equal(x, np.arange(3)),
                          self.gpu.array(np.arange(3)))
        self.gpu.wait()
        dropped.set()
        self.assertEqual(self.status(child), 0)
        with FORK.Pool(1, maxtasksperchild=1) as pool:
            results = pool.map_async(double, self.gpu.array(np.arange(4.0)), 1).get(PATIENCE)
        self.assertEqual([each.item() for each in results], [1, 3, 5, 7])

    def test_a_name_that_is_used_again_does_not_change_an_old_array(self):
        old = self.gpu.shared("w", lambda: np.full(4, 1))
        self.gpu.unshare("w")
        new = self.gpu.shared("w", lambda: np.full(4, 2))
        self.assertEqual(self.status(self.fork(
            lambda: self.assertEqual([old[0].item(), new[0].item()], [1, 2]))), 0)

    def test_load_runs_once_and_again_only_if_it_dies(self):
        loads, barrier = FORK.Value("i"), FORK.Barrier(5)
        weights = {"w": self.random.random((5, 7), "f4").T, "empty": np.zeros(0), "n": np.int16(3)}

        def load():
            with loads.get_lock():
                loads.value += 1
            time.sleep(0.1)
            if loads.value == 1:
                os.kill(os.getpid(), signal.SIGKILL)
            return weights

        def child():
            found = self.gpu.shared("weights", load)
            barrier.wait(PATIENCE)
            barrier.wait(PATIENCE)
            self.assert_equal(found["w"], weights["w"])

        children = [self.fork(child) for _ in range(5)]
        barrier.wait(PATIENCE)
        found = self.gpu.shared("weights", load)
        barrier.wait(PATIENCE)
        self.assertCountEqual(map(self.status, children), [-signal.SIGKILL, 0, 0, 0, 0])
        self.assertEqual(loads.value, 2)
        for key, value in weights.items():
            self.assert_equal(found[key], np.asarray(value))
        self.assertRaisesRegex(ValueError, "read-only", found["w"].__setitem__, 0, 1)
        self.assert_equal(self.connect(context="other").shared("weights", load)["w"], weights["w"])

    def test_a_failed_load_lets_the_next_one_try(self):
        self.assertRaises(ZeroDivisionError, self.gpu.shared, "w", lambda: 1 / 0)
        self.assertRaisesRegex(TypeError, "must return", self.gpu.shared, "w", lambda: (1, 2.5))
        x = self.gpu.array([1.5], gpud.bfloat16)
        with self.connect() as first:
            self.gpu.shared("w", lambda: x, persistent=True)
            self.gpu.close()
            self.assertEqual(first.shared("w", None).dtype, gpud.bfloat16)
            first.unshare("w")
            self.assertEqual(first.shared("w", lambda: np.ones(1)).item(), 1)

    def test_what_is_not_persistent_does_not_pass_for_it(self):
        held = self.gpu.shared("w", lambda: np.ones(1))
        with self.assertRaisesRegex(gpud.Error, "not persistent"):
            self.gpu.shared("w", None, persistent=True)
        self.assertEqual(held.item(), 1)

    def test_wrong_options_are_named(self):
        self.connect(priority="low")
        self.assertRaisesRegex(ValueError, "high, normal, low", self.connect, priority="top")
        self.assertRaisesRegex(TypeError, "memory_limit", self.connect, memory_limit="1G")
        self.assertRaisesRegex(TypeError, "'hip:0'", self.connect, device=0)
        self.assertRaisesRegex(TypeError, "name is a text", self.gpu.shared, 1, None)

    def test_no_daemon_says_how_to_start_one(self):
        with self.assertRaisesRegex(gpud.NoDaemon, r"gpud &.*gpud\.private\(\)"):
            gpud.connect(socket=self.daemon.directory / "none")

    def test_a_private_daemon_ends_with_its_connection(self):
        before = set(process_tree(os.getpid()))
        with gpud.private(DEVICE) as gpu:
            started, x = set(process_tree(os.getpid())) - before, gpu.array([1, 2])
            self.assertEqual(self.status(self.fork(lambda: (x.numpy(), gpu.close()))), 0)
            self.assertEqual(list(x.numpy()), [1, 2])
        self.assertTrue(started)
        wait_until(lambda: not any(map(is_running, started)), "the daemon has ended")
        self.assertFalse(os.path.exists(os.path.dirname(gpu._options["socket"])))
        self.assertRaisesRegex(gpud.NoDaemon, "nonsense", gpud.private, "nonsense")

    def test_an_interpreter_ends_quietly_with_all_that_it_holds(self):
        self.assertEqual(self.python(
            "import gpud, sys; gpu = gpud.connect(); x = gpu.pinned(3).host; y = gpu.zeros(3)\n"
            "print('asyncio' in sys.modules, (y + 1).numpy().sum())"), "False 3.0\n")


if __name__ == "__main__":
    unittest.main()
