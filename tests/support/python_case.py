"""For tests that use the Python package. Each class gets a daemon, and each test a connection."""

import contextlib
import subprocess
import sys
import unittest
import zlib

import numpy as np

import sanitizer  # before gpud
import gpud
from daemon import DEVICE, PATIENCE, Daemon, wait_until
from tenancy_case import SEED

ON_CPU = DEVICE.startswith("cpu")
SOURCE = """
__global__ void saxpy(int n, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n)
        y[i] += a * x[i];
}
__global__ void gate(volatile unsigned *words, long long patience) {
    long long start = clock64();
    for (words[0] = 1; !words[1] && clock64() - start < patience;) {
    }
    words[2] = !words[1];
}
__global__ void store(volatile int *place) { *place = 1; }
"""


def child_environment(daemon):
    return {**daemon.env, **sanitizer.ENV, "PYTHONDONTWRITEBYTECODE": "1"}


class PythonCase(unittest.TestCase):
    daemon_options = {}

    @classmethod
    def setUpClass(cls):
        stack = contextlib.ExitStack()
        cls.addClassCleanup(stack.close)
        cls.daemon = stack.enter_context(Daemon(**cls.daemon_options))

    def setUp(self):
        self.random = np.random.default_rng(zlib.crc32(f"{SEED} {self.id()}".encode()))
        self.gpu = self.connect()
        self.module = self.gpu.compile(SOURCE)

    def connect(self, **options):
        # A name that has faulted twice is kept apart.
        gpu = gpud.connect(socket=self.daemon.socket, name=self.id()[-40:], **options)
        self.addCleanup(gpu.close)
        return gpu

    def reals(self, *shape, dtype="f4"):
        """An array on the device, and exactly its values as float64."""
        array = self.gpu.array(self.random.standard_normal(shape), dtype)
        return array, array.numpy().astype("f8")

    def assert_equal(self, array, expected):
        found = array.numpy()
        self.assertEqual((found.shape, found.dtype), (expected.shape, expected.dtype))
        np.testing.assert_array_equal(found, expected)

    def assert_close(self, array, expected):
        """To the precision of the array's type, at the scale of the largest value."""
        error = {2: 2**-7 if array.dtype == gpud.bfloat16 else 2**-10, 4: 1e-5, 8: 1e-12}[
            array.dtype.itemsize]
        self.assertEqual(array.shape, np.shape(expected))
        np.testing.assert_allclose(array.numpy(), expected, error,
                                   error * np.abs(expected).max(initial=0))

    @contextlib.contextmanager
    def gate(self):
        """A kernel that runs in the current stream until the block ends."""
        words = self.gpu.pinned(3, "u4")
        host = words.host
        self.module["gate"](words, 60 * 10**9 if ON_CPU else 10**10, threads=1, block=1)
        wait_until(lambda: host[0], "the kernel runs")
        try:
            yield host
            self.assertFalse(host[2], "something has waited for the kernel")
        finally:
            host[1] = 1

    def python(self, code, **options):
        done = subprocess.run([sys.executable, "-c", code], text=True, capture_output=True,
                              env=child_environment(self.daemon), timeout=PATIENCE, **options)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout
