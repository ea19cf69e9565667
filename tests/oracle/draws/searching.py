"""The ops that find distinct elements, ranks and places in an order."""

import numpy as np

from draws import DERIVED, FLOATS, NUMBERS, draws, dtype_code, refusals


def with_repeats(g, shape, dtype):
    most = g.pick(1, 6)
    return g.feed(g.rng.integers(-most, most, shape).astype(dtype))


def distinct(g, shape, dtype):
    return (g.rng.permutation(int(np.prod(shape))) - 3).reshape(shape).astype(dtype)


def index_code(g):
    return dtype_code(g.pick("int32", "int64"))


def short_lanes(g):
    """Paddle's sorts keep ties in order for up to 16 elements."""
    return [g.integer(1, 16), *(g.integer(1, 3) for _ in range(g.integer(0, 2)))][:: g.pick(1, -1)]


@draws(*NUMBERS, gradient=False, of=("elements", "slices", "unsorted"))
def unique(g, dtype, of):
    if of == "unsorted":
        g.op("unique", {"X": with_repeats(g, [g.size()], dtype)}, ["Out", "Index"], dtype=index_code(g))
        return
    shape = short_lanes(g) if of == "slices" else g.shape(1, 3)
    attrs = dict.fromkeys(["return_index", "return_inverse", "return_counts", "is_sorted"], True)
    attrs |= {"axis": [g.integer(0, len(shape) - 1)] if of == "slices" else [], "dtype": index_code(g)}
    g.op("unique", {"X": with_repeats(g, shape, dtype)}, ["Out", "Indices", "Index", "Counts"], **attrs)


@draws(*NUMBERS, gradient=False)
def unique_with_counts(g, dtype):
    x = with_repeats(g, [g.size()], dtype)
    g.op("unique_with_counts", {"X": x}, ["Out", "Index", "Count"], dtype=index_code(g))


@draws(*NUMBERS, gradient=False)
def unique_consecutive(g, dtype):
    shape = g.shape(1, 3)
    attrs = {"return_inverse": True, "return_counts": True, "dtype": index_code(g)}
    attrs["axis"] = g.pick([], [g.integer(0, len(shape) - 1)])
    g.op("unique_consecutive", {"X": with_repeats(g, shape, dtype)}, ["Out", "Index", "Counts"], **attrs)


@draws(*NUMBERS, gradient=False)
def searchsorted(g, dtype):
    shape = g.shape(1, 3)
    sequence = np.sort(g.values([*g.pick([], shape[:-1]), g.size()], dtype))
    inputs = {"SortedSequence": g.feed(sequence), "Values": g.feed(g.values(shape, g.pick(dtype, *NUMBERS)))}
    g.op("searchsorted", inputs, out_int32=g.coin(), right=g.coin())


@draws(*NUMBERS, gradient=False, ranks=((0, 0),))  # Paddle's gradient is 1 there, whatever arrives.
@draws(*NUMBERS, gradient=DERIVED, ranks=((1, 3),))
def kthvalue(g, dtype, ranks):
    shape = g.shape(*ranks)
    axis = g.axis(len(shape))
    k = g.integer(1, shape[axis] if shape else 1)
    g.op(
        "kthvalue",
        {"X": g.feed(distinct(g, shape, dtype))},
        ["Out", "Indices"],
        k=k,
        axis=axis,
        keepdim=g.coin(),
    )


@draws(*NUMBERS, gradient=DERIVED)
def mode(g, dtype):
    shape = short_lanes(g)
    g.op(
        "mode",
        {"X": with_repeats(g, shape, dtype)},
        ["Out", "Indices"],
        axis=g.axis(len(shape)),
        keepdim=g.coin(),
    )


@draws(*NUMBERS, gradient=DERIVED)
def nanmedian(g, dtype):
    shape = g.shape(1, 4)
    x = g.values(shape, dtype)
    if dtype in FLOATS:
        x[g.rng.random(shape) < g.pick(0, 0.3)] = np.nan
    axes = g.rng.permutation(len(shape))[: g.integer(0, len(shape))].tolist()
    g.op("nanmedian", {"X": g.feed(x)}, unchecked=["MedianIndex"], axis=axes, keepdim=g.coin())


@refusals
def wrong_unique(g):
    attrs = g.pick({"axis": [2]}, {"dtype": dtype_code("float32")})
    g.op("unique", {"X": with_repeats(g, [3, 2], "int64")}, unchecked=["Index"], is_sorted=True, **attrs)


@refusals
def wrong_searchsorted(g):
    values = with_repeats(g, g.pick([3, 4], [2, 4, 1]), "float32")
    g.op("searchsorted", {"SortedSequence": g.feed(np.zeros([2, 4], "float32")), "Values": values})


@refusals
def wrong_kthvalue(g):
    attrs = g.pick({"k": 0}, {"k": 4}, {"axis": 2})
    g.op("kthvalue", {"X": with_repeats(g, [2, 3], "float32")}, ["Out", "Indices"], **attrs)


@refusals
def wrong_nanmedian(g):
    x = with_repeats(g, [2, 3], "float32")
    g.op("nanmedian", {"X": x}, unchecked=["MedianIndex"], axis=g.pick([2], [0, -2]))
