"""Scans, norms and histograms."""

import functools
import math

import numpy as np

from draws import DERIVED, FLOATS, NUMBERS, draws, refusals, with_ones


@draws(*NUMBERS, gradient=DERIVED)
def cumprod(g, dtype):
    shape = [min(size, 8) for size in g.shape(0, 4)]
    g.op("cumprod", {"X": g.tensor(shape, dtype)}, dim=g.axis(len(shape)) if shape else 0)


@draws(*FLOATS, gradient=DERIVED)
def logcumsumexp(g, dtype):
    shape, flatten = g.shape(1, 4), g.pick(False, False, True)
    x = g.feed(g.values(shape, dtype) * g.pick(1, 1000))
    axis = -1 if flatten else g.axis(len(shape))
    g.op("logcumsumexp", {"X": x}, axis=axis, flatten=flatten, exclusive=g.coin(), reverse=g.coin())


def records(op_type, g, dtype):
    x = g.values(g.shape(1, 4), dtype).round()
    if dtype in FLOATS:
        x[x == 2] = np.nan
    g.op(op_type, {"x": g.feed(x)}, ["out", "indices"], axis=g.axis(x.ndim), dtype=g.pick(2, 3))


for name in "cummax", "cummin":
    draws(*NUMBERS, name=name, gradient=DERIVED)(functools.partial(records, name))


@draws(*FLOATS, gradient=False)
def dist(g, dtype):
    shape = g.shape(0, 3)
    inputs = {slot: g.tensor(with_ones(g, shape), dtype, levels=0) for slot in "XY"}
    g.op("dist", inputs, p=g.pick(0.0, 0.5, 1.0, 2.0, 4.0, math.inf, -math.inf))


@draws("float32", gradient=False)
def l1_norm(g, dtype):
    g.op("l1_norm", {"X": g.tensor(g.shape(1, 3), dtype)})


@draws(*FLOATS, gradient=DERIVED)
def renorm(g, dtype):
    shape = g.shape(1, 3)
    attrs = {"p": g.pick(0.5, 1.0, 2.0), "axis": g.integer(0, len(shape) - 1), "max_norm": g.pick(0.5, 3.0)}
    g.op("renorm", {"X": g.tensor(shape, dtype)}, **attrs)


@draws(*NUMBERS, gradient=DERIVED)
def trace(g, dtype):
    shape = g.shape(2, 4)
    # Paddle 2.6 takes the earlier axis for the rows, whichever is named first.
    axes = sorted(g.rng.permutation(len(shape))[:2])
    first, second = (int(axis) - g.pick(0, len(shape)) for axis in axes)
    g.op("trace", {"Input": g.tensor(shape, dtype, 0)}, offset=g.integer(-2, 2), axis1=first, axis2=second)


@draws(*NUMBERS, gradient=False)
def histogram(g, dtype):
    low, high = g.pick((0, 0), (0, 0), (-1, 2), (-6, 6))
    g.op("histogram", {"X": g.tensor(g.shape(0, 3), dtype, 0)}, bins=g.integer(1, 12), min=low, max=high)


@draws("int32", "int64", gradient=False, weights=("none", *NUMBERS))
def bincount(g, dtype, weights):
    size, least = g.size(), g.pick(0, 3, 40)
    inputs = {"X": g.feed(abs(g.values([size], dtype)))}
    if weights != "none":
        inputs["Weights"] = g.tensor([size], weights, levels=0)
    g.op("bincount", inputs, minlength=g.pick(least, g.setting(least)))


@refusals
def wrong_histogram(g):
    values, attrs = g.pick(([1, 2], {"bins": 0}), ([1, 2], {"min": 2, "max": 1}), ([-np.inf, 2], {}))
    g.op("histogram", {"X": g.feed(np.array(values, "float32"))}, **attrs)


@refusals
def wrong_bincount(g):
    values, least = g.pick(([1, -1], 0), ([[1, 2]], 0), ([1, 2], -1))
    g.op("bincount", {"X": g.feed(np.array(values))}, minlength=least)


@refusals
def wrong_axes_of_a_trace(g):
    g.op("trace", {"Input": g.tensor([2, 3], "float32")}, axis1=g.pick(1, -1, 2), axis2=1)
