#!/usr/bin/env python3
"""Usage: compare.py [--seconds S] [--mps] [ROW...]

Measures the Python package beside CuPy and PyTorch on an NVIDIA GPU, with a daemon of its own.
The rows are launch, start, product and serve. Every result is checked.
"""

import argparse
import contextlib
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import gpud

SOURCE = 'extern "C" __global__ void add(int n, float a, float *y) { y[threadIdx.x % n] += a; }'
FIRST_RESULT = {
    "gpud": "import gpud; g = gpud.connect(); y = g.zeros(32); "
            f"g.compile({SOURCE!r})['add'](32, 1.0, y, threads=32, block=32); "
            "assert y.numpy().all()",
    "CuPy": "import cupy; y = cupy.zeros(32, 'f4'); "
            f"cupy.RawKernel({SOURCE!r}, 'add')((1,), (32,), (32, cupy.float32(1), y)); "
            "assert y.get().all()"}
WORKERS, BATCH, WIDTHS, TABLE_BYTES = 8, 8, (256, 1024, 1024, 16), 1 << 30
Model = Callable[[Any], Any]


def report(row: str, side: str, value: float, unit: str) -> None:
    print(f"{row:8} {side:18} {value:12,.2f} {unit}", flush=True)


def median_seconds(work: Callable[[], object], rounds: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    work()
    return statistics.median(once() for _ in range(rounds))


def launch(gpu: gpud.Gpu, options: argparse.Namespace) -> None:
    import cupy
    count, rounds, one = 50_000, 5, np.float32(1)
    ours, y = gpu.compile(SOURCE)["add"], gpu.zeros(32)
    theirs, z = cupy.RawKernel(SOURCE, "add"), cupy.zeros(32, "f4")

    def with_gpud() -> None:
        for _ in range(count):
            ours(32, 1.0, y, grid=1, block=32)
        gpu.wait()

    def with_cupy() -> None:
        for _ in range(count):
            theirs((1,), (32,), (32, one, z))
        cupy.cuda.Device().synchronize()

    for side, work in ("gpud", with_gpud), ("CuPy", with_cupy):
        report("launch", side, count / median_seconds(work, rounds), "a second")
    assert y[0].item() == z[0].item() == count * (rounds + 1)


def start(gpu: gpud.Gpu, options: argparse.Namespace) -> None:
    for side, code in FIRST_RESULT.items():
        seconds = median_seconds(lambda: subprocess.check_call([sys.executable, "-c", code]), 3)
        report("start", side, 1000 * seconds, "ms")


def product(gpu: gpud.Gpu, options: argparse.Namespace) -> None:
    import cupy
    order, count = 4096, 100
    a, b = np.random.default_rng(1).standard_normal((2, order, order), "f4").astype("f2")
    sides: list[tuple[str, Any]] = [("gpud", gpu.array), ("CuPy", cupy.asarray)]
    for side, upload in sides * 2:
        x, y = upload(a), upload(b)

        def work() -> Any:
            for _ in range(count):
                z = x @ y
            return z[0].numpy() if side == "gpud" else z[0].get()

        np.testing.assert_allclose(work(), a[0].astype("f4") @ b.astype("f4"), 2e-3, 0.1)
        report("product", side, 2e-12 * count * order**3 / median_seconds(work, 9), "TFLOP/s")


def make_weights() -> dict[str, Any]:
    """The table only takes memory, as a large model's unused rows do."""
    random, weights = np.random.default_rng(2), {"table": np.zeros(TABLE_BYTES, "u1")}
    for layer, shape in enumerate(zip(WIDTHS, WIDTHS[1:])):
        weights[f"w{layer}"] = random.standard_normal(shape, "f4") / 32
        weights[f"b{layer}"] = random.standard_normal(shape[1], "f4")
    return weights


def gpud_model(replays: bool) -> Model:
    gpu = gpud.connect()
    w = gpu.shared("bench", make_weights)

    def forward(x: gpud.Array) -> gpud.Array:
        for layer in range(3):
            x = gpud.matmul(x, w[f"w{layer}"], bias=w[f"b{layer}"],
                            activation="relu" if layer < 2 else None)
        return gpud.softmax(x)

    if not replays:
        return lambda rows: forward(gpu.array(rows)).numpy()
    inputs, outputs = gpu.pinned((BATCH, WIDTHS[0])), gpu.pinned((BATCH, WIDTHS[-1]))
    given, answer = inputs.host, outputs.host
    forward(inputs.copy())
    with gpu.graph() as graph:
        outputs[...] = forward(inputs.copy())

    def replay(rows: Any) -> Any:
        given[...] = rows
        graph.launch().wait()
        return answer.copy()

    return replay


def torch_model() -> Model:
    import torch
    torch.set_grad_enabled(False)
    w = {name: torch.from_numpy(value).cuda() for name, value in make_weights().items()}

    def forward(rows: Any) -> Any:
        x = torch.from_numpy(rows).cuda()
        for layer in range(3):
            x = torch.addmm(w[f"b{layer}"], x, w[f"w{layer}"])
            x = x.relu_() if layer < 2 else x.softmax(-1)
        return x.cpu().numpy()

    return forward


def worker(side: str, seconds: float, barrier: Any, counts: Any) -> None:
    model = torch_model() if "PyTorch" in side else gpud_model("graph" in side)
    rows, w = np.random.default_rng().standard_normal((BATCH, WIDTHS[0]), "f4"), make_weights()
    hidden = np.maximum(np.maximum(rows @ w["w0"] + w["b0"], 0) @ w["w1"] + w["b1"], 0)
    powers = np.exp(hidden @ w["w2"] + w["b2"])
    answer, count = model(rows), 0
    barrier.wait(120)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        answer, count = model(rows), count + 1
    np.testing.assert_allclose(answer, powers / powers.sum(1, keepdims=True), 1e-3)
    counts.put(count)
    barrier.wait(120)


def used_memory() -> float:
    return float(subprocess.check_output(
        ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]))


def serve_with(side: str, seconds: float, memory_before: float) -> None:
    spawn = multiprocessing.get_context("spawn")
    barrier, counts = spawn.Barrier(WORKERS + 1), spawn.Queue()
    workers = [spawn.Process(target=worker, args=(side, seconds, barrier, counts), daemon=True)
               for _ in range(WORKERS)]
    for each in workers:
        each.start()
    barrier.wait(120)
    report("serve", side, sum(counts.get(timeout=60) for _ in workers) / seconds, "a second")
    report("memory", side, used_memory() - memory_before, "MiB")
    barrier.wait(120)
    for each in workers:
        each.join()


@contextlib.contextmanager
def private_mps() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as directory:
        os.environ.update(CUDA_MPS_PIPE_DIRECTORY=directory, CUDA_MPS_LOG_DIRECTORY=directory)
        subprocess.check_call(["nvidia-cuda-mps-control", "-d"])
        try:
            yield
        finally:
            subprocess.run(["nvidia-cuda-mps-control"], input=b"quit\n", check=True)


@contextlib.contextmanager
def daemon() -> Iterator[gpud.Gpu]:
    with gpud.private("cuda:0") as gpu:
        os.environ["GPUD_SOCKET"] = gpu._options["socket"]
        yield gpu


def serve(options: argparse.Namespace) -> None:
    """The memory is all that the device holds, with the daemon's context and its standby."""
    os.environ["OMP_NUM_THREADS"] = "1"
    before = used_memory()
    with daemon():
        for side in "gpud", "gpud with a graph":
            serve_with(side, options.seconds, before)
    serve_with("PyTorch", options.seconds, before)
    if options.mps:
        with private_mps():
            serve_with("PyTorch under MPS", options.seconds, before)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--mps", action="store_true")
    parser.add_argument("rows", nargs="*", default=["serve", "start", "launch", "product"])
    options = parser.parse_args()
    if "serve" in options.rows:
        serve(options)
    with daemon() as gpu:
        for row in start, launch, product:
            if row.__name__ in options.rows:
                row(gpu, options)


if __name__ == "__main__":
    main()
