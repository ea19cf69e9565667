"""The random ops here get seeds or parameters that leave no choice."""

import numpy as np
import paddle
from paddle import _C_ops

from pir_graph import draws


@draws
def decoding(g):
    dtype = g.pick("int32", "int64")
    yield paddle.nn.functional.gather_tree(g.ints([4, 2, 3], dtype=dtype), g.ints([4, 2, 3], 0, 2, dtype))
    tokens, lengths = g.ints([3, 6], 0, 2, "int64"), g.ints([3], 1, 5, "int64")
    yield _C_ops.crf_decoding(g.floats([3, 5, 4]), g.floats([6, 4]), None, lengths)
    yield _C_ops.ctc_align(tokens, lengths[:, None], 0, g.flag(), -1)[0]
    yield _C_ops.edit_distance(tokens, g.ints([3, 7], 0, 2, "int64"), lengths, lengths + 1, g.flag())[1]


@draws
def beam_step(g):
    scores = g.floats([5, 4], 0.1, 1, "float32", lod=[0, 2, 5])
    last = g.ints([5, 1], 0, 2, "int64"), g.floats([5, 1], dtype="float32")
    yield _C_ops.beam_search(*last, g.ints([5, 4], 0, 9, "int64"), scores, 0, 3, 0, g.flag())


@draws
def sampling(g):
    one_hot = g.feed(np.eye(5)[g.rng.integers(0, 5, 3)], g.float)
    yield paddle.multinomial(one_hot), paddle.multinomial(one_hot, g.setting(4), replacement=True)
    yield paddle.bernoulli(one_hot), paddle.poisson(one_hot * 1e-20), _C_ops.exponential_(one_hot + 1, 1e20)
    yield _C_ops.dirichlet(g.floats([3, 1], 1, 2))
    yield paddle.nn.functional.gumbel_softmax(one_hot * 1000, 0.5, g.flag())
    yield paddle.randint(4, 5, g.entries([2, 3]), g.pick("int32", "int64")), paddle.randperm(7).sort()


@draws
def seeded_like_a_tensor(g):
    x, seed = g.floats([4, 3], open_axes=[0]), g.int(1, 10**6)
    yield (
        _C_ops.gaussian_inplace_(x + 1, 1.0, 2.0, seed),
        _C_ops.uniform_inplace(x, 1.0, 2.0, seed, 0, 0, 1.0),
    )
    yield _C_ops.uniform_random_batch_size_like(x, [-1, 2], 0, 0, 0.0, 3.0, seed, 0, 0, 1.0, x.dtype)


@draws
def sampling_beyond_paddle2(g):
    yield paddle.binomial(g.ints([2, 3], 0, 9, "int64"), g.feed(g.rng.integers(0, 2, [2, 3]), g.float))
    yield paddle.standard_gamma(g.floats([2, 3], 1e-21, 1e-20))
