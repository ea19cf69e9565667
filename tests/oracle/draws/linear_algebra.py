import functools

import numpy as np

from draws import DERIVED, FLOATS, NUMBERS, draws, refusals, with_ones


def plain(g, shape, dtype):
    return g.tensor(shape, dtype, levels=0)


def dominant(g, batch, size, dtype):
    """Matrices that are well conditioned, and so are their triangles."""
    return (g.values([*batch, size, size], dtype) / (4 * size) + np.eye(size)).astype(dtype)


def shuffled(g, batch, size, dtype):
    """The same with their rows in any order, so that a factorization must pivot."""
    return g.feed(np.ascontiguousarray(g.rng.permutation(dominant(g, batch, size, dtype), axis=-2)))


@draws(*FLOATS, gradient=False)
def addmm(g, dtype):
    rows, depth, columns = g.size(), g.size(), g.size()
    shapes = {
        "Input": g.pick([columns], with_ones(g, [rows, columns])),
        "X": [rows, depth],
        "Y": [depth, columns],
    }
    inputs = {slot: plain(g, shape, dtype) for slot, shape in shapes.items()}
    g.op("addmm", inputs, Alpha=g.pick(1.0, -0.5), Beta=g.pick(1.0, 0.0, 2.5))


@draws(*FLOATS, gradient=False)
def mv(g, dtype):
    depth = g.size()
    g.op("mv", {"X": plain(g, [g.size(), depth], dtype), "Vec": plain(g, [depth], dtype)})


@draws(*FLOATS, gradient=False)
def multi_dot(g, dtype):
    sizes = [g.integer(1, 6) for _ in range(g.integer(3, 6))]
    shapes = [sizes[i : i + 2] for i in range(len(sizes) - 1)]
    shapes[0], shapes[-1] = g.pick(shapes[0], sizes[1:2]), g.pick(shapes[-1], sizes[-2:-1])
    g.op("multi_dot", {"X": [plain(g, shape, dtype) for shape in shapes]})


@draws(*NUMBERS, gradient=False)
def cross(g, dtype):
    shape = g.shape(1, 3)
    axis = g.axis(len(shape))
    shape[axis] = 3
    g.op("cross", {"X": g.tensor(shape, dtype), "Y": plain(g, shape, dtype)}, dim=g.pick(axis, 9))


@draws(*NUMBERS, gradient=DERIVED)
def kron(g, dtype):
    g.op("kron", {slot: plain(g, g.shape(1, 3), dtype) for slot in "XY"})


def of_squares(op_type, g, dtype):
    slot = "X" if op_type == "matrix_power" else "Input"
    attrs = {"n": g.integer(-4, 7)} if op_type == "matrix_power" else {}
    outputs = ["Output" if op_type == "inverse" else "Out"]
    g.op(op_type, {slot: shuffled(g, g.shape(0, 2), g.size(), dtype)}, outputs, **attrs)


for name in "inverse", "matrix_power", "determinant", "slogdeterminant":
    draws(*FLOATS, name=name, gradient=DERIVED)(functools.partial(of_squares, name))


@draws(*FLOATS, gradient=DERIVED)
def cholesky(g, dtype):
    g.op("cholesky", {"X": g.feed(dominant(g, g.shape(0, 2), g.size(), dtype))}, upper=g.coin())


@draws(*FLOATS, gradient=False, sides=("vector",))  # Paddle's gradient fails on a batch.
@draws(*FLOATS, gradient=DERIVED, sides=("matrices", "vectors"))
def solve(g, dtype, sides):
    batch, size = g.shape(0, 2), g.size()
    shape = {"matrices": [*with_ones(g, batch), size, g.size()], "vectors": [*batch, size], "vector": [size]}
    x = shuffled(g, with_ones(g, batch) if sides == "matrices" else batch, size, dtype)
    g.op("solve", {"X": x, "Y": plain(g, shape[sides], dtype)})


def triangles_and_sides(g, dtype):
    batch, size = g.shape(0, 2), g.size()
    sides = plain(g, [*with_ones(g, batch), size, g.size()], dtype)
    return g.feed(dominant(g, with_ones(g, batch), size, dtype)), sides


@draws(*FLOATS, gradient=DERIVED)
def triangular_solve(g, dtype):
    x, y = triangles_and_sides(g, dtype)
    upper, transpose, is_unit = g.coin(), g.coin(), g.coin()
    # For a lower triangle with a unit diagonal, Paddle's gradient of X covers elements that were never read.
    # Finite differences check scull's.
    x.stop_gradient = is_unit and not upper
    g.op("triangular_solve", {"X": x, "Y": y}, upper=upper, transpose=transpose, unitriangular=is_unit)


@draws(*FLOATS, gradient=False)
def cholesky_solve(g, dtype):
    y, x = triangles_and_sides(g, dtype)
    g.op("cholesky_solve", {"X": x, "Y": y}, upper=g.coin())


@refusals
def singular_or_oblong_matrix(g):
    x = g.feed(np.array(g.pick([[1, 2], [2, 4]], [[1, 0, 0], [0, 1, 0]]), "float32"))
    op_type, inputs, output, attrs = g.pick(
        ("inverse", {"Input": x}, "Output", {}),
        ("cholesky", {"X": x}, "Out", {}),
        ("matrix_power", {"X": x}, "Out", {"n": -1}),
        ("solve", {"X": x, "Y": plain(g, [2, 2], "float32")}, "Out", {}),
    )
    g.op(op_type, inputs, [output], **attrs)


@refusals
def factors_that_do_not_fit(g):
    op_type, shapes = g.pick(
        ("addmm", {"Input": [2, 2], "X": [2, 3], "Y": [2, 2]}),
        ("addmm", {"Input": [3, 2], "X": [1, 2], "Y": [2, 2]}),
        ("mv", {"X": [2, 3], "Vec": [2]}),
        ("cross", {"X": [2, 4], "Y": [2, 4]}),
        ("triangular_solve", {"X": [2, 3], "Y": [2, 1]}),
    )
    g.op(op_type, {slot: plain(g, shape, "float32") for slot, shape in shapes.items()})
