"""An unchanged HIP program beside faults and restarts."""

import subprocess
import unittest

from daemon import PATIENCE, program
from survival_case import SurvivalCase


class Program(SurvivalCase):
    def test_it_notices_nothing(self):
        self.start()
        with subprocess.Popen([program("gpuctl"), "run", "--context=default",
                               program("test-hip-survivor")], env=self.daemon.env, text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as survivor:
            for disturb in (self.fault, lambda: self.gpuctl("restart"), self.fault, None):
                print(file=survivor.stdin, flush=True)
                self.assertEqual(survivor.stdout.readline(), "right\n")
                if disturb:
                    disturb()
            survivor.stdin.close()
            self.assertEqual(survivor.wait(PATIENCE), 0)


if __name__ == "__main__":
    unittest.main()
