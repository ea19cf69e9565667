"""`inspect` foresees what `run` refuses, and a refusal speaks of the program that the user wrote."""

from pathlib import Path

import numpy as np
import pytest

from harness import assert_mentions, assert_same, refusal, report, run, scull
from scorer import op, program, records, var, write_unary

DTYPES = {"FP16": "float16", "BOOL": "bool", "INT8": "int8", "FP32": "float32"}


def write(feeds, body):
    Path("net.pbtxt").write_text(program(feeds, body, ["y"]))
    return "net.pbtxt"


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "body",
    [
        [op("tanh", "y", X="x")],
        [op("elementwise_mul", "y", X="x", Y="x")],
        [op("reduce_prod", "y", X="x")],
        [op("scale", "y", X="x")],  # A pass drops it.
        [op("tanh", "h", X="x"), op("shape", "y", Input="h")],  # Its kernel does not run.
        [op("tanh", "h", 'name: "gain" type: INT i: 2', X="x"), op("assign", "y", X="x")],
        [op("squeeze2", "h", X="x"), op("tanh", "y", X="h")],  # Only the run tells the rank.
    ],
    ids=range(7),
)
def test_inspect_finds_a_problem_exactly_if_run_does(body, dtype):
    model = write(["x"], [var(name, [-1, 2], dtype) for name in "xh"] + body)
    np.save("x.npy", np.ones((2, 2), DTYPES[dtype]))
    done = scull("run", model, "--feed", "x.npy", status=[0, 1])
    problems = report("inspect", model)["problems"]
    assert bool(problems) == bool(done.returncode)
    for problem in problems:
        assert_mentions(problem, DTYPES[dtype])
        assert problem in done.stderr


def test_inspect_looks_for_kernels_inside_blocks():
    branch = (
        'ops { type: "conditional_block" inputs { parameter: "Cond" arguments: "c" }'
        ' attrs { name: "sub_block" type: BLOCK block_idx: 1 }'
        ' attrs { name: "is_scalar_condition" type: BOOLEAN b: true } }'
    )
    model = Path(write(["x", "c"], [var("x", dtype="INT8"), var("c", [1], "BOOL"), var("y"), branch]))
    model.write_text(f"{model.read_text()} blocks {{ idx: 1 parent_idx: 0 {op('tanh', 'y', X='x')} }}")
    assert_mentions(report("inspect", model)["problems"][0], "tanh", "int8")


@pytest.mark.parametrize(("dtype", "huge"), [("FP32", -1e300), ("FP16", 70000.0)])
def test_a_finite_feed_never_becomes_infinite(dtype, huge):
    model = write_unary("assign", dtype=dtype)
    x = np.array([np.inf, np.nan, 0.1, 1e-300])
    assert_same(run(model, {"x": x}), {"y": x.astype(DTYPES[dtype])})
    np.save("x.npy", np.append(x, huge))
    assert_mentions(refusal("run", model, "--feed", "x.npy"), "feed 'x'", "element 4", "infinite")


def convolution(out, image):
    return op("conv2d", out, Input=image, Filter="w").replace('"Out"', '"Output"')


def ints(name, values):
    return f'name: "{name}" type: INTS ints: {values}'


@pytest.mark.parametrize(
    ("body", "x", "z"),
    [
        ([convolution("y", "x")], (1, 5, 8, 9), None),
        ([convolution("h", "x"), op("relu", "r", X="h"), convolution("y", "r")], (1, 3, 4, 9), None),
        ([convolution("h", "x"), op("elementwise_add", "y", X="h", Y="z")], (1, 3, 8, 9), (1, 3, 5, 7)),
        (
            [
                convolution("h", "x"),
                op("concat", "y", 'name: "axis" type: INT i: 1', X="h").replace(
                    'arguments: "h"', 'arguments: ["h", "z"]'
                ),
            ],
            (1, 3, 8, 9),
            (1, 2, 5, 7),
        ),
        (
            [convolution("y", "x"), op("relu", "y", X="y"), op("reshape2", "y", ints("shape", [5]), X="y")],
            (1, 3, 8, 9),
            None,
        ),
    ],
    ids=["channels", "too_small", "residual", "concat", "reassigned"],
)
def test_passes_do_not_show_in_messages(body, x, z):
    feeds = {name: np.ones(shape, "float32") for name, shape in {"x": x, "z": z}.items() if shape}
    images = [var(name, [-1] * 4) for name in feeds]
    model = write(feeds, [*images, var("w", [3, 3, 3, 3], persistable=True), *body])
    Path("net.pdiparams").write_bytes(records(np.ones((3, 3, 3, 3), "float32")))
    np.savez("feeds.npz", **feeds)
    message = refusal("run", model, "--feed", "feeds.npz")
    assert "@" not in message
    assert message == refusal("run", model, "--feed", "feeds.npz", "--skip-passes", "all")
