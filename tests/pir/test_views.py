"""The views that Paddle 3 writes but cannot run from a file, or runs wrongly, against NumPy."""

import numpy as np
import paddle
import pytest
from numpy.lib.stride_tricks import as_strided
from paddle import _C_ops
from paddle.base.libpaddle import DataType

from harness import assert_mentions, load, refusal, report, scull
from pir_graph import Graph

X = np.arange(24, dtype="float32").reshape(2, 3, 4)


def save(view, *arrays):
    def build(g):
        yield view(*(g.feed(array) for array in arrays))

    graph = Graph(build)
    np.savez("feeds.npz", **graph.feeds)
    return graph.save()


def result_of(model):
    scull("run", model, "--feed", "feeds.npz", "--out", "outputs.npz")
    return load("outputs.npz")[report("inspect", model)["fetches"][0]["name"]]


@pytest.mark.parametrize(
    ("view", "want"),
    [
        (
            lambda x: _C_ops.as_strided(x, [3, 2, 2], [1, 8, 0], 8),
            as_strided(X.flat[2:], [3, 2, 2], [4, 32, 0]),
        ),
        (lambda x: _C_ops.as_strided(x, [], [], 20), X[0, 1, 1]),
        (lambda x: _C_ops.view_shape(x, [-1, 6]), X.reshape(4, 6)),
        (lambda x: _C_ops.index_select_strided(x, -1, 1), X[:, -1]),
        (lambda x: _C_ops.view_dtype(x, DataType.INT16), X.view("int16")),
        (lambda x: _C_ops.view_dtype(x, DataType.INT64), X.view("int64")),
    ],
)
def test_view(view, want):
    np.testing.assert_array_equal(result_of(save(view, X)), want, strict=True)


def test_a_view_beyond_the_tensor_is_refused():
    model = save(lambda x: _C_ops.as_strided(x, [2], [24], 0), X)
    assert_mentions(refusal("run", model, "--feed", "feeds.npz"), "is 24, but its axis has size 24")


def test_shape_broadcast():
    """Only Paddle's compiler adds this op, so another is renamed."""
    model = save(paddle.maximum, np.array([2, 1, 0]), np.array([1, 3, 1]))
    model.write_text(model.read_text().replace("1.maximum", "1.shape_broadcast"))
    np.testing.assert_array_equal(result_of(model), np.array([2, 3, 0]), strict=True)
