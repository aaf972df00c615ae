"""The example's service, with one more path, at which a worker writes through a null pointer."""

from inference import application as serve
from inference import gpu

store = gpu.compile("__global__ void store(volatile int *place) { *place = 1; }")["store"]


def application(environ, start_response):
    if environ["PATH_INFO"] == "/fault":
        store(None, threads=1)
    return serve(environ, start_response)
