"""One function for each op type, which adds that op to a Graph with random shapes and attributes.

Each takes the graph and a dtype. They keep clear of the corners where Paddle 2.6.2 fails or is wrong; the
stored cases cover those.
"""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from paddle.base.framework import convert_np_dtype_to_dtype_

FLOATS = ("float32", "float64")
NUMBERS = (*FLOATS, "int32", "int64")
POOL_TYPES = ("AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST")


class Draw(NamedTuple):
    op_type: str
    build: Callable
    dtypes: tuple[str, ...]
    has_gradient: bool


DRAWS = {}


def draws(*dtypes, gradient=True, **variants):
    """Registers a function under its name, or once for each value of its one further argument."""

    def register(function):
        name = function.__name__.rstrip("_")
        if not variants:
            DRAWS[name] = Draw(name, function, dtypes, gradient)
        for argument, values in variants.items():
            for value in values:
                build = functools.partial(function, **{argument: value})
                DRAWS[f"{name}.{value}"] = Draw(name, build, dtypes, gradient)
        return function

    return register


def dtype_code(dtype):
    return int(convert_np_dtype_to_dtype_(dtype))


def with_ones(g, shape):
    """A shape that broadcasts to the given one."""
    return [g.pick(size, size, 1) for size in shape]


@draws("float32", padding=("zeros", "trainable"))  # Paddle's float64 kernel raises.
def sequence_conv(g, dtype, padding):
    length, width = g.integer(2 if padding == "trainable" else 1, 5), g.size()
    # Paddle's gradients are wrong or fail for windows that lie wholly before or after the step.
    start = g.integer(1 - length, 0)
    inputs = {
        "X": g.tensor([g.size(), width], dtype, levels=1),
        "Filter": g.tensor([length * width, g.size()], dtype, levels=0),
    }
    if padding == "trainable":
        inputs["PaddingData"] = g.tensor([length - 1, width], dtype, levels=0)
    g.op("sequence_conv", inputs, contextLength=length, contextStart=start, paddingTrainable=len(inputs) == 3)


@draws(*NUMBERS, "bool", source=("attribute", "tensor", "entries"))
def expand_v2(g, dtype, source):
    target = g.shape(1, 5)
    new_axes = g.integer(0, len(target) - 1)
    shape = with_ones(g, target[new_axes:])
    for axis, size in enumerate(shape, new_axes):
        if size == target[axis] and g.coin():
            target[axis] = -1
    # Paddle goes by the declared shapes when it passes a LoD on, and misdeclares all but this kind.
    inputs = {"X": g.tensor(shape, dtype, None if source == "attribute" and not new_axes else 0)}
    if source == "tensor":
        inputs["Shape"], target = g.setting(target), []
    elif source == "entries":
        inputs["expand_shapes_tensor"], target = [g.setting(size) for size in target], [-2] * len(target)
    g.op("expand_v2", inputs, shape=target)


@draws(*NUMBERS, gradient=False)
def sequence_mask(g, dtype):
    inputs = {"X": g.feed(np.asarray(g.rng.uniform(1, g.size() + 1, g.shape(1, 3)), dtype))}
    if g.pick(False, False, True):
        inputs["MaxLenTensor"] = g.setting(g.size())
    out_dtype = dtype_code(g.pick(*NUMBERS, "bool", "uint8"))
    g.op("sequence_mask", inputs, ["Y"], maxlen=g.pick(-1, g.size()), out_dtype=out_dtype)


@draws(*NUMBERS, "bool", "uint8", "int8", source=("attribute", "tensor"))
def concat(g, dtype, source):
    shape, levels = g.shape(1, 4), g.integer(0, 2)
    axis = g.axis(len(shape))
    parts = []
    for _ in range(g.integer(1, 5)):
        shape[axis] = g.size()
        parts.append(g.tensor(shape, dtype, levels))
    inputs = {"X": [*parts, *parts[: g.integer(0, 1)]]}
    if source == "tensor":
        inputs["AxisTensor"], axis = g.setting(axis), 0
    g.op("concat", inputs, axis=axis)


@draws(*NUMBERS)
def argsort(g, dtype):
    shape = g.shape(1, 3)
    axis = g.axis(len(shape))
    shape[axis] = g.pick(g.size(), g.integer(100, 400))
    # All differ, since Paddle orders ties as it likes.
    values = (g.rng.permutation(math.prod(shape)) - math.prod(shape) // 2) * (0.37 if dtype in FLOATS else 3)
    x = g.feed(values.reshape(shape).astype(dtype), g.lod(shape[0], g.integer(0, 1)))
    g.op("argsort", {"X": x}, ["Out", "Indices"], axis=axis, descending=g.coin())


def lookup(g, op_type, dtype, ids_shape, ids_dtype):
    height = g.size()
    ids = g.rng.integers(0, height, ids_shape).astype(ids_dtype)
    inputs = {
        "W": g.tensor([height, g.size()], dtype, levels=0),
        "Ids": g.feed(ids, g.lod(len(ids), g.integer(0, 2))),
    }
    g.op(op_type, inputs, padding_idx=g.pick(-1, int(ids.flat[0])))


@draws(*FLOATS)
def lookup_table(g, dtype):
    lookup(g, "lookup_table", dtype, [*g.shape(1, 2), 1], "int64")


@draws(*FLOATS)
def lookup_table_v2(g, dtype):
    lookup(g, "lookup_table_v2", dtype, g.shape(1, 3), g.pick("int32", "int64"))


@draws(*FLOATS, pooltype=POOL_TYPES)
def sequence_pool(g, dtype, pooltype):
    # Paddle refuses more sequences than rows.
    x = g.tensor([4 + g.size(), *g.shape(1, 2)], dtype, levels=g.integer(1, 2))
    g.op("sequence_pool", {"X": x}, unchecked=["MaxIndex"], pooltype=pooltype, pad_value=g.pick(0.0, -2.5))


@draws(*FLOATS)
def mul(g, dtype):
    rows, inner, columns = g.shape(1, 2), g.shape(1, 2), g.shape(1, 2)
    y_rows = g.pick(inner, [math.prod(inner)])
    inputs = {"X": g.tensor(rows + inner, dtype), "Y": g.tensor(y_rows + columns, dtype, levels=0)}
    g.op("mul", inputs, x_num_col_dims=len(rows), y_num_col_dims=len(y_rows))


@draws(*FLOATS, operands=("matrices", "batches", "vectors"))
@draws(*FLOATS, gradient=False, operands=("uneven_batches",))  # Paddle's gradient fails on many of these.
def matmul_v2(g, dtype, operands):
    batch = [g.integer(1, 3) for _ in range(0 if operands == "matrices" else g.integer(0, 3))]
    vectors = g.pick("X", "Y", "XY") if operands == "vectors" else ""
    inner = g.size()
    inputs, attrs = {}, {}
    for slot, matrix in ("X", [g.size(), inner]), ("Y", [inner, g.size()]):
        transposed = slot not in vectors and g.coin()
        axes = batch[g.integer(0, 1) :] if operands == "uneven_batches" else g.pick(batch, batch, [])
        shape = with_ones(g, axes) + (matrix[::-1] if transposed else matrix)
        inputs[slot] = g.tensor([inner] if slot in vectors else shape, dtype)
        attrs[f"trans_{slot.lower()}"] = transposed
    g.op("matmul_v2", inputs, **attrs)


@draws(*NUMBERS, alignment=("end", "axis"))
def elementwise_add(g, dtype, alignment):
    shape = g.shape(1, 4)
    if alignment == "axis":
        axis = g.integer(0, len(shape) - 1)
        shapes = [shape, shape[axis : g.integer(axis + 1, len(shape))]]
    else:
        axis = -1
        shapes = [with_ones(g, shape), with_ones(g, shape[g.integer(0, len(shape)) :])]
    x, y = shapes[:: g.pick(1, 1, -1)]
    # A LoD cannot survive a broadcast over its rows.
    levels = None if x == shape else 0
    g.op("elementwise_add", {"X": g.tensor(x, dtype, levels), "Y": g.tensor(y, dtype, 0)}, axis=axis)


@draws(*NUMBERS)
def sum_(g, dtype):
    shape = g.shape(1, 3)
    g.op("sum", {"X": [g.tensor(shape, dtype) for _ in range(g.integer(1, 4))]})


@draws(*NUMBERS, "int16", "int8", "uint8", source=("attribute", "tensor"))
def scale(g, dtype, source):
    factor, bias = g.rng.uniform(0 if dtype == "uint8" else -4, 4, 2).tolist()
    inputs = {"X": g.tensor(g.shape(0, 3), dtype)}
    if source == "tensor":
        inputs["ScaleTensor"], factor = g.setting(factor, "float32"), 1.0
    g.op("scale", inputs, scale=factor, bias=bias, bias_after_scale=g.coin())


def activation_input(g, dtype):
    """Values that may be large enough to saturate."""
    shape = g.shape(1, 4)
    return g.feed(g.values(shape, dtype) * g.pick(0.01, 1, 30), g.lod(shape[0], g.integer(0, 1)))


@draws(*FLOATS)
def relu(g, dtype):
    g.op("relu", {"X": activation_input(g, dtype)})


@draws(*FLOATS)
def tanh(g, dtype):
    g.op("tanh", {"X": activation_input(g, dtype)})


@draws(*FLOATS)
def softmax(g, dtype):
    x = activation_input(g, dtype)
    g.op("softmax", {"X": x}, axis=g.axis(len(x.shape)))


@draws(*FLOATS, mode=("test", "fixed_seed", "seed_tensor"))
def dropout(g, dtype, mode):
    inputs = {"X": g.tensor(g.shape(2, 3), dtype)}  # In test mode, Paddle fails on a vector.
    if mode == "seed_tensor":
        inputs["Seed"] = g.setting(g.integer(1, 10**6))
    g.op(
        "dropout",
        inputs,
        ["Out"] if mode == "test" else ["Out", "Mask"],
        unchecked=["Mask"] if mode == "test" else [],
        dropout_prob=g.pick(0.0, 0.1, 0.5, 0.5, 0.9, 1.0),
        dropout_implementation=g.pick("downgrade_in_infer", "upscale_in_train"),
        is_test=mode == "test",
        fix_seed=mode == "fixed_seed",
        seed=g.integer(1, 10**6),
    )


@draws(*NUMBERS, "bool", gradient=False)
def fill_any_like(g, dtype):
    code = g.pick(-1, dtype_code(g.pick(*NUMBERS)))
    value = g.pick(0.0, 1.0) if dtype == "bool" else g.pick(1.0, -2.75, 1e6)
    g.op("fill_any_like", {"X": g.tensor(g.shape(0, 3), dtype)}, value=value, dtype=code)
