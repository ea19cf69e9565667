import math

from draws import FLOATS, NUMBERS, draws


def distinct(g, shape, dtype):
    """All differ, since Paddle orders ties as it likes."""
    values = (g.rng.permutation(math.prod(shape)) - math.prod(shape) // 2) * (0.37 if dtype in FLOATS else 3)
    return g.feed(values.reshape(shape).astype(dtype), g.lod(shape[0], g.integer(0, 1)))


@draws(*NUMBERS)
def argsort(g, dtype):
    shape = g.shape(1, 3)
    axis = g.axis(len(shape))
    shape[axis] = g.pick(g.size(), g.integer(100, 400))
    g.op("argsort", {"X": distinct(g, shape, dtype)}, ["Out", "Indices"], axis=axis, descending=g.coin())


@draws(*NUMBERS, source=("attribute", "tensor"))
def top_k_v2(g, dtype, source):
    shape = g.shape(2, 3)
    axis = g.pick(-1, 1)
    inputs, k = {"X": distinct(g, shape, dtype)}, g.integer(1, shape[axis])
    if source == "tensor":
        inputs["K"], k = g.setting(k), 1
    g.op("top_k_v2", inputs, ["Out", "Indices"], k=k, axis=axis, largest=g.coin())


@draws(*FLOATS)
def top_k(g, dtype):
    shape = g.shape(2, 3)
    g.op("top_k", {"X": distinct(g, shape, dtype)}, ["Out", "Indices"], k=g.integer(1, shape[-1]))
