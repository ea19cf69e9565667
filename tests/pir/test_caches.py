"""A decoding loop's keys and values grow where they lie."""

import numpy as np
import paddle
import pytest
from paddle.static import InputSpec

from harness import KERNELS, assert_same, report, run

HEADS, WIDTH = 2, 8


class Decoder(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.attention = paddle.nn.MultiHeadAttention(HEADS * WIDTH, HEADS)

    def forward(self, x, steps):
        keys, values = self.attention.compute_kv(x, x)
        i = paddle.zeros([1], "int64")
        while i < steps:
            y, (keys, values) = self.attention(x, x, x, None, self.attention.Cache(keys, values))
            x = paddle.tanh(y + x)
            i += 1
        return x


@pytest.mark.parametrize(("batch", "steps"), [(1, 0), (1, 40), (3, 9)])
def test_a_cache_is_appended_to(batch, steps):
    feeds = {
        "x": np.random.default_rng(0).standard_normal((batch, 1, HEADS * WIDTH), "float32"),
        "steps": np.array([steps]),
    }
    with paddle.base.dygraph.guard():
        model = Decoder()
        want = model(*map(paddle.to_tensor, feeds.values())).numpy()
        specs = [InputSpec([-1, 1, HEADS * WIDTH], "float32", "x"), InputSpec([1], "int64", "steps")]
        paddle.jit.save(paddle.jit.to_static(model, specs, full_graph=True), "./model")
    for flags in KERNELS.values():
        (got,) = run("model.json", feeds, *flags).values()
        assert_same({"y": got}, {"y": want}, 1e-4, 1e-5)
    if steps:
        ran = report("profile", "model.json", "--feed", "feeds.npz", "--seconds", "0.01")["steps"]
        assert sum("append" in str(step) for step in ran) == 2
