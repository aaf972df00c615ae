"""examples/inference.py under gunicorn, while its workers are killed and fault."""

import concurrent.futures
import contextlib
import http.client
import json
import os
import pathlib
import signal
import socket
import subprocess
import sys
import threading
import unittest

import numpy as np

from daemon import PATIENCE, ROOT, wait_until
from daemon_case import process_tree
from python_case import PythonCase, child_environment

WORKERS = 4


class Service(PythonCase):
    def start(self, *options):
        self.weights = {name: self.random.standard_normal(shape).astype("f4") / 4 for name, shape in
                        {"w1": (16, 32), "b1": 32, "w2": (32, 10), "b2": 10}.items()}
        self.file = self.daemon.directory / "weights.npz"
        np.savez(self.file, **self.weights)
        listener = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(listener.close)
        self.port = listener.getsockname()[1]
        self.server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", "--workers", str(WORKERS),
             "--timeout", str(int(PATIENCE)),
             "--bind", f"fd://{listener.fileno()}", "--log-level", "error", *options,
             "--pythonpath", f"{ROOT}/examples,{pathlib.Path(__file__).parent}",
             "faulty_service:application"],
            env={**child_environment(self.daemon), "WEIGHTS": str(self.file)},
            pass_fds=[listener.fileno()])
        self.addCleanup(self.server.wait)
        self.addCleanup(self.server.terminate)

    def post(self, body, path="/"):
        web = http.client.HTTPConnection("127.0.0.1", self.port, PATIENCE)
        with contextlib.closing(web):
            web.request("POST", path, body)
            reply = web.getresponse()
            return reply.status, reply.read()

    def check_request(self, random, path="/"):
        w, x = self.weights, random.standard_normal((random.integers(1, 5), 16))
        status, body = self.post(json.dumps(x.tolist()), path)
        self.assertEqual(status, 200, body)
        powers = np.exp(np.maximum(x @ w["w1"] + w["b1"], 0) @ w["w2"] + w["b2"])
        np.testing.assert_allclose(json.loads(body), powers / powers.sum(1, keepdims=True), 1e-4)

    def wait_for_workers(self):
        """A fault can fail a worker's import, and gunicorn then stops altogether."""
        started = set()

        def have_all_started():
            started.add(int(self.post("", "/pid")[1]))
            return len(started) == WORKERS

        wait_until(have_all_started, "each worker has answered")

    def check_service(self):
        stop, answered, cut_off = threading.Event(), [], []

        def client(seed):
            random = np.random.default_rng(seed)
            while not stop.is_set():
                try:
                    answered.append(self.check_request(random))
                except (ConnectionError, http.client.IncompleteRead) as error:
                    cut_off.append(error)

        def carry_on():
            goal = len(answered) + 40
            wait_until(lambda: len(answered) > goal or any(each.done() for each in clients),
                       "requests are answered")

        self.check_request(self.random)
        self.file.unlink()  # so no worker can load the weights again
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            clients = [pool.submit(client, seed) for seed in self.random.integers(2**32, size=4)]
            try:
                carry_on()
                for worker in process_tree(self.server.pid)[1:]:
                    os.kill(worker, signal.SIGKILL)
                    carry_on()
                self.wait_for_workers()
                self.check_request(self.random, "/fault")
                carry_on()
            finally:
                stop.set()
        for each in clients:
            each.result()
        self.assertLessEqual(len(cut_off), 4, "only a killed worker's request may fail")
        self.assertIn("kernel 'store'", self.daemon.log())
        for body in "nonsense", "[[1, 2]]", "{}", "[]":
            self.assertEqual(self.post(body)[0], 400, body)
        self.gpu.unshare(f"inference:{self.file}")

    def test_workers_that_start_by_themselves(self):
        self.start()
        self.check_service()

    def test_workers_that_are_forked_with_the_model(self):
        self.start("--preload")
        self.check_service()


if __name__ == "__main__":
    unittest.main()
