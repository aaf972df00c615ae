"""What is made from other files, or repeats them, agrees with them."""

import pathlib
import re
import subprocess
import tempfile
import unittest

from daemon import ROOT, program


def output(*command):
    return subprocess.check_output(command, text=True)


class ManPages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.directory = pathlib.Path(scratch.name)
        output(ROOT / "scripts/man-pages", program("gpud"), cls.directory)

    def shown(self, page):
        """As a terminal has it, without the overstrikes that make bold and italic."""
        self.assertEqual(output("mandoc", "-T", "lint", "-W", "warning", self.directory / page), "")
        return re.sub(".\b", "", output("mandoc", "-T", "utf8", self.directory / page))

    def assert_has_entries(self, page, names):
        text = self.shown(page)
        self.assertTrue(names)
        self.assertEqual([name for name in names if not re.search(rf"^ +{name}\b", text, re.M)], [])

    def test_the_daemons_has_every_option(self):
        options = re.findall(r'\{"([\w-]+)", \w+_argument',
                             (ROOT / "daemon/supervisor/options.c").read_text())
        self.assert_has_entries("gpud.8", [f"(--.*, )?--{option}" for option in options])

    def test_the_configurations_has_every_key(self):
        keys = re.findall(r"^[A-Z]+\((\w+),", (ROOT / "daemon/config/keys.def").read_text(), re.M)
        self.assert_has_entries("gpud.conf.5", [rf"(\w+, )*{key}" for key in keys])

    def test_the_librarys_has_every_declaration_to_the_letter(self):
        header = (ROOT / "client/include/gpud.h").read_text()
        lines = [line.strip() for line in re.sub(r"(?s)/\*.*?\*/", "", header).splitlines()]
        text = self.shown("libgpud.3")
        self.assertEqual([line for line in lines if "gpud_" in line and line not in text], [])


class Manual(unittest.TestCase):
    def test_every_link_leads_somewhere(self):
        def anchors(page):
            titles = re.findall(r"^#+ (.*)", page.read_text(), re.M)
            return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
            prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text())
            for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(page=page.name, link=f"{file}#{anchor}"):
                    target = page.parent / file if file else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_the_readme_lists_every_page(self):
        readme = (ROOT / "README.md").read_text()
        self.assertEqual([page.name for page in ROOT.glob("docs/*.md")
                          if f"](docs/{page.name}) |" not in readme], [])


class Debian(unittest.TestCase):
    def test_its_version_is_the_release(self):
        version = re.search(r"\((.*?)\)", (ROOT / "debian/changelog").read_text())[1]
        self.assertEqual(output(program("gpud"), "--version"), f"gpud {version}\n")

    def test_it_builds_with_what_setup_installs(self):
        def names(pattern, file):
            listed = re.search(pattern, (ROOT / file).read_text(), re.DOTALL)[1]
            return set(re.findall(r"[a-z][\w+-]+", listed))

        self.assertEqual(
            names(r"Build-Depends:(.*?)\n\S", "debian/control")
            - {"debhelper-compat", "dh-sequence-python3"},
            names(r"build_needs=\((.*?)\)", "scripts/setup") - {"gcc", "g++", "make", "libc6-dev"})


if __name__ == "__main__":
    unittest.main()
