"""A successor reads a snapshot field by field, so any change to those needs a new version."""

import hashlib
import re
import unittest

from daemon import ROOT

# For each version: a digest of the steps that write and read it.
DIGESTS = {1: "7fd74a9a0eb49786"}
STEP = re.compile(r"\b(?:SNAPSHOT\w*|\w*snapshot\w*)\(\s*snapshot\b[^;{]*|SNAPSHOT_CONSTANT\(\w+")


class Version(unittest.TestCase):
    def test_the_steps_are_those_of_the_version(self):
        header = (ROOT / "daemon/ipc/snapshot.h").read_text()
        version = int(re.search(r"#define SNAPSHOT_VERSION (\d+)", header)[1])
        files = ["".join("".join(STEP.findall(path.read_text())).split())
                 for path in (ROOT / "daemon").rglob("*.c")]
        digest = hashlib.sha256("".join(sorted(files)).encode()).hexdigest()[:16]
        self.assertEqual(digest, DIGESTS[version],
                         "if a released snapshot's content has changed, raise SNAPSHOT_VERSION; "
                         "in any case note the new digest here")


if __name__ == "__main__":
    unittest.main()
