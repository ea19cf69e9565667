"""Paddle runs correlation only on a GPU, so NumPy stands in for it."""

import itertools

import numpy as np
import pytest
from paddle import _C_ops

from harness import assert_same, run
from pir_graph import Graph


def correlate(first, second, padding, side, reach, stride, step):
    radius, shifts = side // 2, range(-(reach // step) * step, reach + 1, step)
    margins = [(0, 0), (0, 0), *[(padding + radius,) * 2] * 2]
    first, second = np.pad(first, margins), np.pad(second, margins)
    rows, columns = (range(reach, size - reach - 4 * radius, stride) for size in first.shape[2:])

    def patch(images, y, x):
        return images[:, :, y : y + side, x : x + side]

    means = [
        (patch(first, y, x) * patch(second, y + down, x + right)).mean((1, 2, 3))
        for down, right, y, x in itertools.product(shifts, shifts, rows, columns)
    ]
    return np.transpose(means).reshape(len(first), -1, len(rows), len(columns))


@pytest.mark.parametrize("attrs", [(4, 1, 4, 1, 1), (4, 1, 4, 1, 2), (1, 3, 3, 1, 2), (3, 3, 2, 2, 1)])
def test_correlation(attrs):
    def volume(g):
        yield _C_ops.correlation(g.floats([2, 3, 9, 10]), g.floats([2, 3, 9, 10]), *attrs, 1)

    graph = Graph(volume)
    want = correlate(*graph.feeds.values(), *attrs)
    assert want.shape == tuple(graph.outputs[0].shape)
    assert_same(run(graph.save(), graph.feeds), {"fetch_name_0": want}, 1e-5, 1e-5)
