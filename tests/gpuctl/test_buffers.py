"""`buffer`, and shared:NAME as an argument."""

import os
import pwd
import unittest

import numpy as np
from gpuctl_case import DaemonTest


class Buffers(DaemonTest):
    def buffer(self, line, **options):
        return self.gpuctl("buffer", *line.split(), **options)

    def fetched(self, name):
        self.buffer(f"get {name} got.npy")
        return np.load(self.directory / "got.npy")

    def listed(self):
        return {share["name"]: share for share in self.json("buffer", "ls")["buffers"]}

    def publish(self, name, data, **options):
        """As another program would, for the rest of the test."""
        client = self.daemon.connect(context="scratch")
        self.addCleanup(client.close)
        buffer = client.create("alloc", len(data))
        client.call("write", 0, [buffer, 0], data)
        client.call("publish", buffer, name, **options)

    def test_arrays_keep_their_type_and_shape(self):
        for index, (dtype, shape) in enumerate([("f4", (3, 5)), ("i2", (7,)), ("f8", ()),
                                                ("c8", (2, 3)), ("u1", (0, 4))]):
            with self.subTest(dtype):
                array = np.asarray(100 * self.random.random(shape)).astype(dtype)
                np.save(self.directory / "in.npy", array)
                self.buffer(f"put array{index} @in.npy")
                self.assert_same(self.fetched(f"array{index}"), array)
        shown = self.listed()["array0"]
        self.assertEqual(shown, {
            "id": shown["id"], "uid": os.getuid(), "user": pwd.getpwuid(os.getuid()).pw_name,
            "container": None, "read_only": False,
            "name": "array0", "device": self.json("devices")["devices"][0]["id"], "size": 60,
            "context": "scratch", "kind": "device", "persistent": True, "label": "f32 3x5"})

    def test_an_isolated_client_can_only_open_a_buffer(self):
        self.buffer("put w f32:1 --context x")
        self.assertEqual(self.gpuctl("buffer", "get", "w", "--isolate").stdout, "1\n")
        message = self.gpuctl("buffer", "rm", "w", "--context=x", "--isolate", status=1).stderr
        self.assertRegex(message, "this client is isolated.*; it is in context 'x' on")
        self.assertNotIn("nothing is published", message)
        self.gpuctl("buffer", "rm", "--id", str(self.listed()["w"]["id"]))
        self.assertNotIn("w", self.listed())

    def test_launches_work_in_place(self):
        y = self.random.integers(0, 1000, (2, 3)).astype(np.float32)
        np.save(self.directory / "y.npy", y)
        self.buffer("put sum @y.npy")
        line = "saxpy --threads 6 n=6 a=2 x=range:6 y=shared:sum"
        self.launch(line)
        expected = y + 4 * np.arange(6, dtype=np.float32).reshape(2, 3)
        self.assert_same(self.saved(line, "y"), expected)
        self.assert_same(self.fetched("sum"), expected)

    def test_a_name_is_replaced_only_when_asked(self):
        self.buffer("put pair i32:1,2")
        self.assertIn("--replace", self.buffer("put pair u8:3", status=1).stderr)
        self.assertIn("300", self.buffer("put pair u8:300 --replace", status=1).stderr)
        self.assertEqual(self.buffer("get pair").stdout, "1\n2\n")
        self.buffer("put pair u8:3 --replace")
        self.assertEqual(self.json("buffer", "get", "pair")["printed"]["pair"]["values"], [3])
        self.buffer("rm pair")
        self.assertNotIn("pair", self.listed())
        self.assertIn("gpuctl: nothing is published", self.buffer("rm pair", status=1).stderr)

    def test_misfits_are_refused(self):
        self.buffer("put ints i32:range:3")
        self.buffer("put reals f32:range:3")
        self.buffer("put far f32:1 --context elsewhere")
        self.buffer("put far f32:2 --context yonder")
        self.refused("keep_f32 shared:ints", "'x'", "holds i32, not f32")
        self.refused("keep f32:shared:ints", "holds i32, not f32")
        self.refused("keep_float4 shared:reals", "16-byte")
        self.refused("unnamed shared:ints null", "for pointers")
        self.refused("keep_f32 shared:far", "'far'", "elsewhere")
        self.buffer("get far far.npy", status=1)
        self.assertEqual(self.files(), {})

    def test_an_unlabelled_buffer_takes_the_type_that_is_asked(self):
        data = self.random.random(8, np.float32)
        self.publish("plain", data.tobytes(), label="frame 7")
        self.assert_same(self.saved("keep_float4 shared:plain"), data.reshape(2, 4))
        self.assert_same(self.fetched("plain"), data.view(np.uint8))
        self.assert_same(self.fetched("plain --type i64"), data.view(np.int64))
        self.publish("odd", bytes(6), label="u16 9x9")
        self.assert_same(self.fetched("odd"), np.zeros(3, np.uint16))

    def test_names_stay_text(self):
        self.publish("a\x1b[2J\nb", b"x", label="\x1b[H")
        self.assertRegex(self.buffer("ls").stdout, r"a\\x1b\[2J\\x0ab .* \\x1b\[H\n")
        self.assertEqual(self.listed()["a\x1b[2J\nb"]["label"], "\x1b[H")


if __name__ == "__main__":
    unittest.main()
