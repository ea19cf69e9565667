import paddle
from paddle import _C_ops, _pir_ops
from paddle.static.nn import cond, while_loop
from paddle.static.nn.control_flow import Assert
from paddle.tensor import array_length, array_read, array_write, create_array
from paddle.tensor.manipulation import tensor_array_to_tensor

from pir_graph import draws


@draws
def branches(g):
    x, y = g.floats([2, 3], open_axes=[0]), g.floats([3])
    p, q = g.bools([]), g.bools([1])
    yield cond(p, lambda: (x + y, y), lambda: (x * 2, paddle.ones_like(y)))
    yield cond(q, lambda: cond(p, lambda: x, lambda: -x), lambda: cond(y.sum() > 0, x.tanh, x.exp))
    yield cond(~p, lambda: x[:1], lambda: paddle.concat([x, x]))


@draws
def py_layers(g):
    x = g.floats([2, 3], open_axes=[0])
    yield paddle.static.nn.static_pylayer(lambda x: x * x.sigmoid(), [x], lambda grad: grad) + 1


@draws
def nothing_detected_beyond_paddle2(g):
    boxes, scores = g.floats([0, 2, 3], open_axes=[0]), g.floats([0], open_axes=[0])
    yield boxes.reshape([0, -1]), boxes.reshape([0, -1, 2]), *scores.topk(g.feed(0, "int32"))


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


def three_entries(g):
    x = g.floats([2, 3], open_axes=[0])
    return x, create_array(g.float, [x, x * 2, x.tanh()])


def joined(array):
    return tensor_array_to_tensor(array, 0)[0]


@draws
def arrays(g):
    x, array = three_entries(g)
    yield tensor_array_to_tensor(array, g.int(0, 1), g.flag())[0], array_length(array)
    yield array_read(array, g.ints([1], 0, 2, "int64")), array[g.setting(g.int(-3, 2))]
    yield joined(array[g.setting(1) :]), joined(array[-3 : g.setting(2)])
    yield joined(_pir_ops.add_n_array([array, array]))
    copy = paddle.assign(array)
    array_write(-x, array_length(copy), copy)
    yield array_length(copy), array_read(copy, array_length(array))


@draws
def arrays_in_blocks(g):
    (x, outer), (_, carried) = three_entries(g), three_entries(g)
    steps = g.ints([], 0, 4, "int64")

    def step(i, array):
        cond(i % 2 == 0, lambda: outer.append(outer[-1] + x))
        array.append(array[-1] * 0.5)
        return [i + 1, array]

    rounds, carried = while_loop(lambda i, _: i < steps, step, [paddle.zeros([], "int64"), carried])
    outer = outer[: rounds + 9]  # Or Paddle may read it before the loop has run.
    yield rounds, joined(outer), joined(carried)
    yield joined(cond(g.bools([]), lambda: outer, lambda: carried))


@draws
def arrays_beyond_paddle2(g):
    _, array = three_entries(g)
    yield array.pop(g.int(-3, 2)) * 2, joined(array)
    yield tensor_array_to_tensor(_pir_ops.create_array_like(array, 1.5), 1, g.flag())


@draws
def debugging(g):
    x = g.floats([2, 3], 1, 2)
    Assert(x.min() > 0, [x])
    yield (
        paddle.static.Print(x, print_phase="backward") + 1,
        paddle.is_empty(x),
        paddle.is_empty(g.floats([0, 3])),
    )
