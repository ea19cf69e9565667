"""The tensor ops that cut, reorder, repeat, pad and index."""

import functools
import math

import numpy as np

from draws import FLOATS, NUMBERS, SOURCES, draws, dtype_code, refusals, spell_list, with_ones
from graph import save_program

INDICES = ("int32", "int64")


def draws_each(op_types, *dtypes, **options):
    """Registers a function for several ops, and tells it which."""

    def register(function):
        for op_type in op_types:
            draws(*dtypes, name=op_type, **options)(functools.partial(function, op_type=op_type))

    return register


def op_with_list(g, op_type, inputs, slot, count, **attrs):
    """Appends an op that has `count` results in one slot. Any of them may come first among the outputs."""
    block = g.program.global_block()
    results = [block.create_var(name=f"piece{i}") for i in range(count)]
    block.append_op(type=op_type, inputs=inputs, outputs={slot: results}, attrs=attrs)
    g.outputs = [results[i] for i in g.rng.permutation(count)]


def give_scull_instead(g, op_type, inputs=None, attrs=None):
    """For an op that Paddle 2.6 has dropped: Paddle runs the last op, and scull this spelling of it."""

    def save(fetches, path):
        program = g.program.clone()
        op = program.global_block().ops[-1].desc
        op.set_type(op_type)
        op.remove_output("XShape")
        for slot, variable in (inputs or {}).items():
            op.set_input(slot, [variable.name])
        if attrs is not None:
            for name in op.attr_names():
                op.remove_attr(name)
            for name, value in attrs.items():
                op._set_attr(name, value)
        return save_program(program, [variable.name for variable in g.inputs], fetches, path)

    g.save = save


def plain(g, shape, dtype="float32"):
    return g.tensor(shape, dtype, levels=0)


def indices(g, size, shape):
    return g.feed(np.asarray(g.rng.integers(0, size, shape), g.pick(*INDICES)))


def some_axes(g, rank):
    return sorted(g.rng.permutation(rank)[: g.integer(1, rank)].tolist())


@draws_each(("transpose2", "transpose"), *NUMBERS, "bool")
def permute(g, dtype, op_type):
    shape = g.shape(0, 5)
    order = [g.pick(axis, axis, axis - len(shape)) for axis in g.rng.permutation(len(shape)).tolist()]
    unchecked = ["XShape"] if op_type == "transpose2" else []
    g.op(op_type, {"X": g.tensor(shape, dtype)}, unchecked=unchecked, axis=order)


def bounds(g, size, step):
    """The start and end of a range that is not empty, in any spelling."""
    first, last = sorted(g.integer(0, size - 1) for _ in range(2))
    if step < 0:
        return g.pick(last, last - size), g.pick(first - 1, first - 1 - size) if first else -1
    return g.pick(first, first - size), g.pick(last + 1, last + 1 - size) if last + 1 < size else g.pick(
        size, 2**31 - 1
    )


def ranges(g, shape, steps):
    """The axes, their starts, ends and steps, and those that are dropped."""
    axes = some_axes(g, len(shape))
    dropped = [axis for axis in axes if g.integer(0, 3) == 0]
    entries = []
    for axis in axes:
        if axis in dropped:
            index = g.integer(0, shape[axis] - 1)
            entries.append((index, index + 1, 1))
        else:
            step = g.pick(*steps)
            entries.append((*bounds(g, shape[axis], step), step))
    return axes, *map(list, zip(*entries, strict=True)), dropped


def spell_bounds(g, source, **lists):
    inputs, attrs = {}, {}
    for name, values in lists.items():
        slot = f"{name.title()}Tensor"
        more_inputs, more_attrs = spell_list(g, source, values, name, slot, f"{slot}List")
        inputs |= more_inputs
        attrs |= {name: [-1] * len(values)} if source == "entries" else more_attrs
    return inputs, attrs


@draws(*NUMBERS, "bool", source=SOURCES)
def slice_(g, dtype, source):
    shape = g.shape(1, 4)
    axes, starts, ends, _, dropped = ranges(g, shape, [1])
    if source != "attribute" and axes[0] in dropped and g.coin():
        starts[0], ends[0] = -1, 0
    inputs, attrs = spell_bounds(g, source, starts=starts, ends=ends)
    flags = [1 if source == "attribute" else -1] * len(axes)
    inputs["Input"] = g.tensor(shape, dtype)
    g.op("slice", inputs, axes=axes, infer_flags=flags, decrease_axis=dropped, **attrs)


@draws(*NUMBERS, "bool", source=("attribute", "entries"))
@draws(*NUMBERS, "bool", gradient=False, source=("tensor",))  # Paddle's gradient cannot read these tensors.
def strided_slice(g, dtype, source):
    shape = g.shape(1, 4)
    axes, starts, ends, steps, dropped = ranges(g, shape, [1, 2, 3, -1, -2])
    if source != "tensor":
        dropped = []  # Paddle's gradient fails with these.
    inputs, attrs = spell_bounds(g, source, starts=starts, ends=ends, strides=steps)
    flags = [1 if source == "attribute" else -1] * len(axes)
    inputs["Input"] = g.tensor(shape, dtype, 0 if 0 in axes else None)
    g.op("strided_slice", inputs, axes=axes, infer_flags=flags, decrease_axis=dropped, **attrs)


@draws(*NUMBERS, "bool", source=("attribute", "entries", "values"))
@draws(*NUMBERS, gradient=False, source=("new_axes",))  # Paddle's gradient goes wrong with these.
def set_value(g, dtype, source):
    shape = g.shape(1, 4)
    axes, starts, ends, steps, dropped = ranges(g, shape, [1, 2, -1, -3])
    part = list(shape)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        part[axis] = len(range(shape[axis])[start : None if end == -1 and step < 0 else end : step])
    new_axes = [g.integer(0, len(shape))] if source == "new_axes" else []
    target = []
    for axis in range(len(shape) + 1):
        target += [1] * (axis in new_axes) + part[axis : axis + (axis not in dropped)]
    value = with_ones(g, target[g.integer(0, len(target)) :])
    spelling = "entries" if source == "entries" else "attribute"
    inputs, attrs = spell_bounds(g, spelling, starts=starts, ends=ends, steps=steps)
    if source == "values":
        attrs |= {"shape": value or [1], "values": g.values(value, dtype).ravel().tolist()}
    else:
        inputs["ValueTensor"] = plain(g, value, dtype)
    inputs["Input"] = plain(g, shape, dtype)
    g.op(
        "set_value",
        inputs,
        axes=axes,
        decrease_axes=dropped,
        none_axes=new_axes,
        dtype=dtype_code(dtype),
        **attrs,
    )


@draws(*NUMBERS, "bool", source=("num", "sections", "entries", "axis"))
def split(g, dtype, source):
    shape, count = g.shape(1, 4), g.integer(1, 4)
    axis = g.integer(0, len(shape) - 1)  # Paddle fails or goes wrong with a negative one.
    sections = [g.size()] * count if source == "num" else [g.size() for _ in range(count)]
    shape[axis] = sum(sections)
    if g.coin():
        sections[g.integer(0, count - 1)] = -1
    inputs = {"X": g.tensor(shape, dtype, 0 if source == "axis" or axis == 0 else None)}
    if source == "entries":
        inputs["SectionsTensorList"], sections = [g.setting(size) for size in sections], [-1] * count
    if source == "axis":
        inputs["AxisTensor"], axis = g.setting(axis), 0
    attrs = {"num": count} if source == "num" else {"sections": sections}
    op_with_list(g, "split", inputs, "Out", count, axis=axis, **attrs)


@draws(*NUMBERS)
def unstack(g, dtype):
    shape = g.shape(1, 4)
    axis = g.axis(len(shape))
    op_with_list(g, "unstack", {"X": plain(g, shape, dtype)}, "Y", shape[axis], axis=axis, num=shape[axis])


@draws(*NUMBERS)
def unbind(g, dtype):
    shape = g.shape(1, 4)
    axis = g.axis(len(shape))
    x = g.tensor(shape, dtype, None if axis % len(shape) else 0)
    op_with_list(g, "unbind", {"X": x}, "Out", shape[axis], axis=axis)


@draws(*NUMBERS)
def flatten2(g, dtype):
    shape = g.shape(1, 4)
    axis = g.integer(0, len(shape))
    g.op("flatten2", {"X": g.tensor(shape, dtype, None if axis == 1 else 0)}, unchecked=["XShape"], axis=axis)


@draws(*NUMBERS, gradient=False)
def flatten(g, dtype):
    flatten2(g, dtype)
    give_scull_instead(g, "flatten")


@draws(*FLOATS, source=("attribute", "tensor"))
def reshape(g, dtype, source):
    shape = g.shape(1, 4)
    target = g.pick(shape[::-1], [-1], [0, -1], [1, math.prod(shape)])
    inputs = {"Shape": g.setting(target)} if source == "tensor" else {}
    g.op("reshape", {"X": plain(g, shape, dtype)} | inputs, shape=target)


@draws_each(("squeeze", "unsqueeze"), *NUMBERS, gradient=False)
def change_rank(g, dtype, op_type):
    shape = with_ones(g, g.shape(1, 4))
    g.op(f"{op_type}2", {"X": plain(g, shape, dtype)}, unchecked=["XShape"], axes=[g.axis(len(shape))])
    give_scull_instead(g, op_type)


@draws_each(("shape", "size"), *NUMBERS, "bool", gradient=False)
def measure(g, dtype, op_type):
    g.op(op_type, {"Input": g.tensor(g.shape(0, 4), dtype)})


@draws_each(("share_data", "fill_zeros_like"), *NUMBERS, "bool", gradient=False)
def like_x(g, dtype, op_type):
    g.op(op_type, {"X": g.tensor(g.shape(0, 3), dtype)})


@draws(*NUMBERS, "bool", gradient=False)
def fill_constant_batch_size_like(g, dtype):
    like, shape = g.shape(1, 3), g.shape(1, 3)
    attrs = {"input_dim_idx": g.integer(0, len(like) - 1), "output_dim_idx": g.integer(0, len(shape) - 1)}
    shape[attrs["output_dim_idx"]] = -1
    attrs |= {
        "shape": shape,
        "value": 1.0,
        "str_value": g.pick("", "0" if dtype == "bool" else "-7"),
        "dtype": dtype_code(dtype),
    }
    g.op("fill_constant_batch_size_like", {"Input": g.tensor(like, "float32")}, **attrs)


@draws(*NUMBERS, gradient=False)
def range_(g, dtype):
    step = g.pick(1, 3, -2, *[0.1, -0.3] * (dtype in FLOATS))
    start = g.integer(-9, 9)
    values = {"Start": start, "End": start + np.sign(step) * g.integer(0, 40), "Step": step}
    g.op("range", {slot: g.setting(value, dtype) for slot, value in values.items()})


@draws(*NUMBERS, gradient=False)
def linspace(g, dtype):
    ends = {slot: g.setting(g.rng.uniform(-50, 50), g.pick(dtype, "float32")) for slot in ("Start", "Stop")}
    g.op("linspace", ends | {"Num": g.setting(g.size())}, dtype=dtype_code(dtype))


@draws(*NUMBERS, gradient=False)
def eye(g, dtype):
    rows = g.pick(g.size, lambda: g.setting(g.size()))()
    columns = g.pick(g.size, lambda: -1, lambda: g.setting(g.size()))()
    g.op("eye", {}, num_rows=rows, num_columns=columns, dtype=dtype_code(dtype))


@draws(*NUMBERS, gradient=False, source=("attribute", "tensor"))
def one_hot_v2(g, dtype, source):
    depth, shape = g.size(), g.shape(1, 3)
    ids = g.rng.integers(0, depth, shape).astype(g.pick(*INDICES))
    inputs = {"X": g.feed(ids, g.lod(shape[0], g.integer(0, 1)))}
    if source == "tensor":
        inputs["depth_tensor"], depth = g.setting(depth), -1
    g.op("one_hot_v2", inputs, depth=depth, dtype=dtype_code(dtype), allow_out_of_range=g.coin())


@draws("float32", gradient=False)
def one_hot(g, dtype):
    depth = g.size()
    column = indices(g, depth, [*g.shape(1, 3), 1])
    ids = g.op("squeeze2", {"X": column}, unchecked=["XShape"], axes=[-1])
    g.op("one_hot_v2", {"X": ids}, depth=depth, dtype=dtype_code(dtype))
    give_scull_instead(g, "one_hot", {"X": column})


def repeat(g, op_type, dtype, source, shape, count, slots):
    repeats = [g.integer(1, 3) for _ in range(count)]
    inputs, attrs = spell_list(g, source, repeats, *slots)
    if source == "entries":
        attrs[slots[0]] = [-1] * count
    keeps_rows = source == "attribute" and count == len(shape)
    g.op(op_type, {"X": g.tensor(shape, dtype, None if keeps_rows else 0)} | inputs, **attrs)


@draws(*NUMBERS, "bool", source=SOURCES)
def expand(g, dtype, source):
    shape = g.shape(1, 5)
    repeat(
        g, "expand", dtype, source, shape, len(shape), ("expand_times", "ExpandTimes", "expand_times_tensor")
    )


@draws(*NUMBERS, "bool", source=SOURCES)
def tile(g, dtype, source):
    slots = ("repeat_times", "RepeatTimes", "repeat_times_tensor")
    repeat(g, "tile", dtype, source, g.shape(0, 5), g.integer(1, 5), slots)


@draws(*NUMBERS, "bool")
def expand_as_v2(g, dtype):
    target = g.shape(1, 4)
    inputs = {"X": g.tensor(with_ones(g, target[g.integer(0, len(target) - 1) :]), dtype)}
    if g.coin():
        inputs["Y"] = plain(g, target, dtype)
        inputs["Y"].stop_gradient = True
    g.op("expand_as_v2", inputs, target_shape=target)


@draws(*FLOATS, inputs=("same",))  # Paddle crashes unless all inputs want a gradient.
@draws(*NUMBERS, gradient=False, inputs=("different",))
def meshgrid(g, dtype, inputs):
    if inputs == "same":
        vectors = [plain(g, [g.integer(1, 9)], dtype)] * g.integer(2, 3)
    else:
        vectors = [plain(g, g.pick([size], [size], []), dtype) for size in g.shape(2, 4)]
    op_with_list(g, "meshgrid", {"X": vectors}, "Out", len(vectors))


@draws(*NUMBERS)
def pad(g, dtype):
    shape = g.shape(1, 4)
    paddings = [g.pick(0, 0, 1, 3) for _ in range(2 * len(shape))]
    value = g.pick(lambda: -2.5, lambda: g.setting(1.5, "float32"))()
    g.op(
        "pad",
        {"X": g.tensor(shape, dtype, 0 if any(paddings[:2]) else None)},
        paddings=paddings,
        pad_value=value,
    )


def image_paddings(g, sizes, mode):
    least = -1 if mode == "constant" else 0
    return [
        g.integer(least if size > 2 else 0, size - 1 if mode == "reflect" else 5)
        for size in sizes
        for _ in range(2)
    ]


@draws(*NUMBERS, mode=("constant", "reflect", "replicate", "circular"))
def pad3d(g, dtype, mode):
    shape, layout = g.shape(5, 5), g.pick("NCDHW", "NDHWC")
    paddings = image_paddings(g, [shape[layout.index(axis)] for axis in "WHD"], mode)
    inputs = {"X": g.tensor(shape, dtype)}
    if g.coin():
        inputs["Paddings"], paddings = g.setting(paddings), [0] * 6
    g.op("pad3d", inputs, paddings=paddings, mode=mode, data_format=layout, value=-2.0)


@draws(*FLOATS, gradient=False, mode=("constant", "reflect", "edge"))
def pad2d(g, dtype, mode):
    """Paddle 2.6 has no kernel for it, and pads a volume of depth 1 instead."""
    shape, layout = g.shape(4, 4), g.pick("NCHW", "NHWC")
    depth_axis = layout.index("H")
    paddings = image_paddings(g, shape[depth_axis : depth_axis + 2], mode)
    inputs = {"X": plain(g, shape, dtype)}
    volume = g.op("unsqueeze2", inputs, unchecked=["XShape"], axes=[depth_axis])
    padded = g.op(
        "pad3d",
        {"X": volume},
        paddings=[*paddings[2:], *paddings[:2], 0, 0],
        mode=mode.replace("edge", "replicate"),
        data_format=layout.replace("H", "DH"),
        value=-2.0,
    )
    g.op("squeeze2", {"X": padded}, unchecked=["XShape"], axes=[depth_axis])
    if g.coin():
        inputs["Paddings"], paddings = g.setting(paddings), [0] * 4
    attrs = {"paddings": paddings, "mode": mode, "data_format": layout, "pad_value": -2.0}
    give_scull_instead(g, "pad2d", inputs, attrs)


@draws(*NUMBERS, "bool")
def tril_triu(g, dtype):
    g.op("tril_triu", {"X": g.tensor(g.shape(2, 4), dtype)}, diagonal=g.integer(-5, 5), lower=g.coin())


@draws(*NUMBERS, "bool")
def flip(g, dtype):
    shape = g.shape(1, 4)
    axes = [g.pick(axis, axis - len(shape)) for axis in some_axes(g, len(shape))]
    g.op("flip", {"X": g.tensor(shape, dtype)}, axis=axes)


@draws(*NUMBERS, source=("attribute", "tensor"))
def roll(g, dtype, source):
    shape = g.shape(1, 4)
    axes = [g.axis(len(shape)) for _ in range(g.integer(0, 3))]
    shifts = [g.integer(-9, 9) for _ in axes or [0]]
    inputs, attrs = spell_list(g, source, shifts, "shifts", "ShiftsTensor", None)
    g.op("roll", {"X": g.tensor(shape, dtype)} | inputs, axis=axes, **attrs)


def image(g, dtype, layout, channel_unit, pixel_unit=1):
    units = {"N": 1, "C": channel_unit, "H": pixel_unit, "W": pixel_unit}
    return {
        "X": plain(g, [size * units[axis] for size, axis in zip(g.shape(4, 4), layout, strict=True)], dtype)
    }


@draws(*FLOATS, layout=("NCHW", "NHWC"))
def pixel_shuffle(g, dtype, layout):
    factor = g.integer(1, 4)
    g.op("pixel_shuffle", image(g, dtype, layout, factor**2), upscale_factor=factor, data_format=layout)


@draws(*FLOATS, layout=("NCHW", "NHWC"))
def pixel_unshuffle(g, dtype, layout):
    factor = g.integer(1, 4)
    g.op("pixel_unshuffle", image(g, dtype, layout, 1, factor), downscale_factor=factor, data_format=layout)


@draws(*FLOATS, layout=("NCHW", "NHWC"))
def channel_shuffle(g, dtype, layout):
    groups = g.integer(1, 4)
    g.op("channel_shuffle", image(g, dtype, layout, groups), groups=groups, data_format=layout)


# Paddle copies only half of each float64 channel, and its gradient needs as many groups as each has channels.
@draws("float32", runs=("square",))
@draws("float32", gradient=False, runs=("any",))
def shuffle_channel(g, dtype, runs):
    shape, groups = g.shape(4, 4), g.integer(1, 4)
    shape[1] = groups * (groups if runs == "square" else shape[1])
    g.op("shuffle_channel", {"X": plain(g, shape, dtype)}, group=groups)


@draws(*FLOATS, along=("rows",))  # Along any other axis, Paddle's gradient is wrong.
@draws(*NUMBERS, "uint8", gradient=False, along=("any",))
def gather(g, dtype, along):
    shape = g.shape(1, 4)
    axis = 0 if along == "rows" else g.integer(0, len(shape) - 1)
    index = g.pick([g.size()], [g.size(), 1], [])
    inputs = {"X": g.tensor(shape, dtype, None if axis else 0), "Index": indices(g, shape[axis], index)}
    if g.coin():
        inputs["Axis"] = g.setting(axis)
    g.op("gather", inputs, axis=axis)


@draws(*NUMBERS)
def index_select(g, dtype):
    shape = g.shape(1, 4)
    axis = g.axis(len(shape))
    x = g.tensor(shape, dtype, None if axis % len(shape) else 0)
    g.op("index_select", {"X": x, "Index": indices(g, shape[axis], g.size())}, dim=axis)


def coordinates(g, shape):
    """The Index of gather_nd, and the shape of what it takes."""
    depth, count = g.integer(1, len(shape)), g.shape(0, 2)
    return indices(g, shape[:depth], [*count, depth]), count + shape[depth:]


@draws(*NUMBERS, "bool")
def gather_nd(g, dtype):
    shape = g.shape(1, 4)
    g.op("gather_nd", {"X": plain(g, shape, dtype), "Index": coordinates(g, shape)[0]})


@draws(*NUMBERS)
def scatter_nd_add(g, dtype):
    shape = g.shape(1, 4)
    index, updates = coordinates(g, shape)
    g.op("scatter_nd_add", {"X": g.tensor(shape, dtype), "Index": index, "Updates": plain(g, updates, dtype)})


@draws(*NUMBERS, overwrite=(True, False))
def scatter(g, dtype, overwrite):
    shape, count = g.shape(1, 3), g.size()
    ids = indices(g, shape[0], g.pick([count], [count, 1]))
    inputs = {"X": g.tensor(shape, dtype), "Ids": ids, "Updates": plain(g, [count, *shape[1:]], dtype)}
    g.op("scatter", inputs, overwrite=overwrite)


@draws(*NUMBERS)
def take_along_axis(g, dtype):
    shape = g.shape(1, 4)
    axis = g.integer(0, len(shape) - 1)
    index = indices(g, shape[axis], [*shape[:axis], g.size(), *shape[axis + 1 :]])
    g.op("take_along_axis", {"Input": g.tensor(shape, dtype), "Index": index}, ["Result"], Axis=axis)


@draws(*NUMBERS)
def index_sample(g, dtype):
    rows, columns = g.size(), g.size()
    g.op(
        "index_sample",
        {"X": g.tensor([rows, columns], dtype), "Index": indices(g, columns, [rows, g.size()])},
    )


@draws(*NUMBERS)
def masked_select(g, dtype):
    shape = g.shape(1, 4)
    mask = g.values(g.pick(shape, with_ones(g, shape)), "bool")
    mask.flat[0] = True
    g.op("masked_select", {"X": plain(g, g.pick(shape, shape[1:]), dtype), "Mask": g.feed(mask)}, ["Y"])


@draws(*NUMBERS, "bool", gradient=False)
def where_index(g, dtype):
    shape = g.shape(1, 4)
    g.op("where_index", {"Condition": g.feed(g.values(shape, dtype) * g.values(shape, "bool"))})


@refusals
def wrong_transpose2(g):
    g.op(
        "transpose2",
        {"X": plain(g, g.shape(3, 3))},
        unchecked=["XShape"],
        axis=g.pick([1, 0], [0, 1, 1], [0, 1, 3]),
    )


@refusals
def wrong_slice(g):
    mistake = g.pick({"axes": [2]}, {"starts": [0, 0]}, {"decrease_axis": [1]})
    attrs = {"axes": [1], "starts": [0], "ends": [2], "infer_flags": [1]} | mistake
    g.op("slice", {"Input": plain(g, [g.size(), 3])}, **attrs)


@refusals
def wrong_set_value(g):
    step, value = g.pick((0, [1]), (1, [4]))
    inputs = {"Input": plain(g, [g.size(), 3]), "ValueTensor": plain(g, value)}
    g.op("set_value", inputs, axes=[1], starts=[0], ends=[2], steps=[step])


@refusals
def wrong_split(g):
    attrs = g.pick({"sections": [2]}, {"sections": [4]}, {"num": 1, "axis": 2})
    g.op("split", {"X": plain(g, [3, g.size()])}, **attrs)


@refusals
def wrong_gather(g):
    rows = g.size()
    index = g.pick(np.array([0, 3 * rows]), np.array([-rows - 1]), np.zeros((2, 2), "int64"))
    g.op("gather", {"X": plain(g, [rows, 3]), "Index": g.feed(index)})


@refusals
def wrong_range(g):
    values = g.pick((0, 5, 0), (0, 5, -1), (5, 0, 1))
    g.op(
        "range",
        {slot: g.setting(value) for slot, value in zip(("Start", "End", "Step"), values, strict=True)},
    )


@refusals
def wrong_one_hot_v2(g):
    depth = g.size()
    g.op("one_hot_v2", {"X": g.setting([0, g.pick(-1, depth)])}, depth=depth)


@refusals
def wrong_pad3d(g):
    rank, paddings = g.pick((4, [0] * 6), (5, [0] * 4), (5, [2] * 6))
    g.op("pad3d", {"X": plain(g, [2] * rank)}, paddings=paddings, mode="reflect")
