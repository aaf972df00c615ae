"""`seeds.py TARGET DIRECTORY` writes the inputs that a fuzz target starts from.

`seeds.py TARGET --replay RUNS` has the target run those, and that many mutations of them.
"""
import io
import pathlib
import random
import struct
import subprocess
import sys
import tempfile
import zlib

import msgpack
import numpy

import code_objects
from compiler_child import ask_compiler
from daemon import RpcError, Status, program
from program_kinds import HEAD, KINDS, LAMBDAS, MEMBERS

SOURCE = """__device__ int table[4];
namespace ns { __global__ void k(const float *x, int n) { table[0] = x[n]; } }"""
PTX = b""".version 8.0
.target sm_80 // a comment
.address_size 64
.global .align 4 .b8 table[16] = {1, 2};
.visible .entry _ZN2ns1kILi2EEEvPKfi(.param .u64 .ptr .global x, .param .align 4 .b8 n[4])
.maxntid 64, 1, 1 { /* nothing */ ret; }
"""


def random_choices(*sizes):
    return [random.Random(seed).randbytes(size) for seed, size in enumerate(sizes)]


def frame():
    values = [[0, 1, "write", [0, [1, 2], bytes(300), {"direction": "h2d"}]], None,
              [1.5, -1, -200, 1 << 40, True, "x" * 40, {n: [] for n in range(17)}],
              [msgpack.ExtType(1, bytes(size)) for size in (1, 2, 3, 4, 8, 16)]]
    return [b"\0" + b"".join(map(msgpack.packb, values)), b"\2" + b"\x91" * 16 + b"\0",
            b"\1\xdd\xff\xff\xff\xff", b"\7\xdb\0\0\0\1x\xdf\0\0\0\1\xca\0\0\0\0\xc0"]


def ring():
    return random_choices(*[80] * 8)


def dispatch():
    return random_choices(*[100, 400] * 100)


def fatbin(ptx):
    entry = struct.pack("<HHIQIIHHI32x", 1, 0x101, 64, len(ptx), 0, 0, 0, 8, 80) + ptx
    return struct.pack("<IHHQ", 0xba55ed50, 1, 16, len(entry)) + entry


def code():
    """The first byte picks the device. A vendor's images need its compiler."""
    found = [b"\2" + PTX, b"\2" + fatbin(PTX)]
    for number, arch in enumerate(("cpu", "gfx90a", "sm_90")):
        try:
            stored = ask_compiler(arch, "seed.hip", SOURCE, portable=True)["code"]
        except RpcError as error:
            if error.status != Status.NOT_FOUND:
                raise
            continue
        files = [stored, code_objects.without_trailer(stored)]
        if arch == "gfx90a":
            bundle = code_objects.bundle({"gfx908": b"other", arch: files[1]})
            files += [bundle, code_objects.compressed_bundle(bundle, 2, 0, zlib.compress)]
        found += [bytes([number]) + file for file in files]
    return found


def cache():
    built = ask_compiler("cpu", "seed.hip", SOURCE)
    label = b"gpud cache 1\n" + bytes(32) + b"code\0seed.hip\0cpu\0"
    return [label + msgpack.packb({**built, "code": b"short, so that changes fall elsewhere"})]


def config():
    return [b"[daemon]\nadmin_group = lab\ncpu_users = ada 7\nkernel_deadline = 1.5s\n"
            b"compile_time = 2min ; why\ncompile_memory = 4G\nsocket_mode = 0660\n",
            b"# all\n[users]\ndevice_memory = 50%\npinned_memory = unlimited\nqueued_work = 1.5M\n"
            b"clients = 9\ncontexts = 2\nobjects = 100\ncompiles = 1\n",
            b"[user ada]\r\nweight = 300\nreserve_units = 8\nhigh_priority = yes\n"
            b"[context team]\ngroup = 1000\nweight = 1"]


def npy():
    def saved(array, version):
        file = io.BytesIO()
        numpy.lib.format.write_array(file, array, version)
        return file.getvalue()

    return [saved(numpy.zeros(3, "<f4"), (1, 0)), saved(numpy.zeros((), "?"), (2, 0)),
            saved(numpy.zeros((2, 1, 2), ">c8", order="F"), (3, 0)),
            saved(numpy.zeros(1, [("x", "i2")]), (1, 0))]


def text():
    return [b"\0a,b\r\n1.5,-2e3\r\n\r\n3,nan # why\n", b'\3Title\n"a";"b"\n1.234,5;"2 000"\n0,5;7',
            b"\2[[1 2 3]\n [0xff 1.0D+3 .5]]", b"\1,x,y\n0,1,2\n1,3,4\n",
            b"\0" + "\u22121\t2\n".encode("utf-16"), b'\3"a" "b"\n"1" NA 2\n"2" 3 4\n',
            b'\0,2019,2020\n0,,2.5\n1,3,\n', b"\0# a b\n (1+2j)  (3e1-4j)\n",
            b'\x80"a\nb"\n1\n""\n']


def records():
    def saved(dtype, order="C"):
        file = io.BytesIO()
        numpy.save(file, numpy.zeros((2, 2), dtype, order))
        return b"\0" + file.getvalue()

    return [saved("i2,>f8"), saved(numpy.dtype("u1,c8", align=True), "F"), saved("f4,f4"),
            saved([(("title", "a"), "V2", (2, 3)), ("b", [("c", "?"), ("d", "i4")], (2,))])]


def octave():
    return [b"\0# name: a\n# type: complex matrix\n# rows: 1\n# columns: 2\n (1,2) (NA,-4)\n",
            b"\1# name: a\n# type: scalar\n3\n\n\n"
            b"# name: b\n# type: int32 matrix\n# ndims: 3\n 2 1 2\n  1\n  2\n  3\n  4\n"]


def png():
    def chunk(kind, data):
        return struct.pack(f">I4s{len(data)}sI", len(data), kind, data, zlib.crc32(kind + data))

    def picture(depth, colours, interlace, *more):
        return b"".join([b"\x89PNG\r\n\x1a\n",
                         chunk(b"IHDR", struct.pack(">IIBB2xB", 3, 2, depth, colours, interlace)),
                         *more, chunk(b"IDAT", zlib.compress(bytes(80))), chunk(b"IEND", b"")])

    return [b"\0" + picture(16, 2, 0), b"\x80" + picture(1, 0, 1),
            b"\0" + picture(4, 3, 0, chunk(b"PLTE", bytes(6)), chunk(b"tRNS", b"\1"))]


def safetensors():
    header = (b'{"__metadata__":{},"a":{"dtype":"BF16","shape":[],"data_offsets":[0,2]},'
              b'"b":{"dtype":"C64","shape":[2,1],"data_offsets":[2,18]}}')
    return [b"\1" + struct.pack("<Q", len(header)) + header + bytes(18)]


def includes():
    return [b'\xef\xbb\xbf#include "a.h"\n /* c */ # \\\ninclude <b/c.h> // d \\\r\n#include "e"',
            b'auto s = u8R"x(\n#include "no"\n)x"; int n = 1\'0 + \'\\\'\';\n"\\"" #include <f>\n',
            b"// PTX\n.version 8.0"]


def source():
    """After a line that names a kernel, or none."""
    faulty = "".join(KINDS[kind] for kind in ("unreadable_heads", "conditions", "made_by_macro"))
    named = [("", LAMBDAS), ("Typed<int>::scale", MEMBERS), ("conditions", faulty), ("k", SOURCE),
             ("", '#define A(x) \\\n asm("{ mov.u32 %0, %laneid; }" : "=f"(x))\n'
                  "__global__ void k(float x) { A(x); }")]
    return [f"{name}\n{text.replace(HEAD, '')}".encode() for name, text in named]


def printf():
    def item(value):
        if isinstance(value, bytes):
            return struct.pack("<Q", len(value) << 8 | 2) + value + bytes(-len(value) % 8)
        if isinstance(value, float):
            return struct.pack("<Qd", 8 << 8 | 1, value)
        return struct.pack("<Qq", 8 << 8, value)

    return [b"".join(map(item, record)) for record in (
        [b"n=%-5d %#llx %hhu%%\n", -3, 255, 300], [b"%*.*f %+e %a", 9, 2, 1e300, -0.5, 3.0],
        [b"%.3s|%8s|%c %p %n", b"abcdef", b"12345678", 65, 4096, 1], [b"plain"])]


def option():
    """After a byte that picks the command: 1 is launch and 5 is conv."""
    return [b"\1-grid=4,4", b"\1-gri", b"\1DN=1", b"\1std=c++20", b"\1wO2", b"\1w=1", b"\1-",
            b"\5n=4", b"\5-in_h", b"\x8dI", b"\x8d-threads", b"\x8dfpin-macro"]


def expression():
    """The expression, then the texts of A, N, nx and block."""
    return [b"4096/A+ceil(N/3)*floor(-nx/7)\n0x10u\n1e3\nA*N-1\n16x16",
            b"NxNx2,nxxA\n(1<<4)/3\n-2.0", b"block.y%7>>1\nN\nA\n\nA,N",
            b"1.5K*(2+block)\n1\n2\n3\n4", b"18446744073709551615-1"]


def setting():
    return [b"4096", b"1.5GiB", b"1e3k", b"250ms", b"0x10min", b"7 (a) b) S 1" + b" 20" * 19]


def cc():
    """After a byte that picks a command line, an object or a bundle."""
    module = b"BC\xc0\xde1234"
    name = b"gpud-amdgcn-amd-amdhsa--wave64"
    return [b"\0-x hip 'a b.c' -o\"c\\\"\" -mllvm -amdgpu-x --offload-arch=gfx90a,gfx1100 -lm -L",
            b"\0" + "-c \\\r\n é.hip".encode("utf-16"), b"\0\xef\xbb\xbf-c a.cu",
            b"\0--wave-size=32 --genco -MF d -Xarch_gfx90a -g - a.o",
            b"\1x__GPUD_RELOCATABLE_CODE_1__" + struct.pack("<QQ", 8, 8) + 2 * module,
            b"\2__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<4Q", 1, 86, 8, len(name)) + name + module]


def devices():
    return [b"2,1,1,7", b"GPU-0123,gpu-01-", b"0000:c1:00.0",
            b"GPU-8932f937-d72c-4106-c12f-20bd9faed9f6"]


def snapshot():
    """Steps, and then as many bytes that take the place of what those have saved."""
    return [bytes(range(24)) + struct.pack("<3Q", 1, 2, 3), b"\0\1\3" * 8 + bytes(24),
            b"\1\2\2" * 4 + struct.pack("<Q", 4) + b"\x81\xa1a\1"]


def convolution():
    return [bytes(120), b"\x01" + bytes(150), bytes([0, 1] * 60)]


TARGETS = {target.__name__: target
           for target in (frame, ring, dispatch, code, cache, config, npy, text, includes, source,
                          printf, option, convolution, records, octave, png, safetensors, cc,
                          expression, setting, devices, snapshot)}


def write(target, directory):
    directory.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(TARGETS[target]()):
        (directory / f"seed-{number}").write_bytes(seed)


def replay(target, runs):
    with tempfile.TemporaryDirectory() as name:
        write(target, pathlib.Path(name))
        files = sorted(pathlib.Path(name).iterdir())
        subprocess.run([program(f"fuzz-{target}"), f"-runs={runs}", *files], check=True)


if __name__ == "__main__":
    if sys.argv[2] == "--replay":
        replay(sys.argv[1], sys.argv[3])
    else:
        write(sys.argv[1], pathlib.Path(sys.argv[2]))
