"""Complex results are compared as their parts, which the ops in front and behind convert."""

import numpy as np

from draws import FLOATS, NUMBERS, draws, dtype_code, refusals, with_ones

COMPLEX = {"float32": "complex64", "float64": "complex128"}


def complex_tensor(g, shape, dtype):
    return g.feed(np.asarray(g.values(shape, dtype) + 1j * g.values(shape, dtype), COMPLEX[dtype]))


def as_parts(g, z):
    g.op("as_real", {"X": z})


def transform(g):
    """Some lengths have a large prime factor."""
    shape = g.shape(0, 2)
    shape.insert(g.integer(0, len(shape)), g.pick(2, 3, 12, 37, 64, 202))
    axes = [int(axis) for axis in g.rng.permutation(len(shape))[: g.integer(1, len(shape))]]
    attrs = {"axes": axes, "forward": g.coin(), "normalization": g.pick("forward", "backward", "ortho")}
    return shape, attrs


@draws(*FLOATS, gradient=False)
def fft_c2c(g, dtype):
    shape, attrs = transform(g)
    as_parts(g, g.op("fft_c2c", {"X": complex_tensor(g, shape, dtype)}, **attrs))


@draws(*FLOATS, gradient=False)
def fft_r2c(g, dtype):
    shape, attrs = transform(g)
    as_parts(g, g.op("fft_r2c", {"X": g.tensor(shape, dtype, levels=0)}, onesided=g.coin(), **attrs))


@draws(*FLOATS, gradient=False)
def fft_c2r(g, dtype):
    shape, attrs = transform(g)
    bins = shape[attrs["axes"][-1]]
    length = g.pick(0, 2 * bins - 2, 2 * bins - 1) if bins > 1 else 1
    g.op("fft_c2r", {"X": complex_tensor(g, shape, dtype)}, last_dim_size=length, **attrs)


@refusals
def fft_misfit(g):
    shape, axes, normalization = g.pick(([4], [1], "ortho"), ([4], [0], "both"), ([0], [0], "ortho"))
    attrs = {"axes": axes, "normalization": normalization, "forward": True, "onesided": True}
    g.op("fft_r2c", {"X": g.tensor(shape, "float32", levels=0)}, **attrs)


@draws(*FLOATS, gradient=False)
def stft(g, dtype):
    length = g.size()
    x, window = g.tensor([g.integer(1, 3), length + g.size()], dtype, 0), g.tensor([length], dtype, 0)
    attrs = {"n_fft": length, "hop_length": g.integer(1, 9), "normalized": g.coin()}
    attrs["onesided"] = True  # Paddle fails otherwise.
    as_parts(g, g.op("stft", {"X": x, "Window": window}, **attrs))


def around(g, time, axis):
    return [*time, *g.shape(0, 2)] if axis == 0 else [*g.shape(0, 2), *time]


@draws(*NUMBERS)
def frame(g, dtype):
    axis, length = g.pick(0, -1), g.size()
    x = g.tensor(around(g, [length + g.size() - 1], axis), dtype, levels=0)
    g.op("frame", {"X": x}, frame_length=length, hop_length=g.integer(1, 9), axis=axis)


@refusals
def frame_misfit(g):
    length, hop, axis = g.pick((7, 1, -1), (2, 0, -1), (2, 1, 1))
    g.op("frame", {"X": g.tensor([2, 3, 6], "float32", 0)}, frame_length=length, hop_length=hop, axis=axis)


@draws(*NUMBERS)
def overlap_add(g, dtype):
    axis, length, count = g.pick(0, -1), g.size(), g.integer(1, 9)
    x = g.tensor(around(g, [count, length] if axis == 0 else [length, count], axis), dtype, levels=0)
    g.op("overlap_add", {"X": x}, hop_length=g.integer(1, length), axis=axis)


@draws(*FLOATS, gradient=False)
def complex_(g, dtype):
    shape = g.shape(0, 4)
    g.op("complex", {slot: g.tensor(with_ones(g, shape), dtype, levels=0) for slot in "XY"})


@draws(*FLOATS, gradient=False)
def as_complex(g, dtype):
    g.op("as_complex", {"X": g.tensor([*g.shape(0, 3), 2], dtype, levels=0)})


@refusals
def as_complex_misfit(g):
    g.op("as_complex", {"X": g.tensor([2, g.pick(1, 3)], "float32", levels=0)})


def register_unary(op_type):
    @draws(*FLOATS, gradient=False, name=op_type)
    def unary(g, dtype):
        shape, is_real = g.shape(0, 3), op_type in ("conj", "angle") and g.coin()
        g.op(op_type, {"X": g.tensor(shape, dtype, 0) if is_real else complex_tensor(g, shape, dtype)})


for unary_type in "as_real", "real", "imag", "conj", "angle":
    register_unary(unary_type)


@draws(*FLOATS, gradient=False, name="as_real", of=("add", "sub", "mul", "div"))
def arithmetic(g, dtype, of):
    shape = g.shape(1, 3)
    x, y = complex_tensor(g, shape, dtype), complex_tensor(g, with_ones(g, shape), dtype)
    as_parts(g, g.op(f"elementwise_{of}", {"X": x, "Y": y}))


@draws(*FLOATS, gradient=False, name="real", way=("to_complex", "from_complex"))
def casts(g, dtype, way):
    shape, other = g.shape(0, 3), g.pick("bool", *NUMBERS, *COMPLEX.values())
    source, target = (other, COMPLEX[dtype]) if way == "to_complex" else (COMPLEX[dtype], other)
    parts = {whole: part for part, whole in COMPLEX.items()}
    x = complex_tensor(g, shape, parts[source]) if source in parts else g.tensor(shape, source, levels=0)
    g.op("cast", {"X": x}, in_dtype=dtype_code(source), out_dtype=dtype_code(target))
