"""Paddle runs scull's gradient of a batch_norm also where its own backward pass fails or is wrong."""

import numpy as np
import pytest

from draws.image import normalize
from graph import Graph, through_executor
from harness import assert_same, run, scull


@pytest.mark.parametrize(
    "attrs", [{}, {"use_global_stats": True}, {"is_test": True, "trainable_statistics": True}], ids=str
)
@pytest.mark.parametrize("slots", [(), ("Scale",), ("Bias",)], ids=str)
def test_paddle_runs_the_gradient(slots, attrs):
    g = Graph(0)
    inputs = {"X": g.tensor([5, 3, 2], "float32", levels=1)}
    inputs |= {slot: g.tensor([3], "float32", levels=0) for slot in slots}
    outputs = normalize(g, inputs, **attrs)
    fetches = [outputs[slot].name for slot in ("Y", "MeanOut")]
    forward = g.save(fetches, "forward.pdmodel")
    assert_same(run(forward, g.feeds), g.run(fetches), 1e-5, 1e-5)

    wrt = [variable.name for variable in inputs.values()]
    scull("grad", forward, "--of", "y", "--wrt", ",".join(wrt), "--out", "derived")
    feeds = g.feeds | {"y@GRAD": g.values([5, 3, 2], "float32")}
    got, want = run("derived", feeds), through_executor("derived/model", feeds)
    for name in [*fetches, *(f"{name}@GRAD" for name in wrt)]:
        np.testing.assert_allclose(got[name], want[name], 1e-4, 1e-5, err_msg=name)
