import paddle
from paddle import _C_ops
from paddle.static.nn import cond, while_loop

from pir_graph import draws


@draws
def branches(g):
    x, y = g.floats([2, 3], open_axes=[0]), g.floats([3])
    p, q = g.bools([]), g.bools([1])
    yield cond(p, lambda: (x + y, y), lambda: (x * 2, paddle.ones_like(y)))
    yield cond(q, lambda: cond(p, lambda: x, lambda: -x), lambda: cond(y.sum() > 0, x.tanh, x.exp))
    yield cond(~p, lambda: x[:1], lambda: paddle.concat([x, x]))


@draws
def loops(g):
    x, y, steps = g.floats([2, 3], open_axes=[0]), g.floats([2, 3], open_axes=[0]), g.ints([], 0, 4, "int64")

    def repeat(body, *values):
        start = paddle.zeros([], "int64")
        return while_loop(
            lambda i, *_: i < steps, lambda i, *rest: [i + 1, *body(i, *rest)], [start, *values]
        )

    yield repeat(lambda i, a, b: (b, a), x, y)
    yield repeat(lambda i, a, b: (a + b, a), x, y)
    yield repeat(lambda i, a: [paddle.concat([a, y * i.astype(g.float)])], x)
    yield repeat(lambda i, a: [cond(i % 2 == 0, lambda: a + y, lambda: a * 0.5)], x)
    yield repeat(lambda i, a: [repeat(lambda j, b: [b * 0.5 + y], a)[1]], x)
    yield cond(g.bools([]), lambda: repeat(lambda i, a: [a - y], x)[1], lambda: y)


@draws
def in_place(g):
    x = g.floats([2, 3])
    seen = x * 2
    before = seen + 1
    changed = _C_ops.scale_(_C_ops.relu_(seen), 3.0, 1.0, True)
    yield -before, seen + changed
    yield _C_ops.reshape_(x + 1, [3, 2]), _C_ops.where_(x > 0, x + 1, x)

    # A constant that changes must not be folded.
    factor, total = paddle.full([1], 2.0, g.float), x + 0

    def step(i):
        paddle.assign(total + paddle.scale(x, factor), total)
        paddle.increment(factor)
        return [i + 1]

    count = while_loop(lambda i: i < 3, step, [paddle.zeros([], "int64")])[0]
    yield total * count.astype(g.float)
