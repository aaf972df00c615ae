"""The products again through a vendor's BLAS: the device's own, or on the CPU a mock rocBLAS."""

import subprocess
import unittest

import test_layers
from daemon import PATIENCE, Status, program
from python_case import ON_CPU, PythonCase

MOCK = {"GPUD_PROVIDER": "rocblas", "ROCM_PATH": program("../lib/mocks")} if ON_CPU else {}


class Blas(test_layers.Products):
    daemon_options = {"env": MOCK}

    def last_algorithm(self):
        return list(self.gpu._plans.values())[-1].algorithm

    def test_it_takes_what_it_can_and_outlives_a_restart(self):
        (x, a), (y, b) = self.reals(16, 64), self.reals(32, 16)
        self.assert_close(x[:, ::2] @ y, a[:, ::2] @ b)
        self.assertEqual(self.last_algorithm(), "gpud-matmul")
        for _ in range(2):
            self.assert_close(x.T @ y.T, a.T @ b.T)
            self.assertRegex(self.last_algorithm(), "(roc|cu)blas-matmul")
            subprocess.run([program("gpuctl"), "restart", "--contexts"], env=self.daemon.env,
                           check=True, capture_output=True, timeout=PATIENCE)

    def test_a_wrong_plan_is_refused(self):
        def tensor(*lengths, **more):
            return {"type": "f32", "lengths": lengths, **more}

        with self.daemon.connect() as client:
            for words, tensors in (
                    ("2x3 times 4x5", (tensor(2, 3), tensor(4, 5), tensor(2, 5))),
                    ("does not make 2x2", (tensor(3, 2, 2), tensor(2, 2), tensor(2, 2))),
                    ("2 or 3 lengths", (tensor(2), tensor(2, 2), tensor(2, 2))),
                    ("one type", (tensor(2, 2), tensor(2, 2, type="f16"), tensor(2, 2))),
                    ("overlap", (tensor(2, 2), tensor(2, 2), tensor(2, 2, strides=[1, 1])))):
                with self.assertRaisesRegex(Exception, f"{Status.INVALID_ARGUMENT.name}.*{words}"):
                    client.create("matmul_plan", *tensors)
            plan = client.create("matmul_plan", *[tensor(2, 2)] * 3, plain=True)
            whole, short = client.create("alloc", 16), client.create("alloc", 12)
            for words, buffers in (("second factor", (whole, short, client.create("alloc", 16))),
                                   ("overlap", (whole, whole, whole))):
                with self.assertRaisesRegex(Exception, words):
                    client.call("matmul_forward", 0, plan, *buffers)


@unittest.skipUnless(ON_CPU, "only the mock aborts on demand")
class AbortingBlas(PythonCase):
    """As rocBLAS does on a GPU that it has no code for."""
    daemon_options = {"env": {**MOCK, "MOCK_ABORTS": "1"}}

    def test_it_costs_the_context_nothing(self):
        x, a = self.reals(8, 8)
        self.assert_close(x @ x, a @ a)
        self.assertEqual([plan.algorithm for plan in self.gpu._plans.values()], ["gpud-matmul"])


if __name__ == "__main__":
    unittest.main()
