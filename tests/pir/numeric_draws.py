"""Special functions, statistics, linear algebra and losses."""

import numpy as np
import paddle
from paddle import _C_ops, linalg
from paddle.nn import functional

from pir_graph import draws


@draws
def special_functions(g):
    shape = g.shape(g.int(0, 3))
    x, positive = g.floats(shape, -9, 9), g.floats(shape, 0.1, 9)
    yield paddle.erfinv(g.floats(shape, -0.99, 0.99)), paddle.erfinv(g.feed([-1, 0, 1], g.float))
    yield paddle.lgamma(x), paddle.gammaln(positive), paddle.digamma(positive)
    yield paddle.polygamma(positive, g.int(1, 3)), paddle.polygamma(g.feed([-2, 0], g.float), g.int(1, 2))
    yield paddle.i0(x), paddle.i0e(x), paddle.i1(x), paddle.i1e(x)
    yield paddle.trunc(x), paddle.trunc(g.ints(shape))
    yield _C_ops.rint(x), _C_ops.rint(g.feed(np.arange(-6, 7) / 2, g.float)), _C_ops.rint(g.ints(shape))


@draws
def functions_of_two(g):
    shape = g.shape(g.int(1, 3))
    other = [g.pick(size, 1) for size in shape[g.int(0, len(shape)) :]]
    x, y, dtype = g.floats(shape), g.floats(shape), g.pick("int32", "int64")
    i, j = g.ints(shape, dtype=dtype), g.feed(g.rng.choice([-4, -3, 2, 5], other), dtype)
    yield paddle.atan2(x, y), paddle.atan2(x, g.floats(other)), paddle.atan2(i, j)
    yield paddle.heaviside(x.round(), g.floats(other)), paddle.heaviside(i, j), paddle.nextafter(x, y) > x
    yield paddle.lerp(x, y, 0.3), paddle.lerp(g.floats(other), y, g.floats(other))
    yield paddle.divide(x, y, rounding_mode="trunc"), paddle.divide(i, j, rounding_mode="trunc")
    special = g.feed([np.nan, np.inf, -np.inf, 1], g.float)
    for compare in paddle.isclose, paddle.allclose:
        yield (
            compare(x, y, 0.5, 0.3),
            compare(x, x + 1e-3, atol=0.01),
            compare(special, special, equal_nan=g.flag()),
        )
    yield paddle.equal_all(x, x), paddle.equal_all(x, y), paddle.equal_all(i[None], i)


@draws
def functions_of_two_beyond_paddle2(g):
    shape = g.shape(g.int(1, 3))
    other = [g.pick(size, 1) for size in shape[g.int(0, len(shape)) :]]
    yield paddle.copysign(g.floats(shape), g.floats(other))
    yield paddle.copysign(g.floats([4]), g.feed([0.0, -0.0, -np.inf, -np.nan], g.float))
    yield paddle.gammaincc(g.floats(shape, 0.1, 20), g.floats(shape, 0, 20))
    for dtype in "uint8", "int8", "int16", "int32", "int64":
        i, counts = g.ints(shape, -99, 99, dtype), g.ints(other, -2, np.iinfo(dtype).bits + 2, dtype)
        yield paddle.copysign(i, counts)
        for is_arithmetic in False, True:
            yield paddle.bitwise_left_shift(i, counts, is_arithmetic)
            yield paddle.bitwise_right_shift(i, counts, is_arithmetic)
    yield paddle.allclose(i, i), paddle.allclose(i, i + 1), paddle.allclose(g.bools(shape), g.bools(shape))


@draws
def scans_and_statistics(g):
    shape, axis, keep = g.shape(3), g.int(-3, 2), g.flag()
    x, i = g.floats(shape), g.ints(shape)
    yield paddle.cumprod(x, axis), paddle.cumprod(i, axis), paddle.logcumsumexp(x, g.pick(axis, None))
    yield paddle.cummax(x, g.pick(axis, None)), paddle.cummin(i, axis, "int32")
    gaps = g.feed(g.rng.choice([np.nan, 1.5, -2.25], shape), g.float)
    for axes in [], [axis], [0, -1]:
        yield _C_ops.var(x, axes, keep, g.flag(), g.pick(0.0, 1.0, 0.5)), _C_ops.std(x, axes, keep, True, 1.0)
        yield _C_ops.variance(x, axes, keep)
        for dtype in paddle.base.core.DataType.UNDEFINED, paddle.int32, paddle.float64:
            yield _C_ops.nansum(gaps, axes, dtype, keep), _C_ops.nansum(i, axes, dtype, keep)
    yield paddle.dist(x, g.floats(shape[1:]), g.pick(0, 1, 2, np.inf)), _C_ops.l1_norm(x.astype("float32"))
    yield paddle.renorm(x, g.pick(1.0, 2.0), axis, 6.0), paddle.trace(x, g.int(-2, 2), 0, -1), paddle.trace(i)
    labels = g.ints([9], 0, 5)
    yield paddle.bincount(labels, minlength=g.setting(7)), paddle.bincount(labels, g.floats([9]))


@draws
def scans_and_statistics_beyond_paddle2(g):
    shape, bins = g.shape(3), g.int(1, 9)
    x = g.floats(shape)
    yield _C_ops.cumprod(x, g.int(-3, 2), True, g.flag()), _C_ops.cumprod(x, g.int(-3, 2), False, True)
    yield paddle.trace(x, g.int(-2, 2), 2, 0)
    target = [g.pick(size, 1) for size in shape[g.int(0, 3) :]]
    yield paddle.reduce_as(x, g.floats(target))
    yield paddle.reduce_as(g.ints(shape, dtype="int32"), g.ints(target, dtype="int32"))
    yield paddle.histogram(x, bins), paddle.histogram(g.ints(shape), bins, -3.5, 4.5)
    yield paddle.histogram(x, bins, -1.5, 2.25, g.floats(shape, 0, 1), g.flag())
    yield paddle.histogram(x, bins, density=True), paddle.histogram(g.feed([2, 2], g.float), bins)


@draws
def further_products(g):
    batch, m, k, n = g.shape(4)
    x, y, v = g.floats([m, k]), g.floats([k, n]), g.floats([n])
    alpha, beta = g.real(-2, 2), g.real(-2, 2)
    yield paddle.addmm(v, x, y, beta, alpha), paddle.addmm(g.feed([[np.nan]], g.float), x, y, 0.0)
    stacks = g.floats([batch, m, k]), g.floats([batch, k, n])
    yield paddle.baddbmm(g.floats([g.pick(batch, 1), 1, n]), *stacks, beta=beta, alpha=alpha)
    yield paddle.mv(y, v), linalg.multi_dot([x, y, v]), paddle.kron(x, stacks[1])
    yield paddle.cross(g.floats([2, 3, 3]), g.floats([2, 3, 3]), g.pick(9, -1))


@draws
def factorizations(g):
    size = g.int(1, 5)
    shape = [*g.shape(g.int(0, 2)), size, size]
    noise = g.rng.uniform(-0.2, 0.2, shape)
    x = g.feed(g.rng.permutation(noise + np.eye(size), axis=-2), g.float)
    positive, sides = (
        g.feed(noise + noise.swapaxes(-1, -2) + 2 * np.eye(size), g.float),
        g.floats([1, size, 7]),
    )
    yield paddle.inverse(x), linalg.matrix_power(x, g.int(-2, 3))
    yield linalg.det(x), linalg.slogdet(x), _C_ops.slogdet_v2(x)
    yield linalg.slogdet(g.feed([[1, 2], [2, 4]], g.float))
    yield linalg.solve(x, sides), linalg.solve(x, g.floats(shape[:-1]))
    yield linalg.cholesky(positive, g.flag()), linalg.cholesky_solve(sides, positive, g.flag())
    yield linalg.triangular_solve(positive, sides, g.flag(), g.flag(), g.flag())


@draws
def further_losses(g):
    rows, classes = shape = g.shape(2)
    x, p, q = g.floats(shape), g.floats(shape, 0.05, 0.95), g.floats(shape, 0, 1)
    yield functional.binary_cross_entropy(p, q, reduction="none"), _C_ops.huber_loss(x, q, g.real(0.5, 2))
    yield functional.log_loss(*(g.floats([rows, 1], 0, 1, "float32") for _ in range(2)))
    for reduction in "none", "sum", "mean", "batchmean":
        yield _C_ops.kldiv_loss(x, q - 0.2, reduction, False), _C_ops.kldiv_loss(x, -q, reduction, True)
    # In a sum or a mean, Paddle writes beyond its result for each ignored label but the first.
    labels, weights = g.feed([0, *g.rng.integers(1, classes, rows - 1)]), g.floats([classes], 0.1, 1)
    for reduction in "none", "sum", "mean":
        yield functional.nll_loss(x, labels, g.pick(None, weights), g.pick(-100, 0), reduction)
    yield functional.label_smooth(q), functional.label_smooth(q, weights[None], 0.3)


@draws
def sequence_and_sigmoid_losses(g):
    steps, count, classes = g.int(6, 9), g.int(1, 3), g.int(2, 5)
    lengths = g.ints([count], 6, steps, "int64"), g.ints([count], 1, 3, "int64")
    yield paddle._C_ops.warpctc(
        g.floats([steps, count, classes]), g.ints([count, 3], 1, classes - 1, "int32"), *lengths, 0, False
    )
    shape = g.shape(2)
    yield paddle._C_ops.sigmoid_cross_entropy_with_logits(
        g.floats(shape), g.floats(shape, 0, 1), None, False, -100
    )


@draws
def closed_ranges(g):
    start, end, step = (
        paddle.full([1], value, "float32") for value in (g.int(-3, 0), g.int(1, 6), g.pick(1, 2, 0.5))
    )
    yield paddle._C_ops.range_v2(start, end, step, paddle.float32, paddle.CPUPlace()) + g.floats(
        [1], dtype="float32"
    )


@draws
def complex_sums(g):
    numbers = paddle.complex(*(g.floats([3, 4]) for _ in "ri"))
    yield [paddle.as_real(total) for total in (numbers.sum(1), numbers.mean(0), numbers.sum(keepdim=True))]
