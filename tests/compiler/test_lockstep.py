"""Kernels that count on a wave's lockstep, or on a GPU's arithmetic and alignments."""
import math
import pathlib
import random
import struct
import unittest

from daemon import DEVICE, Daemon
from daemon_case import Case, upload

SOURCE = (pathlib.Path(__file__).parent / "lockstep.hip").read_text()
INDEPENDENT = (pathlib.Path(__file__).parent / "independent.hip").read_text()
on_the_cpu = unittest.skipUnless(DEVICE.startswith("cpu"), "GPUs differ in this")
IS_AMD = DEVICE.startswith("hip")
not_on_amd = unittest.skipIf(IS_AMD, "on AMD, no lane can wait for another")


def numbers(count):
    return [random.randrange(1, 10000) for _ in range(count)]


def saturated(real, bits, is_signed):
    least, most = (-2**(bits - 1), 2**(bits - 1) - 1) if is_signed else (0, 2**bits - 1)
    return 0 if math.isnan(real) else int(max(least, min(most, real)))


def wrapped(number, bits, is_signed=True):
    half = 2**(bits - 1) * is_signed
    return (number + half) % 2**bits - half


class Lockstep(Case):
    device, options = DEVICE, ["-O3"]

    @classmethod
    def setUpClass(cls):
        daemon = Daemon(devices=[cls.device]).__enter__()
        cls.addClassCleanup(daemon.__exit__, None)
        cls.client = daemon.connect()
        cls.addClassCleanup(cls.client.close)
        cls.wave = cls.client.call("device_info")["wave_size"]
        cls.module = cls.client.create("compile", SOURCE, options=cls.options)
        cls.independent = cls.client.create("compile", INDEPENDENT, options=cls.options)

    def run_on(self, name, values, block, *arguments, code="i", grid=1, **options):
        """The kernel's first parameter gets the values. Returns what has become of them."""
        layout = struct.Struct(f"{len(values)}{code}")
        buffer = upload(self.client, layout.pack(*values))
        module = self.independent if f" {name}(" in INDEPENDENT else self.module
        self.client.notify("launch", 0, self.client.create("kernel", module, name),
                           [[buffer, 0], *arguments], grid=grid, block=block, **options)
        return list(layout.unpack(self.client.call("read", 0, buffer, layout.size)))

    def test_a_reduction_through_volatile_memory(self):
        values = numbers(64)
        for name in "reduce_shared", "reduce_global":
            self.assertEqual(self.run_on(name, values, 64)[0], sum(values), name)

    @on_the_cpu
    def test_exchange_through_plain_memory(self):
        values = numbers(32)
        self.assertEqual(self.run_on("rotate_shared", values, 32, 5), values[-5:] + values[:-5])
        self.assertEqual(self.run_on("reverse_in_place", values, 32), values[::-1])
        self.assertEqual(self.run_on("scan_in_helper", values, 32),
                         [sum(values[:i + 1]) for i in range(32)])
        self.assertEqual(self.run_on("overwrite_one", values, 32), [0] * 7 + [values[0]] + [0] * 24)

    @on_the_cpu
    def test_exchange_between_strided_elements(self):
        values = numbers(65)
        self.assertEqual(self.run_on("sum_in_growing_strides", values, 32)[0], sum(values[:64]))
        self.assertEqual(self.run_on("take_from_next_pair", values, 32)[1::2],
                         [value + 1 for value in values[2:64:2]] + values[64:])

    @on_the_cpu
    def test_lanes_that_update_one_word_all_read_it_first(self):
        values = numbers(4)
        self.assertEqual(self.run_on("add_two", values, [4, 2, 4]), [x + 2 for x in values])

    @on_the_cpu
    def test_loops_made_of_gotos(self):
        rounds = [random.randrange(4) for _ in range(32)]
        inside = [sum(sum(n > r for n in rounds) for r in range(own)) for own in rounds]
        self.assertEqual(self.run_on("jump_about", rounds, 32), [100 * n + 32 for n in inside])

    def test_atomics_go_an_instruction_at_a_time(self):
        got = self.run_on("take_two_tickets", [0] * 65, 32)
        self.assertEqual(sorted(got[1:33]) + sorted(got[33:]), list(range(64)))

    def test_waves_wait_for_later_ones(self):
        for way in range(5):
            got = self.run_on("waves_take_turns", [0] * 8, 4 * self.wave, way)
            self.assertEqual(got, [3, 2, 1, 0] + [self.wave] * 4, way)

    def test_blocks_wait_for_earlier_ones(self):
        values = numbers(200)
        self.assertEqual(self.run_on("chain_blocks", [0] + values, 64, grid=200)[1:],
                         [sum(values[:i + 1]) for i in range(200)])

    @not_on_amd
    def test_every_thread_takes_a_lock(self):
        for way in range(3):
            self.assertEqual(self.run_on("count_under_lock", [0] * 4, 70, way, grid=3)[2:],
                             [210, 210], way)

    @not_on_amd
    def test_a_lane_waits_for_one_in_another_branch(self):
        self.assertEqual(self.run_on("hand_over", [0, 0, 0], 2), [1, 1, 1])

    @not_on_amd
    def test_the_lanes_of_a_mask_meet_in_different_branches(self):
        values = numbers(32)
        self.assertEqual(self.run_on("meet_across_branches", values, 32),
                         [values[i ^ 1] + values[i ^ 3] for i in range(32)])

    def test_conversions_saturate(self):
        reals = [1e10, -1e10, 1e30, -1e30, math.inf, -math.inf, -2.5, 300.5, 70000.0, 3e9]
        for real in [struct.unpack("f", struct.pack("f", x))[0] for x in reals]:
            whole = [saturated(real, bits, sign) for bits in (32, 64) for sign in (True, False)]
            narrow = [wrapped(saturated(real, 32, sign), bits, sign)
                      for bits in (8, 16) for sign in (True, False)]
            # AMD's compiler saturates only to 32 bits, and NVIDIA's does not narrow the result.
            kept = slice(4, 6) if IS_AMD else slice(0 if DEVICE.startswith("cpu") else 4, 8)
            wanted = [wrapped(x, 64) for x in narrow + whole][kept]
            got = self.run_on("convert", [0] * 16, 1, real, real, code="q")
            self.assertEqual((got[kept], got[8:][kept]), (wanted, wanted), real)
        self.assertEqual(self.run_on("convert", [1] * 16, 1, math.nan, 0.0, code="q")[:6], [0] * 6)

    @on_the_cpu
    def test_constants_and_vectors_saturate_too(self):
        most = 2**31 - 1
        self.assertEqual(self.run_on("convert_otherwise", [1] * 12, 1, 1e10, code="q"),
                         [most, 0, 2**63 - 1, 44, -most - 1, most, most, -most - 1, 0, 2**15 - 1,
                          most, 0])

    @on_the_cpu
    def test_no_integer_operation_is_undefined(self):
        self.assertEqual(self.run_on("divide_and_shift", [1] * 8, 1, 0, -1, -2**31),
                         [-1, 7, -2**31, 0, 2, 2, 1, -1])

    def test_reals_are_fused_and_ordered(self):
        near_one = 1 + 2**-12
        got = self.run_on("reals", [near_one, -1.0, math.nan, 0.0, -0.0, 0.0, 0.0], 1, code="f")
        self.assertEqual(got, [near_one**2 - 1, -1, -1, 0, 0, 0, 0])
        if not IS_AMD:  # its emulator takes either zero
            self.assertEqual([math.copysign(1, zero) for zero in got[3:]], [-1, -1, 1, 1])

    def test_declared_alignments_hold(self):
        self.assertEqual(self.run_on("misalignments", [1] * 5, 3, -1, shared_bytes=64), [0] * 5)

    @on_the_cpu
    def test_larger_alignments_hold(self):
        self.assertEqual(self.run_on("large_misalignments", [1] * 4, 3, -1, bytes(512)), [0] * 4)


@unittest.skipUnless(DEVICE == "cpu", "only the CPU device has a choice of wave sizes")
class WideAndUnoptimized(Lockstep):
    device, options = "cpu,wave=64", ["-O0"]


if __name__ == "__main__":
    unittest.main()
