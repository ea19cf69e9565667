import numpy as np
import paddle
from paddle import _C_ops
from paddle.nn import functional

from pir_graph import draws


@draws
def unary(g):
    shape = g.shape(g.int(0, 3))
    x, unit, large = g.floats(shape), g.floats(shape, -0.9, 0.9), g.floats(shape, 1.1, 5)
    for name in "abs", "ceil", "floor", "sign", "square", "exp", "expm1", "erf", "sin", "cos", "atan", "sinh":
        yield getattr(paddle, name)(x)
    yield paddle.cosh(x), paddle.tanh(x), paddle.asinh(x)
    yield paddle.tan(unit), paddle.asin(unit), paddle.acos(unit), paddle.atanh(unit)
    for name in "reciprocal", "sqrt", "rsqrt", "log", "log2", "log10", "log1p", "acosh":
        yield getattr(paddle, name)(large)
    yield paddle.round(x), paddle.round(g.feed(np.arange(-6, 7) / 2, g.float))
    yield paddle.round(g.feed(np.arange(-6, 7) / 8, g.float), 2), paddle.round(x * 100, -1)
    special = g.feed([np.nan, np.inf, -np.inf, 1], g.float)
    yield paddle.isnan(special), paddle.isinf(special), paddle.isfinite(special)
    yield paddle.logit(unit.abs(), 0.125), paddle.stanh(x, g.real(0, 1), g.real(1, 2))
    yield x**3, large ** g.rng.uniform(-2, 2), g.ints(shape) ** 2
    yield paddle.scale(x, g.setting(g.real(-2, 2), g.float), g.rng.uniform(-2, 2), g.flag())
    yield -(x * 0.1 + 0.3), -(g.ints(shape, dtype="int64") + (2**24 + 1)), g.ints(shape) / 2
    yield paddle.clip(x, g.setting(-1.0, g.float), g.setting(0.1, g.float)), paddle.clip(x, max=1)
    yield paddle.clip(g.ints(shape, dtype="int32"), -2, 3)
    yield x.astype(g.pick("int32", "bool", "float64")), paddle.increment(g.floats([1]) + 1, 2.0)


@draws
def activations(g):
    x = g.floats([2, 3, 4, 3], -8, 8)
    for name in (
        "relu",
        "relu6",
        "sigmoid",
        "log_sigmoid",
        "silu",
        "swish",
        "hardswish",
        "softsign",
        "tanhshrink",
    ):
        yield getattr(functional, name)(x)
    for name in "elu", "celu", "leaky_relu", "hardshrink", "softshrink", "thresholded_relu":
        yield getattr(functional, name)(x, g.real(0.1, 2))
    steps = g.feed([-1, 0.5, 1, 2], g.float)
    yield functional.thresholded_relu(steps, 1.0, g.real(-3, 3)), functional.hardshrink(steps, 1.0)
    yield functional.selu(x, g.real(1.1, 2), g.real(1, 2)), functional.gelu(x, g.flag()), functional.mish(x)
    yield functional.hardsigmoid(x, g.real(0.1, 1), g.real(0, 1)), functional.hardtanh(x, -2, g.real(1, 3))
    yield functional.softplus(x, g.real(1, 2), g.real(3, 9))
    yield functional.prelu(x, g.floats([g.pick(1, 3)]), g.pick("NCHW", "NHWC"))
    yield functional.softmax(x, g.int(-4, 3)), functional.log_softmax(x, g.int(-4, 3))


@draws
def swiglu_beyond_paddle2(g):
    shape = [g.int(1, 4), 2 * g.int(1, 4)]
    yield functional.swiglu(g.floats(shape, -8, 8)), functional.swiglu(g.floats(shape), g.floats(shape))


@draws
def binary(g):
    shape = g.shape(g.int(0, 3))
    other = [g.pick(size, 1) for size in shape[g.int(0, len(shape)) :]]
    x, y, dtype = g.floats(shape), g.floats(other), g.pick("int32", "int64")
    i, j = g.ints(shape, dtype=dtype), g.feed(g.rng.choice([-4, -3, 2, 5], other), dtype)
    for a, b in (x, y), (y, x), (i, j):
        yield a + b, a - b, a * b, a / b
        yield a % b, a // b
        yield paddle.maximum(a, b), paddle.minimum(a, b), paddle.fmax(a, b), paddle.fmin(a, b)
        yield a == b, a != b, a < b, a <= b, a > b, a >= b
    yield x.abs() ** y, 2**x, x + g.floats(other, dtype="float64")
    p, q = g.bools(shape), g.bools(other)
    yield paddle.logical_and(p, q), paddle.logical_or(p, q), paddle.logical_xor(p, q), paddle.logical_not(p)
    yield i & j, i | j, i ^ j, ~i, p & q
    yield paddle.where(p, x, y), paddle.where(p, x, 0.5)
    yield paddle.masked_fill(x, q, g.real(-1, 1))
    yield paddle.add_n([x, x * 2, x])


@draws
def products(g):
    batch, m, k, n = g.shape(4)
    x, y, w = g.floats([batch, m, k]), g.floats([batch, k, n]), g.floats([k, n])
    yield x @ y, x @ w, paddle.bmm(x, y), paddle.matmul(w, x, True, True)
    yield paddle.dot(w, w), paddle.dot(w[0], w[1]), w[0] @ w[1]
    yield _C_ops.linear_v2(x, w, g.floats([n]), False), _C_ops.matmul_with_flatten(x, w, 2, 1)


@draws
def reductions(g):
    shape = g.shape(3)
    x, keep = g.floats(shape), g.flag()
    for axes in None, [g.int(-3, 2)], [0, -1]:
        for name in "sum", "mean", "max", "min", "prod":
            yield getattr(paddle, name)(x, axes and g.setting(axes), keepdim=keep)
        yield paddle.amax(x, axes, keep), paddle.amin(x, axes, keep), paddle.logsumexp(x, axes, keep)
        yield paddle.all(g.bools(shape), axes, keep), paddle.any(g.bools(shape), axes, keep)
        yield (
            paddle.sum(g.bools(shape), axes),
            paddle.sum(g.ints(shape), axes, g.pick(None, "int32", "float32")),
        )
    yield paddle.sum(g.floats([])), paddle.max(g.floats([])), _C_ops.mean_all(x), paddle.std(x, 1)
    yield paddle.linalg.norm(x), paddle.linalg.norm(x, g.pick(1, 3, np.inf), g.int(-3, 2), keep)
    yield paddle.linalg.norm(x, "fro", [0, 1], keep)
    yield _C_ops.norm(x, 1, 1e-6, False)[0], _C_ops.clip_by_norm(x.astype("float32"), 2.0)
    yield _C_ops.squared_l2_norm(x)
    for find in paddle.argmax, paddle.argmin:
        yield find(x, g.setting(g.int(-3, 2)), keep, g.pick("int32", "int64")), find(x, keepdim=keep)
    yield paddle.cumsum(x, g.setting(g.int(-3, 2))), paddle.cumsum(g.ints(shape))
    yield paddle.argsort(x, g.int(-3, 2), g.flag(), g.flag()), paddle.sort(x)
    yield paddle.topk(x, g.setting(2, "int32"), g.int(-3, 2), g.flag())
