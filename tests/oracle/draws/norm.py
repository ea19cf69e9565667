import math

from draws import DERIVED, FLOATS, draws, refusals


def scale_and_bias(g, dtype, count, slots=("Scale", "Bias")):
    return {slot: g.tensor([count], dtype, levels=0) for slot in slots}


def some_of_scale_and_bias(g, dtype, count):
    return scale_and_bias(
        g, dtype, count, g.pick(("Scale", "Bias"), ("Scale", "Bias"), ("Scale",), ("Bias",), ())
    )


@draws(*FLOATS)
def layer_norm(g, dtype):
    shape = [*g.shape(1, 3), g.pick(3, 8, 17, 70)]
    axis = g.integer(1, len(shape) - 1)
    inputs = {"X": g.tensor(shape, dtype)} | some_of_scale_and_bias(g, dtype, math.prod(shape[axis:]))
    if "Scale" in inputs:
        # Paddle's gradient of X is right only if Scale wants one too.
        inputs["Scale"] = g.op(
            "elementwise_add", {"X": inputs["Scale"], "Y": g.op("mean", {"X": inputs["X"]})}
        )
    g.op("layer_norm", inputs, ["Y", "Mean", "Variance"], begin_norm_axis=axis, epsilon=g.pick(1e-5, 1e-3))


@refusals
def layer_norm_misfit(g):
    axis, count = g.pick((3, 1), (1, 4), (2, 12))
    inputs = {"X": g.tensor([2, 3, 4], "float32", levels=0)} | scale_and_bias(g, "float32", count)
    g.op("layer_norm", inputs, ["Y", "Mean", "Variance"], begin_norm_axis=axis)


def channel_images(g, dtype, layout, channels, sides):
    return g.tensor(
        [g.integer(1, 3), *([channels, *sides] if layout == "NCHW" else [*sides, channels])], dtype
    )


@draws(*FLOATS, gradient=False)
def group_norm(g, dtype):
    layout, groups = g.pick("NCHW", "NHWC"), g.integer(1, 4)
    channels, sides = groups * g.integer(1, 9), [g.integer(3, 6) for _ in range(g.integer(1, 3))]
    inputs = {"X": channel_images(g, dtype, layout, channels, sides)} | some_of_scale_and_bias(
        g, dtype, channels
    )
    attrs = {"groups": groups, "data_layout": layout, "epsilon": g.pick(1e-5, 1e-3)}
    g.op("group_norm", inputs, ["Y", "Mean", "Variance"], **attrs)


# Paddle's gradient is right only in this form.
@draws(*FLOATS, gradient=DERIVED, name="group_norm", use=["training"])
def group_norm_in_training(g, dtype, use):
    groups, width = g.integer(1, 3), g.integer(1, 4)
    x = channel_images(g, dtype, "NCHW", groups * width, [g.integer(2, 6), g.integer(2, 6)])
    inputs = {"X": x} | scale_and_bias(g, dtype, groups * width)
    g.op("group_norm", inputs, ["Y", "Mean", "Variance"], groups=groups)


@draws(*FLOATS, gradient=DERIVED)
def instance_norm(g, dtype):
    channels, sides = g.integer(1, 5), [g.integer(3, 6) for _ in range(g.integer(0, 3))]
    inputs = {"X": channel_images(g, dtype, "NCHW", channels, sides)} | some_of_scale_and_bias(
        g, dtype, channels
    )
    if len(inputs) == 2:  # Paddle computes the gradients of Scale and Bias only together.
        inputs.get("Scale", inputs.get("Bias")).stop_gradient = True
    g.op("instance_norm", inputs, ["Y", "SavedMean", "SavedVariance"], epsilon=g.pick(1e-5, 1e-3))


@draws(*FLOATS, gradient=DERIVED)
def affine_channel(g, dtype):
    layout, channels = g.pick("NCHW", "NHWC", "AnyLayout"), g.size()
    x = channel_images(g, dtype, layout, channels, g.pick([], g.shape(2, 2)))
    g.op("affine_channel", {"X": x} | scale_and_bias(g, dtype, channels), data_layout=layout)


@draws(*FLOATS, gradient=False)
def data_norm(g, dtype):
    columns, shifts = 3 * g.integer(1, 4), g.coin()
    values = g.values([g.size(), columns], dtype)
    values[values < -0.5] = 0
    inputs = {"X": g.feed(values, g.lod(len(values), g.integer(0, 1)))}
    sums = {
        slot: g.setting(g.rng.uniform(1, 9, columns), dtype)
        for slot in ("BatchSize", "BatchSum", "BatchSquareSum")
    }
    inputs |= sums | scale_and_bias(g, dtype, columns, ("scale_w", "bias") if shifts else ())
    g.op("data_norm", inputs, ["Y", "Means", "Scales"], slot_dim=g.pick(-1, 3), enable_scale_and_shift=shifts)
    g.program.global_block().ops[-1].desc.set_output("BatchSum", [sums["BatchSum"].name])  # As in real files.


@draws("float32", gradient=DERIVED)
def lrn(g, dtype):
    layout = g.pick("NCHW", "NHWC", "AnyLayout")
    x = channel_images(g, dtype, layout.replace("AnyLayout", "NCHW"), g.integer(1, 9), g.shape(2, 2))
    attrs = {
        "n": g.pick(1, 3, 5),
        "k": g.pick(1.0, 2.0),
        "alpha": g.pick(0.01, 0.5),
        "beta": g.pick(0.5, 0.75),
    }
    g.op("lrn", {"X": x}, ["Out", "MidOut"], data_format=layout, **attrs)
