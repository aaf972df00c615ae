"""The example's service, with paths at which a worker faults, or gives its process id."""

import os

from inference import application as serve
from inference import gpu

store = gpu.compile("__global__ void store(volatile int *place) { *place = 1; }")["store"]


def application(environ, start_response):
    if environ["PATH_INFO"] == "/pid":
        start_response("200 OK", [])
        return [b"%d" % os.getpid()]
    if environ["PATH_INFO"] == "/fault":
        store(None, threads=1)
    return serve(environ, start_response)
