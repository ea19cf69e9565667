"""Files that are taken for models are named for what they are, with what to do next."""

import pickle
from pathlib import Path

import pytest

from harness import assert_mentions, refusal

FILES = {
    "net.onnx": (b"\x08\x07\x12\x0cPaddlePaddle", "ONNX", "Use the Paddle model"),
    "net.nb": (b"\x02\0v2.10-rc\0\0\0\0", "Paddle Lite", "Use the Paddle model"),
    "__model__.nb": (b"\x01\0\0\0\0\0\0\0\x10", "Paddle Lite", "Use the Paddle model"),
    "net.pdparams": (pickle.dumps({"weight": [1.0]}, 4), "pickle", "paddle.jit.save"),
    "net.json": (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS", "git lfs pull"),
}


@pytest.mark.parametrize("command", ["run", "inspect"])
@pytest.mark.parametrize("name", FILES)
def test_file_prefix_or_folder(name, command):
    content, *advice = FILES[name]
    file = Path("other", name)
    file.parent.mkdir()
    file.write_bytes(content)
    for model in file, file.with_suffix(""), file.parent:
        assert_mentions(refusal(command, model), name, *advice)
