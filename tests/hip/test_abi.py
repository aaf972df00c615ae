"""Our libraries and declarations against a real ROCm: the one in $ROCM_PATH, /opt/rocm or /usr."""

import functools
import json
import os
import pathlib
import re
import shutil
import subprocess
import tempfile
import unittest

from daemon import ROOT, program

OURS = pathlib.Path(program("../lib/gpud/hip")).resolve()
ROCM = [pathlib.Path(path) for path in
        ([os.environ["ROCM_PATH"]] if os.environ.get("ROCM_PATH") else ["/opt/rocm", "/usr"])]
CLANG = next(filter(None, map(shutil.which, ["clang-19", "clang-15", "clang"])), None)

# What a major version numbers or lays out differently from the newest. The libraries translate it.
OLDER = {
    5: r"hipGraphNodeType|hipMemoryType[A-Z]|HIP_MEMCPY3D|hipMemPoolProps.reserved"
       r"|hipDeviceLmemResizeToMax|hipIpcMemLazyEnablePeerAccess",
    6: r"size of hipLaunchAttributeValue$",
}
# Our names for HIP 5's structs.
NAMES_IN_5 = {"hipDeviceProp_t": "hipDeviceProp_tR0000", "HIP_MEMCPY3D": "hip5_memcpy_3d"}


def run(*command, text=""):
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode:
        raise AssertionError(f"{command[0]} failed:\n{done.stderr[:4000]}")
    return done.stdout


def exports(library):
    """As NAME@@NODE."""
    rows = map(str.split, run("nm", "-D", "--defined-only", library).splitlines())
    return {name for _, kind, name in rows if kind != "A"}


class Declarations:
    """What some headers declare, and the values that a C compiler gives to expressions about it."""

    def __init__(self, headers, *options):
        self.source = "".join(f"#include <{header}>\n" for header in headers)
        self.clang = functools.partial(run, CLANG, "-w", "-xc", *options)
        self.facts = {}
        macros = self.clang("-E", "-dM", "-", text=self.source)
        for name in re.findall(r"^#define ((?:hip|HIP_)\w+) [(\d]", macros, re.MULTILINE):
            self.facts[name] = name
        self.macros = macros
        tree = self.clang("-fsyntax-only", "-Xclang", "-ast-dump=json", "-", text=self.source)
        self.records = {}
        for node in json.loads(tree)["inner"]:
            self.read(node)

    def read(self, node):
        kind, name, inner = node["kind"], node.get("name", ""), node.get("inner", [])
        if kind == "EnumDecl":
            for constant in inner:
                if constant["kind"] == "EnumConstantDecl":
                    self.facts[constant["name"]] = constant["name"]
        elif kind == "RecordDecl" and node.get("completeDefinition"):
            self.records[node["id"]] = self.records[name] = inner
            if name:
                self.read_fields(name, f"{node['tagUsed']} {name}", inner)
        elif kind == "TypedefDecl" and inner and inner[0].get("ownedTagDecl"):
            fields = self.records.get(inner[0]["ownedTagDecl"]["id"])
            if fields:
                self.read_fields(name, name, fields)
        elif kind == "FunctionDecl":
            types = [each["type"]["qualType"] for each in inner if each["kind"] == "ParmVarDecl"]
            self.facts[f"parameters of {name}"] = str(len(types))
            for position, type in enumerate(types):
                self.facts[f"size of parameter {position} of {name}"] = f"sizeof({type})"

    def read_fields(self, name, type, fields):
        self.facts[f"size of {name}"] = f"sizeof({type})"
        for field in fields:
            member = field.get("name")
            if field["kind"] not in ("FieldDecl", "IndirectFieldDecl") or not member:
                continue
            if field.get("isBitfield"):
                # Only a static one has zeros in its unnamed bits.
                value = f"static union {{ {type} bits; unsigned word; }} u; u.bits.{member} = 1;"
                self.facts[f"bit of {name}.{member}"] = f"({{ {value} u.word; }})"
            else:
                self.facts[f"offset of {name}.{member}"] = f"__builtin_offsetof({type}, {member})"
                self.facts[f"size of {name}.{member}"] = f"sizeof((({type} *)0)->{member})"

    def values(self, facts, directory):
        body = "".join(f'printf("%lld\\n", (long long)({self.facts[fact]}));\n' for fact in facts)
        self.clang("-o", directory / "probe", "-",
                   text=f"{self.source}#include <stdio.h>\nint main(void) {{\n{body}}}\n")
        return dict(zip(facts, run(directory / "probe").split()))


class Abi(unittest.TestCase):
    def test_each_library_exports_its_rows_of_the_table_and_nothing_else(self):
        table = (ROOT / "proto/hip/functions.def").read_text()
        rows = re.findall(r'^(\w+)\((\w+), "([\d.]+)", (\d+)', table, re.MULTILINE)
        for major in "567":
            listed = {f"{name}{'_spt' * (kind == 'TWIN')}@@hip_{node}"
                      for kind, name, node, majors in rows if major in majors}
            self.assertGreater(len(listed), 400)
            self.assertEqual(exports(OURS / f"libamdhip64.so.{major}"), listed)
            self.assertEqual(exports(OURS / f"libhiprtc.so.{major}"), listed)

    def test_we_export_all_that_the_real_libraries_do(self):
        found = [path for root in ROCM for pattern in ("lib", "lib/*-linux-gnu")
                 for path in root.glob(f"{pattern}/libamdhip64.so.[567]")]
        if not found:
            self.skipTest("no libamdhip64 is installed")
        for real in found:
            self.assertEqual(exports(real) - exports(OURS / real.name), set(), real)

    def test_our_declarations_are_those_of_the_real_headers(self):
        include = next((root / "include" for root in ROCM if (root / "include/hip").is_dir()), None)
        if not include or not CLANG:
            self.skipTest("it needs clang and HIP's headers")
        with tempfile.TemporaryDirectory() as name:
            directory = pathlib.Path(name)
            # Of that directory only HIP's headers, since the others may be another system's.
            (directory / "hip").symlink_to(include / "hip")
            headers = ["hip/hip_runtime_api.h", "hip/hip_deprecated.h", "hip/hiprtc.h"]
            real = Declarations([each for each in headers if (directory / each).exists()],
                                "-D__HIP_PLATFORM_AMD__", f"-I{directory}")
            ours = Declarations(sorted((ROOT / "proto/hip").glob("*.h")), f"-I{ROOT}")
            major = int(re.search(r"#define HIP_VERSION_MAJOR (\d+)", real.macros)[1])
            for theirs, our_name in NAMES_IN_5.items() if major == 5 else ():
                real.facts.update({fact.replace(theirs, our_name): value
                                   for fact, value in real.facts.items()})
            common = [fact for fact in ours.facts if fact in real.facts and "hip" in fact.lower()
                      and not re.search(OLDER.get(major, "$^"), fact)]
            self.assertGreater(len(common), 500)
            expected, actual = real.values(common, directory), ours.values(common, directory)
        wrong = [f"{fact} is {actual[fact]}, not {expected[fact]}"
                 for fact in common if actual[fact] != expected[fact]]
        if wrong:
            self.fail(f"against HIP {major}:\n" + "\n".join(wrong))


if __name__ == "__main__":
    unittest.main()
