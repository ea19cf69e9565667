import paddle
from paddle import _C_ops, fft, signal
from paddle.nn import functional

from pir_graph import draws


def complexes(g, shape):
    return paddle.complex(g.floats(shape), g.floats(shape))


def parts(*values):
    """Complex results would be compared exactly."""
    return [paddle.as_real(value) if value.is_complex() else value for value in values]


@draws
def complex_numbers(g):
    shape = g.shape(2)
    x, y, real = complexes(g, shape), paddle.as_complex(g.floats([shape[0], 1, 2], 1, 3)), g.floats(shape)
    yield x.real(), x.imag(), x.abs(), x.angle(), real.angle()
    yield parts(x.conj(), x + y, x - y, x * y, x / y, x * real, x * 1j, x + (2 + 1j), x * 0.5 + 2)
    yield parts(x.astype("complex128"), real.astype("complex64"), x.astype("float32"))
    yield parts(x @ x.T, paddle.matmul(x, y, transpose_x=True), paddle.einsum("ij,ik->j", x, x))


@draws
def complex_exponential_beyond_paddle2(g):
    yield parts(paddle.exp(complexes(g, g.shape(2))))


@draws
def complex_moves(g):
    shape = g.shape(3)
    x = complexes(g, shape)
    yield parts(x.transpose([2, 0, 1]), x[1:, :, :1], x[:, ::2], x.reshape([-1]), x.flip(1), x.roll(1, 2))
    yield parts(paddle.concat([x, x], 1), paddle.stack([x, x], -1), x.tile([1, 2, 1]), *x.unbind(0))
    yield parts(x[:, :, :1].expand(shape), functional.pad(x, [0, 1, 2, 0, 1, 1], value=1.5))
    yield parts(paddle.zeros(shape, x.dtype), paddle.ones_like(x))


@draws
def fourier(g):
    shape, norm = [*g.shape(2), g.pick(8, 15, 74, 101)], g.pick("forward", "backward", "ortho")
    real, z = g.floats(shape), complexes(g, shape)
    length, axis = g.pick(None, g.int(2, 9)), g.int(-3, 2)
    for name, x in ("fft", real), ("ifft", real), ("rfft", real), ("ihfft", real), ("fft", z), ("ifft", z):
        yield parts(getattr(fft, name)(x, length, axis, norm), getattr(fft, f"{name}n")(x, norm=norm))
    yield fft.irfft(z, length, axis, norm), fft.hfft(z, length, axis, norm), fft.irfft2(z, norm=norm)


@draws
def frames(g):
    length, hop = g.pick(8, 15, 16), g.int(1, 4)
    x, window = g.floats([2, g.int(30, 50)], open_axes=[0]), g.floats([length], 0.5, 1)
    for axis, source in (-1, x), (0, x.T), (-1, complexes(g, [2, 20])), (0, complexes(g, [20, 2])):
        framed = signal.frame(source, length, hop, axis)
        yield parts(framed, signal.overlap_add(framed, hop, axis))
    spectrum = signal.stft(g.floats([2, 40], dtype="float32"), length, hop, normalized=g.flag())
    yield parts(spectrum)
    if length % 2 == 0:  # Paddle cannot build an istft of an odd length.
        yield parts(signal.istft(spectrum, length, hop))
    yield parts(_C_ops.stft(x, window, length, hop, g.flag(), True))
