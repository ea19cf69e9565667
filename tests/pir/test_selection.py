"""Paddle 3 writes select_input and select_output only when it translates a ProgramDesc."""

import numpy as np
import paddle
import pytest
from paddle.static.nn.control_flow import select_input, select_output

from harness import run
from pir_graph import op_names


@pytest.mark.parametrize("chosen", [0, 1])
def test_a_value_passes_through_the_chosen_variable(chosen, tmp_path):
    with paddle.pir_utils.OldIrGuard():
        program = paddle.static.Program()
        with paddle.static.program_guard(program):
            x, mask = paddle.static.data("x", [3], "float32"), paddle.static.data("mask", [1], "int32")
            ends = [program.global_block().create_var(dtype="float32", shape=[3]) for _ in "ab"]
            select_output(x, ends, mask)
            result = select_input([-x, select_input(ends, mask)], mask)
        paddle.static.io.append_fetch_ops(program, [result.name])
    model = tmp_path / "model.json"
    paddle.base.core.serialize_pir_program(paddle.pir.translate_to_pir(program.desc), str(model))
    assert {"select_input", "select_output"} <= op_names(model)
    [got] = run(model, {"x": np.float32([1, 2, 3]), "mask": np.int32([chosen])}).values()
    assert got.tolist() == [[-1, -2, -3], [1, 2, 3]][chosen]
