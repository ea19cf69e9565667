import math

import numpy as np
from paddle.base import core

from draws import FLOATS, NUMBERS, SOURCES, draws, dtype_code, spell_list, with_ones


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


@draws(*NUMBERS, "bool", gradient=False)
def fill_any_like(g, dtype):
    code = g.pick(-1, dtype_code(g.pick(*NUMBERS)))
    value = g.pick(0.0, 1.0) if dtype == "bool" else g.pick(1.0, -2.75, 1e6)
    g.op("fill_any_like", {"X": g.tensor(g.shape(0, 3), dtype)}, value=value, dtype=code)


def create(g, op_type, dtype, source, inputs, **attrs):
    shape = g.shape(0 if source == "attribute" else 1, 3)
    sizes, listed = spell_list(g, source, shape, "shape", "ShapeTensor", "ShapeTensorList")
    g.op(op_type, inputs | sizes, dtype=dtype_code(dtype), **listed, **attrs)


@draws(*NUMBERS, "bool", "float16", gradient=False, source=SOURCES)
def fill_constant(g, dtype, source):
    inputs = g.pick(lambda: {"ValueTensor": g.setting(3, dtype)}, dict, dict)()
    create(g, "fill_constant", dtype, source, inputs, value=2.5, str_value=g.pick("", "-7", "1.1e1"))


@draws(*NUMBERS, "bool", gradient=False)
def assign_value(g, dtype):
    shape = g.shape(1, 3)
    values = g.values(shape, dtype).ravel().astype("int32" if dtype == "bool" else dtype).tolist()
    g.op(
        "assign_value",
        {},
        shape=shape,
        dtype=dtype_code(dtype),
        **{f"{dtype.replace('float', 'fp')}_values": values},
    )


@draws(*FLOATS, gradient=False, source=(*SOURCES, "diagonal"))
def uniform_random(g, dtype, source):
    attrs = {"min": -0.25, "max": 3.0, "seed": g.integer(1, 10**6)}
    if source == "diagonal":
        side = g.size()
        attrs |= {"diag_num": side, "diag_step": side, "diag_val": 9.0}
        g.op("uniform_random", {}, shape=[side, side], dtype=dtype_code(dtype), **attrs)
    else:
        create(g, "uniform_random", dtype, source, {}, **attrs)


@draws(*FLOATS, gradient=False, source=SOURCES)
def gaussian_random(g, dtype, source):
    create(g, "gaussian_random", dtype, source, {}, mean=1.5, std=0.25, seed=g.integer(1, 10**6))


@draws("float32", gradient=False)  # Paddle's float64 values have a float32's accuracy.
def truncated_gaussian_random(g, dtype):
    create(
        g, "truncated_gaussian_random", dtype, "attribute", {}, mean=1.5, std=2.0, seed=g.integer(1, 10**6)
    )


@draws(*NUMBERS, "bool", source=SOURCES)
def reshape2(g, dtype, source):
    shape = g.shape(1, 4)
    target = g.pick(shape[::-1], [-1], [0, -1], [-1, 1, shape[-1]], [1, math.prod(shape)])
    inputs, attrs = spell_list(g, source, target, "shape", "Shape", "ShapeTensor")
    if source == "entries":
        attrs["shape"] = [-1] * len(target)  # The rank that Paddle declares.
    # If the number of rows changes, Paddle may pass on a LoD that does not fit.
    x = g.tensor(shape, dtype, None if source == "attribute" and target[0] == 0 else 0)
    g.op("reshape2", {"X": x} | inputs, unchecked=["XShape"], **attrs)


@draws(*NUMBERS, gradient=False)
def reshape2_of_nothing(g, dtype):
    """As where a detector has found no boxes."""
    nothing = g.feed(np.zeros([0, 6], dtype))
    reshaped = g.op("reshape2", {"X": nothing}, unchecked=["XShape"], shape=g.pick([0, 2, 3], [0, 0, 1]))
    g.op("shape", {"Input": reshaped})  # Paddle's fetch forgets the shape of an empty tensor.


@draws(*NUMBERS, "bool")
def squeeze2(g, dtype):
    shape = with_ones(g, g.shape(0, 4))
    axes = [g.axis(len(shape)) for _ in range(g.integer(0, 3))]
    g.op("squeeze2", {"X": g.tensor(shape, dtype)}, unchecked=["XShape"], axes=axes)


@draws(*NUMBERS, "bool", source=SOURCES)
def unsqueeze2(g, dtype, source):
    shape = g.shape(0, 3)
    axes = [g.axis(len(shape) + 1 + earlier) for earlier in range(g.integer(1, 3))]
    inputs, attrs = spell_list(g, source, axes, "axes", "AxesTensor", "AxesTensorList")
    g.op("unsqueeze2", {"X": g.tensor(shape, dtype)} | inputs, unchecked=["XShape"], **attrs)


@draws(*NUMBERS, "bool")
def assign(g, dtype):
    g.op("assign", {"X": g.tensor(g.shape(0, 3), dtype)})


@draws(*FLOATS, to=FLOATS)
@draws(*NUMBERS, "bool", "int8", "float16", gradient=False, to=("int32", "int64", "bool", "uint8"))
def cast(g, dtype, to):
    g.op("cast", {"X": g.tensor(g.shape(0, 3), dtype)}, in_dtype=dtype_code(dtype), out_dtype=dtype_code(to))


@draws(*NUMBERS)
def stack(g, dtype):
    shape = g.shape(0, 3)
    parts = [g.tensor(shape, dtype, levels=0) for _ in range(g.integer(1, 4))]
    g.op("stack", {"X": parts}, ["Y"], axis=g.axis(len(shape) + 1))


@draws(*FLOATS, gradient=False, name="merge_selected_rows")
@draws(*FLOATS, gradient=False)
def get_tensor_from_selected_rows(g, dtype):
    """The norm of a sparse gradient, which is what Paddle uses the two ops for."""
    block, shape = g.program.global_block(), [g.size(), g.size()]
    table, ids = g.tensor(shape, dtype, levels=0), g.feed(g.rng.integers(0, shape[0], g.size()))
    rows = g.op("lookup_table_v2", {"W": table, "Ids": ids}, is_sparse=True)
    (gradient,) = g.gradients(rows, [table], g.values(rows.shape, dtype), ())
    sparse = block.var(gradient)
    merged = block.create_var(name="merged", type=sparse.type, dtype=dtype, shape=shape)
    assert sparse.type == core.VarDesc.VarType.SELECTED_ROWS
    block.append_op(type="merge_selected_rows", inputs={"X": sparse}, outputs={"Out": merged})
    g.op("squared_l2_norm", {"X": g.op("get_tensor_from_selected_rows", {"X": merged})})


@draws(*NUMBERS)
def flatten_contiguous_range(g, dtype):
    shape = g.shape(0, 4)
    rank = max(len(shape), 1)
    start, stop = sorted(g.integer(0, rank - 1) for _ in range(2))
    attrs = {"start_axis": start, "stop_axis": g.pick(stop, stop - rank)}
    g.op("flatten_contiguous_range", {"X": g.tensor(shape, dtype, levels=0)}, unchecked=["XShape"], **attrs)
