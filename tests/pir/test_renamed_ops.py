"""Ops that Paddle 3 writes only on a GPU, or only from a ProgramDesc. Each takes a like op's place."""

import numpy as np
import paddle
import pytest
from paddle import _C_ops

from harness import load, report, scull
from pir_graph import Graph

X = np.linspace(-4, 4, 24, dtype="float32").reshape(2, 3, 4)
STATISTICS = [np.array(values, "float32") for values in ([1, 0, -1], [4, 1, 9], [1, 2, 3], [0, 5, 0])]


def run_renamed(function, arrays, written, renamed):
    def build(g):
        yield function(*(g.feed(array) for array in arrays))

    graph = Graph(build)
    model = graph.save()
    assert f'"1.{written}' in model.read_text()
    model.write_text(model.read_text().replace(f'"1.{written}', f'"1.{renamed}'))
    np.savez("feeds.npz", **graph.feeds)
    scull("run", model, "--feed", "feeds.npz", "--out", "outputs.npz")
    return load("outputs.npz")[report("inspect", model)["fetches"][0]["name"]]


def test_sync_batch_norm():
    got = run_renamed(paddle.nn.functional.batch_norm, [X, *STATISTICS], "batch_norm", "sync_batch_norm")
    mean, variance, scale, bias = (values[:, None] for values in STATISTICS)
    np.testing.assert_allclose(got, (X - mean) / np.sqrt(variance + 1e-5) * scale + bias, 1e-5, 1e-6)


def test_soft_relu():
    got = run_renamed(lambda x: paddle.nn.functional.softshrink(x, 2), [X], "softshrink", "soft_relu")
    np.testing.assert_allclose(got, np.log1p(np.exp(X.clip(-2, 2))), 1e-5)


@pytest.mark.parametrize("name", ["memcpy_d2h", "memcpy_h2d"])
def test_copies_between_devices(name):
    got = run_renamed(lambda x: _C_ops.memcpy(x, 0), [X], "memcpy", name)
    np.testing.assert_array_equal(got, X, strict=True)
