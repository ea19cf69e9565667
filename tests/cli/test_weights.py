"""Weights in safetensors and .npz files, against NumPy and the safetensors package."""

import json
import shutil
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
from safetensors import SafetensorError, deserialize, safe_open
from safetensors.numpy import load_file, save_file

import learner
from harness import assert_mentions, assert_same, load, refusal, report, run, scull
from scorer import EXPECTED, FEEDS, TABLE, WEIGHT, op, program, records, var, write_unary

WEIGHTS = {"table": TABLE, "weight": WEIGHT}
READERS = {"w.safetensors": load_file, "w.npz": load}
WRITERS = {"w.safetensors": save_file, "w.npz": lambda arrays, file: np.savez_compressed(file, **arrays)}
DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8"]

each_format = pytest.mark.parametrize("file", READERS)


def entry(begin, end, shape=None, dtype="U8"):
    return {"dtype": dtype, "shape": [end - begin] if shape is None else shape, "data_offsets": [begin, end]}


def pack(header, data=b"", size=None):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", size or len(text)) + text + data


def convert(content, out="out.npz", status=0):
    Path("in").write_bytes(content)
    return scull("convert", "in", "--out", out, status=status).stderr


@each_format
def test_export(file):
    written = report("convert", "scorer", "--out", file)
    assert written["weights"] == file
    assert {tensor["name"]: tensor["shape"] for tensor in written["tensors"]} == {
        "table": [10, 4],
        "weight": [4, 3],
    }
    assert_same(READERS[file](file), WEIGHTS)
    scull("convert", "scorer", "--fetch", "pooled", "--out", file)
    assert_same(READERS[file](file), {"table": TABLE})


@each_format
def test_import_goes_by_content(file):
    WRITERS[file]({"weight": WEIGHT, "table": TABLE * 2}, file)
    shutil.move(file, "weights.bin")
    scull("convert", "scorer", "--params", "weights.bin", "--out", "doubled")
    assert Path("doubled/model.pdiparams").read_bytes() == records(TABLE * 2, WEIGHT)
    assert_same(run("scorer", FEEDS, "--params", "weights.bin"), run("doubled", FEEDS))


@each_format
def test_a_parameter_keeps_its_lod(file):
    ragged = WEIGHTS | {"weight.lod0": np.array([0, 1, 4])}
    WRITERS[file](ragged, file)
    scull("convert", "scorer", "--params", file, "--out", "ragged")
    Path(file).unlink()
    scull("convert", "ragged", "--out", file)
    assert_same(READERS[file](file), ragged)


@each_format
@pytest.mark.parametrize(
    ("arrays", "causes"),
    [
        ({"table": TABLE}, ["missing: 'weight' (float32 [4, 3])"]),
        (WEIGHTS | {"moment": WEIGHT}, ["not in the program: 'moment'"]),
        (
            {"table": TABLE.astype("f8"), "weight": WEIGHT.reshape(3, 4)},
            ["'table' is float64 [10, 4], but is declared float32 [10, 4]", "'weight' is float32 [3, 4]"],
        ),
        ({f"w{i}": WEIGHT for i in range(30)}, ["missing: 'table'", "'weight'", "'w0'", "and 10 more"]),
    ],
)
def test_every_mismatch_is_listed(file, arrays, causes):
    WRITERS[file](arrays, file)
    for command, *flags in ["convert", "--out", "new"], ["run", "--feed", "inputs.npz"]:
        assert_mentions(refusal(command, "scorer", "--params", file, *flags), file, *causes)
    assert not Path("new").exists()


def test_all_dtypes_shapes_and_names_both_ways():
    arrays = {f"{dtype}/a@GRAD": np.arange(15).reshape(3, 5).astype(dtype) for dtype in DTYPES}
    arrays |= {'空 "\\\n': np.zeros((0, 2)), "scalar": np.array(2.5), "scalar.lod7": np.int32([3, 1])}
    save_file(arrays, "theirs.safetensors")
    scull("convert", "theirs.safetensors", "--out", "a.npz")
    assert_same(load("a.npz"), arrays)
    scull("convert", "a.npz", "--out", "ours.safetensors")
    assert_same(load_file("ours.safetensors"), arrays)

    content = Path("ours.safetensors").read_bytes()
    start = 8 + struct.unpack_from("<Q", content)[0]
    for name, stored in json.loads(content[8:start]).items():
        assert (start + stored["data_offsets"][0]) % arrays[name].itemsize == 0


def test_metadata_is_kept_or_warned_of():
    metadata = {"format": "pt", "note": '"é"\n'}
    save_file(WEIGHTS, "a.safetensors", metadata)
    assert scull("convert", "a.safetensors", "--out", "b.safetensors").stderr == ""
    assert safe_open("b.safetensors", "numpy").metadata() == metadata
    assert_mentions(scull("convert", "a.safetensors", "--out", "b.npz").stderr, "metadata", "format", "note")
    assert_same(run("scorer", FEEDS, "--params", "a.safetensors"), EXPECTED)


def test_a_dtype_that_a_format_lacks_is_refused():
    brain_floats = pack({"w": entry(0, 4, [2], "BF16")}, b"\x80\x3f\x00\x40")
    assert_mentions(convert(brain_floats, status=1), "'w' is bfloat16")
    convert(brain_floats, "kept.safetensors")
    assert deserialize(Path("kept.safetensors").read_bytes()) == deserialize(brain_floats)
    np.savez("z.npz", z=[1j])
    assert_mentions(refusal("convert", "z.npz", "--out", "out.safetensors"), "'z'", "complex128")
    assert not list(Path().glob("out.*"))


def test_what_has_no_weights_or_no_program_is_refused():
    assert_mentions(refusal("convert", write_unary("relu"), "--out", "w.npz"), "no parameters")
    assert_mentions(refusal("convert", "unary.pbtxt", "--params", "inputs.npz", "--out", "new"), "'words'")
    assert_mentions(refusal("convert", "inputs.npz", "--out", "new", status=2), "no program", "--params")
    refusal("convert", "inputs.npz", "--fetch", "words", "--out", "w.npz", status=2)
    refusal("grad", "scorer", "--of", "scores", "--wrt", "table", "--out", "w.npz", status=2)
    with zipfile.ZipFile("torch.pt", "w") as archive:
        archive.writestr("model/data.pkl", "")
    assert_mentions(refusal("convert", "torch.pt", "--out", "w.npz"), "no NumPy array")
    save_file(WEIGHTS, "w.safetensors")
    assert_mentions(refusal("run", "w.safetensors"), "it is a safetensors file")
    Path("scorer/model.pdiparams").unlink()
    assert_mentions(refusal("convert", "scorer", "--out", "w.npz"), "the weights are missing")


@pytest.mark.parametrize("size", [0x108, 0x10A, 0x13C, 0x17B, 0x280, 0x4B50, 0x8010A])
def test_a_header_size_may_look_like_another_format(size):
    header = json.dumps({"__metadata__": None, "b": entry(1, 2), "none": entry(1, 1), "a": entry(0, 1)})
    convert(pack(header.encode().ljust(size), b"\1\2"))
    assert_same(load("out.npz"), {"a": np.uint8([1]), "b": np.uint8([2]), "none": np.uint8([])})


ONE = json.dumps(entry(0, 1)).encode()
DAMAGED = {
    "header_beyond_file": (pack({}, size=1000), "cut short"),
    "header_beyond_limit": (pack({}, size=2**31), "limit of 100000000"),
    "header_of_all_bits": (pack({}, size=2**64 - 1), "neither"),
    "not_json": (pack(b'{"a":'), "JSON"),
    "not_utf8": (pack(b'{"\xff":' + ONE + b"}", b"a"), "UTF-8"),
    "hidden_tail": (pack(b"{}\0tail"), "JSON is cut short or damaged"),
    "deep": (pack(b'{"a":' + b"[" * 100_000 + b"]" * 100_000 + b"}"), "nested"),
    "not_an_entry": (pack({"a": 1}), "not an object"),
    "no_shape": (pack({"a": {"dtype": "U8", "data_offsets": [0, 0]}}), '"shape" is missing'),
    "unknown_dtype": (pack({"a": entry(0, 1, dtype="Q7")}, b"a"), "Q7"),
    "negative_size": (pack({"a": entry(0, 1, [-1, -1])}, b"a"), "integers from 0"),
    "fraction": (pack({"a": entry(0, 1, [1.5])}, b"a"), "integers from 0"),
    "count_overflows": (pack({"a": entry(0, 0, [2**32, 2**32])}), "overflows"),
    "bytes_overflow": (pack({"a": entry(0, 0, [2**61], "F64")}), "overflows"),
    "offset_overflows": (pack({"a": entry(2**64 - 2, 2**64 - 1, [1])}, b"a"), "integers from 0"),
    "offset_beyond_64_bits": (pack({"a": entry(2**64 - 1, 2**64, [1])}, b"a"), "a number"),
    "one_offset": (pack({"a": entry(0, 0) | {"data_offsets": [0]}}), "a start and an end"),
    "backwards": (pack({"a": entry(1, 0, [1])}, b"a"), "offsets are 1 and 0"),
    "wrong_length": (pack({"a": entry(0, 3, [1], "F32")}, b"abc"), "takes 4 bytes"),
    "overlap": (pack({"a": entry(0, 2), "b": entry(1, 3)}, b"abc"), "overlaps"),
    "alias": (pack({"a": entry(0, 2), "b": entry(0, 2)}, b"ab"), "overlaps"),
    "hole": (pack({"a": entry(0, 1), "b": entry(2, 3)}, b"abc"), "hole"),
    "vast": (pack({"a": entry(0, 2**60)}, b"a"), "cut short"),
    "trailing": (pack({"a": entry(0, 1)}, b"abc"), "2 bytes follow"),
    "field_twice": (pack(b'{"a":{"dtype":"I8",' + ONE[1:] + b"}", b"a"), '"dtype" twice'),
    "metadata_of_numbers": (pack({"__metadata__": {"step": 1}}), "not a string"),
    "metadata_as_list": (pack({"__metadata__": []}), "not an object"),
}
# The safetensors package lets these pass.
UNUSABLE = {
    "name_twice": (pack(b'{"a":' + ONE + b',"\\u0061":' + ONE + b"}", b"a"), '"a" twice'),
    "bool_of_2": (pack({"a": entry(0, 1, dtype="BOOL")}, b"\2"), "neither 0 nor 1"),
    "float8": (pack({"a": entry(0, 1, dtype="F8_E4M3")}, b"a"), "F8_E4M3"),
    "rank_10": (pack({"a": entry(0, 1, [1] * 10)}, b"a"), "rank 10"),
}


@pytest.mark.parametrize("name", DAMAGED | UNUSABLE)
def test_bad_safetensors(name):
    content, cause = (DAMAGED | UNUSABLE)[name]
    assert_mentions(convert(content, status=1), cause)
    if name in DAMAGED:
        with pytest.raises(SafetensorError):
            deserialize(content)


def test_after_random_damage_both_readers_agree():
    save_file({"a": np.arange(6, dtype="i2").reshape(2, 3), "b": np.float32([1, 2])}, "whole.safetensors")
    whole = Path("whole.safetensors").read_bytes()
    random = np.random.default_rng(0)
    for _ in range(60):
        damaged = bytearray(whole)
        damaged[random.integers(len(whole))] = random.choice(list(b'0123468,"[]{} '))
        try:
            want = dict(deserialize(bytes(damaged)))
        except SafetensorError:
            convert(damaged, "out.safetensors", status=1)
        else:
            convert(damaged, "out.safetensors")
            assert dict(deserialize(Path("out.safetensors").read_bytes())) == want


def test_training_takes_some_weights_and_initializes_the_rest():
    np.savez("train.npz", **learner.DATA)
    Path("learner.pbtxt").write_text(learner.text())
    fill = 'name: "shape" type: LONGS longs: [4, 3] } attrs { name: "value" type: FLOAT f: 0.5'
    body = [var("weight", [4, 3], persistable=True), op("fill_constant", "weight", fill)]
    Path("startup.pbtxt").write_text(program([], body, []))
    save_file({"table": TABLE}, "table.safetensors")
    words = [*learner.TRAIN, "--params", "table.safetensors", "--epochs", "0"]
    assert_mentions(refusal(*words), "'weight'")
    scull(*words, "--startup", "startup.pbtxt")
    assert Path("out/model.pdiparams").read_bytes() == records(TABLE, np.full((4, 3), 0.5, np.float32))
