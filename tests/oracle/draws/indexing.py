"""The ops that put, repeat and choose by indices, and those on diagonals."""

import numpy as np

from draws import DERIVED, FLOATS, NUMBERS, draws, dtype_code, refusals, with_ones
from draws.rearranging import indices, plain


# Where an index repeats, Paddle gives a gradient to the values that were overwritten too.
@draws(*NUMBERS, "bool", gradient=False, by=("integers",))
@draws(*NUMBERS, "bool", gradient=DERIVED, by=("mask", "both"))
def index_put(g, dtype, by):
    shape = g.shape(2, 4)
    depth = g.integer(1 + (by == "both"), len(shape))
    if by == "integers":
        places = g.shape(1, 2)
        shapes = [places, *(with_ones(g, places) for _ in range(depth - 1))]
        index = [g.feed(g.rng.integers(-size, size, own)) for size, own in zip(shape, shapes, strict=False)]
    else:
        mask = g.values(shape[: depth - (by == "both")], "bool")
        mask.flat[0] = True
        places, index = [int(mask.sum())], [g.feed(mask)]
        if by == "both":
            index.append(g.feed(g.rng.integers(0, shape[depth - 1], places)))
    part = places + shape[depth:]
    value = plain(g, g.pick(part, with_ones(g, part), part[-1:], [1]), dtype)
    g.op(
        "index_put",
        {"x": plain(g, shape, dtype), "indices": index, "value": value},
        ["out"],
        accumulate=g.coin(),
    )


@draws(
    *NUMBERS, "uint8", gradient=DERIVED, reduce=("assign", "add", "mul", "multiply", "mean", "amax", "amin")
)
def put_along_axis(g, dtype, reduce):
    shape = g.shape(1, 4)
    axis = g.integer(0, len(shape) - 1)
    places = [*shape[:axis], g.integer(1, 6), *shape[axis + 1 :]]
    inputs = {
        "Input": plain(g, shape, dtype),
        "Index": indices(g, shape[axis], places),
        "Value": plain(g, places, dtype),
    }
    g.op("put_along_axis", inputs, ["Result"], Axis=axis, Reduce=reduce, Include_self=g.coin())


@draws(*NUMBERS, gradient=False)
def index_add(g, dtype):
    shape, count = g.shape(1, 4), g.size()
    axis = g.axis(len(shape))
    added = list(shape)
    added[axis] = count
    inputs = {
        "X": plain(g, shape, dtype),
        "Index": indices(g, shape[axis], count),
        "AddValue": plain(g, added, dtype),
    }
    g.op("index_add", inputs, axis=axis)


@draws(*NUMBERS)
def repeat_interleave(g, dtype):
    shape = g.shape(1, 4)
    g.op(
        "repeat_interleave",
        {"X": plain(g, shape, dtype)},
        Repeats=g.integer(1, 3),
        dim=g.integer(0, len(shape) - 1),
    )


@draws(*NUMBERS, name="repeat_interleave", gradient=False, by=("tensor",))
def repeat_each(g, dtype, by):
    shape = g.shape(1, 4)
    axis = g.integer(0, len(shape) - 1)
    repeats = g.rng.integers(0, 4, shape[axis])
    repeats[-1] += 1
    inputs = {"X": plain(g, shape, dtype), "RepeatsTensor": g.setting(repeats, g.pick("int32", "int64"))}
    g.op("repeat_interleave", inputs, dim=axis)


@draws(*NUMBERS, gradient=DERIVED)
def multiplex(g, dtype):
    shape, count = g.shape(2, 4), g.integer(2, 4)
    ids = g.feed(g.rng.integers(0, count, [shape[0], 1], "int32"))
    g.op("multiplex", {"X": [plain(g, shape, dtype) for _ in range(count)], "Ids": ids})


@draws(*NUMBERS, "bool", gradient=False)
def reverse(g, dtype):
    shape = g.shape(1, 4)
    axes = g.rng.permutation(len(shape))[: g.integer(1, len(shape))]
    g.op("reverse", {"X": plain(g, shape, dtype)}, axis=[int(axis) - g.pick(0, len(shape)) for axis in axes])


@draws("int32", "int64", gradient=False)
def shard_index(g, dtype):
    total, shards = g.size(), g.integer(1, 4)
    x = g.feed(g.rng.integers(0, total, [*g.shape(1, 2), 1], dtype))
    attrs = {"index_num": total, "nshards": shards, "shard_id": g.integer(0, shards - 1)}
    g.op("shard_index", {"X": x}, ignore_value=g.pick(-1, 99), **attrs)


def two_axes(g, rank):
    return [int(axis) - g.pick(0, rank) for axis in g.rng.permutation(rank)[:2]]


def offset_within(g, rows, columns):
    return g.integer(1 - rows, columns - 1)


@draws(*NUMBERS, "bool")
def diagonal(g, dtype):
    shape = g.shape(2, 4)
    first, second = two_axes(g, len(shape))
    offset = offset_within(g, shape[first], shape[second])
    g.op("diagonal", {"Input": plain(g, shape, dtype)}, offset=offset, axis1=first, axis2=second)


@draws(*NUMBERS, gradient=False)
def diag_embed(g, dtype):
    shape = g.shape(1, 3)
    first, second = two_axes(g, len(shape) + 1)
    g.op("diag_embed", {"Input": plain(g, shape, dtype)}, offset=g.integer(-2, 2), dim1=first, dim2=second)


@draws(*NUMBERS)
def diag_v2(g, dtype):
    shape = g.shape(1, 2)
    offset = offset_within(g, *shape) if len(shape) == 2 else g.integer(-2, 2)
    g.op("diag_v2", {"X": plain(g, shape, dtype)}, offset=offset, padding_value=g.pick(0.0, 2.5))


@draws(*NUMBERS, "bool", gradient=False)
def fill_diagonal(g, dtype):
    shape = g.pick([g.size(), g.size()], [g.size(), 2], [3] * g.integer(3, 4))
    wrap = len(shape) > 2 or g.coin()
    g.op("fill_diagonal", {"X": plain(g, shape, dtype)}, value=2.5, offset=g.integer(-2, 2), wrap=wrap)


@draws(*NUMBERS, "bool", gradient=False)
def fill_diagonal_tensor(g, dtype):
    shape = g.shape(2, 4)
    first, second = (axis % len(shape) for axis in two_axes(g, len(shape)))
    offset = offset_within(g, shape[first], shape[second])
    y = np.atleast_2d(np.diagonal(g.values(shape, dtype), offset, first, second)).copy()
    g.op(
        "fill_diagonal_tensor",
        {"X": plain(g, shape, dtype), "Y": g.feed(y)},
        offset=offset,
        dim1=first,
        dim2=second,
    )


@draws(*NUMBERS, "bool", gradient=False)
def fill_any(g, dtype):
    g.op("fill_any", {"X": plain(g, g.shape(0, 3), dtype)}, value=g.pick(0.0, -2.5))


@draws("int32", "int64", gradient=False)
def tril_indices(g, dtype):
    g.op(
        "tril_indices",
        {},
        ["out"],
        rows=g.size(),
        cols=g.size(),
        offset=g.integer(0, 3),
        dtype=dtype_code(dtype),
    )


@draws("int32", "int64", gradient=False)
def triu_indices(g, dtype):
    g.op(
        "triu_indices",
        {},
        ["out"],
        row=g.size(),
        col=g.size(),
        offset=g.integer(-3, 0),
        dtype=dtype_code(dtype),
    )


@draws(*NUMBERS, gradient=False)
def logspace(g, dtype):
    source = g.pick(*FLOATS)
    inputs = {slot: g.setting(g.rng.uniform(0, 5), source) for slot in ("Start", "Stop")}
    inputs |= {"Num": g.setting(g.size()), "Base": g.setting(g.pick(2, 2.5, 10), source)}
    g.op("logspace", inputs, dtype=dtype_code(dtype))


@refusals
def wrong_index_put(g):
    index, value = g.pick(([[0, 1], [0, 1, 2]], [1]), ([[0, 1]], [2, 2]))
    inputs = {
        "x": plain(g, [4, 3]),
        "indices": [g.feed(np.array(each)) for each in index],
        "value": plain(g, value),
    }
    g.op("index_put", inputs, ["out"])


@refusals
def wrong_put_along_axis(g):
    inputs = {"Input": plain(g, [2, 3]), "Index": g.feed(np.full([2, 1], 0)), "Value": plain(g, [2, 1])}
    g.op("put_along_axis", inputs, ["Result"], Axis=1, Reduce="median")


@refusals
def wrong_index_add(g):
    index, added = g.pick((4, [1, 3]), (0, [1, 2]), (0, [3]))
    g.op("index_add", {"X": plain(g, [4, 3]), "Index": g.setting(index), "AddValue": plain(g, added)})


@refusals
def wrong_repeat_interleave(g):
    repeats = g.pick([1, 2], [1, 1, 1, 1])
    g.op("repeat_interleave", {"X": plain(g, [3, 4]), "RepeatsTensor": g.setting(repeats)})


@refusals
def wrong_multiplex(g):
    other, last = g.pick(([2, 3], 2), ([2, 4], 1))
    g.op("multiplex", {"X": [plain(g, [2, 3]), plain(g, other)], "Ids": g.setting([[0], [last]])})


@refusals
def wrong_shard_index(g):
    index, shard = g.pick((9, 0), (-1, 0), (0, 2))
    g.op("shard_index", {"X": g.setting([[index]], "int64")}, index_num=9, nshards=2, shard_id=shard)


@refusals
def wrong_diagonal(g):
    g.op("diagonal", {"Input": plain(g, [2, 3])}, axis1=0, axis2=g.pick(0, -2, 2))


@refusals
def wrong_fill_diagonal_tensor(g):
    g.op("fill_diagonal_tensor", {"X": plain(g, [4, 3]), "Y": plain(g, g.pick([1, 4], [2, 3]))})
