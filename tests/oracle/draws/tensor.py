from draws import NUMBERS, draws, dtype_code, with_ones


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
