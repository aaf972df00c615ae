"""Runs the examples of the README and the manual. Usage: test_manual.py CC [SANITIZERS]

Each page gets a daemon of its own on the CPU device, and a stand-in for a checkout that is built.
docs/contributing.md says what each kind of code block means.
"""

import os
import pathlib
import re
import shlex
import subprocess
import sys
import unittest

from markdown_it import MarkdownIt

import sanitizer
from daemon import PATIENCE, ROOT, Daemon, program

CC, *SANITIZERS = sys.argv[1:]
COMPILER = [CC, *(f"-fsanitize={names}" for names in SANITIZERS if names)]
FOR_DEVELOPERS = "architecture.md", "contributing.md"
PAGES = [ROOT / "README.md",
         *(page for page in sorted(ROOT.glob("docs/*.md")) if page.name not in FOR_DEVELOPERS)]
FAILS, VARIES = "<!-- This fails. -->", "<!-- The figures vary. -->"

# Only these programs run, so that no new example can change the machine.
RUNNABLE = {"gpuctl", "gpud", "gpud-cc", "demo", "cc", "saxpy", "python3", "printf", "export"}
# Commands that would build again, take long or change the machine, and what tries each instead.
ELSEWHERE = {
    "scripts/setup": ".ci/run",
    "scripts/test": ".ci/run",
    "dpkg-buildpackage": "scripts/check-packages",
    "cmake -B": "scripts/check-packages",
    "cmake --build build --parallel": "scripts/check-packages",
    "cmake --install": "scripts/check-packages",
    "sudo apt install": "tests/package/try-packages",
    "cc examples/saxpy.c $(pkg-config": "tests/library/test_package.py",
    "cmake --build build --target freeze": "tests/compatibility",
    "gpuctl bench": "tests/bench/test_bench.py",
    "scripts/performance-page": "tests/bench/test_page.py",
    "sudo systemctl": "tests/service/test_systemd.py",
    "sudo podman": "tests/service/test_containers.py",
    "sbatch": "tests/service/test_slurm.py",
}
# An admin's own tools, which no test runs.
NOT_RUN = "sudo groupadd", "sudo usermod", "sudo install", "journalctl"


def blocks(page):
    """Each code block, with the comment that stands before it."""
    tokens = MarkdownIt().enable("table").parse(page.read_text())
    for before, token in zip(tokens, tokens[1:]):
        if token.type in ("fence", "code_block"):
            yield token, before.content.strip() if before.type == "html_block" else ""


def commands(block):
    """Each with the text that it must print, or None."""
    text = block.content.replace("\\\n", " ").replace("|\n", "| ")
    if block.info == "console":
        return [part.split("\n", 1) for part in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
    return [(line, None) for line in text.splitlines() if shlex.split(line, True)]


def words(text):
    return " ".join(text.split())


def comparable(output, varies):
    """Without what differs from one run or machine to the next."""
    output = re.sub(r"(?<=on cpu:0) \(.*\)|(?<=ran in )[\d.]+|(?<=process )\d+", "", output)
    if varies:
        output = re.sub(r"\d[\d.]*(?: ?(?:[mun]?s|K?i?B)\b)?", "0", output)
    return "".join(words(line) + "\n" for line in output.splitlines())


class Page(unittest.TestCase):
    maxDiff = None

    def __init__(self, _name="runTest", page=None):
        super().__init__()
        self.page = page

    def __str__(self):
        return str(self.page.relative_to(ROOT))

    def runTest(self):
        with Daemon(devices=["cpu"]) as daemon:
            self.directory = daemon.directory / "checkout"
            self.make_checkout()
            self.env = {**daemon.env, "PATH": os.pathsep.join(
                [f"{self.directory}/tools", f"{self.directory}/build/bin", os.environ["PATH"]])}
            # What gpud-cc builds has no sanitizer of its own, but libamdhip64 may.
            self.env["ASAN_OPTIONS"] = os.getenv("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
            if any(SANITIZERS):
                # Else ld looks into the sanitizer's library, and warns of what that calls.
                self.env["HIPCC_LINK_FLAGS_APPEND"] = "-Wl,--allow-shlib-undefined"
            self.python = ""
            for block, comment in blocks(self.page):
                with self.subTest(line=block.map[0] + 1):
                    self.check_block(block, comment)
            self.check_python()

    def make_checkout(self):
        """Installing and building have been done, so `scripts/setup` and `cmake` do nothing."""
        for part in "build", "scripts", "tools":
            (self.directory / part).mkdir(parents=True)
        for link, target in {"examples": ROOT / "examples", "client": ROOT / "client",
                             "build/bin": program(""), "build/lib": program("../lib"),
                             "scripts/demo": ROOT / "scripts/demo", "scripts/setup": "/bin/true",
                             "tools/cmake": "/bin/true", "tools/python3": sys.executable}.items():
            (self.directory / link).symlink_to(target)
        compiler = self.directory / "tools/cc"
        compiler.write_text(f'#!/bin/sh\nexec {shlex.join(COMPILER)} "$@"\n')
        compiler.chmod(0o755)

    def shell(self, command, status=0):
        done = subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=self.directory,
                              env=self.env, text=True, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=PATIENCE)
        self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}")
        return done.stdout

    def check_block(self, block, comment):
        if block.info in ("", "sh", "console"):
            *first, last = commands(block)
            for command in first:
                self.check_command(*command, "" if comment == FAILS else comment)
            self.check_command(*last, comment)
        elif block.info == "python":
            self.python += block.content
        elif block.info == "cmake":
            self.check_cmake(block.content)
        elif block.info != "text" and not self.is_from_an_example(block.content):
            self.assertIn(block.info, ("c", "ini"), "it is part of no file in examples/")
            (self.check_c if block.info == "c" else self.check_configuration)(block.content)

    def check_command(self, command, expected, comment):
        for start, file in ELSEWHERE.items():
            if command.startswith(start):
                self.assertTrue((ROOT / file).exists(), file)
                return
        for file in re.findall(r"\bexamples/[\w./]+", command):
            self.assertTrue((ROOT / file).exists(), file)
        if command.startswith(NOT_RUN):
            return
        name, *arguments = shlex.split(command, True)
        self.assertIn(pathlib.Path(name).name, RUNNABLE, "add it to RUNNABLE or ELSEWHERE")
        if arguments[-1:] == ["&"]:
            self.assertEqual([name, arguments[0]], ["gpud", "--socket"])
            self.check_daemon(arguments[2:-1])
            return
        output = self.shell(command, int(comment == FAILS))
        if expected is not None:
            expected, more, _ = comparable(expected, comment == VARIES).partition("...\n")
            output = comparable(output, comment == VARIES)
            self.assertEqual(output[:len(expected)] if more else output, expected, command)

    def check_daemon(self, arguments):
        """It gets a socket of the test's own."""
        with Daemon(*arguments, devices=[]) as daemon, daemon.connect() as client:
            self.assertTrue(client.call("device_info")["id"])

    def is_from_an_example(self, code):
        return any(words(code) in words(file.read_text()) for file in (ROOT / "examples").rglob("*")
                   if file.suffix in (".c", ".h", ".hip", ".py", ".conf"))

    def check_c(self, body):
        (self.directory / "part.c").write_text(
            f'#include "check.h"\n#include <assert.h>\nint main(void) {{\n{body}return 0;\n}}\n')
        for language in "-x c -std=c99", "-x c++ -std=c++20":
            self.shell(f"cc {language} -Wall -Wpedantic -Werror -Iexamples -Iclient/include part.c "
                       '-Lbuild/lib -Wl,-rpath,"$PWD/build/lib" -lgpud -o part && ./part')

    def check_python(self):
        """A page's blocks make one program."""
        if self.python:
            (self.directory / "page.py").write_text(self.python)
            self.env.update(sanitizer.ENV)
            self.shell("python3 -B page.py")

    def check_configuration(self, text):
        (self.directory / "part.conf").write_text(text)
        self.shell("gpud --check-config part.conf")

    def check_cmake(self, text):
        """tests/library/test_package.py builds that project."""
        project = (ROOT / "tests/package/consumer.cmake").read_text()
        self.assertIn(re.search(r"find_package\(\w+", text)[0], project)
        self.assertLessEqual(set(re.findall(r"gpud::(\w+)", text)),
                             set(re.search(r"foreach\(library (.*)\)", project)[1].split()))


def load_tests(*_):
    return unittest.TestSuite(Page(page=page) for page in PAGES if any(blocks(page)))


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], verbosity=2)
