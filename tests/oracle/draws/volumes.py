"""The layers of video networks, and the rarer ones of images."""

import numpy as np

from draws import DERIVED, FLOATS, SOURCES, draws, refusals, spell_list

POOLS = ("max", "avg", "adaptive", "global")


def sizes(g, count, low, high):
    return [g.integer(low, high) for _ in range(count)]


def plain(g, shape, dtype):
    return g.tensor(shape, dtype, levels=0)


def volumes(g, dtype, channels, least_sides, layouts=("NCDHW", "NDHWC")):
    """Volumes, and the attributes that convolutions and pools share."""
    layout, sides = g.pick(*layouts), [n + g.integer(0, 4) for n in least_sides]
    shape = [g.integer(1, 2), *([*sides, channels] if layout.endswith("C") else [channels, *sides])]
    return plain(g, shape, dtype), {
        "data_format": layout,
        "strides": sizes(g, 3, 1, g.pick(1, 3)),
        "paddings": [g.integer(0, n - 1) for n in np.repeat(least_sides, g.integer(1, 2))],
        "padding_algorithm": g.pick("EXPLICIT", "EXPLICIT", "SAME", "VALID"),
    }


def spans(taps, dilations):
    return [(count - 1) * dilation + 1 for count, dilation in zip(taps, dilations, strict=True)]


@draws(*FLOATS, gradient=DERIVED)
def conv3d(g, dtype):
    taps, dilations, groups, inputs = sizes(g, 3, 1, 3), sizes(g, 3, 1, 2), g.pick(1, 1, 3), g.integer(1, 5)
    x, attrs = volumes(g, dtype, groups * inputs, spans(taps, dilations))
    weights = plain(g, [groups * g.integer(1, 5), inputs, *taps], dtype)
    g.op("conv3d", {"Input": x, "Filter": weights}, ["Output"], groups=groups, dilations=dilations, **attrs)


@refusals
def conv3d_misfit(g):
    x, weights = g.pick(
        ([1, 2, 4, 4, 4], [2, 3, 1, 1, 1]),
        ([1, 2, 4, 4], [2, 2, 1, 1, 1]),
        ([1, 2, 1, 4, 4], [2, 2, 4, 1, 1]),
    )
    g.op("conv3d", {"Input": plain(g, x, "float32"), "Filter": plain(g, weights, "float32")}, ["Output"])


@draws(*FLOATS, gradient=DERIVED, size=("least", "output_padding", "output_size"))
def conv3d_transpose(g, dtype, size):
    taps, dilations, groups, inputs = sizes(g, 3, 1, 3), sizes(g, 3, 1, 2), g.pick(1, 1, 2), g.integer(1, 4)
    x, attrs = volumes(g, dtype, groups * inputs, spans(taps, dilations), ("NCHW", "NHWC"))
    extra = [g.integer(0, stride - 1) for stride in attrs["strides"]]
    if size == "output_padding":
        attrs["output_padding"] = extra
    if size == "output_size":
        sides = np.array(x.shape[2:] if attrs["data_format"] == "NCHW" else x.shape[1:4])
        least = (sides - 1) * attrs["strides"] + spans(taps, dilations) - 2 * (sides > 2)
        attrs |= {"padding_algorithm": "EXPLICIT", "paddings": (1 * (sides > 2)).tolist()}
        attrs["output_size"] = (least + extra).tolist()
    weights = plain(g, [groups * inputs, g.integer(1, 4), *taps], dtype)
    attrs |= {"groups": groups, "dilations": dilations}
    g.op("conv3d_transpose", {"Input": x, "Filter": weights}, ["Output"], **attrs)


@draws(*FLOATS, gradient=False, kind=POOLS)
def pool3d(g, dtype, kind):
    ksize = sizes(g, 3, 1, 3)
    x, attrs = volumes(g, dtype, g.integer(1, 4), ksize)
    # Paddle overlooks `adaptive` for a max.
    pooling_type = {"max": "max", "global": g.pick("max", "avg")}.get(kind, "avg")
    # Larger strides let ceil_mode add a window without pixels.
    is_dense = all(
        stride == 1 or (stride <= n and not any(attrs["paddings"]))
        for stride, n in zip(attrs["strides"], ksize, strict=True)
    )
    attrs |= {"ceil_mode": is_dense and attrs["padding_algorithm"] != "SAME", "exclusive": g.coin()}
    attrs |= {"adaptive": kind == "adaptive", "global_pooling": kind == "global"}
    g.op("pool3d", {"X": x}, ksize=ksize, pooling_type=pooling_type, **attrs)


# In float64, Paddle's gradient of an average has float32's precision.
@draws("float32", name="pool3d", use=[f"training_{kind}" for kind in POOLS])
def pool3d_in_training(g, dtype, use):
    pool3d(g, dtype, use.removeprefix("training_"))


@draws(*FLOATS)
def max_pool3d_with_index(g, dtype):
    ksize = sizes(g, 3, 1, 3)
    x = plain(g, [*sizes(g, 2, 1, 3), *(n + g.integer(0, 4) for n in ksize)], dtype)
    attrs = {"ksize": ksize, "strides": sizes(g, 3, 1, 3), "paddings": [g.integer(0, n - 1) for n in ksize]}
    attrs |= g.pick({}, {}, {"adaptive": True}, {"global_pooling": True})
    g.op("max_pool3d_with_index", {"X": x}, ["Out", "Mask"], **attrs)


def scatter_maxima(g, dtype, op_type, sides, output_size, beyond=0, **attrs):
    shape = [*sizes(g, 2, 1, 3), *sizes(g, len(sides), 1, 3)]
    inputs = {
        "X": plain(g, shape, dtype),
        "Indices": g.setting(g.rng.integers(0, np.prod(sides), shape) + beyond),
    }
    twos = [2] * len(sides)
    g.op(op_type, inputs, ksize=twos, strides=twos, output_size=output_size, **attrs)


@draws(*FLOATS)
def unpool(g, dtype):
    sides = sizes(g, 2, 2, 7)
    scatter_maxima(
        g, dtype, "unpool", sides, g.pick(lambda: sides, lambda: g.setting(sides))(), unpooling_type="max"
    )


@draws(*FLOATS)
def unpool3d(g, dtype):
    sides = sizes(g, 3, 2, 6)
    scatter_maxima(g, dtype, "unpool3d", sides, sides)


@refusals
def unpool_out_of_range(g):
    scatter_maxima(g, "float32", "unpool", [4, 4], [4, 4], beyond=16, unpooling_type="max")


@draws(*FLOATS, gradient=DERIVED)
def temporal_shift(g, dtype):
    frames = g.integer(1, 4)
    x = g.tensor([frames * g.integer(1, 3), *sizes(g, 3, 1, 10)], dtype)
    attrs = {"shift_ratio": g.pick(0.125, 0.25, 0.3, 0.1), "data_format": g.pick("NCHW", "NHWC")}
    g.op("temporal_shift", {"X": x}, seg_num=frames, **attrs)


def patches(g, is_symmetric=False):
    """The sides of an image, the number of a window's places along them, and the attributes."""
    taps, dilations, strides, paddings = (
        sizes(g, 2, 1, 3),
        sizes(g, 2, 1, 2),
        sizes(g, 2, 1, 3),
        sizes(g, 4, 0, 2),
    )
    if is_symmetric:
        paddings[2:] = paddings[:2]
    spare = np.array(sizes(g, 2, 1, 7))  # Paddle cannot fold into a side of 1.
    places = (spare + paddings[:2] + paddings[2:]) // strides + 1
    attrs = {"kernel_sizes": taps, "strides": strides, "paddings": paddings, "dilations": dilations}
    return (spare + spans(taps, dilations)).tolist(), places.tolist(), attrs


@draws(*FLOATS)
def unfold(g, dtype):
    sides, _, attrs = patches(g)
    g.op("unfold", {"X": plain(g, [*sizes(g, 2, 1, 3), *sides], dtype)}, ["Y"], **attrs)


@draws(*FLOATS)
def fold(g, dtype):
    sides, places, attrs = patches(g, is_symmetric=True)  # Paddle miscounts the places of any other.
    shape = [g.integer(1, 3), g.integer(1, 3) * int(np.prod(attrs["kernel_sizes"])), int(np.prod(places))]
    g.op("fold", {"X": plain(g, shape, dtype)}, ["Y"], output_sizes=sides, **attrs)


@refusals
def fold_misfit(g):
    attrs = {"kernel_sizes": [2, 2], "strides": [1, 1], "paddings": [0] * 4, "dilations": [1, 1]}
    g.op(
        "fold",
        {"X": plain(g, g.pick([1, 4, 5], [1, 5, 4], [4, 4]), "float32")},
        ["Y"],
        output_sizes=[3, 3],
        **attrs,
    )


def deform(g, dtype, op_type, has_mask):
    taps, dilations, strides, paddings = (
        sizes(g, 2, 1, 3),
        sizes(g, 2, 1, 2),
        sizes(g, 2, 1, 2),
        sizes(g, 2, 0, 2),
    )
    spare, count, groups, fields = (
        np.array(sizes(g, 2, 0, 12)),
        g.integer(1, 2),
        g.integer(1, 2),
        g.integer(1, 3),
    )
    places = ((spare + 2 * np.array(paddings)) // strides + 1).tolist()
    channels, planes = groups * fields * g.integer(1, 5), fields * taps[0] * taps[1]
    inputs = {
        "Input": plain(g, [count, channels, *(spare + spans(taps, dilations)).tolist()], dtype),
        "Offset": g.feed(2 * g.values([count, 2 * planes, *places], dtype)),
        "Filter": plain(g, [groups * fields * g.integer(1, 7), channels // groups, *taps], dtype),
    }
    inputs |= {"Mask": plain(g, [count, planes, *places], dtype)} if has_mask else {}
    attrs = {"strides": strides, "paddings": paddings, "dilations": dilations, "im2col_step": 1}
    g.op(op_type, inputs, ["Output"], groups=groups, deformable_groups=fields, **attrs)


@draws(*FLOATS, gradient=DERIVED)
def deformable_conv(g, dtype):
    deform(g, dtype, "deformable_conv", has_mask=True)


@draws(*FLOATS, gradient=DERIVED)
def deformable_conv_v1(g, dtype):
    deform(g, dtype, "deformable_conv_v1", has_mask=False)


@draws(*FLOATS, gradient=DERIVED, source=("attribute", "tensor"))
def affine_grid(g, dtype, source):
    count, axes = g.integer(1, 3), g.integer(2, 3)
    inputs, attrs = spell_list(
        g, source, [count, 2, *sizes(g, axes, 2, 6)], "output_shape", "OutputShape", None
    )
    inputs["Theta"] = plain(g, [count, axes, axes + 1], dtype)
    g.op("affine_grid", inputs, ["Output"], align_corners=g.coin(), **attrs)


@draws(*FLOATS, gradient=False)
def maxout(g, dtype):
    shape, axis, groups = sizes(g, 4, 1, 4), g.pick(1, 3, -1), g.integer(2, 4)
    shape[axis] *= groups
    g.op("maxout", {"X": plain(g, shape, dtype)}, groups=groups, axis=axis)


@draws(*FLOATS, gradient=False)
def spectral_norm(g, dtype):
    shape, dim = sizes(g, g.integer(2, 5), 1, 4), g.integer(0, 1)
    # Positive numbers keep the estimate away from 0.
    inputs = {
        slot: g.setting(g.rng.uniform(0.1, 1, size), dtype)
        for slot, size in {"Weight": shape, "U": shape[dim], "V": np.prod(shape) // shape[dim]}.items()
    }
    g.op("spectral_norm", inputs, dim=dim, power_iters=g.integer(0, 3), eps=g.pick(1e-12, 0.25))


@draws(*FLOATS, gradient=False)
def bilinear_tensor_product(g, dtype):
    rows, (left, right, columns) = g.size(), sizes(g, 3, 1, 6)
    shapes = {"X": [rows, left], "Y": [rows, right], "Weight": [columns, left, right]}
    shapes |= g.pick({}, {"Bias": [1, columns]})
    g.op("bilinear_tensor_product", {slot: plain(g, shape, dtype) for slot, shape in shapes.items()})


@draws(*FLOATS, gradient=False)
def rrelu(g, dtype):
    attrs = g.pick({"is_test": True, "lower": 0.125, "upper": 0.5}, {"lower": 0.25, "upper": 0.25})
    g.op("rrelu", {"X": plain(g, g.shape(1, 4), dtype)}, ["Out", "Noise"], **attrs)


def part(g):
    """A shape, and the offsets and the shape of a part of it."""
    whole = g.shape(1, 4)
    offsets = [g.integer(0, size - 1) for size in whole]
    return whole, offsets, [g.integer(1, size - offset) for size, offset in zip(whole, offsets, strict=True)]


@draws(*FLOATS, "int32", "int64", gradient=DERIVED, source=SOURCES)
def crop_tensor(g, dtype, source):
    whole, offsets, shape = part(g)
    shape = [g.pick(size, size, -1) for size in shape]
    inputs, attrs = spell_list(g, source, shape, "shape", "Shape", "ShapeTensor")
    more_inputs, more_attrs = spell_list(g, g.pick(*SOURCES), offsets, "offsets", "Offsets", "OffsetsTensor")
    if source == "entries":
        attrs["shape"] = [-1] * len(shape)
    g.op("crop_tensor", {"X": plain(g, whole, dtype), **inputs, **more_inputs}, **attrs, **more_attrs)


@draws(*FLOATS, gradient=False)
def crop(g, dtype):
    whole, offsets, shape = part(g)
    inputs, attrs = spell_list(g, g.pick("attribute", "tensor"), offsets, "offsets", "Offsets", None)
    if g.coin():
        inputs["Y"] = plain(g, shape, dtype)
    else:
        attrs["shape"] = shape
    g.op("crop", {"X": plain(g, whole, dtype), **inputs}, **attrs)


@refusals
def crop_tensor_outside(g):
    attrs = g.pick(
        {"shape": [2, 3], "offsets": [0, 2]},
        {"shape": [2], "offsets": [0]},
        {"shape": [2, -2], "offsets": [0, 0]},
    )
    g.op("crop_tensor", {"X": plain(g, [3, 4], "float32")}, **attrs)


@draws("float32", gradient=DERIVED)
def row_conv(g, dtype):
    width, lengths = g.size(), sizes(g, 3, 1, 6)
    if g.coin():
        x = g.feed(g.values([sum(lengths), width], dtype), [[0, *np.cumsum(lengths).tolist()]])
    else:
        x = plain(g, [*lengths[:2], width], dtype)
    g.op("row_conv", {"X": x, "Filter": plain(g, [g.integer(1, 4), width], dtype)})
