"""What docs/limits.md states: the limits on files, and --max-memory and --timeout."""

import io
import itertools
import json
import resource
import struct
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

from harness import SCULL, assert_mentions, assert_same, outputs, refusal, report, run
from scorer import EXPECTED, op, program, records, var, write_unary

limits_addresses = pytest.mark.skipif(
    b"san_init" in SCULL.read_bytes(), reason="a sanitizer reserves terabytes of addresses"
)
FEED = ("--feed", "inputs.npz")
COMPUTING = {
    "run": "--feed x.npy",
    "bench": "--feed x.npy",
    "profile": "--feed x.npy",
    "train": "--data x.npy --loss loss --out trained",
    "eval": "--data x.npy --loss loss",
}


def runs_block(op_type, block, condition="go"):
    slot = "Condition" if op_type == "while" else "Cond"
    attrs = f'name: "sub_block" type: BLOCK block_idx: {block}'
    if op_type != "while":
        attrs += ' } attrs { name: "is_scalar_condition" type: BOOLEAN b: true'
    return op(op_type, "y", attrs, **{slot: condition})


def write_with_blocks(body, blocks, fetch):
    """`go` is true, and `y` starts as a copy of the feed `x`."""
    head = [
        var("x", [-1, 1]),
        op("mean", "m", X="x"),
        op("equal", "go", X="m", Y="m"),
        op("assign", "y", X="x"),
    ]
    inner = "".join(f"blocks {{ {' '.join(ops)} }}\n" for ops in blocks)
    Path("net.pbtxt").write_text(program(["x"], head + body, [fetch]) + inner)
    np.save("x.npy", np.ones((2, 1), np.float32))
    return "net.pbtxt"


def write_with_loss(body, blocks=()):
    """The body assigns `y`."""
    Path("net.pdiparams").write_bytes(records(np.ones((1, 1), np.float32)))
    tail = [var("w", [1, 1], persistable=True), op("mul", "z", X="y", Y="w"), op("mean", "loss", X="z")]
    return write_with_blocks(body + tail, blocks, "loss")


def test_caps_that_are_not_reached_change_nothing():
    assert_same(outputs("scorer", *FEED, "--max-memory", "1", "--timeout", "1e6"), EXPECTED)


@pytest.mark.parametrize("command", COMPUTING)
def test_memory_is_capped_in_a_run(command):
    shape = 'name: "shape" type: INTS ints: [10000000, -1, -1]'
    summed = op("reduce_sum", "y", 'name: "dim" type: INTS ints: 0', X="wide")
    model = write_with_loss([op("expand_v2", "wide", shape, X="x"), summed])
    message = refusal(command, model, *COMPUTING[command].split(), "--max-memory", "2")
    assert_mentions(message, "expand_v2", "out of memory", "limit of 2000000")


def test_memory_is_capped_in_check_op():
    for size in 200_000, 10:  # The second is enlarged, for the tuned kernel.
        message = refusal("check-op", "relu", f"--shape=X={size}", "--max-memory", "3")
        assert_mentions(message, "out of memory", "limit of 3000000")


def test_memory_is_capped_while_an_archive_is_unpacked():
    np.savez_compressed("bomb.npz", words=np.zeros((5_000_000, 1), "int64"))
    for words in ["run", "scorer", "--feed", "bomb.npz"], ["convert", "bomb.npz", "--out", "out.npz"]:
        assert_mentions(refusal(*words, "--max-memory", "10"), "bomb.npz", "limit of 10000000")


def test_endless_training_times_out():
    flags = [*COMPUTING["train"].split(), f"--steps={10**15}", "--timeout=0.3", "--json"]
    assert_mentions(refusal("train", write_with_loss([]), *flags), "0.3 seconds")


@pytest.mark.parametrize("command", ["run", "bench", "profile", "eval"])
def test_an_endless_loop_times_out(command):
    model = write_with_loss(
        [runs_block("while", 1)], [[op("relu", "y", X="y"), op("equal", "go", X="m", Y="m")]]
    )
    assert_mentions(refusal(command, model, *COMPUTING[command].split(), "--timeout", "0.3"), "0.3 seconds")


def write_wide_loop(width):
    """Variable i starts as i, and in each of two rounds takes the value of the next. `y` is their sum."""
    names = [f"v{i}" for i in range(width + 1)]
    start = [op("scale", name, f'name: "bias" type: FLOAT f: {i - 1}', X="x") for i, name in enumerate(names)]
    shift = [op("assign", name, X=following) for name, following in itertools.pairwise(names)]
    total = [op("elementwise_add", "y", X="y", Y=name) for name in names]
    again = [op("mean", "first", X="v0"), op("less_equal", "go", X="first", Y="m")]
    return write_with_blocks([*start, runs_block("while", 1), *total], [shift + again], "y")


def test_a_loop_carries_thousands_of_variables():
    width = 3000
    total = 1 + sum(min(i + 2, width) for i in range(width + 1))
    result = outputs(write_wide_loop(width), "--feed", "x.npy")
    assert_same(result, {"y": np.full((2, 1), total, np.float32)})


def test_profile_sees_inside_a_loop():
    steps = report("profile", write_wide_loop(3), "--feed", "x.npy", "--seconds", "0.01")["steps"]
    calls = {
        step["op"].partition("(while): ")[2]: step["calls"] for step in steps if "(while): " in step["op"]
    }
    assert calls == {"op 3 (mean)": 2, "op 4 (less_equal)": 2}


def test_a_timeout_ends_graphviz_too(monkeypatch):
    """A `dot` that lived on would hold standard error open, and the harness would give up."""
    Path("dot").write_text("#!/bin/sh\nexec sleep 200\n")
    Path("dot").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()), prepend=":")
    assert_mentions(refusal("inspect", "scorer", "--graph", "net.svg", "--timeout", "1"), "--timeout")


@pytest.mark.parametrize("flag", ["--max-memory", "--timeout"])
@pytest.mark.parametrize("value", ["0", "-1", "nan", "1e30"])
def test_a_cap_must_be_a_positive_number(flag, value):
    assert_mentions(refusal("run", "scorer", *FEED, f"{flag}={value}", status=2), flag)


@limits_addresses
def test_a_timeout_without_room_for_its_thread():
    def leave_no_room():
        resource.setrlimit(resource.RLIMIT_STACK, (2**31, 2**31))  # The size of a thread's stack, too.
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

    command = [SCULL, "run", "scorer", *FEED, "--timeout=60"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=leave_no_room)
    assert done.returncode == 1
    assert_mentions(done.stderr, "--timeout needs a thread")


@limits_addresses
def test_a_loader_that_runs_out_of_memory_names_its_file():
    with open("large.json", "wb") as file:
        file.write(b"{")
        file.truncate(2**31 - 1)
    done = subprocess.run(
        [SCULL, "inspect", "large.json"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
    )
    assert (done.returncode, done.stderr) == (1, "scull: large.json: out of memory\n")


def test_tensor_bytes():
    model = write_unary("expand_v2", attr='name: "shape" type: INTS ints: [1000000, 1000000, 1]')
    np.save("x.npy", np.float32([1]))
    assert_mentions(refusal("run", model, "--feed", "x.npy"), "out of memory", f"limit of {2**40}")


def test_program_bytes():
    with open("scorer/model.pdmodel", "ab") as file:
        file.truncate(2**31)
    assert_mentions(refusal("inspect", "scorer"), "bytes of program", f"limit of {2**31 - 1}")


def field(number, content):
    """A nested message in protobuf's binary encoding."""
    size = [len(content) >> shift & 0x7F | 0x80 for shift in range(0, 28, 7)]
    return bytes([number << 3 | 2, *size, 0]) + content


def write_binary(first_block=b"", rest=b""):
    Path("net.pdmodel").write_bytes(field(1, b"\x08\x00" + first_block) + rest)
    return "net.pdmodel"


@pytest.mark.parametrize(
    ("what", "tag", "limit"), [("ops", b"\x22", 10**6), ("variables", b"\x1a", 2 * 10**6)]
)
def test_counts_in_all_blocks_together(what, tag, limit):
    half = (tag + b"\0") * (limit // 2)
    message = refusal("inspect", write_binary(half, field(1, half + tag + b"\0")))
    assert_mentions(message, f"{what} pass the limit of {limit}")


def test_block_count():
    assert report("inspect", write_binary(rest=b"\x0a\0" * 199_999))["ops"] == {}
    assert_mentions(
        refusal("inspect", write_binary(rest=b"\x0a\0" * 200_000)), "blocks pass the limit of 200000"
    )


def test_counts_in_text():
    Path("net.pbtxt").write_text("blocks {idx: 0 parent_idx: 0}" * 200_001)
    assert_mentions(refusal("inspect", "net.pbtxt"), "blocks pass the limit of 200000")


def json_op(name, **fields):
    return {"#": name, "I": [], "O": [], "A": [], **fields}


def json_region(ops):
    return {"blocks": [{"args": [], "ops": ops}]}


def json_source(value_type):
    return json_op("source", O=[{"%": 1, "TT": value_type}])


JSON_FLAG = {"#": "0.t_dtensor", "D": [{"#": "0.t_bool"}, [1]]}
JSON_IF = json_op("1.if", I=[{"%": 1}], regions=[json_region([])] * 2)
TOO_MANY_IN_JSON = {
    "ops": lambda: [json_op("x")] * (10**6 + 1),
    "variables": lambda: [json_source({"#": "0.t_vec", "D": [{"#": ""}] * (2 * 10**6 + 1)})],
    "blocks": lambda: [json_source(JSON_FLAG), *[JSON_IF] * 100_000],
}


@pytest.mark.parametrize("what", TOO_MANY_IN_JSON)
def test_counts_in_json(what):
    document = {
        "base_code": {"magic": "pir"},
        "program": {"regions": [json_region(TOO_MANY_IN_JSON[what]())]},
    }
    Path("net.json").write_text(json.dumps(document))
    assert_mentions(refusal("inspect", "net.json"), f"{what} pass the limit")


@pytest.mark.parametrize(
    "wrap", [lambda groups: groups, lambda groups: field(4, groups), lambda groups: field(3, groups)]
)
def test_nested_protobuf_groups(wrap):
    assert_mentions(refusal("inspect", write_binary(wrap(b"\x7b" * 10**6 + b"\x7c" * 10**6))), "damaged")


@pytest.mark.parametrize("opening", ["blocks {", "unknown {", "blocks: [", "[extension] <"])
def test_nested_protobuf_text(opening):
    Path("deep.pbtxt").write_text(opening * 10**6)
    assert_mentions(refusal("inspect", "deep.pbtxt"), "line 1")


def test_nested_json():
    for depth, cause in (400, "not a Paddle program"), (401, "nested JSON pass the limit of 400"):
        Path("deep.json").write_text('{"a":' * depth + "1" + "}" * depth)
        assert_mentions(refusal("inspect", "deep.json"), cause)


def write_nested(depth, innermost):
    blocks = [[runs_block("conditional_block", below)] for below in range(2, depth + 1)]
    return write_with_blocks([runs_block("conditional_block", 1)], [*blocks, [innermost]], "y")


def test_nested_blocks():
    double = op("elementwise_add", "y", X="x", Y="x")
    assert_same(outputs(write_nested(32, double), "--feed", "x.npy"), {"y": np.float32([[2], [2]])})
    for command in "run", "inspect":
        assert_mentions(refusal(command, write_nested(33, double)), "nested blocks pass the limit of 32")


def test_a_fault_in_deep_blocks_is_not_tried_for_ever():
    faulty = op("softmax", "y", 'name: "axis" type: INT i: 7', X="x")
    for depth in (11, 32):
        assert_mentions(refusal("run", write_nested(depth, faulty)), "softmax", "axis 7")


def test_blocks_that_run_each_other():
    blocks = [[runs_block("conditional_block", other)] for other in (2, 1)]
    model = write_with_blocks([runs_block("conditional_block", 1)], blocks, "y")
    assert_mentions(refusal("run", model), "block 1 is run by more than one op, or by itself")


def test_one_number_joined_ten_thousand_times():
    """Loading gives each use a name of its own."""
    joined = op("concat", "y", X="m").replace('"m"', json.dumps(["m"] * 10_000))
    Path("net.pbtxt").write_text(
        program(["x"], [var("x"), var("m", [1]), op("mean", "m", X="x"), joined], ["y"])
    )
    assert_same(run("net.pbtxt", {"x": np.float32([1, 3])}), {"y": np.full(10_000, 2, np.float32)})


def test_header_bytes():
    def write(size):
        header = "{'descr': '<f4', 'fortran_order': False, 'shape': (1,)}".ljust(size).encode()
        Path("x.npy").write_bytes(b"\x93NUMPY\2\0" + struct.pack("<I", size) + header + struct.pack("<f", 3))
        return write_unary("relu"), "--feed", "x.npy"

    assert_same(outputs(*write(65536)), {"y": np.float32([3])})
    assert_mentions(refusal("run", *write(65537)), "x.npy", "bytes of header pass the limit of 65536")
    Path("scorer/model.pdiparams").write_bytes(struct.pack("<IQII", 0, 0, 0, 65537) + bytes(65537))
    assert_mentions(refusal("run", "scorer", *FEED), "'table'", "bytes of header pass the limit of 65536")


def test_lod_levels_and_rank():
    assert_mentions(refusal("inspect", write_unary("relu", dims=[1] * 10)), "rank 10", "9")
    Path("scorer/model.pdiparams").write_bytes(struct.pack("<IQ", 0, 65))
    assert_mentions(refusal("run", "scorer", *FEED), "'table'", "64 levels")


def npy(array):
    content = io.BytesIO()
    np.save(content, array)
    return content.getvalue()


@pytest.mark.parametrize(
    ("method", "cause"), [(zipfile.ZIP_DEFLATED, "limit of 1032 for each"), (zipfile.ZIP_STORED, "damaged")]
)
def test_an_entry_that_claims_more_than_it_can_hold(method, cause):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<i8", "fortran_order": False, "shape": (10**10, 1)}
    )
    with zipfile.ZipFile("bomb.npz", "w", method) as archive:
        archive.writestr("words.npy", header.getvalue())
        archive.getinfo("words.npy").file_size += 8 * 10**10
    assert_mentions(refusal("run", "scorer", "--feed", "bomb.npz"), "bomb.npz", "'words'", cause)


def test_the_best_that_numpy_compresses_is_within_the_limit():
    with zipfile.ZipFile("zeros.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        archive.writestr("x.npy", npy(np.zeros(25_000_000, np.float32)))
    assert Path("zeros.npz").stat().st_size < 10**5
    assert_same(outputs(write_unary("mean"), "--feed", "zeros.npz"), {"y": np.zeros((), np.float32)})


def test_overlapping_entries():
    with zipfile.ZipFile("bomb.npz", "w") as archive:
        archive.writestr("words.npy", npy(np.zeros(1000)))
        archive.filelist *= 100
    assert_mentions(refusal("run", "scorer", "--feed", "bomb.npz"), "bomb.npz", "overlap")
