"""A two-layer classifier as a WSGI application. Its workers hold one copy of the weights.

    WEIGHTS=weights.npz gunicorn --workers 4 --pythonpath examples inference:application

The file holds the float32 arrays w1, b1, w2 and b2. A request is a JSON list of rows, and the
answer has each row's probabilities."""

import json
import os
from collections.abc import Callable
from typing import Any

import numpy as np

import gpud

ATTEMPTS = 3
PATH = os.path.abspath(os.environ["WEIGHTS"])


def load() -> dict[str, Any]:
    return dict(np.load(PATH))


def despite_faults(work: Callable[[], Any]) -> Any:
    for _ in range(ATTEMPTS - 1):
        try:
            return work()
        except gpud.ContextLost:
            gpu.recover()
    return work()


gpu = gpud.connect()
# gunicorn stops the whole service if one worker fails to start.
weights = despite_faults(lambda: gpu.shared(f"inference:{PATH}", load, persistent=True))


def classify(rows: Any) -> Any:
    x = gpu.array(rows)
    hidden = gpud.matmul(x, weights["w1"], bias=weights["b1"], activation="relu")
    return gpud.softmax(gpud.matmul(hidden, weights["w2"], bias=weights["b2"])).numpy()


def application(environ: dict[str, Any], start_response: Callable[..., object]) -> list[bytes]:
    try:
        body = environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
        rows = np.array(json.loads(body), "f4")
        status, answer = "200 OK", despite_faults(lambda: classify(rows)).tolist()
    except (TypeError, ValueError) as error:
        status, answer = "400 Bad Request", {"error": str(error)}
    start_response(status, [("Content-Type", "application/json")])
    return [json.dumps(answer).encode()]
