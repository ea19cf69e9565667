"""The ops that Paddle Inference's passes make. test_optimized.py has those that it cannot run on a CPU."""

import functools

import numpy as np

from draws import FLOATS, draws, refusals
from draws.recurrent import ACTIVATIONS, damped

forward = functools.partial(draws, *FLOATS, gradient=False)


def dense(g, dtype, *shape):
    return g.tensor(shape, dtype, levels=0)


def sequences(g, dtype, width, count, low=-1):
    """None is empty."""
    offsets = np.cumsum([0, *g.rng.integers(1, 6, count)]).tolist()
    return g.feed(g.rng.uniform(low, 1, [offsets[-1], width]).astype(dtype), [offsets])


@forward()
def fc(g, dtype):
    shape, width, padding = g.shape(2, 4), g.size(), g.pick(0, 0, 4)
    row_axes = g.integer(1, len(shape) - 1)
    depth = int(np.prod(shape[row_axes:]))
    inputs = {"Input": g.tensor(shape, dtype), "W": dense(g, dtype, depth + padding, width + padding)}
    attrs = {"in_num_col_dims": row_axes, "padding_weights": padding > 0}
    if g.coin():
        inputs["Bias"] = dense(g, dtype, *g.pick([width], [1, width]))
        attrs["activation_type"] = g.pick("", "relu")
    g.op("fc", inputs, **attrs)


@refusals
def wrong_fc(g):
    depth, width = g.pick((4, 5), (3, 6))
    shapes = {"Input": (2, 3), "W": (depth, 5), "Bias": (width,)}
    g.op("fc", {slot: dense(g, "float32", *shape) for slot, shape in shapes.items()})


@forward()
def fusion_repeated_fc_relu(g, dtype):
    widths = [g.size() for _ in range(g.integer(3, 5))]
    inputs = {
        "X": g.tensor([g.size(), widths[0]], dtype),
        "W": [damped(g, widths[i : i + 2], dtype) for i in range(len(widths) - 1)],
        "Bias": [dense(g, dtype, 1, width) for width in widths[1:]],
    }
    block = g.program.global_block()
    *hidden, out = g.outputs = [block.create_var(name=f"out{i}", dtype=dtype) for i in range(len(widths) - 1)]
    block.append_op(type="fusion_repeated_fc_relu", inputs=inputs, outputs={"ReluOut": hidden, "Out": out})
    g.outputs = [out]


@forward()
def fusion_squared_mat_sub(g, dtype):
    depth = g.size()
    inputs = {"X": dense(g, dtype, g.size(), depth), "Y": damped(g, [depth, g.size()], dtype)}
    g.op(
        "fusion_squared_mat_sub",
        inputs,
        ["Out", "SquaredX", "SquaredY", "SquaredXY"],
        scalar=g.pick(1.0, 0.5),
    )


def elementwise_pair(g, dtype, op_type):
    binary = "elementwise_add" if "add" in op_type else g.pick("elementwise_add", "elementwise_mul")
    choices = {
        "elementwise_add": [
            [binary, "scale"],
            [binary, "relu"],
            ["scale", binary],
            ["relu", binary],
            ["gelu", binary],
        ],
        "elementwise_mul": [[binary, "scale"], [binary, "tanh"], [binary, "sigmoid"]],
    }
    shape = g.shape(2, 4)
    axis = g.integer(0, len(shape) - 1)
    inputs = {
        "X": dense(g, dtype, *shape),
        "Y": dense(g, dtype, *g.pick(shape[axis:], shape[axis : axis + 1])),
    }
    attrs = {
        "functor_list": g.pick(*choices[binary]),
        "axis": axis,
        "scale": 0.75,
        "save_intermediate_out": True,
    }
    g.op(op_type, inputs, ["Out", "IntermediateOut"], **attrs)


for name in "fused_elemwise_activation", "fused_elemwise_add_activation":
    draws("float32", gradient=False, name=name)(functools.partial(elementwise_pair, op_type=name))


def activations(g, *attributes):
    """The inputs stay small, as the tanh of Paddle's fused kernels stops rising at 6.5."""
    return {attribute: g.pick(*ACTIVATIONS) for attribute in attributes}


def recurrence(g, dtype, gates, bias_parts, states):
    depth, width, count = g.size(), g.size(), g.integer(1, 4)
    inputs = {
        "X": sequences(g, dtype, depth, count),
        "WeightX": damped(g, [depth, gates * width], dtype, depth),
        "WeightH": damped(g, [width, gates * width], dtype, 4 * width),
        "Bias": damped(g, [1, bias_parts * width], dtype, 4),
    }
    return inputs | ({slot: dense(g, dtype, count, width) for slot in states} if g.coin() else {})


@forward()
def fusion_gru(g, dtype):
    inputs, attrs = recurrence(g, dtype, 3, 3, ["H0"]), activations(g, "gate_activation", "activation")
    unread = ["ReorderedH0", "XX", "BatchedInput", "BatchedOut"]
    g.op("fusion_gru", inputs, ["Hidden"], unread, is_reverse=g.coin(), use_seq=g.coin(), **attrs)


@forward()
def fusion_lstm(g, dtype):
    peepholes = g.coin()
    inputs = recurrence(g, dtype, 4, 7 if peepholes else 4, ["H0", "C0"])
    attrs = activations(g, "gate_activation", "cell_activation", "candidate_activation")
    unread = [
        "XX",
        "BatchedInput",
        "BatchedHidden",
        "BatchedCell",
        "ReorderedH0",
        "ReorderedC0",
        "CheckedCell",
    ]
    g.op(
        "fusion_lstm",
        inputs,
        ["Hidden", "Cell"],
        unread,
        use_peepholes=peepholes,
        is_reverse=g.coin(),
        **attrs,
    )


@forward()
def fusion_seqconv_eltadd_relu(g, dtype):
    depth, width, length = g.size(), g.size(), g.integer(1, 4)
    inputs = {
        "X": sequences(g, dtype, depth, g.integer(1, 4)),
        "Filter": dense(g, dtype, length * depth, width),
        "Bias": dense(g, dtype, 1, width),
    }
    attrs = {"contextLength": length, "contextStart": -g.integer(0, length - 1)}
    g.op("fusion_seqconv_eltadd_relu", inputs, unchecked=["ColMat"], **attrs)


def pools(g, dtype, op_type):
    width, count, parts = 2 + g.size(), g.integer(1, 4), g.integer(2, 3)
    inputs = {"X": [sequences(g, dtype, width, count, low=0) for _ in range(parts)]}
    if "cvm" in op_type:
        inputs["CVM"] = dense(g, dtype, count, 2)
    pooled = g.op(op_type, inputs, pooltype=g.pick("SUM", "AVERAGE", "SQRT"))
    # The product drops a LoD that Paddle makes up, and that the unfused ops do not have.
    g.op("matmul_v2", {"X": pooled, "Y": g.feed(np.eye(parts * width, dtype=dtype))})


for name in "fusion_seqpool_concat", "fusion_seqpool_cvm_concat":
    forward(name=name)(functools.partial(pools, op_type=name))


@forward()
def fusion_seqexpand_concat_fc(g, dtype):
    depths, width, count = [g.size() for _ in range(g.integer(2, 3))], g.size(), g.integer(1, 4)
    singles = list(range(count + 1))
    inputs = {
        "X": [
            sequences(g, dtype, depths[0], count),
            *(g.feed(g.values([count, n], dtype), [singles]) for n in depths[1:]),
        ],
        "FCWeight": damped(g, [sum(depths), width], dtype),
    }
    if g.coin():
        inputs["FCBias"] = dense(g, dtype, 1, width)
    activation = g.pick("identity", "relu", "tanh", "sigmoid")
    g.op("fusion_seqexpand_concat_fc", inputs, unchecked=["FCOut"], fc_activation=activation)
