"""Arrays and kernels on a GPU that many processes share. See docs/python.md."""

from ._native import VERSION as __version__
from .array import Array
from .connection import Device, Gpu, Recovery, connect
from .daemon import private
from .dtypes import bfloat16
from .elementwise import exp, gelu, log, maximum, minimum, relu, sigmoid, sqrt, tanh
from .errors import CompileError, ContextLost, Error, NoDaemon, NotFound, OutOfMemory
from .layers import average_pool, convolve, matmul, max_pool
from .modules import Kernel, Module
from .reductions import softmax
from .streams import Event, Graph, Stream

__all__ = [
    "Array", "CompileError", "ContextLost", "Device", "Error", "Event", "Gpu", "Graph", "Kernel",
    "Module", "NoDaemon", "NotFound", "OutOfMemory", "Recovery", "Stream", "__version__",
    "average_pool", "bfloat16", "connect", "convolve", "exp", "gelu", "log", "matmul", "max_pool",
    "maximum", "minimum", "private", "relu", "sigmoid", "softmax", "sqrt", "tanh",
]
