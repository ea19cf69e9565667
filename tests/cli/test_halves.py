"""Programs with float16 and bfloat16, which compute in float32."""

from pathlib import Path

import numpy as np
import pytest

from harness import KERNELS, assert_mentions, assert_same, refusal, report, run, scull
from scorer import op, program, var

CODES = {"FP16": 4, "FP32": 5, "BF16": 22}
each_kernel = pytest.mark.parametrize("flags", KERNELS.values(), ids=KERNELS)


def cast(out, x, dtype):
    attrs = f'name: "in_dtype" type: INT i: -1 }} attrs {{ name: "out_dtype" type: INT i: {CODES[dtype]}'
    return op("cast", out, attrs, X=x)


def write(feeds, body, fetches="y"):
    Path("net.pbtxt").write_text(program(feeds, body, fetches))
    return "net.pbtxt"


def every_float16():
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16)


@each_kernel
def test_every_float16_converts_and_ties_round_to_even(flags):
    exact = every_float16().astype(np.float32)
    assert_same(
        run(write("x", [var("x", dtype="FP16"), cast("y", "x", "FP32")]), {"x": every_float16()}, *flags),
        {"y": exact},
    )
    ordered = np.append(exact[:0x7C00], np.float32(65536))
    ties = (ordered[:-1] + ordered[1:]) / 2
    x = np.concatenate(
        [exact, ties, -ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), ties * 999], dtype="f"
    )
    with np.errstate(over="ignore"):
        assert_same(
            run(write("x", [var("x"), cast("y", "x", "FP16")]), {"x": x}, *flags), {"y": x.astype("e")}
        )


@each_kernel
def test_a_cast_still_rounds(flags):
    model = write("x", [var("x"), cast("h", "x", "BF16"), op("abs", "a", X="h"), cast("y", "a", "FP32")])
    x = np.float32([1 + 2**-8, 1 + 3 * 2**-8, -1 - 2**-8 - 2**-20, 3.4e38, np.nan])
    assert_same(run(model, {"x": x}, *flags), {"y": np.float32([1, 1 + 2**-6, 1 + 2**-7, np.inf, np.nan])})


def test_a_fill_equals_the_half_that_it_spells():
    fill = op("fill_any_like", "tenth", 'name: "value" type: FLOAT f: 0.1', X="x")
    model = write("x", [var("x", dtype="FP16"), fill, op("equal", "y", X="x", Y="tenth")])
    assert_same(run(model, {"x": np.float16([0.1, 0.2])}), {"y": np.array([True, False])})


@each_kernel
def test_each_fetch_has_the_dtype_that_the_program_means(flags):
    body = [
        var("x", dtype="FP16"),
        var("f"),
        op("square", "s", X="x"),
        op("less_than", "m", X="x", Y="s"),
        op("where", "w", Condition="m", X="f", Y="f"),
        cast("y", "s", "FP32"),
    ]
    model, x, f = write("xf", body, "xsmwy"), np.float16([0.5, 3]), np.float32([0.1, 0.7])
    want = {"x": x, "s": x * x, "m": x > 1, "w": f, "y": np.float32(x * x)}
    assert_same(run(model, {"x": x, "f": f}, *flags), want)
    facts = report("inspect", model)
    assert [feed["dtype"] for feed in facts["feeds"]] == ["float16", "float32"]
    assert [fetch["dtype"] for fetch in facts["fetches"]] == [array.dtype.name for array in want.values()]


def test_halves_behind_an_unknown_rank():
    body = [
        var("x", [-1, -1], "FP16"),
        var("y", dtype="FP16"),
        op("squeeze2", "h", X="x"),
        op("square", "y", X="h"),
    ]
    assert_same(run(write("x", body), {"x": np.float16([[2, 3]])}), {"y": np.float16([4, 9])})


def test_a_program_that_only_moves_halves_has_no_casts():
    model = write("x", [var("x", dtype="FP16"), op("concat", "y", X="x")])
    np.save("x.npy", np.float16([1]))
    scull("run", model, "--feed", "x.npy", "--show-passes", "shown")
    shown = "".join(file.read_text() for file in Path("shown").iterdir())
    assert "concat" in shown
    assert "cast" not in shown


def test_messages_name_the_programs_own_ops_and_values():
    feeds = {"x": np.float16([1, 2]), "z": np.float32([1, 2, 3])}
    body = [
        var("x", dtype="FP16"),
        var("z"),
        cast("h", "z", "FP16"),
        op("elementwise_mul", "y", X="x", Y="h"),
    ]
    np.savez("feeds.npz", **feeds)
    assert_mentions(
        refusal("run", write(feeds, body), "--feed", "feeds.npz"), "op 1 (elementwise_mul)", "'x'", "'h'"
    )
