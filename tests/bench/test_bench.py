"""The benchmark checks its own results; this checks what it reports, but never how fast it was."""

import json
import os
import subprocess
import unittest

from daemon import DEVICE, program


def bench(*arguments):
    return subprocess.run([program("gpud-bench"), "--quick", *arguments],
                          capture_output=True, text=True, check=False)


class Bench(unittest.TestCase):
    def output(self, *arguments):
        run = bench("--device", DEVICE, *arguments)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertNotIn("Sanitizer", run.stderr)
        return run.stdout

    def figures(self, only):
        document = json.loads(self.output("--json", "--only", only))
        return {row["name"]: row["figures"] for row in document["rows"]}

    def test_every_speed_row_is_measured_and_judged(self):
        rows = self.figures("speed")
        self.assertEqual(list(rows), ["launch", "socket", "upload", "download", "jobs", "idle"])
        for row, figures in rows.items():
            for name in figures.keys() - {"cpu"}:
                with self.subTest(row=row, figure=name):
                    figure = figures[name]
                    self.assertGreater(figure["gpud"], 0)
                    ratio = figure["gpud"] / figure["direct"]
                    self.assertAlmostEqual(figure["ratio"] / ratio, 1, places=3)
        p50, rate = rows["launch"]["p50"], rows["jobs"]["rate"]
        self.assertEqual(p50["target"], {"ratio_at_most": 1.25, "met": p50["ratio"] <= 1.25})
        self.assertEqual(rate["target"], {"ratio_at_least": 15, "met": rate["ratio"] >= 15})

    def test_every_tenancy_row_is_measured_and_judged(self):
        rows = self.figures("tenancy")
        self.assertEqual(list(rows), ["priority", "reserve", "weights", "stalls", "faults"])
        for row, figures in rows.items():
            for name, figure in figures.items():
                with self.subTest(row=row, figure=name):
                    of_users = name.startswith("users_")
                    self.assertEqual(figure["gpud"] is None, of_users and os.geteuid() != 0)
                    self.assertEqual(figure["direct"] is None, of_users)
        p99, share = rows["priority"]["p99"], rows["weights"]["share"]
        self.assertEqual(p99["target"]["met"] is None, p99["mps"] is None)
        self.assertEqual(share["target"], {"within_5_of": 75, "met": 70 <= share["gpud"] <= 80})
        faults = {name: figure["gpud"] for name, figure in rows["faults"].items()}
        self.assertEqual([faults["faults"], faults["failed_calls"], faults["wrong_bytes"]],
                         [4, 0, 0])
        self.assertGreater(faults["checks"], 0)
        self.assertGreater(faults["recovery_worst"], faults["error_worst"])

    def test_the_table_holds_only_the_chosen_rows(self):
        table = self.output("--only", "download,launch")
        self.assertRegex(table, r"\nlaunch: .*\n +p50 +us +[\d.]+ +[\d.]+ +[\d.]+x +<= 1.25x, ")
        self.assertIn("\ndownload: ", table)
        self.assertNotIn("upload", table)

    def test_an_unknown_row_is_wrong_usage(self):
        run = bench("--device", DEVICE, "--only", "launch,lunch")
        self.assertEqual(run.returncode, 2)
        self.assertIn("'lunch'", run.stderr)

    def test_a_device_that_gpud_refuses_fails_the_run(self):
        run = bench("--device", "abacus")
        self.assertEqual((run.returncode, run.stdout), (1, ""))
        self.assertIn("'abacus'", run.stderr)


if __name__ == "__main__":
    unittest.main()
