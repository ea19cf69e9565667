import math

from draws import FLOATS, NUMBERS, draws


@draws(*NUMBERS)
def argsort(g, dtype):
    shape = g.shape(1, 3)
    axis = g.axis(len(shape))
    shape[axis] = g.pick(g.size(), g.integer(100, 400))
    # All differ, since Paddle orders ties as it likes.
    values = (g.rng.permutation(math.prod(shape)) - math.prod(shape) // 2) * (0.37 if dtype in FLOATS else 3)
    x = g.feed(values.reshape(shape).astype(dtype), g.lod(shape[0], g.integer(0, 1)))
    g.op("argsort", {"X": x}, ["Out", "Indices"], axis=axis, descending=g.coin())
