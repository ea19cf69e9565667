"""Paddle 3 writes and runs random programs. scull must agree, and so must Paddle 2.6 once they are converted.

$SCULL_DRAWS is the number of programs for each entry of DRAWS. A test's id is enough to repeat its draw.
"""

import importlib
import os
import re

import numpy as np
import pytest

from harness import ROOT, load, report, scull
from pir_graph import DRAWS, Graph, op_names

for family in "math", "tensor", "layer", "control":
    importlib.import_module(f"{family}_draws")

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


def test_every_op_of_the_table_is_drawn():
    rows = re.findall(
        r'^    \{((?:"[^"]*"\s*)+),', (ROOT / "formats/pir/op_table.cc").read_text(), re.MULTILINE
    )
    listed = {word.split(">")[0].rstrip("_") for row in rows for word in row.replace('"', " ").split()}
    assert {"full", "relu", "trilinear_interp", "roi_align"} < listed
    drawn = {name.rstrip("_") for build in DRAWS.values() for name in op_names(Graph(build).save())}
    assert listed - drawn == set()
