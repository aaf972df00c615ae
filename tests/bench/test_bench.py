"""The benchmark checks its own results; this checks what it reports, but never how fast it was."""

import json
import os
import pathlib
import re
import shutil
import signal
import subprocess
import tempfile
import unittest
from xml.etree import ElementTree

from daemon import DEVICE, ROOT, Daemon, program

SPEED = ["launch", "sequence", "rounds", "shuffle", "small", "start", "memory", "jobs", "idle",
         "jobs32", "mixed32", "paced32", "streams", "profile", "alloc", "use", "product", "upload",
         "download", "write", "read", "crowd", "clients", "buffers", "hip_loop", "hip_sync",
         "hip_ranks", "hip_size", "hip_whole"]
GROWTH = ["pending", "waits", "graphs", "destroy", "default"]
TENANCY = ["priority", "reserve", "weights", "stalls", "faults", "bystander", "restart"]


def figures(row):
    return {entrant["name"]: entrant["figures"] for entrant in row["entrants"]}


class Bench(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.daemon = Daemon().__enter__()
        cls.addClassCleanup(cls.daemon.__exit__, None)

    def setUp(self):
        self.scratch = pathlib.Path(tempfile.mkdtemp(prefix="gpud-test-"))
        self.addCleanup(shutil.rmtree, self.scratch)
        self.temporary = self.scratch / "tmp"
        self.temporary.mkdir()
        # The two users of the row "weights" must reach the socket.
        self.scratch.chmod(0o711)

    def start(self, *arguments, gpuctl=program("gpuctl")):
        return subprocess.Popen([gpuctl, "bench", *arguments], text=True, stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE,
                                env={**self.daemon.env, "TMPDIR": str(self.temporary)})

    def finish(self, process, status):
        output, notes = process.communicate()
        self.assertEqual(process.returncode, status, notes)
        self.assertNotIn("Sanitizer", notes)
        self.assertEqual(list(self.temporary.iterdir()), [])
        return output, notes

    def bench(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    def check_targets(self, row):
        for target in row["targets"]:
            with self.subTest(row=row["name"], target=target):
                value = figures(row)[target["of"]][target["metric"]]
                if target["against"] in ("mps", "mps_yield") or value is None:
                    self.assertEqual([target["value"], target["met"]], [None, None])
                    continue
                if target["against"]:
                    value /= figures(row)[target["against"]][target["metric"]]
                self.assertAlmostEqual(target["value"], value, delta=abs(value) / 1000)
                margin = (target["at_most"] - value if "at_most" in target
                          else value - target["at_least"])
                if abs(margin) > abs(value) / 1000:
                    self.assertEqual(target["met"], margin > 0)

    def test_the_speed_rows_run_through_the_running_daemon(self):
        saved = self.scratch / "speed.json"
        output, notes = self.bench("--smoke", "--json", "--save", saved)
        self.assertNotIn("private", notes)
        document = json.loads(output)
        self.assertEqual(json.loads(saved.read_text()), document)
        self.assertEqual([row["name"] for row in document["rows"]], SPEED)
        for row in document["rows"]:
            self.check_targets(row)
            for entrant, values in figures(row).items():
                for metric in values.keys() - {"cpu", "cpu_time", "memory"}:
                    self.assertGreater(values[metric], 0, (row["name"], entrant, metric))
                    self.assertIn(metric, document["units"])
        self.assertEqual(list(figures(document["rows"][1])),
                         ["gpud", "socket", "direct", "graph", "gpud_graph"])
        # A round may go unmetered on a busy machine, but not every row's.
        self.assertTrue(any(figures(row).get("gpud", {}).get("cpu") for row in document["rows"]))
        self.check_page(saved, document)

    def write_page(self, saved):
        (self.scratch / "docs").mkdir()
        for name in "README.md", "docs/performance.md":
            shutil.copy(ROOT / name, self.scratch / name)
        subprocess.run([ROOT / "scripts/performance-page", saved, "--tree", self.scratch],
                       check=True)
        return self.scratch / "docs/performance.md"

    def check_page(self, saved, document):
        page = self.write_page(saved)
        speed, _, manual = page.read_text().partition("## Tenancy")
        speed = speed[speed.index("Measured on"):]
        self.assertEqual(re.findall(r"^\| `(\w+)`", speed, re.MULTILINE), SPEED)
        self.assertIn("--smoke", speed)
        for row, lines in zip(document["rows"], speed.split("\n| `")[1:]):
            self.assertEqual("missed by" in lines,
                             any(target["met"] is False for target in row["targets"]), lines)
        for name in SPEED + GROWTH + TENANCY:
            self.assertIn(f"`{name}`", manual)

        # A time and a rate both count upward where gpud is the faster.
        rows = {row["name"]: figures(row) for row in document["rows"]}
        texts = [element.text for element in ElementTree.parse(page.with_suffix(".svg")).iter()
                 if element.text]
        for label, gain in [
                ("launch + wait, against direct",
                 rows["launch"]["direct"]["p50"] / rows["launch"]["gpud"]["p50"]),
                ("allocate + free 1 MiB, against direct",
                 rows["alloc"]["direct"]["p50"] / rows["alloc"]["gpud"]["p50"]),
                ("8 processes looping a 50 µs job, against direct",
                 rows["jobs"]["gpud"]["rate"] / rows["jobs"]["direct"]["rate"])]:
            shown = texts[texts.index(label) + 1].rstrip("×").replace(",", "")
            self.assertAlmostEqual(float(shown), gain, delta=0.01 + gain / 100)

        # The README's table finds each row and metric that it asks for: a heading, a rule and 7.
        summary = (self.scratch / "README.md").read_text().partition("performance-page")[2]
        self.assertEqual(summary.partition("<!--")[0].count("\n|"), 9)

    def test_the_growth_rows_compare_a_count_with_ten_times_it(self):
        rows = json.loads(self.bench("--smoke", "--json", "--only", "growth")[0])["rows"]
        self.assertEqual([row["name"] for row in rows], GROWTH)
        for row in rows:
            self.check_targets(row)
            few, many = figures(row)["few"], figures(row)["many"]
            self.assertEqual(many["amount"], 10 * few["amount"])
            self.assertGreater(min(*few.values(), *many.values()), 0)
            self.assertEqual("neighbour" in many, row["name"] == "waits")

    def test_the_tenancy_rows_run_on_a_private_daemon(self):
        saved = self.scratch / "tenancy.json"
        output, notes = self.bench("--smoke", "--json", "--only", "tenancy", "--private",
                                   "--device", DEVICE, "--save", saved)
        self.assertIn("starting a private gpud", notes)
        rows = json.loads(output)["rows"]
        self.assertEqual([row["name"] for row in rows], TENANCY)
        for row in rows:
            self.check_targets(row)
            self.assertEqual(list(figures(row)), {"bystander": ["gpud", "512_buffers"],
                                                  "restart": ["gpud"]}.get(row["name"],
                                                                           ["gpud", "direct"]))
            for entrant, values in figures(row).items():
                for metric, value in values.items():
                    lacking = metric.startswith("users_") and (entrant != "gpud" or os.geteuid())
                    self.assertEqual(value is None, bool(lacking), (row["name"], entrant, metric))
        faults = figures(rows[TENANCY.index("faults")])["gpud"]
        self.assertEqual([faults["faults"], faults["failed_calls"], faults["wrong_bytes"]],
                         [4, 0, 0])
        self.assertGreater(faults["checks"], 0)
        self.assertGreater(faults["recovery_worst"], faults["error_worst"])

        table, _, manual = self.write_page(saved).read_text().partition("## Growth")
        table = table.partition("--smoke --only tenancy")[2]
        self.assertEqual(re.findall(r"^\| `(\w+)`", table, re.MULTILINE), TENANCY)
        for metric in (metric for row in rows for metric in figures(row)["gpud"]):
            self.assertIn(f"`{re.sub('(error|recovery)_.*', lambda m: m[1] + '_*', metric)}`",
                          manual)

    def test_the_table_holds_only_the_chosen_rows(self):
        table, _ = self.bench("--smoke", "--only", "download,launch", "--only", "idle")
        self.assertRegex(table,
                         r"\nlaunch: .*\n +gpud +socket +direct +graph\n +p50 +us( +[\d.]+){4}\n")
        self.assertRegex(table, r"\n  reach (met|MISSED) +p50 of gpud / direct is [\d.]+, .* 0.8\n")
        self.assertEqual([line.split(":")[0] for line in table.splitlines() if ": " in line],
                         ["launch", "idle", "download"])

    def install_without_direct_backend(self):
        for name in "gpuctl", "gpud-bench", "gpud-bench-client":
            directory = self.scratch / ("bin" if name == "gpuctl" else "libexec/gpud")
            directory.mkdir(parents=True, exist_ok=True)
            shutil.copy(program(name), directory)
        for directory in self.scratch, self.scratch / "libexec":
            (directory / "lib").symlink_to(pathlib.Path(program("../lib")).resolve())
        return self.scratch / "bin/gpuctl"

    def test_a_backend_that_hangs_times_out(self):
        gpuctl = self.install_without_direct_backend()
        direct = self.scratch / "libexec/gpud/gpud-bench-direct"
        direct.write_text("#!/bin/sh\nexec sleep 1000\n")
        direct.chmod(0o755)
        saved = self.scratch / "saved.json"
        _, notes = self.bench("--smoke", "--only", "use,buffers", "--patience", "3", "--save",
                              saved, status=1, gpuctl=gpuctl)
        self.assertIn("with the direct backend, a worker has not answered in 12 seconds", notes)
        self.assertEqual([[entrant["failed"] for entrant in row["entrants"]]
                          for row in json.loads(saved.read_text())["rows"]],
                         [[False, False, True], [False, False]])

    def test_a_backend_that_fails_leaves_the_others_measured(self):
        output, notes = self.bench("--smoke", "--json", "--only", "launch,small", status=1,
                                   gpuctl=self.install_without_direct_backend())
        self.assertEqual(notes.count("libexec/gpud/gpud-bench-direct"), 1)
        document = json.loads(output)
        self.assertIn("launch (direct), launch (graph), small (direct), small (pinned)",
                      document["error"]["message"])
        for row in document["rows"]:
            self.assertEqual([entrant["failed"] for entrant in row["entrants"]],
                             [False, False, True, True])
            self.assertGreater(figures(row)["gpud"]["p50"], 0)
            self.assertIsNone(figures(row)["direct"]["p50"])
            self.assertIsNone(row["targets"][0]["met"])

    def test_an_interrupted_run_tidies_up_and_reports_what_it_has(self):
        process = self.start("--json")
        while not process.stderr.readline().startswith("launch:"):
            self.assertIsNone(process.poll())
        process.send_signal(signal.SIGINT)
        document = json.loads(self.finish(process, 1)[0])
        self.assertEqual(document["rows"][0]["name"], "launch")
        self.assertIn("interrupted", document["error"]["message"])

    def test_the_list_names_each_row_and_its_set(self):
        rows = json.loads(self.bench("--list", "--json")[0])["rows"]
        self.assertEqual([(row["set"], row["name"]) for row in rows],
                         [("speed", name) for name in SPEED]
                         + [("growth", name) for name in GROWTH]
                         + [("tenancy", name) for name in TENANCY])

    def test_mistakes_are_named(self):
        for arguments, status, words in [
                (["--only", "launch,lunch"], 2, "no row 'lunch'"),
                (["--only", "launch,"], 2, "no row ''"),
                (["--only", "faults"], 2, "add --private"),
                (["--quick", "--smoke"], 2, "exclude"),
                (["--private", "--socket", self.daemon.socket], 2, "no --socket"),
                (["--patience", "long"], 2, "--patience"),
                (["--save", self.scratch / "absent/speed.json"], 1, "cannot write"),
                (["--device", "abacus"], 1, "abacus"),
                (["--private", "--device", "abacus"], 1, "does not start"),
                (["--socket", str(self.scratch / "absent")], 1, "absent")]:
            with self.subTest(arguments=arguments):
                output, _ = self.bench("--json", *arguments, status=status)
                self.assertIn(words, json.loads(output)["error"]["message"])

    @unittest.skipIf(DEVICE.startswith("cuda"), "the device is NVIDIA's")
    def test_mps_is_refused_on_another_device(self):
        self.assertIn("MPS is NVIDIA's", self.bench("--mps", status=1)[1])


if __name__ == "__main__":
    unittest.main()
