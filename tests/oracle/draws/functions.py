"""Special functions, functions of two elements, and comparisons of whole tensors."""

import functools

import numpy as np

from draws import DERIVED, FLOATS, NUMBERS, draws, refusals, with_ones


def uniform(g, shape, dtype, low, high):
    variable = g.tensor(shape, dtype)
    g.feeds[variable.name] = np.asarray(g.rng.uniform(low, high, shape), dtype)
    return variable


def whole(g, shape, dtype):
    return g.feed(np.asarray(g.values(shape, dtype).round(), dtype))


def special(op_type, slot, bounds, g, dtype):
    attrs = {"n": g.integer(1, 4)} if op_type == "polygamma" else {}
    x = uniform(g, g.shape(0, 3), dtype, *g.pick(*bounds))
    g.op(op_type, {slot: x}, ["Out" if slot == "X" else "out"], **attrs)


BETWEEN_POLES = (0.1, 30), (-0.9, -0.1), (-12.9, -12.1)

for names, slot, bounds in (
    ("erfinv", "X", [(-0.99, 0.99)]),
    ("lgamma digamma", "X", BETWEEN_POLES),
    ("polygamma", "x", BETWEEN_POLES),
    ("i0 i0e i1 i1e", "x", [(-20, 20)]),
):
    for name in names.split():
        # Below zero, Paddle's gradient of digamma is wrong.
        draws(*FLOATS, name=name, gradient=name != "digamma" and DERIVED)(
            functools.partial(special, name, slot, bounds)
        )


@draws(*NUMBERS, gradient=DERIVED)
def atan2(g, dtype):
    # Paddle 2.6 does not broadcast here.
    shape = g.shape(0, 3)
    g.op("atan2", {"X1": whole(g, shape, dtype), "X2": whole(g, shape, dtype)})


@draws(*NUMBERS, gradient=DERIVED)
def elementwise_heaviside(g, dtype):
    shape = g.shape(0, 3)
    y = g.tensor(with_ones(g, shape[g.integer(0, len(shape)) :]), dtype, levels=0)
    g.op("elementwise_heaviside", {"X": whole(g, shape, dtype), "Y": y})


@draws(*FLOATS, gradient=False)
def nextafter(g, dtype):
    shape = g.shape(1, 3)
    x = whole(g, shape, dtype)
    moved = g.op("nextafter", {"x": x, "y": whole(g, shape, dtype)}, ["out"])
    # The step itself is far below any tolerance.
    g.op("greater_than", {"X": moved, "Y": x})


@draws(*FLOATS, gradient=False)
def lerp(g, dtype):
    shape = g.shape(1, 3)
    g.op("lerp", {slot: g.tensor(with_ones(g, shape), dtype, levels=0) for slot in ("X", "Y", "Weight")})


def closeness(op_type, g, dtype, source):
    x = g.values(g.shape(0, 3), dtype)
    y = np.asarray(x + g.values(x.shape, dtype) * g.pick(0, 0.01, 0.3), dtype)
    x[x > 1.5], y[y > 1.5] = np.nan, np.nan
    inputs, attrs = {"Input": g.feed(x), "Other": g.feed(y)}, {"rtol": "0.25", "atol": "1e-1"}
    if source == "tensor":
        inputs |= {"Rtol": g.setting(0.125, "float64"), "Atol": g.setting(0.2, "float64")}
    g.op(op_type, inputs, equal_nan=g.coin(), **attrs)


for name in "isclose", "allclose":
    register = draws(*FLOATS, name=name, gradient=False, source=("attribute", "tensor"))
    register(functools.partial(closeness, name))


@draws(*NUMBERS, "bool", gradient=False, difference=("none", "element", "shape"))
def equal_all(g, dtype, difference):
    x = g.values(g.shape(1, 3), dtype)
    y = x[np.newaxis] if difference == "shape" else x.copy()
    if difference == "element":
        y.flat[-1] = not y.flat[-1]
    g.op("equal_all", {"X": g.feed(y), "Y": g.feed(x)})


@refusals
def functions_of_unlike_shapes(g):
    op_type, slots = g.pick(
        ("isclose", ("Input", "Other")), ("elementwise_heaviside", "XY"), ("lerp", ("X", "Y", "Weight"))
    )
    g.op(op_type, {slot: g.tensor([2, 3 + i], "float32") for i, slot in enumerate(slots)})
