"""Archives, text, pictures and pipes. The data goes through `buffer`, which compiles nothing."""

import io
import subprocess
import unittest

import numpy as np
import png
from fixture import GPUCTL, DaemonTest


class FormatTest(DaemonTest):
    def put(self, value, **options):
        return self.gpuctl("buffer", "put", "b", *value.split(), "--replace", **options)

    def read(self, value, **options):
        self.put(value, **options)
        return np.load(io.BytesIO(self.execute("buffer", "get", "b", "-", encoding=None).stdout))

    def assert_refused(self, value, *phrases):
        message = self.put(value, status=1).stderr
        for phrase in phrases:
            self.assertIn(phrase, message)


class Archives(FormatTest):
    def test_members_packed_or_not(self):
        arrays = {"x": self.random.random((700, 801), np.float32), "née": np.arange(5, dtype=">i2"),
                  "f": np.asfortranarray(self.random.random((30, 20, 3))), "none": np.zeros(0, "?")}
        for save in (np.savez, np.savez_compressed):
            save(self.folder / "all.npz", **arrays)
            for name, array in arrays.items():
                self.assert_same(self.read(f"@all.npz:{name}"),
                                 array.astype(array.dtype.newbyteorder("<")))

    def test_a_member_needs_a_name_unless_it_is_alone(self):
        np.savez(self.folder / "one.npz", np.int8([1, 2]))
        self.assert_same(self.read("@one.npz"), np.int8([1, 2]))
        np.savez(self.folder / "two.npz", weights=np.ones(2), bias=np.ones(2))
        self.assert_refused("@two.npz", "several", "weights, bias")
        self.assert_refused("@two.npz:weigths", "did you mean 'weights'?")

    def test_damage_is_found(self):
        np.savez(self.folder / "x.npz", x=self.random.random(1000))
        good = (self.folder / "x.npz").read_bytes()
        for content, phrase in [(good[:-30], "no whole .npz"),
                                (good[:4000] + bytes([good[4000] ^ 1]) + good[4001:], "CRC")]:
            (self.folder / "x.npz").write_bytes(content)
            self.assert_refused("@x.npz:x", "x.npz", phrase)

    def test_members_as_arguments(self):
        x, y = self.random.integers(0, 100, (2, 50)).astype(np.float32)
        np.savez_compressed(self.folder / "d.npz", x=x, y=y, right=y + 2 * x)
        self.assert_same(self.saved("saxpy --threads 50 50 2 @d.npz:x @d.npz:y "
                                    "--expect y=d.npz:right", "y"), y + 2 * x)


class Text(FormatTest):
    def write(self, text, encoding="utf-8"):
        (self.folder / "t.csv").write_bytes(text.encode(encoding))

    def test_a_table_however_it_was_saved(self):
        table = self.random.normal(0, 1000, (4, 3)).round(2) + 0.0625

        def rows(separator, end="\n", spell=repr):
            return "".join(separator.join(map(spell, row)) + end for row in table.tolist())

        def with_comma(number):
            return repr(number).replace(".", ",")

        for text, *encoding in [
            (rows(","),), (rows(";"),), (rows("\t"),), (rows("   "),), (rows(", ", "\r\n"),),
            (rows(",", "\r"),), (rows(",").strip(),), (rows(",", ",\n"),), (rows(",", "\n\n"),),
            (rows(",", "\n,,\n"),), ("a,b,c\r\n" + rows(",", "\r\n"), "utf-8-sig"),
            ("Run 7, March\n\nx 1;x 2;x 3\n" + rows(";", spell=with_comma),),
            ("# made today\n" + rows(" ", " # fine\n"),), (rows("\t", "\r\n"), "utf-16"),
            ("größe;µ;t [s]\n" + rows(";"), "latin-1"), ("sep=;\n" + rows(";"),),
            (rows(",", spell=lambda number: f'"{with_comma(number)}"'),),
            (rows(",", spell=lambda number: f'"{number:,}"'),),
            (rows(" ", spell=lambda number: f"{number:.17E}".replace("-", "\u2212")),),
            (",a,b,c\n" + "".join(f"{i},{row}\n" for i, row in enumerate(rows(",").split())),),
        ]:
            with self.subTest(text):
                self.write(text, *encoding)
                self.assert_same(self.read("f64:@t.csv"), table)

    def test_many_numbers_and_long_lines(self):
        numbers = self.random.integers(-2**63, 2**63, (2, 5000))
        np.savetxt(self.folder / "t.txt", numbers, "%d")
        self.assert_same(self.read("i64:@t.txt"), numbers)

    def test_one_column(self):
        self.write("name,time,size\nfirst,1.5,7\nsecond,nan,8\n")
        self.assert_same(self.read("f32:@t.csv:time"), np.float32([1.5, np.nan]))
        self.assert_same(self.read("u8:@t.csv:3"), np.uint8([7, 8]))
        self.assert_refused("f32:@t.csv", "line 2", "'first'", "@t.csv:2")
        self.assert_refused("f32:@t.csv:tmie", "did you mean 'time'?")

    def test_a_column_is_found_in_numpys_commented_header(self):
        table = self.random.random((4, 3))
        for delimiter in " ", ",":
            header = "run 7\n" + delimiter.join(["time", "x", "y"])
            np.savetxt(self.folder / "t.csv", table, delimiter=delimiter, header=header)
            self.assert_same(self.read("f64:@t.csv:time"), table[:, 0])
            self.assert_same(self.read("f64:@t.csv:y"), table[:, 2])
        self.write("# the time in seconds\n1 2\n3 4\n")
        self.assert_refused("f32:@t.csv:time", "no column 'time'")

    def test_large_integers_written_as_reals_keep_their_digits(self):
        self.write("9007199254740993.0\n-4.611686018427387905e+18\n")
        self.assert_same(self.read("i64:@t.csv"), np.int64([2**53 + 1, -2**62 - 1]))
        self.write("1\n9007199254740993.5\n")
        self.assert_refused("i64:@t.csv", "line 2", "whole number")

    def test_what_is_ambiguous_or_broken_names_its_line(self):
        for text, *phrases in [
            ("1,234;5\n6;7\n", "line 1", "'1,234' is ambiguous", "--decimal"),
            ("1,05\n2,50\n", "ambiguous", "--decimal comma"),
            ("1.5;2\n3;4,5\n", "decimal point", "line 2"),
            ("1,2,3\n4,,6\n", "line 2", "column 2 is empty"),
            ("1,2,3\n4,5\n", "line 2", "2 columns"),
            ("1,2x,3\n4,5,6\n", "line 1", "'2x'"),
            ("1\n#N/A\n3\n", "line 2", "'#N/A'"),
            ("1\n2\nTotal\n", "line 3", "'Total'"),
            ("1\n1e39\n", "line 2", "f32"),
            ("a,b\n", "no numbers"), ("", "no numbers"), ("\1\2\3\4\5", "not text", "@bin:"),
        ]:
            with self.subTest(text):
                self.write(text)
                self.assert_refused("f32:@t.csv", "t.csv", *phrases)
        self.write("1,234;5\n")
        self.assert_same(self.read("f64:@t.csv --decimal comma"), np.float64([1.234, 5]))
        self.assert_same(self.read("f64:@t.csv --decimal point"), np.float64([1234, 5]))

    def test_the_parameter_gives_the_type(self):
        self.write("1;2;3;4\n5;6;7;300\n")
        self.assert_same(self.saved("keep_float4 @t.csv"),
                         np.float32([[1, 2, 3, 4], [5, 6, 7, 300]]))
        self.refused("keep_u8 @t.csv", "'x'", "line 2", "300")
        self.refused("keep_points @t.csv", "x=f32:@t.csv")


class Pictures(FormatTest):
    def picture(self, array):
        np.save(self.folder / "x.npy", array)
        self.put("@x.npy")
        self.gpuctl("buffer", "get", "b", "x.png")
        _, _, rows, _ = png.Reader(bytes=(self.folder / "x.png").read_bytes()).read()
        return np.array(list(rows)).reshape(array.shape)

    def test_pixels_are_kept(self):
        for shape, dtype in [((5, 7), "u1"), ((5, 7, 3), "u1"), ((400, 401, 4), "u1"),
                             ((3, 2), "u2")]:
            array = self.random.integers(0, np.iinfo(dtype).max, shape, dtype)
            np.testing.assert_array_equal(self.picture(array), array)

    def test_other_numbers_are_scaled(self):
        shares = self.random.random((6, 9))
        np.testing.assert_allclose(self.picture(shares), 255 * shares, atol=0.501)
        np.testing.assert_allclose(self.picture(50 * shares - 20),
                                   255 * (shares - shares.min()) / np.ptp(shares), atol=0.501)
        self.assertEqual(self.picture(np.float32([[np.nan, np.inf, 0.2]])).tolist(), [[0, 255, 51]])

    def test_a_flat_buffer_is_refused_before_the_run(self):
        self.refused("keep_f32 zeros:12 --save x=x.png", "HEIGHTxWIDTH")


class Pipes(FormatTest):
    def test_stdin_is_known_by_its_contents(self):
        array = self.random.integers(0, 100, (3, 4), np.int32)
        np.save(self.folder / "x.npy", array)
        np.savez(self.folder / "x.npz", a=array, b=array + 1)
        np.savetxt(self.folder / "x.txt", array, "%d")
        array.tofile(self.folder / "x.raw")
        for file, value in [("x.npy", "@-"), ("x.npz", "@-:a"), ("x.txt", "i32:@-"),
                            ("x.raw", "i32:@bin:-")]:
            with subprocess.Popen(["cat", self.folder / file], stdout=subprocess.PIPE) as cat:
                self.assert_same(self.read(value, stdin=cat.stdout).reshape(3, 4), array)

    def test_one_launch_feeds_the_next(self):
        (self.folder / "k.hip").write_text(
            '__global__ void k(int *x) { x[threadIdx.x] *= 3; printf("noise"); }')
        launch = ["launch", "k.hip", "--threads=4"]
        with subprocess.Popen([GPUCTL, *launch, "range:2x2", "--save=x=-"], cwd=self.folder,
                              env=self.env, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL) as first:
            done = self.gpuctl(*launch, "@-", "--save=x=csv:-", stdin=first.stdout)
        self.assertEqual(done.stdout, "0,9\n18,27\n")

    def test_source_on_stdin(self):
        done = self.gpuctl("launch", "-", "--threads=1", "2", "--print=x",
                           input="__global__ void k(int *x) { *x *= 21; }")
        self.assertEqual(done.stdout, "42\n")

    def test_stdout_is_not_garbled(self):
        self.put("u8:1")
        self.assertIn("terminal", self.on_terminal("buffer", "get", "b", "-"))
        self.assertIn("--json", self.json("buffer", "get", "b", "-", status=2)["error"]["message"])

    def test_only_a_terminal_sees_progress(self):
        with open(self.folder / "big.bin", "wb") as file:
            file.truncate(64 << 20)
        self.assertRegex(self.on_terminal("buffer", "put", "b", "f64:@big.bin", "--replace"),
                         r"% of 64.0 MiB  @big.bin.*\r\x1b\[K$")
        self.assertEqual(self.put("f64:@big.bin").stderr, "")


if __name__ == "__main__":
    unittest.main()
