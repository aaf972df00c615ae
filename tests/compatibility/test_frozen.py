"""This build keeps what each release has published."""

import copy
import unittest

from interface import FROZEN, HEADER, Header, fetch_api, present_facts, protocol_facts, read_facts


def setUpModule():
    global API
    API = fetch_api()


class Releases(unittest.TestCase):
    def test_nothing_is_dropped_or_changed(self):
        present, files = present_facts(API), sorted(FROZEN.glob("*.txt"))
        self.assertTrue(files)
        for file in files:
            with self.subTest(file.stem):
                lost = "\n".join(sorted(read_facts(file) - present))
                self.assertFalse(bool(lost), f"these facts of {file} no longer hold:\n{lost}")

    def test_every_options_struct_can_grow(self):
        header = Header(HEADER.read_text())
        options = {name for name in header.structs if name.endswith("_options")}
        self.assertIn("gpud_launch_options", options)
        self.assertEqual(options - header.growing_structs(), set())


class Facts(unittest.TestCase):
    """A change loses a fact exactly if it would break an older program."""

    def test_of_the_header(self):
        text = HEADER.read_text()
        facts = set(Header(text).facts())
        for breaks, old, new in (
                (False, "} gpud_launch_options;", "uint64_t more; } gpud_launch_options;"),
                (False, "} gpud_module_info;", "uint64_t more; } gpud_module_info;"),
                (False, "} gpud_param;", "uint64_t more; } gpud_param;"),
                (False, "GPUD_OK = 0,", "GPUD_OK = 0, GPUD_MORE = 99,"),
                (False, "gpud_host(const void *address);", "gpud_host(const void *), more(void);"),
                (True, "} gpud_arg;", "uint64_t more; } gpud_arg;"),
                (True, "} gpud_dim3;", "uint64_t more; } gpud_dim3;"),
                (True, "} gpud_header;", "uint64_t more; } gpud_header;"),
                (True, "gpud_event start, stop;", "gpud_event stop, start;"),
                (True, "uint64_t gpud_buffer;", "uint32_t gpud_buffer;"),
                (True, "GPUD_EXISTS = 7", "GPUD_EXISTS = 77"),
                (True, "gpud_arg_real(double value)", "gpud_arg_real(float value)"),
                (True, "const char *gpud_version(void);", "")):
            with self.subTest(new or old):
                self.assertIn(old, text)
                self.assertEqual(not facts <= set(Header(text.replace(old, new)).facts()), breaks)

    def test_of_the_protocol(self):
        required = {"name": "more", "type": "uint"}
        optional = {**required, "optional": True}
        facts = set(protocol_facts(API))
        changes = (
            (False, "methods", "alloc", lambda entry: entry["fields"].append(optional)),
            (False, "methods", "alloc", lambda entry: entry.update(description="Reworded.")),
            (False, "records", "device", lambda entry: entry["fields"].append(optional)),
            (False, "records", "device", lambda entry: entry["fields"].reverse()),
            (True, "methods", "alloc", lambda entry: entry["fields"].append(required)),
            (True, "methods", "alloc", lambda entry: entry["fields"].reverse()),
            (True, "methods", "alloc", lambda entry: entry["fields"].pop()),
            (True, "methods", "alloc", lambda entry: entry["fields"][1].update(list=True)),
            (True, "methods", "alloc", lambda entry: entry.update(name="allocate")),
            (True, "methods", "alloc", lambda entry: entry.update(role="control")),
            (True, "methods", "read", lambda entry: entry.update(result="text")),
            (True, "records", "device", lambda entry: entry["fields"].append(required)),
            (True, "statuses", "DENIED", lambda entry: entry.update(number=99)))
        for position, (breaks, table, name, change) in enumerate(changes):
            with self.subTest(position):
                api = copy.deepcopy(API)
                change(next(entry for entry in api[table] if entry["name"] == name))
                self.assertEqual(not facts <= set(protocol_facts(api)), breaks)


if __name__ == "__main__":
    unittest.main()
