"""Programs of Paddle 1.x that Paddle 2.6 cannot run as they are."""

import numpy as np
import pytest

from graph import Graph, append_unchecked, keyed, through_executor
from harness import assert_same, run, scull


@pytest.mark.parametrize("y_rows", [1, 5])
def test_cos_sim_matches_its_formula(y_rows):
    g = Graph(y_rows)
    x, y = g.tensor([5, 7], "float64", levels=1), g.tensor([y_rows, 7], "float64", levels=0)
    # Paddle no longer knows this type, so an op with the same slots stands in until the program is saved.
    g.op("elementwise_sub", {"X": x, "Y": y})
    op = g.program.global_block().ops[-1].desc
    op.set_type("cos_sim")
    op.remove_attr("axis")
    a, b = g.feeds["x0"], g.feeds["x1"]
    cosines = (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    want = keyed("out0", cosines[:, None], [g.feeds["x0.lod0"]])
    assert_same(run(g.save(["out0"], "model.pdmodel"), g.feeds), want, 1e-12)


def test_lengths_that_are_declared_as_a_column_stay_one():
    g = Graph(0)
    block = g.program.global_block()
    inputs = {"X": g.feed(g.values([5, 2], "float32"), [[0, 3, 5]]), "PadValue": g.setting(0, "float32")}
    outputs = {
        "Out": block.create_var(name="out", shape=[-1, -1, 2], dtype="float32"),
        "Length": block.create_var(name="length", shape=[-1, 1], dtype="int64"),
    }
    append_unchecked(block, "sequence_pad", inputs, outputs, {})
    want = {"length": np.array([[3], [2]])}
    assert_same(run(g.save(["length"], "old.pdmodel"), g.feeds), want)
    scull("convert", "old.pdmodel", "--out", "saved")
    assert_same(run("saved", g.feeds), want)
    assert_same(through_executor("saved/model", g.feeds), want)
