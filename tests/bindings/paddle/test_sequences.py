"""One C++ client, built for Paddle and for scull, must see the same on both."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import paddle
from paddle.base import core

from graph import save_program
from harness import SCULL

HERE = Path(__file__).parent
SEQUENCES = re.findall(r"^  RUN\((\w+)\);", (HERE / "sequences.cc").read_text(), re.MULTILINE)


def write_model(folder):
    """It is in training mode, has inputs that nothing reads, and lists its names in no sorted order."""
    program, scope = paddle.static.Program(), core.Scope()
    block = program.global_block()
    block.create_var(name="x", shape=[-1, 2], dtype="float32")
    block.create_var(name="words", shape=[-1, 1], dtype="int64", lod_level=1)
    unread = ["uint8", "int32", "int8", "float16", "bool", "float64"]
    for dtype in unread:
        block.create_var(name=dtype, shape=[3], dtype=dtype)
    for name, value in {"table": np.arange(8).reshape(4, 2), "factors": 4 * np.eye(2)}.items():
        block.create_parameter(name=name, shape=value.shape, dtype="float32")
        scope.var(name).get_tensor().set(np.float32(value), paddle.CPUPlace())

    def append(op, inputs, outputs, **attrs):
        made = {slot: block.create_var(name=name, dtype="float32") for slot, name in outputs.items()}
        block.append_op(type=op, inputs=inputs, outputs=made, attrs=attrs)

    append("dropout", {"X": "x"}, {"Out": "halved", "Mask": "mask"}, dropout_prob=0.5, is_test=False)
    append("matmul_v2", {"X": "halved", "Y": "factors"}, {"Out": "doubled"})
    append("lookup_table", {"W": "table", "Ids": "words"}, {"Out": "rows"})
    append("sequence_pool", {"X": "rows"}, {"Out": "sums", "MaxIndex": "unused"}, pooltype="SUM")
    fetches = ["sums", "doubled", "rows", "doubled"]
    save_program(program, ["x", *unread, "words"], fetches, folder / "model.pdmodel")

    with paddle.static.scope_guard(scope):
        executor, parameters = paddle.static.Executor(paddle.CPUPlace()), program.all_parameters()
        paddle.static.save_vars(executor, str(folder), program, parameters, filename="model.pdiparams")
        paddle.static.save_vars(executor, str(folder / "folder"), program, parameters)
    shutil.copy(folder / "model.pdmodel", folder / "folder/__model__")


def lines_from(command, folder):
    subprocess.run(command, cwd=folder, check=True)
    return {name: (folder / f"{name}.lines").read_text().splitlines() for name in SEQUENCES}


def test_paddle_and_scull_show_the_same(tmp_path):
    write_model(tmp_path)
    from_scull = lines_from([SCULL.with_name("paddle_sequences")], tmp_path)

    sources = ["-I", HERE / "wheel", HERE / "sequences.cc"]
    subprocess.run(
        ["c++", "-shared", "-fPIC", *sources, core.libpaddle.__file__, "-o", "client.so"], check=True
    )
    script = "import ctypes, paddle; ctypes.CDLL('./client.so').RunSequences()"
    from_paddle = lines_from([sys.executable, "-c", script], tmp_path)

    assert len(SEQUENCES) > 10
    for name in SEQUENCES:
        assert from_paddle[name][-1] == f"{name}() works"
        assert from_scull[name] == from_paddle[name], name
