"""Paddle 3 writes and runs random programs. scull must agree, and so must Paddle 2.6 once they are converted.

$SCULL_DRAWS is the number of programs for each entry of DRAWS. A test's id is enough to repeat its draw.
"""

import importlib
import os
from pathlib import Path

import numpy as np
import pytest

from gpu_fusions import GPU_FUSIONS
from harness import load, report, scull
from pir_graph import DRAWS, Graph, op_names

for family in sorted(Path(__file__).parent.glob("*_draws.py")):
    if family.stem != "test_draws":
        importlib.import_module(family.stem)

NUMBERS = range(int(os.environ.get("SCULL_DRAWS") or 4))


@pytest.mark.parametrize("number", NUMBERS)
@pytest.mark.parametrize("name", DRAWS)
def test_draw(name, number, run_in_paddle2):
    graph = Graph(DRAWS[name], number)
    model, want = graph.save(), graph.run()
    facts = report("inspect", model)
    np.savez("feeds.npz", **graph.feeds)
    assert scull("run", model, "--feed", "feeds.npz", "--out", "outputs.npz").stderr == ""
    got = load("outputs.npz")
    graph.check([got[fetch["name"]] for fetch in facts["fetches"]], want)
    if not name.endswith("_beyond_paddle2"):
        scull("convert", model, "--out", "converted")
        graph.check(run_in_paddle2(), want)


def test_every_spelling_is_drawn():
    listed = set(report("ops", "--pir"))
    listed.remove("correlation")  # Paddle needs a GPU to run it; see test_correlation.py.
    assert {"full", "relu", "trilinear_interp", "roi_align"} < listed
    drawn = {name.rstrip("_") for build in DRAWS.values() for name in op_names(Graph(build).save())}
    drawn.add("top_p_sampling")  # Paddle needs a GPU to write it; see test_generation.py.
    # See test_optimized_json.py.
    drawn |= {*GPU_FUSIONS, "fake_channel_wise_quantize_abs_max", "legacy_matmul", "lookup_table"}
    drawn |= {"sgd", "momentum", "adagrad", "adadelta", "adam", "adamw"}  # See test_own_training.py.
    # See test_views.py.
    drawn |= {"as_strided", "index_select_strided", "view_dtype", "view_shape", "shape_broadcast"}
    # See test_renamed_ops.py.
    drawn |= {"memcpy_d2h", "memcpy_h2d", "soft_relu", "sync_batch_norm"}
    assert listed - drawn == set()
