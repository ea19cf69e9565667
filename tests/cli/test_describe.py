"""`scull inspect` and `scull ops`."""

from pathlib import Path

import numpy as np
import pytest

from harness import assert_mentions, assert_same, refusal, report, run, scull
from scorer import TEXT, write_unary


def variable(name, dtype, shape, lod_level=0):
    return {"name": name, "dtype": dtype, "shape": shape, "lod_level": lod_level}


def test_inspect_needs_no_weights_and_infers_the_fetches():
    Path("scorer/model.pdiparams").unlink()
    assert report("inspect", "scorer") == {
        "feeds": [variable("words", "int64", [-1, 1], 1), variable("offset", "float32", [-1, 3])],
        "fetches": [variable("scores", "float32", [-1, 3]), variable("embedded", "float32", [-1, 4], 1)],
        "ops": {"feed": 2, "fetch": 2, "lookup_table": 1, "sequence_pool": 1, "mul": 1, "elementwise_add": 1},
        "unsupported": [],
        "on_cpu": {},
        "problems": [],
        "ignored_attributes": [],
        "trainable": True,
        "training_problems": [],
        "parameters": {"tensors": 2, "elements": 52},
        "flops": 0,
        "ops_without_flops": 3,
    }
    assert_mentions(
        scull("inspect", "scorer").stdout, "words", "int64", "scores", "52 elements", "sequence_pool"
    )


def test_inspect_lists_unsupported_ops():
    Path("text.pbtxt").write_text(TEXT.replace('"mul"', '"warp"').replace('"lookup_table"', '"fold_space"'))
    assert report("inspect", "text.pbtxt")["unsupported"] == ["fold_space", "warp"]
    assert_mentions(scull("inspect", "text.pbtxt").stdout, "cannot run", "fold_space, warp")


def test_inspect_explains_a_program_that_cannot_run():
    Path("text.pbtxt").write_text(TEXT.replace("dims: [4, 3]", "dims: [7, 3]"))
    [problem] = report("inspect", "text.pbtxt")["problems"]
    assert_mentions(problem, "mul", "4", "7")


@pytest.mark.parametrize(
    "name",
    ["123", "1e5", "true", "null", 'say "hi"', "back\\slash", "tab\tline\n", "{}", "%s", "a/b@c", "词 😀"],
)
def test_odd_names_stay_text(name):
    model = write_unary("relu", x=name, y=name * 2)
    found = report("inspect", model)
    assert (found["feeds"][0]["name"], found["fetches"][0]["name"]) == (name, name * 2)
    assert_same(run(model, {name: np.float32([-1, 2])}), {name * 2: np.float32([0, 2])})
    assert report("run", model, "--feed", "feeds.npz")["outputs"][0]["name"] == name * 2
    assert report("convert", model, "--out", "copy.pbtxt")["feeds"] == [name]
    assert report("inspect", "copy.pbtxt") == found


def test_a_name_that_is_not_utf8_still_gives_valid_json():
    model = Path(write_unary("relu", x="gbk"))
    model.write_text(model.read_text().replace("gbk", r"name\264\312"))
    assert report("inspect", model)["feeds"][0]["name"].startswith("name")


def test_ops_lists_each_type_with_its_devices():
    ops = report("ops")
    assert set(ops) >= {"sequence_conv", "expand_v2", "sequence_mask", "concat", "argsort", "feed", "fetch"}
    assert all("cpu" in op["devices"] and op["doc"] for op in ops.values())
    assert [line.split()[0] for line in scull("ops").stdout.splitlines()[1:]] == list(ops)


def test_ops_describes_the_given_types():
    ops = report("ops", "concat", "sequence_mask")
    assert {name: op["gradient"] for name, op in ops.items()} == {"concat": True, "sequence_mask": False}
    assert ops["concat"]["inputs"][0] == {"name": "X", "optional": False, "list": True}
    assert_mentions(scull("ops", "sequence_conv").stdout, "PaddingData, optional", "contextLength", "float64")
    assert_mentions(refusal("ops", "warp"), "warp")
