"""Has CMake build the extension, with libgpud linked in. That needs the whole source tree."""

import os
import pathlib
import re
import shutil
import subprocess
import sys

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = pathlib.Path(__file__).resolve().parents[2]


class BuildWithCMake(build_ext):  # type: ignore[misc]
    def build_extension(self, extension: Extension) -> None:
        build = pathlib.Path(self.build_temp).resolve()
        subprocess.check_call(["cmake", "-S", ROOT, "-B", build, "-DGPUD_PYTHON_ONLY=ON",
                               "-DCMAKE_BUILD_TYPE=Release",
                               f"-DPython3_EXECUTABLE={sys.executable}"])
        subprocess.check_call(["cmake", "--build", build, "--target", "gpud_python",
                               "--parallel", str(os.cpu_count() or 1)])
        target = pathlib.Path(self.get_ext_fullpath(extension.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(build / "python/gpud/_native.abi3.so", target)


setup(version=re.findall(r"project\(gpud VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0],
      ext_modules=[Extension("gpud._native", [], py_limited_api=True)],
      cmdclass={"build_ext": BuildWithCMake},
      options={"bdist_wheel": {"py_limited_api": "cp310"}})
