"""A checked connection names each kind of mistake, and passes kernels that only look wrong."""

import os
import pathlib
import random
import re
import struct
import unittest
import unittest.mock

from compiler_child import ask_compiler
from daemon import DEVICE, RpcError, Status
from daemon_case import SharedDaemonCase, upload

HERE = pathlib.Path(__file__).resolve().parent
WRONG = (HERE / "wrong.hip").read_text()
RIGHT = (HERE / "right.hip").read_text()
GRID, BLOCK = 3, 64
THREAD = r"thread \((\d+),0,0\) of block \((\d+),0,0\)"
on_cpu = unittest.skipUnless(DEVICE.startswith("cpu"), "only the CPU device looks for these")


def line(mark):
    [number] = [number for number, text in enumerate(WRONG.splitlines(), 1)
                if text.endswith(f"// @{mark}")]
    return f"wrong.hip:{number}"


class CheckCase(SharedDaemonCase):
    source, name = WRONG, "wrong.hip"

    def setUp(self):
        self.client = self.connect(check=True)
        self.module = self.client.create("compile", self.source.encode(), name=self.name)
        self.out = self.alloc(4 * GRID * BLOCK)

    def alloc(self, size, **options):
        return [self.client.create("alloc", size, **options), 0]

    def address(self, buffer):
        return self.client.call("buffer_address", buffer)

    def words(self, buffer, count):
        return list(struct.unpack(f"{count}i", self.client.call("read", 0, buffer, 4 * count)))

    def launch(self, kernel, *arguments, grid=GRID, block=BLOCK, stream=0, **options):
        self.client.notify("launch", stream, self.client.create("kernel", self.module, kernel),
                           arguments, grid=grid, block=block, **options)

    def passes(self, *launch, **options):
        self.launch(*launch, **options)
        self.client.call("wait_all")

    def findings(self):
        with self.assertRaises(RpcError) as caught:
            self.client.call("wait_all")
        self.assertEqual(caught.exception.status, Status.OVERRUN, caught.exception.message)
        return caught.exception.message

    def finding(self, *launch, **options):
        self.launch(*launch, **options)
        text = self.findings()
        self.assertNotIn("\n", text)
        return text


class Addresses(CheckCase):
    def assert_bounded(self, kernel, arguments, length, verb, what, *more, mark=None, **options):
        """The kernel's culprit may use the first and the last of `length` words, and no other."""
        culprit = random.randrange(GRID * BLOCK)
        for index in 0, length - 1:
            self.passes(kernel, *arguments, culprit, index, *more, **options)
        # A GPU's pointers to its shared and local memory have 32 bits.
        is_wide = DEVICE.startswith("cpu") or "buffer" in what
        beyond = random.randrange(1, 2**40 if is_wide else 2**20)
        for index in length, length + beyond, -1, -beyond:
            distance = (f"{-4 * index} bytes before the start" if index < 0 else
                        f"{4 * (index + 1 - length)} bytes past the end")
            text = self.finding(kernel, *arguments, culprit, index, *more, **options)
            self.assertEqual(
                text.partition(" (called from")[0],
                f"{line(mark or kernel)}: kernel '{kernel}' {verb} {distance} of {what}, which has "
                f"{4 * length} bytes; thread ({culprit % BLOCK},0,0) of block "
                f"({culprit // BLOCK},0,0) {verb} 4 bytes at offset {4 * index}")
        return text

    def test_reads_writes_and_atomics_stay_in_their_buffer(self):
        for host in False, True:
            length = random.randrange(1, 2000)
            x = self.alloc(4 * length, host=host)
            what = f"buffer {x[0]} (parameter 'x')"
            self.assert_bounded("write_at", [x], length, "wrote", what)
            self.assert_bounded("read_at", [x, self.out], length, "read", what)
            self.assert_bounded("add_at", [x], length, "atomically wrote", what)

    def test_a_pointer_is_followed_through_calls_structs_and_memory(self):
        length = random.randrange(1, 2000)
        x = self.alloc(4 * length)
        named = f"buffer {x[0]} (parameter 'x')"
        text = self.assert_bounded("write_in_helper", [x], length, "wrote", named, mark="put")
        self.assertTrue(text.endswith(f"(called from {line('write_in_helper')})"), text)
        self.assert_bounded("read_in_recursion", [x, self.out], length, "read", named, 2,
                            mark="descend")
        self.assert_bounded("write_in_struct", [{"length": length, "data": x}], length, "wrote",
                            f"buffer {x[0]} (parameter 'v.data')")
        for _ in range(random.randrange(40)):
            self.alloc(random.randrange(100))
        table = [upload(self.client, struct.pack("Q", self.address(x))), 0]
        self.assert_bounded("write_in_table", [table], length, "wrote", f"buffer {x[0]}")

    def test_arrays_and_variables_have_bounds_too(self):
        self.assert_bounded("write_static", [self.out], 64, "wrote", "shared array 'tile'")
        self.assertEqual(self.words(self.out, GRID * BLOCK), [2] * GRID * BLOCK)
        length = random.randrange(1, 2000)
        self.assert_bounded("write_dynamic", [], length, "wrote", "dynamic shared array 'pool'",
                            shared_bytes=4 * length)
        self.assert_bounded("write_variable", [], 10, "wrote", "variable 'counts'")
        self.assert_bounded("read_constant", [self.out], 6, "read", "variable 'weights'")
        self.assert_bounded("read_local", [self.out], 12, "read", "a local variable")
        for which, name in (0, "front"), (2, "back"):
            self.passes("write_double_buffer", which, 6, block=1)
            self.assertIn(f"4 bytes past the end of shared array '{name}'",
                          self.finding("write_double_buffer", which, 7, block=1))

    def test_a_jump_into_another_buffer_is_found_and_changes_nothing(self):
        a, b = self.alloc(400), self.alloc(400)
        jump = (self.address(b) - self.address(a)) // 4
        self.assertIn(f"of buffer {a[0]} (parameter 'a')",
                      self.finding("write_either", a, b, 0, jump))
        self.assertIn(f"of buffer {b[0]} (parameter 'b')",
                      self.finding("write_either", a, b, 1, -jump))
        self.assertEqual(self.words(a, 100) + self.words(b, 100), [0] * 200)

    def test_all_three_dimensions_are_named(self):
        self.assertIn("thread (0,2,1) of block (0,1,0)",
                      self.finding("write_corner", self.out, grid=[2, 3, 1], block=[4, 3, 2]))

    def test_a_copy_must_fit_whole(self):
        whole, short = self.alloc(20), self.alloc(19)
        self.passes("copy_record", whole, self.out, grid=1, block=1)
        self.assertIn("wrote 1 byte past", self.finding("copy_record", short, whole, block=1))
        self.assertIn("read 1 byte past", self.finding("copy_record", whole, short, block=1))

    def test_a_null_or_wild_pointer_is_no_fault(self):
        self.assertIn("wrote through a null pointer (parameter 'x')",
                      self.finding("write_at", None, 0, 5))
        table = [upload(self.client, struct.pack("Q", 0x123456789000)), 0]
        self.assertIn("the pointer 0x123456789000, which points into no buffer",
                      self.finding("write_in_table", table, 0, 0))
        self.assert_usable(self.client)

    def test_a_loop_that_would_have_faulted_ends(self):
        self.assertRegex(self.finding("walk_for_ever", self.alloc(8), self.out, grid=1, block=32),
                         f"^{line('walk_for_ever')}: .* read at least")

    def test_a_freed_buffer_is_named_even_after_more_allocations(self):
        x = self.alloc(400)
        table = [upload(self.client, struct.pack("Q", self.address(x))), 0]
        self.launch("write_in_table", table, 0, 0)
        self.client.call("free", x[0])
        self.client.call("wait_all")
        for _ in range(3):
            self.assertRegex(self.finding("write_in_table", table, 0, 0),
                             f"^{line('write_in_table')}: .* buffer {x[0]} after it was freed")
            self.alloc(400)

    def test_a_graph_keeps_a_freed_buffer_valid(self):
        x, stream = self.alloc(400), self.client.create("stream_create")
        self.client.call("capture_begin", stream)
        self.launch("write_at", x, 0, 99, stream=stream)
        graph = self.client.create("capture_end", stream)
        self.client.call("free", x[0])
        self.client.call("graph_launch", stream, graph)
        self.client.call("wait_all")

    def test_a_misaligned_access_is_found(self):
        x = self.alloc(64)
        self.passes("read_vector", x, self.out, 16)
        self.assertRegex(self.finding("read_vector", x, self.out, random.choice([4, 8, 12])),
                         rf"^{line('read_vector')}: .* misaligned .* \(parameter 'bytes'\).* of 16")
        self.passes("write_shared_word", 60)
        self.assertRegex(self.finding("write_shared_word", random.choice([1, 2, 3])),
                         f"^{line('write_shared_word')}: .* misaligned .* shared array 'bytes'")

    def test_a_cast_of_an_element_needs_its_types_alignment(self):
        marks = "cast_word", "cast_written", "cast_read"
        offsets = [4 * random.randrange(15) for _ in marks]
        self.passes("cast_elements", self.out, *offsets)
        for i, mark in enumerate(marks):
            with self.subTest(mark):
                wrong = [*offsets[:i], offsets[i] + random.choice([1, 2, 3]), *offsets[i + 1:]]
                self.assertRegex(self.finding("cast_elements", self.out, *wrong),
                                 f"^{line(mark)}: .* misaligned .* shared array")

    def test_another_stream_and_an_unchecked_client_are_not_concerned(self):
        x, good = self.alloc(400), self.client.create("stream_create", non_blocking=True)
        self.launch("write_at", x, 0, 100)
        self.launch("write_at", x, 0, 99, stream=good)
        self.client.call("stream_wait", good)
        self.findings()
        self.client = self.connect()
        self.module = self.client.create("compile", self.source.encode(), name=self.name)
        self.passes("count_in_global", self.alloc(4))


class Heap(CheckCase):
    """A source of its own, since one that allocates may use pointers into no buffer."""
    name, source = "heap.hip", """extern "C" __global__ void use(int *out, int early) {
        for (int round = 0; round < 3; round++) {
            int *own = new int[4];
            own[round] = round;
            if (round == early)
                delete[] own;
            *out += own[round];
            if (round != early)
                delete[] own;
        }
    }"""

    def test_a_kernel_must_not_use_a_block_that_it_has_freed(self):
        self.passes("use", self.out, 3, grid=1, block=1)
        self.assertEqual(self.words(self.out, 1), [3])
        self.assertRegex(self.finding("use", self.out, random.randrange(3), grid=1, block=1),
                         "^heap.hip:7: .* read a block from malloc after it was freed")


@on_cpu
class Hazards(CheckCase):
    def test_a_race_in_shared_memory_names_both_threads_and_lines(self):
        for kernel, block in [("forget_barrier", 128), ("forget_second_barrier", 128),
                              ("volatile_across_waves", 128), ("rotate_in_wave", 8),
                              ("clear_during_atomics", 128)]:
            text = self.finding(kernel, self.out, grid=1, block=block)
            self.assertIn("has a race in shared", text)
            self.assertEqual(set(re.findall(r"wrong.hip:\d+", text)),
                             {line(f"{kernel}_read"), line(f"{kernel}_write")})
            first, second = (int(thread) for thread, _ in re.findall(THREAD, text))
            self.assertNotEqual(first, second)
            if "'tile'" in text:
                self.assertEqual(first + second, 127)

    def test_a_plain_update_by_many_threads_is_a_race(self):
        for kernel in ("write_own_number", "count_in_shared", "count_in_volatile",
                       "count_in_global", "keep_largest"):
            self.passes(kernel, self.alloc(4), grid=1, block=1)
            for block in 2, random.randrange(3, 1025):
                self.assertRegex(self.finding(kernel, self.alloc(4), grid=1, block=block),
                                 f"^{line(kernel)}: kernel '{kernel}' has a race in ")

    def test_many_threads_must_not_store_different_values_to_a_word(self):
        for kernel, grid, block in ("store_own_number", 1, 2), ("forget_block_index", 2, 1):
            self.passes(kernel, self.out, grid=block, block=grid)
            text = self.finding(kernel, self.out, grid=grid, block=block)
            self.assertRegex(text, f"^{line(kernel)}: .* a race .* wrote different values")
            self.assertEqual(len(set(re.findall(THREAD, text))), 2)

    def test_blocks_race_with_each_other(self):
        total = self.alloc(4)
        for _ in range(2):
            self.passes("count_blocks", total, grid=1)
        text = self.finding("count_blocks", total, grid=2)
        self.assertIn(f"buffer {total[0]} (parameter 'total')", text)
        self.assertEqual(set(re.findall(THREAD, text)), {("0", "0"), ("0", "1")})

    def test_shared_memory_must_be_written_first(self):
        count = random.randrange(128)
        self.passes("read_unset", self.out, 128, grid=1, block=128)
        text = self.finding("read_unset", self.out, count, grid=1, block=count + 1)
        self.assertEqual(text, f"{line('read_unset')}: kernel 'read_unset' read uninitialized "
                         f"memory in shared array 'tile': thread ({count},0,0) of block (0,0,0) "
                         "read 4 bytes that nothing wrote")
        self.passes("reduce_unset", self.out, 128, grid=1, block=128)
        self.assertRegex(self.finding("reduce_unset", self.out, 127, grid=1, block=128),
                         rf"^{line('reduce_unset')}: .* uninitialized .* thread \(63,0,0\)")
        for kernel in ("set_in_first_block", "add_to_unset", "branch_on_unset", "copy_unset",
                       "print_unset"):
            self.assertRegex(self.finding(kernel, self.out, grid=9, block=1, shared_bytes=4),
                             f"^{line(kernel)}: .* uninitialized")

    def test_every_thread_that_goes_on_must_reach_a_barrier(self):
        count = random.randrange(1, 128)
        for kernel in ("skip_barrier", "loop_unevenly", "barrier_in_last_branch",
                       "barrier_in_last_loop", "barrier_in_helper"):
            self.passes(kernel, self.out, 128, grid=1, block=128)
            text = self.finding(kernel, self.out, count, grid=1, block=128)
            self.assertRegex(text, f"^{line(kernel)}: .* a barrier that not all threads reach")
            waiter, other = (int(thread) for thread, _ in re.findall(THREAD, text))
            self.assertTrue(waiter < count <= other, text)
        text = self.finding("two_barriers", self.out, count, grid=1, block=128)
        self.assertEqual(set(re.findall(r"wrong.hip:\d+", text)),
                         {line("two_barriers_first"), line("two_barriers_second")})


class CorrectKernels(CheckCase):
    source, name = RIGHT, "right.hip"

    def test_they_pass_with_the_right_result(self):
        kernels = re.findall(r"^KERNEL\((\w+)\)", RIGHT, re.MULTILINE)
        self.assertGreater(len(kernels), 10)
        for kernel in kernels:
            with self.subTest(kernel):
                grid = random.randrange(2, 9)
                numbers = [random.randrange(-1000, 1000) for _ in range(128 * grid)]
                x = [upload(self.client, struct.pack(f"{len(numbers)}i", *numbers)), 0]
                total = self.alloc(4)
                self.passes(kernel, x, total, self.alloc(32), grid=grid, block=128)
                self.assertEqual(self.words(total, 1), [sum(numbers)])


class OtherTargets(unittest.TestCase):
    def build(self, arch, name, source):
        try:
            return ask_compiler(arch, name, source, checked=True)
        except RpcError as error:
            if error.status == Status.UNSUPPORTED or "is not installed" in error.message:
                self.skipTest(error.message)
            raise

    @unittest.mock.patch.dict(os.environ, GPUD_CLANG="/nonexistent/clang++")
    def test_without_clang_a_gpu_is_left_with_guards_and_the_log_says_so(self):
        for arch in "sm_90", "gfx90a":
            with self.subTest(arch):
                built = self.build(arch, "k.hip", "__global__ void k(int *x) { *x = 1; }")
                self.assertTrue(built["code"])
                self.assertFalse(built.get("is_checked"))
                self.assertRegex(built["log"], "k.hip: warning: only writes next to a buffer are "
                                 "checked.*/nonexistent/clang")

    def test_checked_code_builds_for_gpus(self):
        for arch in "sm_90", "gfx90a":
            with self.subTest(arch):
                built = self.build(arch, "wrong.hip", WRONG)
                self.assertTrue(built.get("is_checked"), built["log"])
                self.assertIn(line("write_at"), built["check_names"])
                self.assertEqual([entry for entry in built["entries"] if entry.get("problem")], [])


if __name__ == "__main__":
    unittest.main()
