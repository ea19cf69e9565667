"""Builds Paddle programs op by op, to run them in Paddle's executor and to save them for scull."""

from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle.static.io import append_fetch_ops, prepend_feed_ops

from . import Arrays
from .feeds import lod_of, save_arrays, tensor_names
from .ops import Op, names_in

paddle.enable_static()


def append_op(block: Any, op: Op) -> None:
    desc = block.desc.append_op()  # Block.append_op refuses grad ops.
    desc.set_type(op.type)
    for slot, names in op.inputs.items():
        desc.set_input(slot, names)
    for slot, names in op.outputs.items():
        desc.set_output(slot, names)
    for name, value in op.attributes.items():
        (desc._set_bool_attr if isinstance(value, bool) else desc._set_attr)(name, value)
    desc.check_attrs()
    desc.infer_var_type(block.desc)
    desc.infer_shape(block.desc)


def build_program(ops: list[Op], feeds: Arrays, persistable: bool) -> Any:
    program = paddle.static.Program()
    block = program.global_block()
    for name in tensor_names(feeds):
        feed, lod_level = feeds[name], len(lod_of(name, feeds))
        block.create_var(
            name=name, shape=feed.shape, dtype=feed.dtype, lod_level=lod_level, persistable=persistable
        )
    for op in ops:
        for name in names_in(op.outputs):
            block.create_var(name=name, dtype="float32", persistable=persistable)
        append_op(block, op)
    block._sync_with_cpp()
    return program


class ResidentProgram:
    """Keeps every tensor in its scope, so that a run neither feeds, fetches nor allocates them."""

    def __init__(self, ops: list[Op], feeds: Arrays) -> None:
        self._program = build_program(ops, feeds, persistable=True)
        self._scope = paddle.static.Scope()
        self._executor = paddle.static.Executor(paddle.CPUPlace())
        for name in tensor_names(feeds):
            tensor = self._scope.var(name).get_tensor()
            tensor.set(feeds[name], paddle.CPUPlace())
            if lod := lod_of(name, feeds):
                tensor.set_lod(lod)

    def run(self) -> None:
        self._executor.run(self._program, scope=self._scope, use_program_cache=True)

    def read(self, names: list[str]) -> Arrays:
        return {name: np.array(self._scope.find_var(name).get_tensor()) for name in names}


def compute(ops: list[Op], feeds: Arrays) -> Arrays:
    """The outputs of the last op."""
    program = ResidentProgram(ops, feeds)
    program.run()
    return program.read(names_in(ops[-1].outputs))


def save_case(case: str, ops: list[Op], feeds: Arrays, outputs: Arrays) -> None:
    program = build_program(ops, feeds, persistable=False)
    prepend_feed_ops(program, tensor_names(feeds))
    append_fetch_ops(program, list(outputs))
    Path(case, "model.pdmodel").write_bytes(program.desc.serialize_to_string())
    save_arrays(Path(case, "inputs.npz"), feeds)
    save_arrays(Path(case, "paddle.npz"), outputs)
