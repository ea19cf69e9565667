import json

import numpy as np
import paddle
from paddle import _C_ops
from paddle.incubate.nn import functional

from pir_graph import draws

EPSILON = 2**-10


@draws
def einsums(g):
    sizes = dict(zip("bhijkd", g.shape(6), strict=True))
    for equation in "ij", "ji", "ii", "iji->j", "i,j", "bihd,bjhd->bhij", "ibd,hjd->hib", "ij,jk,kd->id":
        terms = equation.split("->")[0].split(",")
        yield paddle.einsum(equation, *[g.floats([sizes[c] for c in term], open_axes=[0]) for term in terms])


@draws
def broadcast_einsums_beyond_paddle2(g):
    b, i, j = g.shape(3)
    yield paddle.einsum("...ij,...j->...i", g.floats([2, b, i, j]), g.floats([b, j]))
    yield paddle.einsum("bij,bjk->bik", g.floats([1, i, j]), g.floats([b, j, 2]))
    yield paddle.einsum("ij,jk", g.floats([i, 1]), g.floats([j, 2]))
    yield paddle.einsum("ij,ij->j", g.floats([i, 1]), g.floats([1, j]))


@draws
def attention_helpers(g):
    batch, heads, rows, columns = g.shape(4)
    yield _C_ops.fused_softmax_mask(
        g.floats([batch, heads, rows, columns]), g.floats([batch, 1, rows, columns])
    )
    yield _C_ops.add_position_encoding(g.floats([batch, rows, 2 * columns]), g.real(0, 2), g.real(0, 2))


# Paddle runs the rest only on a GPU or with AVX-512, so NumPy tells the results.
def expect(g, *results):
    g.run = lambda: [result.astype("float32") if result.dtype.kind == "f" else result for result in results]


def floats(g, *shapes):
    arrays = [g.rng.uniform(-3, 3, shape).astype("float32") for shape in shapes]
    return arrays, [g.feed(array) for array in arrays]


def inverse_rms(rows):
    return 1 / np.sqrt(np.square(rows).mean(-1, keepdims=True) + EPSILON)


def respell(g, change):
    """Changes the saved fused_rms_norm_quant into an rms_norm, which Paddle 3.3 cannot build on a CPU."""
    save = g.save

    def visit(item):
        if item.get("#") == "1.fused_rms_norm_quant":
            item["#"] = "1.rms_norm"
            change(item)
        return item

    def save_respelled():
        file = save()
        file.write_text(json.dumps(json.loads(file.read_text(), object_hook=visit)))
        return file

    g.save = save_respelled


@draws
def causal_softmax_beyond_paddle2(g):
    [x], [value] = floats(g, [*g.shape(2), 5, 5])
    yield paddle.incubate.softmax_mask_fuse_upper_triangle(value)
    expect(g, np.tril(np.exp(x)) / np.tril(np.exp(x)).sum(-1, keepdims=True))


@draws
def residual_layer_norm(g):
    shape = g.shape(3)
    (x, residual, bias, weight, shift), values = floats(g, shape, shape, *3 * [shape[2:]])
    yield functional.fused_layer_norm(values[0], *values[3:], EPSILON, 0.5, 2, values[2], values[1])
    yield functional.fused_layer_norm(values[0], None, None, EPSILON, 0.5, 2, values[2], values[1])[0]
    total = x + 0.5 * residual + bias
    centered = total - total.mean(-1, keepdims=True)
    inverse = inverse_rms(centered)
    expect(g, centered * inverse * weight + shift, total, total.mean(-1).ravel(), inverse.ravel(), total)


@draws
def residual_rms_norm(g):
    shape = g.shape(3)
    (x, residual, bias, weight, shift), values = floats(g, shape, shape, *3 * [shape[2:]])
    yield functional.fused_rms_norm(values[0], *values[3:], EPSILON, 2, values[2], values[1])[:2]
    yield functional.fused_rms_norm(values[0], values[3], None, EPSILON, 2)[0]
    total = x + residual + bias
    expect(g, total * inverse_rms(total) * weight + shift, total, x * inverse_rms(x) * weight)


@draws
def rms_norm_before_paddle_3_3(g):
    yield from residual_rms_norm(g)
    respell(g, lambda op: None)


@draws
def rms_norm(g):
    shape = g.shape(3)
    (x, weight), values = floats(g, shape, shape[1:])
    yield functional.fused_rms_norm(values[0], values[1].flatten(), None, EPSILON, 1)[0]
    expect(g, x * inverse_rms(x.reshape(len(x), 1, -1)) * weight)

    def change(op):
        sizes = {"#": "0.a_array", "D": [{"#": "0.a_i64", "D": size} for size in shape[1:]]}
        op["A"] = [
            {"N": "normalized_shape", "AT": sizes},
            {"N": "epsilon", "AT": {"#": "0.a_f64", "D": EPSILON}},
        ]
        op["I"], op["O"] = op["I"][::3], op["O"][::2]

    respell(g, change)


@draws
def quantized_rms_norm(g):
    shape = g.shape(3)
    (x, weight), values = floats(g, shape, shape[2:])
    bounds = {"quant_max_bound": 127.0, "quant_min_bound": -127.0}
    yield functional.fused_rms_norm(*values, None, EPSILON, 2, quant_scale=0.25, **bounds)[0]
    expect(g, np.rint(x * inverse_rms(x) * weight * 0.25 * 127).clip(-127, 127).astype("int8"))
