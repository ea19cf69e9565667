#!/usr/bin/env python3
"""Names the first op of a model where scull and Paddle part.

DUMP comes from `scull run MODEL --feed ... --dump DUMP`. Run this with a Python that has paddlepaddle.
Exits with 3 if they part, and with 0 if every value in the dump agrees.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

os.environ["FLAGS_enable_pir_api"] = "0"  # noqa: SIM112 - Paddle 3 then reads a ProgramDesc.
import paddle

Arrays = dict[str, Any]


def lod_of(dump: Arrays, name: str) -> list[list[int]]:
    keys = itertools.takewhile(dump.__contains__, (f"{name}.lod{level}" for level in itertools.count()))
    return [dump[key].tolist() for key in keys]


def load_model(scull: str, model: str, executor: Any) -> tuple[Any, list[str]]:
    """The program without its feed and fetch ops, so that positions count as in scull's messages."""
    with tempfile.TemporaryDirectory() as folder:
        converted = subprocess.run(
            [scull, "convert", model, "--out", folder], stdout=subprocess.DEVNULL, check=False
        )
        if converted.returncode != 0:
            sys.exit(1)
        program, feeds, _ = paddle.static.load_inference_model(str(Path(folder, "model")), executor)
    block = program.global_block()
    for index in reversed(range(len(block.ops))):
        if block.ops[index].type in ("feed", "fetch"):
            block._remove_op(index, sync=False)
    return program, feeds


def keep_dumped_values(block: Any, dump: Arrays) -> list[tuple[str, str]]:
    """Copies each as soon as it is written, and drops the ops behind the last. Returns ops and keys."""
    found: list[tuple[str, str]] = []
    for position in reversed(range(len(block.ops))):
        op = block.ops[position]
        keys = {
            name: f"{name}@{position}" if f"{name}@{position}" in dump else name
            for name in op.output_arg_names
        }
        keys = {
            name: key for name, key in keys.items() if key in dump and all(key != seen for _, seen in found)
        }
        if not keys and not found:
            block._remove_op(position, sync=False)
        for name, key in keys.items():
            if dump[key].size == 0:  # Such as XShape, which Paddle leaves without a value.
                continue
            found.append((f"op {position} ({op.type})", key))
            copy = block.create_var(name=f"{key}@KEPT", dtype=block.var(name).dtype)
            block._insert_op_without_sync(
                position + 1, type="assign", inputs={"X": name}, outputs={"Out": copy}
            )
    return found[::-1]


def difference(got: Any, got_lod: list[list[int]], tensor: Any, rtol: float) -> str:
    want = np.array(tensor)
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"scull has {got.dtype} {list(got.shape)}, and Paddle {want.dtype} {list(want.shape)}"
    if got_lod != tensor.lod():
        return f"scull has the LoD {got_lod}, and Paddle {tensor.lod()}"
    slack = rtol * np.abs(want[np.isfinite(want)]).max(initial=0)
    differs = (
        ~np.isclose(got, want, rtol=0, atol=slack, equal_nan=True) if want.dtype.kind == "f" else got != want
    )
    if not differs.any():
        return ""
    first = np.unravel_index(np.argmax(differs), got.shape)
    example = f"At {[int(index) for index in first]}, scull has {got[first]} and Paddle {want[first]}"
    return f"{differs.sum()} of {got.size} elements differ. {example}"


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("dump", metavar="DUMP")
    parser.add_argument("--rtol", type=float, default=1e-4, help="of a tensor's largest value (default 1e-4)")
    parser.add_argument("--scull", default="scull", help="the command, if it is not on the PATH")
    options = parser.parse_args()

    dump = dict(np.load(options.dump))
    paddle.enable_static()
    executor = paddle.static.Executor(paddle.CPUPlace())
    program, feed_names = load_model(options.scull, options.model, executor)
    values = keep_dumped_values(program.global_block(), dump)
    feeds = {name: paddle.base.core.LoDTensor() for name in feed_names if name in dump}
    for name, tensor in feeds.items():
        tensor.set(dump[name], paddle.CPUPlace())
        tensor.set_lod(lod_of(dump, name))
        program.global_block().var(name).desc.set_need_check_feed(False)
    fetches = [f"{key}@KEPT" for _, key in values]
    results = executor.run(program, feeds, fetches, return_numpy=False, use_prune=True) if values else []
    for (op, key), result in zip(values, results, strict=True):
        if how := difference(dump[key], lod_of(dump, key), result, options.rtol):
            print(f"{op} is the first to differ, in '{key}': {how}")
            return 3
    print(f"all {len(values)} values agree")
    return 0


if __name__ == "__main__":
    sys.exit(main())
