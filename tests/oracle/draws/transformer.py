import math

import numpy as np

from draws import FLOATS, draws, refusals, with_ones
from graph import append_unchecked

EQUATIONS = {
    "single": ("ij->ji", "ijk->j", "ij->", "ii->i", "ii->", "iji->ij", "ij->ij", "...ij->j...i"),
    "outer": ("i,j->ij", "ij,ij->ji", "bi,bj->jbi", "ij,k->ki"),
    "product": ("ij,jk->ik", "ji,kj->ki", "i,i->", "ij,j->i", "bij,bjk->bik", "...ij,...jk->...ik"),
    "attention": ("bihd,bjhd->bhij", "bhwc,hkc->bhwk", "ijbs,ibns->bnij", "ibnd,hnd->ibh"),
}


def expect(g, result):
    """Lets NumPy tell the result, where Paddle cannot."""
    g.run = lambda fetches: {fetches[0]: np.asarray(result)}


def append_einsum(g, equation, operands):
    block = g.program.global_block()
    spare = {slot: [block.create_var() for _ in operands] for slot in ("InnerCache", "XShape")}
    g.outputs = [block.create_var(name="result")]
    g.outputs[0].desc.set_dtype(operands[0].dtype)
    outputs = {"Out": g.outputs} | spare
    if g.is_checked:
        block.append_op(
            type="einsum", inputs={"Operands": operands}, outputs=outputs, attrs={"equation": equation}
        )
    else:
        append_unchecked(block, "einsum", {"Operands": operands}, outputs, {"equation": equation})


@draws(*FLOATS, gradient=False, kind=EQUATIONS)
def einsum(g, dtype, kind):
    equation = g.pick(*EQUATIONS[kind])
    terms = equation.split("->")[0].replace("...", "yz").split(",")
    sizes = {label: g.integer(1, 6) for label in "".join(terms)}
    append_einsum(g, equation, [g.tensor([sizes[label] for label in term], dtype, 0) for term in terms])


@draws(*FLOATS, gradient=False, name="einsum", rank=("known", "unknown"))
def einsum_as_in_numpy(g, dtype, rank):
    """Ellipses of different lengths, sizes of 1 that broadcast, and results that are implied."""
    equation = g.pick(
        "...ij,...jk", "i...j,jk->k...i", "j...,...j", "...ii->...i", "kj,ji", "iij,jk->ki", "i...,...->..."
    )
    sizes, batch = dict(zip("ijk", g.shape(3, 3), strict=True)), g.shape(0, 3)
    arrays = []
    for term in equation.split("->")[0].replace("...", ".").split(","):
        shape = [n for c in term for n in (batch[g.integer(0, 2) :] if c == "." else [sizes[c]])]
        arrays.append(g.values(shape if "ii" in term else with_ones(g, shape), dtype))
    if rank == "known":
        operands = [g.feed(array) for array in arrays]
    else:
        # Whether an axis is squeezed depends on its size, which a plan does not rely on.
        operands = [g.op("squeeze2", {"X": g.feed(a[None])}, unchecked=["XShape"], axes=[0]) for a in arrays]
    g.is_checked = False
    append_einsum(g, equation, operands)
    expect(g, np.einsum(equation, *arrays))


@refusals
def einsum_misfit(g):
    equation = g.pick("ij,jk->ik", "ijk,jk->i", "ii,jk->k")
    append_einsum(g, equation, [g.tensor([2, 3], "float32", levels=0) for _ in range(2)])


@draws(*FLOATS, gradient=False)
def add_position_encoding(g, dtype):
    is_ragged = g.coin()
    shape = [*g.shape(2 - is_ragged, 2 - is_ragged), 2 * g.size()]
    x = g.tensor(shape, dtype, levels=int(is_ragged))
    g.op("add_position_encoding", {"X": x}, alpha=g.pick(1.0, 0.5), beta=g.pick(1.0, 2.0))


@refusals
def add_position_encoding_misfit(g):
    g.op("add_position_encoding", {"X": g.tensor(g.pick([2, 3, 5], [4, 6]), "float32", levels=0)})


@draws(*FLOATS, gradient=False)
def fused_softmax_mask(g, dtype):
    batch, heads, rows, columns = g.shape(4, 4)
    x, mask = g.tensor([batch, heads, rows, columns], dtype, 0), g.tensor([batch, 1, rows, columns], dtype, 0)
    g.op("fused_softmax_mask", {"X": x, "Mask": mask})


# Paddle 2.6 runs the rest only on a GPU.
@draws(*FLOATS, gradient=False)
def fused_softmax_mask_upper_triangle(g, dtype):
    values = g.values([g.integer(1, 3), g.integer(1, 3), *2 * [g.size()]], dtype)
    g.op("fused_softmax_mask_upper_triangle", {"X": g.feed(values)})
    weights = np.tril(np.exp(values))
    expect(g, weights / weights.sum(-1, keepdims=True))


def residual_norm(g, dtype, op_type, centers, **attrs):
    shape = [*g.shape(1, 2), g.integer(3, 9)]
    axis = g.integer(1, len(shape) - 1)
    width, alpha = math.prod(shape[axis:]), attrs.get("residual_alpha", 1)
    shapes = {"x": shape, "norm_weight": [width]} | g.pick({}, {"norm_bias": [width]})
    shapes |= g.pick({}, {"residual": shape}, {"residual": shape, "bias": [width]})
    arrays = {slot: g.values(sizes, dtype) for slot, sizes in shapes.items()}
    attrs |= {"quant_scale": -1.0, "quant_round_type": 0, "quant_max_bound": 0.0, "quant_min_bound": 0.0}
    g.is_checked = False
    inputs = {slot: g.feed(array) for slot, array in arrays.items()}
    g.op(
        op_type,
        inputs,
        ["out"],
        ["mean", "variance"] if centers else [],
        epsilon=0.125,
        begin_norm_axis=axis,
        **attrs,
    )
    rows = (arrays["x"] + alpha * arrays.get("residual", 0)).reshape(-1, width) + arrays.get("bias", 0)
    rows = rows - centers * rows.mean(-1, keepdims=True)
    rows = rows / np.sqrt(np.square(rows).mean(-1, keepdims=True) + 0.125)
    expect(g, (rows * arrays["norm_weight"] + arrays.get("norm_bias", 0)).reshape(shape).astype(dtype))


@draws(*FLOATS, gradient=False)
def rms_norm(g, dtype):
    residual_norm(g, dtype, "rms_norm", centers=False)


@draws(*FLOATS, gradient=False)
def fused_bias_residual_layernorm(g, dtype):
    residual_norm(g, dtype, "fused_bias_residual_layernorm", centers=True, residual_alpha=0.5)
