import functools
import math

import numpy as np

from draws import FLOATS, NUMBERS, draws, dtype_code, refusals, with_ones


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


@draws(*FLOATS, operands=("matrices", "vectors"))
def matmul(g, dtype, operands):
    batch = [g.integer(1, 3) for _ in range(g.integer(0, 2))]
    vectors = g.pick("X", "Y", "XY") if operands == "vectors" else ""
    inner = g.size()
    inputs, attrs = {}, {}
    for slot, matrix in ("X", [g.size(), inner]), ("Y", [inner, g.size()]):
        transposed = slot not in vectors and g.coin()
        shape = g.pick(batch, batch, []) + (matrix[::-1] if transposed else matrix)
        inputs[slot] = g.tensor([inner] if slot in vectors else shape, dtype, levels=0)
        attrs[f"transpose_{slot}"] = transposed
    g.op("matmul", inputs, alpha=g.pick(1.0, -0.25), **attrs)


@draws(*FLOATS)
def bmm(g, dtype):
    batch, inner = g.integer(1, 4), g.size()
    g.op(
        "bmm",
        {"X": g.tensor([batch, g.size(), inner], dtype), "Y": g.tensor([batch, inner, g.size()], dtype)},
    )


@draws(*NUMBERS)
def dot(g, dtype):
    shape = g.shape(1, 2)
    g.op("dot", {"X": g.tensor(shape, dtype), "Y": g.tensor(shape, dtype)})


@refusals
def wrong_product(g):
    op_type, x, y = g.pick(
        ("matmul", [2, 3], [4, 2]),
        ("matmul", [1, 2, 3], [4, 3, 2]),
        ("bmm", [2, 3], [3, 2]),
        ("bmm", [2, 2, 3], [3, 3, 2]),
        ("dot", [3], [4]),
        ("dot", [2, 2, 2], [2, 2, 2]),
    )
    g.op(op_type, {"X": g.tensor(x, "float32", 0), "Y": g.tensor(y, "float32", 0)})


def elementwise(op_type, g, dtype, alignment):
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
    inputs = {"X": g.tensor(x, dtype, levels), "Y": g.tensor(y, dtype, 0)}
    if op_type == "elementwise_div":
        divisors = g.feeds[inputs["Y"].name]
        divisors[abs(divisors) < 0.3] = 2
    elif op_type in ("elementwise_max", "elementwise_min"):
        for operand in inputs.values():  # So that there are ties.
            g.feeds[operand.name] = np.asarray(g.feeds[operand.name].round())
    g.op(op_type, inputs, axis=axis)


for member in ("add", "sub", "mul", "div", "max", "min"):
    name = f"elementwise_{member}"
    build = functools.partial(elementwise, name)
    draws(*NUMBERS, name=name, alignment=("end",))(build)
    # Paddle's gradients of max and min ignore the axis.
    draws(*NUMBERS, name=name, gradient=member not in ("max", "min"), alignment=("axis",))(build)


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


def reduce(g, op_type, dtype, source, **attrs):
    shape = g.shape(0 if source == "attribute" else 1, 4)
    axes = [axis - g.pick(0, len(shape)) for axis in range(len(shape)) if g.coin()]
    x = g.tensor(shape, dtype)
    if source != "attribute":
        axes = g.setting(axes or [0]) if source == "tensor" else [g.setting(axis) for axis in axes or [0]]
    g.op(op_type, {"X": x}, dim=axes, keep_dim=g.coin(), reduce_all=g.pick(False, False, True), **attrs)


@draws(*NUMBERS, "bool", source=("attribute",))
@draws(*NUMBERS, gradient=False, source=("tensor", "entries"))
def reduce_sum(g, dtype, source):
    widened = {"in_dtype": dtype_code(dtype), "out_dtype": dtype_code("float64")}
    reduce(g, "reduce_sum", dtype, source, **g.pick({}, {}, widened))


@draws(*FLOATS)
def reduce_mean(g, dtype):
    reduce(g, "reduce_mean", dtype, "attribute")


@draws(*FLOATS)
def mean(g, dtype):
    g.op("mean", {"X": g.tensor(g.shape(0, 3), dtype)})


@draws(*NUMBERS, source=("attribute", "tensor"))
def clip(g, dtype, source):
    inputs = {"X": g.tensor(g.shape(0, 3), dtype)}
    if source == "tensor":
        inputs |= {"Min": g.setting(-1, dtype), "Max": g.setting(2, dtype)}
    g.op("clip", inputs, min=-0.5, max=1.25)


@draws("float32", gradient=False)
def clip_by_norm(g, dtype):
    g.op("clip_by_norm", {"X": g.tensor(g.shape(1, 3), dtype)}, max_norm=g.pick(0.5, 100.0))


@draws(*FLOATS)
def squared_l2_norm(g, dtype):
    g.op("squared_l2_norm", {"X": g.tensor(g.pick(g.shape(1, 3), [100, 101]), dtype)})


@draws(*NUMBERS, gradient=False)
def increment(g, dtype):
    g.op("increment", {"X": g.tensor([1], dtype, levels=0)}, step=g.pick(1.0, -2.5))
