"""Runs the stored cases: those in cases/ops, and in any folders that $SCULL_CASES lists between colons.

A folder's index.tsv gives each case's name and tolerances, and its model if that lies elsewhere. A case holds
inputs.npz and either expected.npz or error.txt, whose lines must all occur in the message.
"""

import csv
import os
from pathlib import Path

import pytest

from harness import KERNELS, ROOT, assert_mentions, assert_same, load, outputs, refusal

FOLDERS = [ROOT / "tests/cases/ops", *filter(None, os.environ.get("SCULL_CASES", "").split(":"))]


def read_index(folder):
    with open(folder / "index.tsv", encoding="utf-8", newline="") as index:
        rows = list(csv.DictReader(index, delimiter="\t", quoting=csv.QUOTE_NONE))
    assert rows, f"{folder} lists no cases"
    return [pytest.param(folder, row, id=f"{folder.name}/{row['name']}") for row in rows]


@pytest.mark.parametrize("kernels", KERNELS)
@pytest.mark.parametrize(("folder", "row"), [case for f in FOLDERS for case in read_index(Path(f).resolve())])
def test_case(folder, row, kernels):
    case = folder / row["name"]
    words = [folder / (row.get("model") or row["name"]), "--feed", case / "inputs.npz", *KERNELS[kernels]]
    if (case / "error.txt").exists():
        # A case is named after its op, so its path must not count as naming the op.
        message = refusal("run", *words).replace(str(case), "")
        assert_mentions(message, *map(str.strip, (case / "error.txt").read_text("utf-8").splitlines()))
    else:
        tolerances = float(row["rtol"] or 0), float(row["atol"] or 0)
        assert_same(outputs(*words), load(case / "expected.npz"), *tolerances)
