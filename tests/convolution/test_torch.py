"""Every algorithm, and pooling, against PyTorch's float64 on the host."""

import sys
import unittest

from daemon import Daemon

try:
    import torch
    from torch.nn import functional
except ImportError:
    print("PyTorch is not installed")
    sys.exit(77)

# The largest difference that is allowed, over the largest element.
TYPES = {"f32": (torch.float32, 5e-4), "f16": (torch.float16, 1e-2), "bf16": (torch.bfloat16, 3e-2)}
CONVOLUTIONS = [
    ("f32", "NCHW", [4, 3, 32, 32], [64, 3, 3, 3], {"padding": [1, 1]}),
    ("f32", "NHWC", [2, 12, 15, 9], [6, 4, 3, 2], {"groups": 3, "dilation": [2, 1]}),
    ("f16", "NHWC", [2, 64, 14, 14], [32, 64, 3, 3], {"padding": [1, 1]}),
    ("bf16", "NCHW", [2, 3, 37, 30], [16, 3, 7, 7], {"padding": [3, 3], "stride": [2, 2]}),
    ("f32", "NCDHW", [2, 4, 5, 6, 7], [3, 4, 2, 3, 3], {"padding": [0, 1, 2], "stride": [1, 2, 1]}),
    ("f16", "NDHWC", [1, 8, 4, 6, 5], [8, 8, 3, 3, 3], {"padding": [1, 1, 1]}),
]


class Tensor:
    """A host tensor with the layout's strides, and its place in the daemon."""

    def __init__(self, client, type_name, layout, lengths):
        order = [("NCDHW" if len(lengths) == 5 else "NCHW").index(axis) for axis in layout]
        self.client, self.back = client, [order.index(axis) for axis in range(len(order))]
        values = 2 * torch.rand([lengths[axis] for axis in order]) - 1
        self.stored = values.to(TYPES[type_name][0])
        self.wire = {"type": type_name, "lengths": list(lengths), "layout": layout}
        self.size = self.stored.numel() * self.stored.element_size()
        self.buffer = client.create("alloc", self.size)
        client.call("write", 0, self.buffer, self.stored.view(torch.uint8).numpy().tobytes())
        client.call("stream_wait", 0)

    def read(self):
        data = bytearray(self.client.call("read", 0, self.buffer, self.size))
        stored = torch.frombuffer(data, dtype=self.stored.dtype).view(self.stored.shape)
        return stored.permute(self.back).double()


class AgainstTorch(unittest.TestCase):
    def check(self, name, output, expected):
        error = float((output.read() - expected).abs().max() / expected.abs().max())
        print(f"{name} {output.wire['type']} {output.wire['layout']}: {error:.1e}")
        with self.subTest(name, output=output.wire):
            self.assertLess(error, TYPES[output.wire["type"]][1])

    def check_convolution(self, client, form, image, filters, options):
        x, w = Tensor(client, *form, image), Tensor(client, *form, filters)
        convolve = functional.conv2d if len(image) == 4 else functional.conv3d
        expected = convolve(x.read(), w.read(), **options)
        problem = {"convolution": {"dimensions": len(image) - 2, **options}, "input": x.wire,
                   "weights": w.wire, "output": {**x.wire, "lengths": list(expected.shape)}}
        for algorithm in client.call("convolution_find", problem, 1 << 30)["algorithms"]:
            y = Tensor(client, *form, expected.shape)
            plan = client.create("convolution_plan", problem, algorithm=algorithm["name"])
            client.call("convolution_forward", 0, plan, x.buffer, w.buffer, y.buffer)
            self.check(algorithm["name"], y, expected)
            client.call("plan_destroy", plan)

    def check_pooling(self, client, form, image, mode):
        x, count = Tensor(client, *form, image), len(image) - 2
        options = {"stride": [2, 1, 2][:count], "padding": [1] * count}
        pool = getattr(functional, f"{'max' if mode == 'max' else 'avg'}_pool{count}d")
        extra = {} if mode == "max" else {"count_include_pad": mode == "average_padded"}
        expected = pool(x.read(), 3, **options, **extra)
        y = Tensor(client, *form, expected.shape)
        plan = client.create("pooling_plan", {"mode": mode, "window": [3] * count, **options},
                             x.wire, y.wire)
        client.call("pooling_forward", 0, plan, x.buffer, y.buffer)
        self.check(mode, y, expected)

    def test_a_sample(self):
        torch.manual_seed(1)
        with Daemon() as daemon, daemon.connect() as client:
            for number, (*form, image, filters, options) in enumerate(CONVOLUTIONS):
                self.check_convolution(client, form, image, filters, options)
                self.check_pooling(client, form, image,
                                   ("max", "average", "average_padded")[number % 3])


if __name__ == "__main__":
    unittest.main()
