"""Other libraries use an array's memory in place."""

import ctypes
import gc
import importlib.util
import textwrap
import unittest

import numpy as np

from python_case import ON_CPU, PythonCase, gpud


def needs(name):
    return unittest.skipUnless(importlib.util.find_spec(name) and not ON_CPU,
                               f"it needs {name} and a GPU")


class Host(PythonCase):
    def test_numpy_sees_the_memory_itself(self):
        for make in [self.gpu.pinned] + [self.gpu.zeros] * ON_CPU:
            x, host = make((5, 6), "i2"), self.random.integers(0, 100, (5, 6), "i2")
            x += self.gpu.array(host)
            view = np.from_dlpack(x[1:, ::2].T)
            np.testing.assert_array_equal(view, host[1:, ::2].T)
            x *= 2
            self.gpu.wait()
            del x
            make((5, 6), "i2")[...] = 1
            self.gpu.wait()
            np.testing.assert_array_equal(view, 2 * host[1:, ::2].T)
        del view
        self.gpu.pinned(1).__dlpack__(max_version=(1, 0))
        gc.collect()
        self.assertEqual(self.gpu.device.context_memory, 0)

    @unittest.skipUnless(ON_CPU, "NumPy takes only the host's memory")
    def test_a_write_to_read_only_memory_does_not_change_it(self):
        host = self.random.random(1000)
        x = self.gpu.shared("fixed", lambda: host)
        view = np.from_dlpack(x)
        np.testing.assert_array_equal(view, host)
        ctypes.memset(view.ctypes.data, 0, view.nbytes)
        self.assert_equal(x, host)

    def test_what_dlpack_cannot_say_is_refused(self):
        self.assertRaisesRegex(BufferError, "no type", self.gpu.pinned(1, "S2").__dlpack__)
        self.assertRaisesRegex(BufferError, "backwards", self.gpu.pinned(2)[::-1].__dlpack__)


class Device(PythonCase):
    def check_order(self, take, to_numpy):
        """Each side queues much work, and the other must see all of it."""
        x = self.gpu.zeros(1 << 24)
        for _ in range(200):
            x += 1
        theirs = take(x[8:])
        self.assertTrue(np.all(to_numpy(theirs) == 200))
        return x, theirs

    @needs("torch")
    def test_pytorch(self):
        import torch
        x, tensor = self.check_order(torch.from_dlpack, lambda each: each.cpu().numpy())
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(500):
                tensor += 1
        self.assertEqual(((-x[8:]).max().item(), x.max().item()), (-700, 700))
        y, b = self.reals(4, 6, dtype=gpud.bfloat16)
        np.testing.assert_array_equal(torch.from_dlpack(y.T).double().cpu().numpy(), b.T)
        del x, y, tensor
        gc.collect()
        self.assertEqual(self.gpu.device.context_memory, 0)

    @needs("cupy")
    def test_cupy(self):
        import cupy
        x, theirs = self.check_order(cupy.from_dlpack, cupy.asnumpy)
        theirs += 1
        self.assertEqual(x[-1].item(), 201)
        self.assertEqual(cupy.from_dlpack(self.gpu.shared("ones", lambda: np.ones(9))).sum(), 9)

    @needs("jax")
    def test_jax(self):
        self.assertEqual(self.python(textwrap.dedent("""
            import os, gpud, numpy as np
            os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", TF_CPP_MIN_LOG_LEVEL="3")
            import jax.numpy as jnp
            x = gpud.connect().array(np.arange(1000, dtype="f4"))
            print(jnp.from_dlpack(x + 1).sum())""")), "500500.0\n")

    @needs("torch")
    def test_weights_outlive_a_pytorch_process_that_writes_to_them(self):
        self.assertEqual(self.python(textwrap.dedent("""
            import os, gpud, numpy as np, torch
            kept = gpud.connect().shared("kept", lambda: np.arange(1000), persistent=True)
            tensor = torch.from_dlpack(kept)
            print(int(tensor.sum()), flush=True)
            try:
                tensor.zero_()
                torch.cuda.synchronize()
            except RuntimeError:
                print("refused", flush=True)
            os._exit(0)""")), "499500\nrefused\n")
        self.assert_equal(self.gpu.shared("kept", None), np.arange(1000))
        self.gpu.unshare("kept")


if __name__ == "__main__":
    unittest.main()
