import math

from draws import FLOATS, NUMBERS, draws, with_ones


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
