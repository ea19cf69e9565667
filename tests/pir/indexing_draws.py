import numpy as np
import paddle
from paddle import _C_ops, geometric
from paddle.static import setitem

from pir_graph import draws


@draws
def advanced_indexing(g):
    x = g.floats([4, 5, 6])
    i, j, rows = g.ints([3], 0, 3, "int64"), g.ints([2, 1], 0, 4, "int64"), g.feed([True, False, True, True])
    yield x[:, i, j], x[i, :, j], x[..., j], x[[0, 2], 1:], x[x > 0], x[rows], x[rows, i]
    yield setitem(-x, x > 0, 0.5), setitem(-x, x > 9, 0.5), setitem(-x, rows, g.floats([6]))
    yield setitem(-x, (slice(None), i, j), g.floats([4, 2, 3])), setitem(-x, (i, slice(1, None, 2), j), -1)
    yield setitem(-x, (rows, i), g.floats([3, 6])), setitem(g.bools([4, 2]), [0, 2], True)
    yield setitem(g.ints([4, 2]), (i, 1), 7)


@draws
def puts(g):
    x, index = g.floats([4, 5, 6]), g.ints([3], 0, 3)
    yield x.index_put([index, g.ints([2, 1], -5, 4)], g.floats([6]), g.flag())
    yield paddle.index_add(x, index, 1, g.floats([4, 3, 6]))
    for reduce in "assign", "add", "mul", "mean", "amax", "amin":
        yield paddle.put_along_axis(x, g.ints([4, 3, 6], 0, 4), g.floats([4, 3, 1]), 1, reduce, g.flag())
    yield paddle.put_along_axis(x, g.ints([1, 1, 2], 0, 5), g.floats([1]), -1)


@draws
def puts_beyond_paddle2(g):
    x = g.floats([4, 5, 6])
    for reduce in "assign", "add", "mean":
        index, value = g.ints([3, 2, 4], -5, 4), g.floats([4, 3, 5])
        yield paddle.put_along_axis(x, index, value, 1, reduce, g.flag(), broadcast=False)
    yield paddle.put_along_axis((x * 9).astype("int64"), g.ints([4, 5, 9], 0, 5), g.feed([-7]), 2, "mean")
    yield paddle.index_add(x, g.ints([3], -4, 3), 0, g.floats([3, 5, 6]))
    yield x.repeat_interleave(g.feed([1, 0, 2, 1]), 0, output_size=4)


@draws
def repeats_and_fills(g):
    x = g.floats([3, 4])
    yield x.repeat_interleave(g.int(1, 3), g.pick(None, 0, -1)), x.repeat_interleave(g.ints([4], 1, 3), 1)
    yield paddle.multiplex([x, -x], g.ints([3, 1], 0, 1, "int32")), _C_ops.reverse(x, g.setting([1]))
    yield _C_ops.fill(x, g.real(-1, 1)), _C_ops.fill_(g.ints([2]) + 1, 3)
    yield paddle.shard_index(g.ints([5, 1], 0, 9), 10, 3, g.int(0, 2))
    yield paddle.logspace(g.real(-2, 0), 3, g.int(1, 6), 2.0, g.float)


@draws
def diagonals(g):
    x, offset = g.floats([4, 5, 4]), g.int(-2, 2)
    yield x.diagonal(offset, -1, 1), paddle.diag_embed(x, offset, 0, 2)
    yield paddle.diag(x[0], offset), paddle.diag(x[0, 0], offset, 0.5), paddle.diagflat(x[0], offset)
    yield _C_ops.fill_diagonal(g.floats([8, 3]), 0.5, offset, g.flag())
    yield paddle.tensor.manipulation.fill_diagonal_tensor(x, g.floats([5, 4 - abs(offset)]), offset, 0, 2)
    yield paddle.tril_indices(4, 5, offset), paddle.triu_indices(5, 4, offset, "int32")


@draws
def searches(g):
    x, axis = g.ints([4, 3, 2], 0, 2).astype(g.float), g.int(-3, 2)
    yield paddle.unique(x), paddle.unique(x, True, True, True, dtype=g.pick("int32", "int64"))
    yield paddle.unique(x[:, 0], g.flag(), g.flag(), g.flag(), g.int(0, 1))
    yield paddle.unique_consecutive(x, g.flag(), g.flag(), g.pick(None, 1))
    yield paddle.searchsorted(x.sort(1)[..., 0], x[..., 1], g.flag(), g.flag())
    yield paddle.bucketize(g.floats([3, 2]), g.feed([-1, 0, 2], g.float))
    yield paddle.mode(x, axis, g.flag()), paddle.kthvalue(g.floats([4, 3, 2]), 2, axis, g.flag())
    yield paddle.nanmedian(g.floats([4, 3, 2]).log(), g.pick(None, 0, [2, 0]), g.flag())


@draws
def medians_beyond_paddle2(g):
    x, axis = g.floats([4, 3, 6], low=-0.5), g.int(-3, 2)
    for values in x, x.log():
        yield (
            paddle.median(values, g.pick(None, axis), g.flag()),
            paddle.median(values, axis, g.flag(), "min"),
        )
        yield paddle.nanmedian(values, axis, g.flag(), "min")
    yield (
        paddle.median(g.ints([3, 4]), 1),
        paddle.median(g.floats([])),
        _C_ops.median(x, [0, 2], False, "avg"),
    )
    yield paddle.nanmedian(g.feed([[np.nan, np.nan], [1, 2]], g.float), 1, mode="min")


@draws
def strided_addressing(g):
    x, size = g.floats([4, 5, 6]), np.dtype(g.float).itemsize
    i, j = g.ints([2, 3], 0, 4, "int64"), g.ints([2, 3], 0, 5, "int64")
    # As Paddle's eager mode writes x[1:, i, j], and then x[:, i].
    both = [3, 2, 3], [30, 0, 0], [5, 6, -1, 2, 3], [6 * size, size], 30 * size
    yield _C_ops.index_elementwise_get(x, [i, j], *both, True, False)
    yield _C_ops.index_elementwise_put(-x, [i, j], 0.25, *both)
    rows, middle = g.feed([3, 1]), ([4, 2, 6], [30, 0, 1], [5, -1, 2, 1], [6 * size], 0)
    yield _C_ops.index_elementwise_get(x, [rows], *middle, True, False)
    yield _C_ops.index_elementwise_put_with_tensor_(-x, [rows], g.floats([2, 6]), *middle)
    yield _C_ops.set_(-x, g.floats([20]), [3, 4], [1, 5], 2 * size)
    yield _C_ops.view_slice(x, 1, 3)


@draws
def message_passing(g):
    x, y = g.floats([5, 2, 3], open_axes=g.pick([], [0])), g.floats([7, 2, 1])
    sources, targets = g.ints([7], 0, 4, "int64"), g.ints([7], 0, 3, "int64")
    for pooling in "sum", "mean", "max", "min":
        size, message = g.setting(6, "int32") if g.flag() else None, g.pick("add", "sub", "mul", "div")
        yield geometric.send_u_recv(x, sources, targets, pooling, size)
        yield geometric.send_ue_recv(x, y, sources, targets, message, pooling, size)
        yield getattr(geometric, f"segment_{pooling}")(x, g.feed([0, 0, 2, 2, 3]))
    yield geometric.send_uv(x, g.floats([5, 3]), sources, targets, g.pick("add", "mul"))
