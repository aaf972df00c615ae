"""pip builds a wheel from a git URL, which works outside the checkout."""

import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
import unittest

import sanitizer
from daemon import ROOT, Daemon

PARTS = "client", "cmake", "proto", "util"


@unittest.skipIf(sanitizer.ENV, "pip's build is the same with sanitizers")
class Install(unittest.TestCase):
    def test_from_a_git_url_through_a_wheel(self):
        with tempfile.TemporaryDirectory() as scratch, Daemon() as daemon:
            def run(*command, cwd=scratch, **env):
                done = subprocess.run(command, cwd=cwd, text=True, capture_output=True,
                                      env={**daemon.env, "PYTHONPATH": "", **env})
                self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
                return done.stdout

            repository, site = pathlib.Path(scratch, "repository"), os.path.join(scratch, "site")
            for part in PARTS:
                shutil.copytree(ROOT / part, repository / part)
            shutil.copy(ROOT / "CMakeLists.txt", repository)
            for command in ["init"], ["add", "."], ["commit", "-m", "All"]:
                run("git", "-c", "user.name=gpud", "-c", "user.email=gpud@example.org", *command,
                    cwd=repository)
            pip = sys.executable, "-m", "pip", "--no-cache-dir"
            run(*pip, "wheel", "--no-index", "--no-deps", "--no-build-isolation",
                f"git+{repository.as_uri()}#subdirectory=client/python")
            shutil.rmtree(repository)
            [wheel] = pathlib.Path(scratch).glob("gpud-*-cp310-abi3-*.whl")
            run(*pip, "install", "--no-index", "--no-deps", "--target", site, wheel)
            self.assertEqual(run(
                sys.executable, "-c",
                "import gpud; print(gpud.__file__, gpud.connect().array([1, 2]).sum().item())",
                PYTHONPATH=site), f"{site}/gpud/__init__.py 3\n")
            self.assertTrue(os.path.exists(f"{site}/gpud/py.typed"))


if __name__ == "__main__":
    unittest.main()
