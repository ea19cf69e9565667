import functools
import math

import numpy as np

from draws import FLOATS, NUMBERS, draws, refusals


def with_ties(g, shape, dtype):
    x = g.tensor(shape, dtype)
    if dtype in FLOATS:
        g.feeds[x.name] = np.asarray(g.feeds[x.name].round())
    return x


def some_axes(g, rank):
    return [axis - g.pick(0, rank) for axis in range(rank) if g.coin()]


def reduction(op_type, g, dtype, source):
    shape = g.shape(0 if source == "attribute" else 1, 4)
    if op_type == "reduce_prod":
        shape = [min(size, 2) for size in shape]
        x = g.tensor(shape, dtype)
    else:
        if op_type in ("reduce_amax", "reduce_amin"):
            # Paddle's gradient can be garbage over an axis of size 1.
            shape = [max(size, 2) for size in shape]
        x = with_ties(g, shape, dtype)
    axes = some_axes(g, len(shape)) or ([] if source == "attribute" else [0])
    if source != "attribute":
        axes = g.setting(axes) if source == "tensor" else [g.setting(axis) for axis in axes]
    reduce_all = g.pick(False, False, True)
    # Paddle's amax and amin need their axes listed.
    if op_type in ("reduce_amax", "reduce_amin") and (reduce_all or not axes):
        axes = list(range(len(shape)))
    g.op(op_type, {"X": x}, dim=axes, keep_dim=g.coin(), reduce_all=reduce_all)


for member in "max", "min", "amax", "amin", "prod", "all", "any":
    name, is_logical = f"reduce_{member}", member in ("all", "any")
    build, dtypes = functools.partial(reduction, name), ("bool", "bool", *NUMBERS) if is_logical else NUMBERS
    draws(*dtypes, name=name, gradient=not is_logical, source=("attribute",))(build)
    if member in ("max", "min", "prod"):
        draws(*dtypes, name=name, gradient=False, source=("tensor", "entries"))(build)


@draws(*FLOATS)
def logsumexp(g, dtype):
    shape = g.shape(0, 4)
    x = g.feed(np.asarray(g.values(shape, dtype) * g.pick(1, 100), dtype))
    g.op(
        "logsumexp",
        {"X": x},
        axis=some_axes(g, len(shape)),
        keepdim=g.coin(),
        reduce_all=g.pick(False, False, True),
    )


@draws(*FLOATS)
def p_norm(g, dtype):
    shape = g.shape(1, 3)
    order = g.pick(0.0, 1.0, 2.0, 2.0, 0.5, 4.0, math.inf, -math.inf)
    attrs = {
        "axis": g.axis(len(shape)),
        "keepdim": g.coin(),
        "asvector": g.coin(),
        "epsilon": g.pick(1e-12, 0.125),
    }
    g.op("p_norm", {"X": g.tensor(shape, dtype)}, porder=order, **attrs)


@draws(*FLOATS)
def norm(g, dtype):
    shape = g.shape(1, 4)
    g.op(
        "norm",
        {"X": g.tensor(shape, dtype)},
        ["Out", "Norm"],
        axis=g.axis(len(shape)),
        epsilon=g.pick(1e-10, 0.125),
    )


@draws(*FLOATS)
def log_softmax(g, dtype):
    shape = g.shape(0, 4)
    x = g.tensor(shape, dtype)
    g.feeds[x.name] *= g.pick(1, 40)
    g.op("log_softmax", {"X": x}, axis=g.axis(len(shape)))


def positions(op_type, g, dtype, source):
    shape = g.shape(0 if source == "attribute" else 1, 4)
    x, flatten = with_ties(g, shape, dtype), g.pick(False, False, True)
    axis = 0 if flatten or not shape else g.axis(len(shape))
    attrs = {"keepdims": g.coin(), "flatten": flatten, "dtype": g.pick(-1, 2, 3)}
    g.op(op_type, {"X": x}, axis=axis if source == "attribute" else g.setting(axis, "int64"), **attrs)


for name in "arg_max", "arg_min":
    register = draws(*NUMBERS, "uint8", "int16", name=name, gradient=False, source=("attribute", "tensor"))
    register(functools.partial(positions, name))


@draws(*NUMBERS, source=("attribute",))
@draws(*NUMBERS, gradient=False, source=("tensor",))
def cumsum(g, dtype, source):
    shape, flatten = g.shape(0, 4), g.pick(False, False, True)
    x, axis = g.tensor(shape, dtype, 0 if flatten else None), -1 if flatten else g.axis(len(shape))
    # At rank 0, Paddle ignores `exclusive`.
    attrs = {"flatten": flatten, "exclusive": bool(shape) and g.coin(), "reverse": g.coin()}
    g.op("cumsum", {"X": x}, axis=axis if source == "attribute" else g.setting(axis), **attrs)


@draws(*FLOATS)
def sigmoid_cross_entropy_with_logits(g, dtype):
    shape = g.shape(1, 3)
    x, label = g.tensor(shape, dtype), g.setting(g.rng.choice([0, 0.25, 1, -100], shape), dtype)
    g.feeds[x.name] *= g.pick(1, 30)
    g.op(
        "sigmoid_cross_entropy_with_logits",
        {"X": x, "Label": label},
        normalize=g.coin(),
        ignore_index=g.pick(-100, 1),
    )


@refusals
def axis_out_of_range(g):
    op_type, attrs = g.pick(
        *((op_type, {"dim": [2]}) for op_type in ("reduce_max", "reduce_prod", "reduce_any")),
        *((op_type, {"axis": -3}) for op_type in ("arg_max", "cumsum", "p_norm", "log_softmax")),
        ("logsumexp", {"axis": [2]}),
    )
    g.op(op_type, {"X": g.tensor([2, 3], "float32")}, **attrs)


@refusals
def extreme_of_nothing(g):
    op_type, attrs = g.pick(
        ("reduce_max", {"dim": [0]}), ("reduce_min", {"dim": [0]}), ("arg_max", {"axis": 0})
    )
    g.op(op_type, {"X": g.tensor([0, 3], "float32", levels=0)}, **attrs)
