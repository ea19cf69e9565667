from draws import FLOATS, draws


def pair(g, low, high):
    return [g.integer(low, high), g.integer(low, high)]


def images(g, dtype, channels, least_sides):
    """Images, and the attributes that convolutions and pools share."""
    layout, sides = g.pick("NCHW", "NHWC", "NHWC", "AnyLayout"), [n + g.integer(0, 9) for n in least_sides]
    shape = [g.integer(1, 3), *([*sides, channels] if layout == "NHWC" else [channels, *sides])]
    return g.tensor(shape, dtype), {
        "data_format": layout,
        "strides": pair(g, 1, g.pick(1, 3)),
        "paddings": [g.integer(0, min(least_sides) - 1) for _ in range(g.pick(2, 4))],
        "padding_algorithm": g.pick("EXPLICIT", "EXPLICIT", "SAME", "VALID"),
    }


def convolve(g, dtype, op_type, groups, inputs, outputs):
    taps, dilations = pair(g, 1, 4), pair(g, 1, g.pick(1, 3))
    spans = [(count - 1) * dilation + 1 for count, dilation in zip(taps, dilations, strict=True)]
    x, attrs = images(g, dtype, groups * inputs, spans)
    weights = g.tensor([groups * outputs, inputs, *taps], dtype, levels=0)
    g.op(op_type, {"Input": x, "Filter": weights}, ["Output"], groups=groups, dilations=dilations, **attrs)


@draws(*FLOATS)
def conv2d(g, dtype):
    convolve(g, dtype, "conv2d", g.pick(1, 1, 2, 3), g.integer(1, 18), g.integer(1, 18))


@draws(*FLOATS)
def depthwise_conv2d(g, dtype):
    convolve(g, dtype, "depthwise_conv2d", g.integer(1, 9), 1, g.integer(1, 2))


@draws(*FLOATS, kind=("max",))
# Paddle's gradient of an average has only float32's precision.
@draws("float32", kind=("avg", "adaptive", "global", "ksize_tensor"))
def pool2d(g, dtype, kind):
    ksize = pair(g, 1, 4)
    x, attrs = images(g, dtype, g.integer(1, 5), g.pick(ksize, [2, 2]) if kind == "adaptive" else ksize)
    # Paddle overlooks `adaptive` for a max.
    pooling_type = {"max": "max", "avg": "avg", "adaptive": "avg"}.get(kind) or g.pick("max", "avg")
    # In float64 Paddle's max of no pixels is the lowest float32, and ceil_mode can add such a window.
    attrs |= {"ceil_mode": g.coin() and (pooling_type, dtype) != ("max", "float64"), "exclusive": g.coin()}
    attrs |= {"adaptive": kind == "adaptive", "global_pooling": kind == "global"}
    ksize = {"global": [-1, -1]}.get(kind, ksize)
    if kind == "ksize_tensor":
        ksize = g.setting(ksize)
    g.op("pool2d", {"X": x}, ksize=ksize, pooling_type=pooling_type, **attrs)


def normalize(g, inputs, **attrs):
    """Appends a batch_norm, which updates its statistics in place. Returns its outputs by slot."""
    x, block = inputs["X"], g.program.global_block()
    channels, dtype = [x.shape[-1 if attrs.get("data_layout") == "NHWC" else 1]], g.feeds[x.name].dtype
    mean, variance = (
        g.setting(g.values(channels, dtype), dtype),
        g.setting(g.rng.uniform(0.5, 2, channels), dtype),
    )
    slots = ("Y", "SavedMean", "SavedVariance", "ReserveSpace")
    outputs = {slot: block.create_var(name=slot.lower(), dtype=dtype) for slot in slots}
    outputs |= {"MeanOut": mean, "VarianceOut": variance}
    inputs = inputs | {"Mean": mean, "Variance": variance}
    block.append_op(type="batch_norm", inputs=inputs, outputs=outputs, attrs=attrs)
    return outputs


@draws(*FLOATS, mode=("training", "is_test", "use_global_stats"))
def batch_norm(g, dtype, mode):
    shape, layout = [g.integer(4, 6), *g.shape(1, 4)], g.pick("NCHW", "NHWC")
    # Paddle's gradient drops X's LoD. It fails unless Scale and Bias both want one, or neither does.
    x = g.tensor(shape, dtype, levels=0)
    source = g.tensor([shape[1 if layout == "NCHW" else -1]], dtype, levels=0)
    scale, bias = (g.op("scale", {"X": source}, scale=factor, bias=1.0) for factor in (0.5, -3.0))
    attrs = {"data_layout": layout, "epsilon": g.pick(1e-5, 1e-3), "momentum": g.pick(0.9, 0.25)}
    attrs |= {"is_test": mode == "is_test", "use_global_stats": mode == "use_global_stats"}
    outputs = normalize(g, {"X": x, "Scale": scale, "Bias": bias}, **attrs)
    # With global statistics Paddle leaves the other outputs unset.
    slots = outputs if mode == "training" else ("Y", "MeanOut", "VarianceOut")
    g.outputs = [outputs[slot] for slot in slots]
