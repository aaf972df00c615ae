"""AMDGPU code objects from hipRTC and clang, alone and in offload bundles."""
import glob
import pathlib
import shutil
import struct
import subprocess
import tempfile
import unittest
import zlib

import msgpack

from code_objects import (CodeTest, bundle, columns, compiled, compressed_bundle, has_compiler,
                          inspect, params_of, skip_all, without_trailer)
from compiler_child import ask_compiler
from daemon import RpcError, Status

ARCH = "gfx90a"
XNACK_ON, XNACK_OFF, SRAMECC_ON, SRAMECC_OFF = 0x300, 0x200, 0xc00, 0x800
ANY_FEATURES = 0x500


def llvm_tool(name):
    return shutil.which(name) or max(glob.glob(f"/usr/lib/llvm-*/bin/{name}"), default=None)


def image():
    return without_trailer(compiled(ARCH)["code"])


def with_flags(flags):
    """The image as if it were for a target that this hipRTC may not know."""
    return image()[:48] + struct.pack("<I", flags) + image()[52:]


def with_notes(*kernel_lists):
    """The image with other metadata: a note for each list, as a link of several objects leaves."""
    notes = b""
    for kernels in kernel_lists:
        content = msgpack.packb({"amdhsa.kernels": kernels, "amdhsa.version": [1, 2]})
        notes += struct.pack("<III", 7, len(content), 32) + b"AMDGPU\0\0" + content
        notes += bytes(-len(notes) % 4)
    file = bytearray(image() + bytes(-len(image()) % 8))
    (table,), (count,) = struct.unpack_from("<Q", file, 40), struct.unpack_from("<H", file, 60)
    for header in range(table, table + 64 * count, 64):
        if struct.unpack_from("<I", file, header + 4) == (7,):
            struct.pack_into("<QQ", file, header + 24, len(file), len(notes))
    return bytes(file) + notes


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, stdout=subprocess.PIPE, check=True).stdout


class Elf(CodeTest):
    def test_kernels_and_variables(self):
        found = inspect(image(), ARCH)
        self.assert_describes_sample(found)
        self.assertEqual(found["code"], image())
        self.assertEqual([param["kind"] for param in params_of(found, "saxpy")],
                         ["opaque", "opaque", "pointer", "pointer"])

    def test_objects_with_virtual_functions_hold_addresses(self):
        source = """struct B { __device__ virtual int get() { return 1; } };
                    __global__ void k(B *p) { B b; memcpy((void *)p, (void *)&b, sizeof b); }"""
        code = ask_compiler(ARCH, "k.hip", source)["code"]
        self.assertIn("stores_addresses", inspect(code, ARCH))
        self.assertNotIn("stores_addresses", inspect(image(), ARCH))

    @unittest.skipUnless(llvm_tool("clang") and llvm_tool("ld.lld"), "needs clang and lld")
    def test_the_names_and_types_that_opencl_keeps(self):
        with tempfile.TemporaryDirectory() as directory:
            subprocess.run(
                [llvm_tool("clang"), "-x", "cl", "--target=amdgcn-amd-amdhsa", f"-mcpu={ARCH}",
                 "-mcode-object-version=4",  # lld may be older than clang
                 "-nogpulib", "-cl-kernel-arg-info", "-", "-o", "out"], cwd=directory, check=True,
                input=b"kernel void f(uint n, global const float *x) {}")
            found = inspect(pathlib.Path(directory, "out").read_bytes(), ARCH)
        self.assertEqual(columns(params_of(found, "f"), "name", "kind", "scalar", "read_only"),
                         [("n", "scalar", "u32", None), ("x", "pointer", "f32", True)])
        self.assertNotIn("has_globals", found)

    def test_a_librarys_kernels_are_described_by_symbol(self):
        args = [{".offset": 8 * i, ".size": 8, ".value_kind": "by_value"} for i in range(30)]
        hostcall = {".offset": 240, ".size": 8, ".value_kind": "hidden_hostcall_buffer"}
        code = with_notes([{".name": f"k{i}", ".args": args} for i in range(5000)],
                          [{".name": "_Z1av", ".args": [hostcall], ".uniform_work_group_size": 1}])
        first, *others = ask_compiler(ARCH, "lib.so", code, precompiled=True,
                                      by_symbol=True)["entries"]
        self.assertEqual(first, {"symbol": "_Z1av", "layout": b"",
                                 "signature": {"name": "a", "declaration": "", "params": []}})
        self.assertEqual([entry["symbol"] for entry in others],
                         sorted(f"k{i}" for i in range(5000)))
        self.assertEqual(list(struct.iter_unpack("3H", others[-1]["layout"])),
                         [(8 * i, 8, 0) for i in range(30)])
        self.assertTrue(others[-1]["silent"] and others[-1]["partial_blocks"])
        with self.assertRaisesRegex(RpcError, "5001 kernels.*load it by symbol") as caught:
            inspect(code, ARCH)
        self.assertEqual(caught.exception.status, Status.OVER_LIMIT)

    def test_another_device_is_named(self):
        for arch in "gfx908", "gfx90", "sm_90", "cpu":
            self.assert_refused(image(), arch, f"for {ARCH},", f"is {arch};")
        self.assert_refused(with_flags(0x3f | XNACK_ON), "gfx90a:xnack-", "gfx90a:xnack+")

    def test_a_generic_target_runs_on_its_members(self):
        self.assertTrue(inspect(with_flags(0x54), "gfx1101")["entries"])
        self.assert_refused(with_flags(0x51), ARCH, "gfx9-generic", ARCH)

    def test_an_unknown_processor_is_named_by_the_metadata(self):
        self.assertTrue(inspect(with_flags(0xfe), ARCH)["entries"])

    def test_damage(self):
        self.assert_refused(image()[:-1], ARCH, "cut short")
        self.assert_survives_damage(image(), ARCH)


class Bundles(CodeTest):
    @unittest.skipUnless(llvm_tool("clang-offload-bundler"), "needs clang-offload-bundler")
    def test_the_bundlers_own(self):
        with tempfile.TemporaryDirectory() as directory:
            pathlib.Path(directory, "image").write_bytes(image())
            subprocess.run(
                [llvm_tool("clang-offload-bundler"), "-type=o", "-inputs=/dev/null,image",
                 f"-targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--{ARCH}",
                 "-outputs=out"], cwd=directory, check=True)
            found = inspect(pathlib.Path(directory, "out").read_bytes(), ARCH)
        self.assertEqual(found["code"], image())
        self.assert_describes_sample(found)

    def test_the_best_entry_is_chosen(self):
        images = {target: with_flags(flags) for target, flags in {
            "gfx9-generic": 0x51, "gfx906": 0x2f, "gfx90a:xnack+": 0x3f | XNACK_ON,
            "gfx90a:xnack-": 0x3f | XNACK_OFF, "gfx908:sramecc+": 0x30 | SRAMECC_ON,
            "gfx908": 0x30 | ANY_FEATURES}.items()}
        for arch, target in {"gfx900": "gfx9-generic", "gfx906": "gfx906", "gfx908": "gfx908",
                             "gfx90a": "gfx90a:xnack-", "gfx90a:xnack+": "gfx90a:xnack+"}.items():
            self.assertEqual(inspect(bundle(images), arch)["code"], images[target], arch)
        self.assert_refused(bundle(images), "gfx1100", "gfx1100", *images)
        self.assert_refused(bundle(images), "sm_90", "sm_90", *images)

    def test_the_devices_settings_choose(self):
        images = {f"gfx90a:sramecc{ecc}:xnack{xnack}": with_flags(0x3f | ecc_flags | xnack_flags)
                  for ecc, ecc_flags in (("+", SRAMECC_ON), ("-", SRAMECC_OFF))
                  for xnack, xnack_flags in (("+", XNACK_ON), ("-", XNACK_OFF))}
        for arch, wanted in images.items():
            self.assertEqual(inspect(bundle(images), arch)["code"], wanted, arch)
            others = {target: code for target, code in images.items() if target != arch}
            self.assert_refused(bundle(others), arch, f"is {arch};")

    def test_a_label_is_not_trusted(self):
        self.assert_refused(bundle({"gfx908": image()}), "gfx908", f"for {ARCH},")

    def check_compression(self, method, compress):
        for version in 1, 2, 3:
            code = compressed_bundle(bundle({ARCH: image()}), version, method, compress)
            self.assertEqual(inspect(code, ARCH)["code"], image())
        self.assert_survives_damage(code, ARCH)

    def test_zlib(self):
        self.check_compression(0, zlib.compress)

    @unittest.skipUnless(shutil.which("zstd"), "needs the zstd program")
    def test_zstd(self):
        self.check_compression(1, zstd)

    def test_a_huge_expansion_is_refused(self):
        self.assert_refused(b"CCOB" + struct.pack("<HHQQQ", 3, 1, 32, 1 << 50, 0), ARCH, "limit")

    def test_damage(self):
        self.assert_survives_damage(bundle({ARCH: image()}), ARCH)


if __name__ == "__main__":
    if not has_compiler(ARCH):
        skip_all("hipRTC is not installed")
    unittest.main()
