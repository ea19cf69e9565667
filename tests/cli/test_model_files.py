"""Finding and reading MODEL, and refusing one that is damaged."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest

from harness import assert_mentions, assert_same, outputs, refusal, scull
from scorer import EXPECTED, FEEDS, TABLE, TEXT, WEIGHT, records

PROGRAM, WEIGHTS = Path("scorer/model.pdmodel"), Path("scorer/model.pdiparams")
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 256\n"


def assert_runs(model, *flags):
    assert_same(outputs(model, "--feed", "inputs.npz", *flags), EXPECTED)


def complaint(model="scorer"):
    return refusal("run", model, "--feed", "inputs.npz")


@pytest.mark.parametrize(
    "model", [str(PROGRAM), "scorer/model", "scorer", "scorer/", "text.pbtxt", "text", "."]
)
def test_file_prefix_or_folder(model):
    assert_runs(model)


def test_stray_files_are_ignored():
    for name in "fluid_time_file", "._model.pdmodel", "model.pdiparams.info", "config.json", "README.md":
        Path("scorer", name).write_text("{}" if name.endswith(".json") else "")
    Path("scorer/old.pdmodel").mkdir()
    assert_runs("scorer")


def test_protobuf_text_of_other_tools_is_ignored():
    Path("config.pbtxt").write_text('backend: "paddle"\nmax_batch_size: 8\n')
    assert_runs(".")


def test_unusual_paths():
    folder = Path("scorer").rename("模型 v1.0, final=yes")
    (folder / "model.pdmodel").rename(folder / "é.v2.pdmodel")
    (folder / "model.pdiparams").rename(folder / "é.v2.pdiparams")
    for model in folder, folder / "é.v2":
        assert_runs(model)


def test_content_tells_the_format_and_params_names_the_weights():
    Path("text.pbtxt").rename("is_text.pdmodel")
    assert_runs("is_text.pdmodel", "--params", WEIGHTS)
    assert_runs(PROGRAM.rename("graph.bin"), "--params", WEIGHTS)


@pytest.mark.parametrize(
    "text",
    [TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT, "\ufeff# 模型\r\n" + TEXT, "\n\n" + TEXT.rstrip()],
    ids=["crlf", "bom", "bom_and_comment", "blank_lines_first"],
)
def test_text_as_editors_save_it(text):
    Path("text.pbtxt").write_bytes(text.encode())
    assert_runs("text.pbtxt")


def test_no_model_or_several():
    assert_mentions(complaint("absent"), "absent", "no such file")
    Path("empty").mkdir()
    assert_mentions(complaint("empty"), "empty", "no program")
    Path("scorer/other.pdmodel").write_bytes(PROGRAM.read_bytes())
    assert_mentions(complaint(), "model.pdmodel", "other.pdmodel")


BAD_PROGRAMS = {
    "empty": (b"", "empty"),
    "lfs": (LFS_POINTER, "git lfs pull"),
    "pickle": (pickle.dumps({"weight": WEIGHT}, 2), "pickle"),
    "weights": (records(TABLE), "parameters"),
    "web_page": (b"<!DOCTYPE html><title>404</title>", "web page"),
    "gzip": (gzip.compress(TEXT.encode(), mtime=0), "gzip"),
    "onnx": (b"\x08\x07\x12\x07pytorch", "ONNX"),
    "utf16": (TEXT.encode("utf-16"), "UTF-16"),
    "typo": (TEXT.replace("parent_idx", "parent_id").encode(), "line 3", "parent_id"),
    "unknown_ops": (
        TEXT.replace('"mul"', '"warp"').replace("sequence_pool", "weft").encode(),
        "warp",
        "weft",
    ),
    "bad_attribute": (TEXT.replace('"SUM"', '"MEDIAN"').encode(), "sequence_pool", "pooltype", "MEDIAN"),
    "missing_slot": (TEXT.replace('parameter: "Ids"', 'parameter: "Id"').encode(), "lookup_table", "Ids"),
}


@pytest.mark.parametrize("name", BAD_PROGRAMS)
def test_bad_program(name):
    content, *causes = BAD_PROGRAMS[name]
    PROGRAM.write_bytes(content)
    assert_mentions(complaint(PROGRAM), str(PROGRAM), *causes)


BAD_WEIGHTS = {
    "empty": (b"", "empty"),
    "lfs": (LFS_POINTER, "git lfs pull"),
    "pickle": (pickle.dumps({"weight": WEIGHT}, 4), "pickle", "paddle.jit.save"),
    "other_shape": (records(TABLE, WEIGHT.T), "'weight'", "another model"),
    "other_order": (records(WEIGHT, TABLE), "'table'", "another model"),
    "too_many": (records(TABLE, WEIGHT, WEIGHT), "another model"),
    "too_few": (records(TABLE), "'weight'"),
}


@pytest.mark.parametrize("name", BAD_WEIGHTS)
def test_bad_weights(name):
    content, *causes = BAD_WEIGHTS[name]
    WEIGHTS.write_bytes(content)
    assert_mentions(complaint(), str(WEIGHTS), *causes)


def test_missing_weights():
    WEIGHTS.unlink()
    assert_mentions(complaint(), "missing", "model.pdiparams")
    WEIGHTS.with_suffix(".pdparams").write_bytes(pickle.dumps({"weight": WEIGHT}, 2))
    assert_mentions(complaint(), "model.pdparams", "pickle")


@pytest.mark.parametrize(
    "name", [str(PROGRAM), str(WEIGHTS), "text.pbtxt", "inputs.npz", "packed.npz", "x.npy"]
)
class TestDamagedFile:
    @pytest.fixture
    def command(self, name):
        np.savez_compressed("packed.npz", **FEEDS)
        np.save("x.npy", FEEDS["offset"])
        words = ["run", name if name == "text.pbtxt" else "scorer"]
        words += ["--feed", "inputs.npz", "--feed", "packed.npz", "--feed", "offset=x.npy"]
        scull(*words)
        return words

    def test_cut_short(self, name, command):
        content = Path(name).read_bytes().rstrip(b"\n")
        for size in {*range(12), *np.linspace(12, len(content) - 1, 30, dtype=int)}:
            Path(name).write_bytes(content[:size])
            assert name in refusal(*command), f"cut to {size} bytes"

    def test_a_changed_byte_is_never_fatal(self, name, command):
        content, rng = Path(name).read_bytes(), np.random.default_rng(0)
        for position in rng.integers(len(content), size=40):
            Path(name).write_bytes(content[:position] + rng.bytes(1) + content[position + 1 :])
            scull(*command, status=(0, 1))
