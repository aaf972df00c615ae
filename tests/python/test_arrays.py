"""Arrays against NumPy's: types, strides, slices and their memory."""

import copy
import gc
import os
import pickle
import signal
import tracemalloc
import unittest

import numpy as np

from daemon import wait_until
from python_case import PythonCase, gpud


class Arrays(PythonCase):
    def test_any_numpy_array_comes_back(self):
        for dtype in ("?", "i1", "u2", ">i4", "u8", "f2", ">f8", "c8", "S3", "M8[s]",
                      [("a", "u1"), ("b", "<f4", 2)]):
            whole = self.random.integers(0, 100, (4, 5, 6)).astype(dtype)
            for host in (whole, whole.T, whole[::-1, 1::2, 3], whole[:0], whole[1, 2, 3, ...],
                         np.broadcast_to(whole[0, 0], (3, 6))):
                with self.subTest(dtype=dtype, strides=host.strides):
                    self.assert_equal(self.gpu.array(host),
                                      host.astype(host.dtype.newbyteorder("=")))

    def random_index(self, shape):
        def bound(length):
            return self.random.choice([None, int(self.random.integers(-length - 2, length + 2))])

        parts = [int(self.random.integers(-length, length)) if length and self.random.random() < .3
                 else slice(bound(length), bound(length), self.random.choice([None, 2, -1, -3]))
                 for length in shape[:self.random.integers(len(shape) + 1)]]
        parts.insert(self.random.integers(len(parts) + 1), None)
        return (*parts, ...)

    def test_slices_of_slices_read_and_write_what_numpys_do(self):
        host = self.random.integers(0, 1000, (5, 7, 6), "i4")
        device = self.gpu.array(host)
        for _ in range(100):
            view, expected = device, host
            for _ in range(2):
                index = self.random_index(expected.shape)
                order = self.random.permutation(expected[index].ndim)
                view = view[index].transpose(list(order))
                expected = expected[index].transpose(order)
            self.assert_equal(view, expected)
            view[...] = expected[...] = self.random.integers(0, 1000, expected.shape[-1:], "i4")
            self.assert_equal(device, host)

    def test_overlapping_slices_behave_as_numpys(self):
        host = self.random.integers(0, 1000, 3000, "i4")
        device = self.gpu.array(host)
        for x in device, host:
            x[1:] = x[:-1]
            x[2:] += x[:-2]
            x[::-1] = x
        self.assert_equal(device, host)

    def test_strided_structs_are_copied(self):
        host = self.random.integers(0, 100, (4, 5)).astype([("a", "u1"), ("b", "f4")])
        self.assert_equal(self.gpu.array(host)[::-1, ::2], host[::-1, ::2])

    def test_reshape_and_copies(self):
        x, host = self.reals(4, 6, dtype="f8")
        self.assert_equal(x.T.reshape(2, -1), host.T.reshape(2, -1))
        kept = copy.deepcopy({"x": x})["x"]
        x.reshape(-1)[5] = 7
        self.assertEqual((x[0, 5].item(), kept[0, 5].item()), (7, host[0, 5]))

    def test_bfloat16_rounds_to_nearest(self):
        host = self.random.standard_normal(1000).astype("f4")
        bits = host.view("u4")
        rounded = ((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000).astype("u4").view("f4")
        self.assert_equal(self.gpu.array(host, gpud.bfloat16), rounded)
        self.assert_equal(self.gpu.array(host).astype("bfloat16"), rounded)

    def test_pinned_memory_is_used_in_place_and_outlives_all_else(self):
        x, y = self.gpu.pinned(1000), self.gpu.pinned((2, 1000))
        x.host[:] = values = self.random.integers(0, 100, 1000)
        self.module["saxpy"](1000, 2, x, y[1], threads=1000)
        self.gpu.wait()
        result = y[1, ::-1].host
        del x, y
        self.gpu.pinned((2, 1000)).host[:] = 1
        self.gpu.close()
        other = self.connect()
        wait_until(lambda: other.device.context_memory == 0, "the daemon has freed it")
        np.testing.assert_array_equal(result, 2 * values[::-1])

    def test_wrong_input_names_its_cause(self):
        x = self.gpu.zeros((2, 3))
        for error, words, call in (
                (TypeError, "object", lambda: self.gpu.array([None])),
                (ValueError, "mask", lambda: self.gpu.array(np.ma.masked_less([1, 2], 2))),
                (ValueError, "negative", lambda: self.gpu.zeros((2, -1))),
                (TypeError, "integer", lambda: self.gpu.zeros(2.5)),
                (ValueError, "bytes", lambda: self.gpu.zeros(2**64)),
                (gpud.OutOfMemory, "allocate", lambda: self.gpu.zeros(2**50)),
                (IndexError, "outside", lambda: x[2]),
                (IndexError, "too many", lambda: x[0, 0, 0]),
                (TypeError, "list", lambda: x[[0, 1]]),
                (TypeError, "ndarray", lambda: x[np.array([True, False])]),
                (ValueError, "fit", lambda: x.reshape(4, -1)),
                (ValueError, "order", lambda: x.transpose(0, 0)),
                (ValueError, "broadcast", lambda: x.__setitem__(0, [1, 2])),
                (TypeError, "pinned", lambda: x.host),
                (TypeError, "compare", lambda: x == 0),
                (TypeError, "numpy", lambda: pickle.dumps(x))):
            with self.subTest(words), self.assertRaisesRegex(error, words):
                call()
        self.assert_equal(x, np.zeros((2, 3), "f4"))
        self.gpu.close()
        self.assertRaisesRegex(ValueError, "closed", x.numpy)

    def test_a_small_result_takes_the_memory_of_one_that_has_ended(self):
        x, host = self.reals(100)
        address = (x * 2).address
        self.assertEqual((y := x + 1).address, address)
        self.assert_close(y, host + 1)
        del y
        self.assert_equal(self.gpu.zeros(100), np.zeros(100, "f4"))

    def test_it_does_so_only_after_the_last_users_work(self):
        (x, host), total = self.reals(100), self.gpu.zeros(100)
        first, second = self.gpu.stream(), self.gpu.stream()
        total += x * 0
        with self.gate() as words:  # so that both streams start together
            ended = x * 2
            self.module["gate"](self.gpu.pinned(3, "u4"), 10**7, threads=1, stream=first)
            self.module["saxpy"](100, 1, ended, total, threads=100, stream=first)
            del ended
            with second:
                on_second = x * 3
                words[1] = 1
            on_default = x * 4
        for array, factor in (total, 2), (on_second, 3), (on_default, 4):
            self.assert_close(array, host * factor)

    def test_it_does_not_take_memory_that_a_graph_or_another_process_has(self):
        x, host = self.reals(100)
        written = x * 1
        written += 1
        with self.gpu.graph() as graph:
            written += 1
        other, published = self.connect(), x * 1
        opened = gpud.Array(gpud.resource.Buffer.open(other, published._buffer.publish()),
                            (100,), x.dtype)
        del written, published
        results = [x * 2, x * 2]
        graph.launch().wait()
        opened[...] = 0
        other.wait()
        for result in results:
            self.assert_close(result, host * 2)

    def test_a_checked_connection_keeps_no_memory(self):
        gpu = self.connect(check=True)
        store = gpu.compile("__global__ void store(size_t place) { *(int *)place = 1; }")["store"]
        address = gpu.array([1, 2]).address
        later = gpu.array([3, 4])
        store(address, threads=1, block=1)
        self.assertRaisesRegex(gpud.Error, "freed", gpu.wait)
        self.assert_equal(later, np.array([3, 4]))

    def test_kept_memory_makes_way_at_a_limit(self):
        gpu = self.connect(memory_limit=1 << 20)
        results = [gpu.array(np.ones(200 << 10, "u1")) for _ in range(4)]
        gpu.wait()
        results.clear()
        self.assert_equal(gpu.zeros(900 << 10, "u1"), np.zeros(900 << 10, "u1"))

    def test_nothing_leaks(self):
        def cycle(count):
            for size in range(count):
                self.gpu.zeros(1 + size % 500)[1:]
            for size in range(count // 10):
                self.gpu.array(np.zeros(size % 50, "f4"))
            for _ in range(count // 100):
                with self.gpu.stream(), self.gpu.event():
                    (self.gpu.pinned(3) + 1).numpy()
            gc.collect()
            return (self.gpu.device.context_memory, len(os.listdir("/proc/self/fd")),
                    len(self.gpu._live().handles()))

        before = cycle(1000)
        self.assertEqual(cycle(100_000), before)
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        cycle(10_000)
        self.assertLess(tracemalloc.get_traced_memory()[0], 100_000)

    def test_the_garbage_collector_does_not_wait_for_the_daemon(self):
        things = [[self.gpu.zeros(9), self.gpu.pinned(1), self.gpu.stream(), self.gpu.event()]
                  for _ in range(200)]
        things.append(things)
        with self.daemon.connect() as client:
            pid = client.welcome["pid"]
        os.kill(pid, signal.SIGSTOP)
        try:
            del things
            self.assertGreater(gc.collect(), 800)
        finally:
            os.kill(pid, signal.SIGCONT)
        self.assertEqual(self.gpu.device.context_memory, 0)


if __name__ == "__main__":
    unittest.main()
