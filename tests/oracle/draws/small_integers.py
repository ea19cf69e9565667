"""Dtypes that go through the kernel of a wider one. The values span their range, so results wrap around."""

import functools

import numpy as np

from draws import draws


def spanning(g, shape, dtype, low=None):
    if dtype == "bool":
        return g.feed(g.rng.integers(low or 0, 2, shape).astype(dtype))
    limits = np.iinfo(dtype)
    return g.feed(g.rng.integers(limits.min if low is None else low, limits.max + 1, shape).astype(dtype))


def binary(g, dtype, op_type, _size):
    # Paddle 2.6's floordiv rounds towards zero.
    shape, low = g.shape(1, 3), 1 if "div" in op_type else None
    g.op(op_type, {"X": spanning(g, shape, dtype, low), "Y": spanning(g, shape[-1:], dtype, low)})


for name, dtypes in {
    "elementwise_add": ["int16"],
    "elementwise_sub": ["int16"],
    "elementwise_mul": ["bool"],
    "elementwise_div": ["bool", "uint8", "int8", "int16"],
    "elementwise_floordiv": ["uint8", "int8", "int16"],
}.items():
    draws(*dtypes, gradient=False, name=name, _size=["small"])(functools.partial(binary, op_type=name))


@draws("int16", gradient=False, _size=["small"])
def cumsum(g, dtype, _size):
    g.op("cumsum", {"X": spanning(g, g.shape(2, 3), dtype)}, axis=g.axis(2), reverse=g.coin())


@draws("uint8", "int8", "int16", gradient=False, _size=["small"])
def sign(g, dtype, _size):
    g.op("sign", {"X": g.tensor(g.shape(0, 3), dtype)})


@draws("uint8", "int8", "int16", gradient=False, _size=["small"])
def reduce_sum(g, dtype, _size):
    g.op("reduce_sum", {"X": spanning(g, g.shape(2, 3), dtype)}, dim=[g.axis(2)])


@draws("int32", "int64", gradient=False, _kind=["integers"])
def reduce_mean(g, dtype, _kind):
    g.op("reduce_mean", {"X": g.tensor(g.shape(2, 3), dtype, levels=0)}, dim=[g.axis(2)])


@draws("uint8", gradient=False, _size=["small"])
def scatter_nd_add(g, dtype, _size):
    index = g.feed(g.rng.integers(0, 4, [9, 1]))
    g.op(
        "scatter_nd_add",
        {"X": spanning(g, [4, 3], dtype), "Index": index, "Updates": spanning(g, [9, 3], dtype)},
    )
