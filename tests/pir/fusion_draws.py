"""Fused ops, quantizers, and the ops that Paddle 3 keeps for programs that it has translated."""

from unittest import mock

import numpy as np
import paddle
from paddle import _C_ops

from pir_graph import draws

LOD = [0, 3, 4, 8]


def small(g, *shape, **options):
    return g.floats(shape, -0.5, 0.5, "float32", **options)


def ragged(g, width):
    return small(g, LOD[-1], width, open_axes=[0], lod=LOD)


def pick(results, index):
    """Paddle's functions leave out some results that only a gradient needs."""
    return paddle.utils.flatten(results)[0].get_defining_op().result(index)


def translated(g, op_type, inputs, outputs=("Out",), shape=None, **attrs):
    """For an op that Paddle 3 has no function for, and only translates from a ProgramDesc.

    If it has no kernel either, `shape` must tell that of its results.
    """
    values, slots = {}, {}
    with paddle.pir_utils.OldIrGuard():
        old = paddle.static.Program()
        declare = old.global_block().create_var
        for slot, given in inputs.items():
            for x in paddle.utils.flatten(given):
                name, levels = f"{slot}{len(values)}", int(f"{x.name}.lod0" in g.feeds)
                values[name] = x
                variable = declare(
                    name=name, shape=x.shape, dtype=g.feeds[x.name].dtype, lod_level=levels, persistable=True
                )
                slots.setdefault(slot, []).append(variable)
        results = {slot: declare(name=slot, shape=shape, dtype=variable.dtype) for slot in outputs}
        with mock.patch.object(paddle.base.framework.Operator, "_has_kernel", return_value=shape is None):
            old.global_block().append_op(type=op_type, inputs=slots, outputs=results, attrs=attrs)
    program, block = paddle.pir.translate_to_pir(old.desc), g.program.global_block()
    for op in program.global_block().ops:
        if op.name() == "builtin.parameter":
            op.result(0).replace_all_uses_with(values[op.attrs()["parameter_name"]])
        else:
            block.move_op(op, len(block.ops))
    return block.ops[-1].results()


@draws
def dense_fusions(g):
    x, w, bias = small(g, 5, 3), small(g, 3, 3), small(g, 3)
    yield _C_ops.fc(x, w, bias, 1, g.pick("", "relu"), False)
    yield pick(_C_ops.fusion_repeated_fc_relu(x, [w, w], [bias, bias]), 1)
    yield pick(_C_ops.fusion_squared_mat_sub(x, w, 0.5), 3)
    for op_type in "fused_elemwise_activation", "fused_elemwise_add_activation":
        functors = g.pick(["elementwise_add", "relu"], ["relu", "elementwise_add"])
        yield translated(g, op_type, {"X": x, "Y": bias}, ["Out", "IntermediateOut"], functor_list=functors)[
            0
        ]


@draws
def sequence_fusions(g):
    x, counts = ragged(g, 4), g.floats([LOD[-1], 4], 0, 3, "float32", lod=LOD)
    gru = small(g, 4, 6), small(g, 2, 6), small(g, 1, 6)
    yield pick(_C_ops.fusion_gru(x, None, *gru, "tanh", "sigmoid", g.flag(), True, False, False), 4)
    lstm = {"X": x, "WeightX": small(g, 4, 8), "WeightH": small(g, 2, 8), "Bias": small(g, 1, 14)}
    outputs = "Hidden Cell XX BatchedInput BatchedHidden BatchedCell ReorderedH0 ReorderedC0 CheckedCell"
    yield translated(g, "fusion_lstm", lstm, outputs.split(), is_reverse=g.flag())[:2]
    yield pick(_C_ops.fusion_seqconv_eltadd_relu(x, small(g, 12, 5), small(g, 1, 5), 3, -1, 1), 0)
    yield _C_ops.fusion_seqpool_concat([x, counts], "SQRT", 1)
    yield translated(g, "fusion_seqpool_cvm_concat", {"X": counts, "CVM": small(g, 3, 2)}, pooltype="SQRT")


@draws
def old_recurrences(g):
    x, weight, bias = ragged(g, 12), small(g, 4, 12), small(g, 1, 12)
    yield pick(
        _C_ops.gru(x, small(g, 3, 4), weight, bias, "tanh", "sigmoid", g.flag(), g.flag(), g.flag()), 3
    )
    yield pick(_C_ops.gru_unit(x, small(g, LOD[-1], 4), weight, bias, 2, 1, g.flag()), 2)
    yield _C_ops.lstm(
        x, None, None, small(g, 3, 12), bias, False, g.flag(), g.flag(), "sigmoid", "tanh", "tanh"
    )[:2]


@draws
def regrouping(g):
    (regrouped,) = translated(
        g, "lod_reset", {"X": ragged(g, 2), "Y": g.feed([0, 2, 8], "int32")}, target_lod=[0, 2, 8]
    )
    yield pick(_C_ops.sequence_pool(regrouped, True, "SUM", 0.0), 0)


@draws
def fake_quantizers(g):
    x, bits, axis = small(g, 4, 4), g.pick(8, 4), g.int(0, 1)
    scale, accum, state = (g.floats([1], 0.3, 1, "float32") for _ in range(3))
    yield _C_ops.fake_quantize_abs_max(x, bits, g.int(0, 1))
    yield _C_ops.fake_quantize_moving_average_abs_max(x, scale, accum, state, 0.9, bits, True, 1)[0]
    yield _C_ops.fake_quantize_range_abs_max(x, scale, g.ints([1], 0, 5, "int64"), 10, bits, True, 1)[0]
    yield _C_ops.moving_average_abs_max_scale(x, accum, state, 0.9, True)[0]
    yield _C_ops.fake_dequantize_max_abs(x, scale, 127.0)
    yield _C_ops.fake_channel_wise_dequantize_max_abs(x, [small(g, 4)], [bits], axis, 1)


@draws
def stored_weights(g):
    levels = g.ints([5, 7], -128, 127, "int8")
    yield _C_ops.dequantize_abs_max(levels, small(g, 1), 127.0), _C_ops.dequantize_log(levels, small(g, 128))


@draws
def weights_for_gpus_beyond_paddle2(g):
    x = g.floats([128, 64], dtype="float16")
    for algo in "weight_only_int8", "weight_only_int4":
        yield _C_ops.weight_quantize(x, algo, g.pick(70, 80), g.pick(-1, 64))
    yield _C_ops.weight_quantize(x, "llm.int8", 80, -1)


@draws
def small_integers_beyond_paddle2(g):
    dtype = g.pick("uint8", "int8", "int16")
    limits = np.iinfo(dtype)
    x, y = g.ints([4, 50], limits.min, limits.max, dtype), g.ints([50], 1, limits.max, dtype)
    yield _C_ops.add(x, y), _C_ops.floor_divide(x, y), _C_ops.sign(x), _C_ops.isinf(x)
    yield _C_ops.cumsum(x, 1, False, False, False), _C_ops.ceil(x), _C_ops.floor(x)
    yield _C_ops.argsort(g.ints([3, 9], dtype="int16"), -1, g.flag(), True)
    p, q = g.bools([3, 8]), g.bools([8])
    yield _C_ops.add(p, q), _C_ops.multiply(p, q), _C_ops.mean(p, [0], False)
