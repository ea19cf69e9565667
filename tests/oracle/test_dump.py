"""`run --dump`, and the script that compares a dump with Paddle."""

import subprocess
import sys

import numpy as np
import paddle
import pytest

from graph import Graph
from harness import ROOT, SCULL, assert_mentions, load, refusal, scull


@pytest.fixture
def graph():
    """tanh, a scale that overwrites its result, sequence_pool, and a reshape that needs an even count."""
    graph = Graph(0)
    x = graph.feed(graph.values([5, 3], "float32"), [[0, 2, 5]], declared=[-1, 3])
    squashed = graph.op("tanh", {"X": x})
    graph.program.global_block().append_op(
        type="scale", inputs={"X": squashed}, outputs={"Out": squashed}, attrs={"scale": 3.0}
    )
    pooled = graph.op("sequence_pool", {"X": squashed}, unchecked=["MaxIndex"], pooltype="SUM")
    reshaped = graph.op("reshape2", {"X": pooled}, unchecked=["XShape"], shape=[2, -1])
    for variable in graph.program.list_vars():  # Paddle cannot load one without a dtype.
        variable.desc.set_dtype(paddle.float32)
    graph.save([reshaped.name], "model.pdmodel")
    np.savez("feeds.npz", **graph.feeds)
    return graph


def compare(dump, status):
    script = ROOT / "tools/first_difference.py"
    command = [sys.executable, script, "model.pdmodel", dump, "--scull", SCULL]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done.stdout


def test_the_first_difference_is_named(graph):
    scull("run", "model.pdmodel", "--feed", "feeds.npz", "--dump", "dump.npz")
    dump = load("dump.npz")
    np.testing.assert_allclose(dump["out0@0"], np.tanh(graph.feeds["x0"]), 1e-6)
    np.testing.assert_allclose(dump["out0"], 3 * dump["out0@0"], 1e-6)
    assert "all 4 values agree" in compare("dump.npz", 0)

    dump["out0"][1, 2] += 0.01
    dump["out2"] += 1
    np.savez("wrong.npz", **dump)
    assert_mentions(compare("wrong.npz", 3), "op 1 (scale)", "1 of 15", "[1, 2]")


def test_a_failed_run_leaves_what_it_computed(graph):
    np.savez("feeds.npz", **graph.feeds | {"x0.lod0": [0, 5]})
    assert_mentions(
        refusal("run", "model.pdmodel", "--feed", "feeds.npz", "--dump", "dump.npz"), "op 3 (reshape2)"
    )
    assert {key for key in load("dump.npz") if ".lod" not in key} == {"x0", "out0@0", "out0", "out2"}
