"""The image ops that change the resolution, or sample at places of their own."""

import numpy as np

from draws import DERIVED, FLOATS, draws, refusals
from draws.image import pair

RANKS = {"nearest": 4, "linear": 3, "bilinear": 4, "bicubic": 4, "trilinear": 5}


def laid_out(layout, count, channels, sides):
    return [count, *sides, channels] if layout == "NHWC" else [count, channels, *sides]


def interpolate(g, dtype, op_type, source):
    method, is_second = op_type.split("_")[0], op_type.endswith("_v2")
    axes = (g.pick(4, 4, 5) if op_type == "nearest_interp_v2" else RANKS[method]) - 2
    layout, sides = g.pick("NCHW", "NHWC"), [g.integer(2, 9) for _ in range(axes)]
    inputs = {"X": g.tensor(laid_out(layout, g.integer(1, 2), g.pick(1, 3, 8, 11), sides), dtype)}
    sizes = [g.pick(side, 1, g.integer(1, 20), g.integer(1, 20)) for side in sides]
    scales = [g.pick(0.5, 0.7, 1.0, 1.1, 2.0, 2.5, 3.0) for _ in sides]
    attrs = dict(zip(("out_d", "out_h", "out_w")[-axes:], sizes, strict=True))
    if source in ("scale", "SizeTensor"):
        attrs["scale"] = scales if is_second else scales[0]
    if source == "Scale":
        inputs["Scale"] = g.setting(g.pick(scales, scales[0]) if is_second else scales[0], "float32")
    if source == "SizeTensor":
        inputs["SizeTensor"] = [g.setting(size + 1) for size in sizes]
    if source == "OutSize" or (source == "SizeTensor" and g.coin()):
        inputs["OutSize"] = g.setting([size + 2 for size in sizes])
    attrs |= {"align_corners": g.pick(False, False, True), "align_mode": g.integer(0, 1)}
    g.op(op_type, inputs, interp_method=method, data_layout=layout, **attrs)


def register_interpolation(op_type, sources):
    # Paddle's gradient misreads a SizeTensor.
    choices = {"any": SIZE_SOURCES, "training": SIZE_SOURCES[:-1]}

    def build(g, dtype, source):
        interpolate(g, dtype, op_type, g.pick(*choices.get(source, [source])))

    # Paddle's weights have only float32's precision.
    dtypes = (*FLOATS, "uint8") if op_type.startswith("nearest") else ("float32",)
    draws(*dtypes, gradient=False, name=op_type, source=sources)(build)
    draws(*dtypes, name=op_type, source=["training"])(build)


SIZE_SOURCES = ("out_w", "scale", "Scale", "OutSize", "SizeTensor")
for name in RANKS:
    for suffix in ("_interp", "_interp_v2"):
        register_interpolation(name + suffix, SIZE_SOURCES if name in ("nearest", "bilinear") else ("any",))


@refusals
def bilinear_interp_v2(g):
    shape, attrs = g.pick(
        ([1, 2, 3, 3], {"out_h": 0, "out_w": 4}),
        ([1, 2, 3, 3], {"scale": [2.0, -1.0]}),
        ([1, 2, 3, 3], {"scale": [0.1, 0.1]}),
        ([2, 3, 3], {"out_h": 4, "out_w": 4}),
    )
    g.op("bilinear_interp_v2", {"X": g.tensor(shape, "float32", levels=0)}, **attrs)


def transpose_convolution(g, dtype, op_type, groups, inputs, outputs, kind):
    layout, sides = g.pick("NCHW", "NHWC"), pair(g, 3, 9)
    taps, strides, dilations = pair(g, 1, 4), pair(g, 1, 3), pair(g, 1, g.pick(1, 2))
    paddings = [g.integer(0, 1) for _ in range(g.pick(2, 4))]
    algorithm = g.pick("SAME", "VALID") if kind == "algorithm" else "EXPLICIT"
    if kind == "tiles":
        strides, dilations, paddings = taps, [1, 1], [0, 0]
    attrs = {"strides": strides, "dilations": dilations, "paddings": paddings, "padding_algorithm": algorithm}
    extras = [g.integer(0, stride - 1) for stride in strides]
    if kind == "output_padding":
        attrs["output_padding"] = extras
    if kind == "output_size":
        cuts = np.reshape(paddings, (2, -1)).mean(axis=1) * 2
        least = (np.array(sides) - 1) * strides + (np.array(taps) - 1) * dilations + 1 - cuts
        sizes = (least + extras).astype(int).tolist()
        attrs["output_size"] = g.pick(
            lambda: sizes, lambda: g.setting(sizes), lambda: [*map(g.setting, sizes)]
        )()
    x = g.tensor(laid_out(layout, g.integer(1, 2), groups * inputs, sides), dtype)
    weights = g.tensor([groups * inputs, outputs, *taps], dtype, levels=0)
    g.op(op_type, {"Input": x, "Filter": weights}, ["Output"], groups=groups, data_format=layout, **attrs)


KINDS = ("tiles", "algorithm", "output_padding", "output_size")


@draws(*FLOATS, kind=KINDS)
def conv2d_transpose(g, dtype, kind):
    groups, outputs = g.pick(1, 1, 2, 3), g.pick(1, g.integer(2, 18))
    transpose_convolution(g, dtype, "conv2d_transpose", groups, g.integer(1, 18), outputs, kind)


@draws(*FLOATS, gradient=False)
def depthwise_conv2d_transpose(g, dtype):
    transpose_convolution(
        g, dtype, "depthwise_conv2d_transpose", g.integer(1, 9), 1, g.pick(1, 1, 2), g.pick(*KINDS)
    )


@refusals
def conv2d_transpose_misfit(g):
    channels, attrs = g.pick(
        (3, {}),
        (2, {"output_size": [9, 6]}),
        (2, {"output_size": [6, 5]}),
        (2, {"output_padding": [2, 0]}),
    )
    shapes = {"Input": [1, channels, 3, 3], "Filter": [2, 4, 2, 2]}
    inputs = {slot: g.tensor(shape, "float32", levels=0) for slot, shape in shapes.items()}
    g.op("conv2d_transpose", inputs, ["Output"], strides=[2, 2], **attrs)


@draws(*FLOATS)
def max_pool2d_with_index(g, dtype):
    ksize = pair(g, 1, 4)
    x = g.tensor([g.integer(1, 2), g.integer(1, 4), *(n + g.integer(0, 9) for n in ksize)], dtype)
    attrs = {"ksize": ksize, "strides": pair(g, 1, 3), "paddings": [g.integer(0, n - 1) for n in ksize]}
    attrs |= g.pick({}, {}, {"adaptive": True}, {"global_pooling": True})
    g.op("max_pool2d_with_index", {"X": x}, ["Out", "Mask"], **attrs)


# Paddle's gradient widens an aligned region to a whole pixel, though its result does not.
@draws(*FLOATS, least_side=[2.1])
@draws(*FLOATS, gradient=False, least_side=[0.1])
def roi_align(g, dtype, least_side):
    counts = [g.integer(1, 3), *(g.integer(0, 3) for _ in range(g.integer(0, 2)))]
    inputs = {"X": g.tensor([len(counts), g.integer(1, 4), *pair(g, 1, 9)], dtype)}
    corners = g.rng.uniform(-3, 8, (sum(counts), 2))
    boxes = np.hstack([corners, corners + g.rng.uniform(least_side, 9, corners.shape)]).astype(dtype)
    if g.coin():
        inputs |= {"ROIs": g.feed(boxes), "RoisNum": g.setting(counts)}
    else:
        inputs["ROIs"] = g.feed(boxes, [[0, *np.cumsum(counts).tolist()]])
    inputs["ROIs"].stop_gradient = True
    attrs = {"pooled_height": g.integer(1, 4), "pooled_width": g.integer(1, 4), "aligned": g.coin()}
    g.op("roi_align", inputs, spatial_scale=g.pick(1.0, 0.5), sampling_ratio=g.pick(-1, 0, 2), **attrs)


@draws(*FLOATS, gradient=DERIVED, padding_mode=("zeros", "border", "reflection"))
def grid_sampler(g, dtype, padding_mode):
    count, axes = g.integer(1, 2), g.pick(2, 2, 3)
    x = g.tensor([count, g.integer(1, 3), *(g.integer(1, 6) for _ in range(axes))], dtype)
    grid = g.tensor([count, *(g.integer(1, 5) for _ in range(axes)), axes], dtype, levels=0)
    # At rank 5, Paddle's nearest pads with zeros from the outer voxels' centres on.
    modes = ("bilinear",) if (axes, padding_mode) == (3, "zeros") else ("bilinear", "nearest")
    attrs = {"mode": g.pick(*modes), "align_corners": g.coin()}
    g.op("grid_sampler", {"X": x, "Grid": grid}, ["Output"], padding_mode=padding_mode, **attrs)
