"""Programs of Paddle 1.x that Paddle 2.6 cannot run as they are."""

from pathlib import Path

import numpy as np
import pytest

from graph import Graph, append_unchecked, keyed, through_executor
from harness import assert_same, report, run, scull


@pytest.mark.parametrize("y_rows", [1, 5])
def test_cos_sim_matches_its_formula(y_rows):
    g = Graph(y_rows)
    x, y = g.tensor([5, 7], "float64", levels=1), g.tensor([y_rows, 7], "float64", levels=0)
    # Paddle no longer knows this type, so an op with the same slots stands in until the program is saved.
    g.op("elementwise_sub", {"X": x, "Y": y})
    op = g.program.global_block().ops[-1].desc
    op.set_type("cos_sim")
    for name in "axis", "Scale_x", "Scale_y", "Scale_out":
        op.remove_attr(name)
    a, b = g.feeds["x0"], g.feeds["x1"]
    cosines = (a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)
    want = keyed("out0", cosines[:, None], [g.feeds["x0.lod0"]])
    assert_same(run(g.save(["out0"], "model.pdmodel"), g.feeds), want, 1e-12)


def test_lstm_unit_matches_its_formula():
    g = Graph(0)
    x, cell = g.tensor([5, 12], "float64", levels=0), g.tensor([5, 3], "float64", levels=0)
    block = g.program.global_block()
    op = block.desc.append_op()
    op.set_type("lstm_unit")
    op.set_input("X", [x.name])
    op.set_input("C_prev", [cell.name])
    for slot in "CH":
        op.set_output(slot, [block.create_var(name=slot).name])
    op._set_attr("forget_bias", 0.5)
    admit, forget, emit = np.split(1 / (1 + np.exp(-g.feeds["x0"][:, :9] - np.repeat([0, 0.5, 0], 3))), 3, 1)
    want = forget * g.feeds["x1"] + admit * np.tanh(g.feeds["x0"][:, 9:])
    Path("model.pdmodel").write_bytes(g.program.desc.serialize_to_string())
    got = run("model.pdmodel", g.feeds, "--fetch", "C,H")
    assert_same(got, {"C": want, "H": emit * np.tanh(want)}, 1e-12, 1e-12)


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


def test_single_numbers_that_are_declared_as_lists_can_be_joined():
    g = Graph(0)
    block = g.program.global_block()
    x = g.feed(np.float32([4, 5, 6]))
    first, half, total, joined = (block.create_var(name=name, shape=[1], dtype="float32") for name in "abcd")
    bounds = {"axes": [0], "starts": [0], "ends": [1], "decrease_axis": [0]}
    append_unchecked(block, "slice", {"Input": x}, {"Out": first}, bounds)
    append_unchecked(block, "scale", {"X": first}, {"Out": half}, {"scale": 0.5})
    append_unchecked(block, "reduce_sum", {"X": x}, {"Out": total}, {"reduce_all": True})
    append_unchecked(block, "concat", {"X": [half, x, total]}, {"Out": joined}, {})
    want = {"d": np.float32([2, 4, 5, 6, 15])}
    assert_same(run(g.save(["d"], "old.pdmodel"), g.feeds), want)
    scull("convert", "old.pdmodel", "--out", "saved")
    scull("convert", "saved", "--out", "again")
    assert report("inspect", "again")["ops"]["reshape2"] == 2
    assert_same(through_executor("again/model", g.feeds), want)


def test_sync_batch_norm_is_batch_norm_in_one_process():
    g = Graph(0)
    x, mean = g.tensor([2, 3, 4, 4], "float32", levels=0), g.tensor([3], "float32", levels=0)
    ones = g.feed(np.ones(3, "float32"))
    inputs = {"X": x, "Scale": ones, "Bias": ones, "Mean": mean, "Variance": ones}
    outputs = {
        slot: g.program.global_block().create_var(name=slot.lower())
        for slot in ("Y", "MeanOut", "VarianceOut", "SavedMean", "SavedVariance")
    }
    append_unchecked(
        g.program.global_block(), "batch_norm", inputs, outputs, {"is_test": True, "epsilon": 0.0}
    )
    g.program.global_block().ops[-1].desc.set_type("sync_batch_norm")  # Paddle has it only for GPUs.
    want = g.feeds["x0"] - g.feeds["x1"][:, None, None] + 1
    assert_same(run(g.save(["y"], "model.pdmodel"), g.feeds), {"y": want}, 1e-6, 1e-6)
