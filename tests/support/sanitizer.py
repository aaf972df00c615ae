"""Lets Python load a library that is built with a sanitizer. Import it before that library."""

import os
import re
import subprocess
import sys

from daemon import program


def _environment():
    needs = subprocess.check_output(["ldd", program("../lib/libgpud.so.0")], text=True)
    # By its path, since ldd gives no name for a library that is already preloaded.
    runtime = re.search(r"/\S*/lib[at]san\S*", needs)
    return {"LD_PRELOAD": runtime[0], "ASAN_OPTIONS": "detect_leaks=0"} if runtime else {}


# What a Python child needs. A daemon must not get it.
ENV = _environment()

# The runtime must be a process's first library, so Python starts again.
if "GPUD_TEST_ASAN_OPTIONS" in os.environ:
    del os.environ["LD_PRELOAD"]
    os.environ["ASAN_OPTIONS"] = os.environ.pop("GPUD_TEST_ASAN_OPTIONS")
elif ENV and "LD_PRELOAD" not in os.environ:
    os.execve(sys.executable, [sys.executable, "-B", *sys.argv], {
        **os.environ, **ENV, "GPUD_TEST_ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "")})
