"""Random ops get seeds or parameters that leave no choice. test_sampling.py has their distributions."""

import numpy as np
import paddle

from draws import FLOATS, NUMBERS, SOURCES, draws, dtype_code, refusals, spell_list


@draws("int32", "int64", gradient=False)
def gather_tree(g, dtype):
    shape = g.shape(3, 3)
    parents = g.rng.integers(0, shape[2], shape).astype(dtype)
    g.op("gather_tree", {"Ids": g.tensor(shape, dtype, levels=0), "Parents": g.feed(parents)})


def offsets(lengths):
    return [0, *np.cumsum(lengths).tolist()]


@draws("float32", gradient=False)
def beam_search(g, dtype):
    beams = g.rng.integers(1, 4, g.integer(1, 4))
    rows, width = int(beams.sum()), g.size()
    lod = [offsets(beams), list(range(rows + 1))]
    inputs = {
        "pre_ids": g.feed(g.rng.integers(0, 2, [rows, 1]), lod),
        "pre_scores": g.feed(g.rng.random([rows, 1]).astype(dtype), lod),
        "scores": g.feed(g.rng.random([rows, width]).astype(dtype), lod),
    }
    if g.coin():
        inputs["ids"] = g.feed(g.rng.integers(0, 9, [rows, width]), lod)
    attrs = {"level": g.pick(0, 0, 1), "beam_size": g.integer(1, 5), "end_id": 1, "is_accumulated": g.coin()}
    g.op("beam_search", inputs, ["selected_ids", "selected_scores", "parent_idx"], **attrs)


@draws("int64", gradient=False, layout=("padded", "lod"))
def edit_distance(g, dtype, layout):
    count, normalized, inputs = g.integer(1, 5), g.coin(), {}
    for slot in "Hyps", "Refs":
        lengths = g.rng.integers(int(normalized and slot == "Refs"), 9, count)
        lengths[0] += 1
        if layout == "padded":
            inputs[slot] = g.feed(g.rng.integers(0, 3, [count, 9], dtype))
            inputs[f"{slot}Length"] = g.feed(lengths)
        else:
            inputs[slot] = g.feed(g.rng.integers(0, 3, [lengths.sum(), 1], dtype), [offsets(lengths)])
    g.op("edit_distance", inputs, ["Out", "SequenceNum"], normalized=normalized)


@draws(*FLOATS, gradient=False, source=("attribute", "tensor"))
def multinomial(g, dtype, source):
    rows, replacement = g.shape(0, 1), g.coin()
    weights = 3 * np.eye(7, dtype=dtype)[g.rng.integers(0, 7, rows)]
    samples = g.integer(1, 9) if replacement else 1
    samples = samples if source == "attribute" else g.setting(samples, "int64")
    g.op("multinomial", {"X": g.feed(weights)}, num_samples=samples, replacement=replacement)


@draws(*FLOATS, gradient=False)
def bernoulli(g, dtype):
    g.op("bernoulli", {"X": g.feed(g.values(g.shape(0, 3), "bool").astype(dtype))})


@draws(*FLOATS, gradient=False)
def poisson(g, dtype):
    g.op("poisson", {"X": g.feed(np.full(g.shape(0, 3), 1e-20, dtype))})


@draws(*FLOATS, gradient=False)
def exponential(g, dtype):
    g.op("exponential", {"X": g.tensor(g.shape(0, 3), dtype, levels=0)}, **{"lambda": 1e20})


@draws(*FLOATS, gradient=False)
def dirichlet(g, dtype):
    g.op("dirichlet", {"Alpha": g.feed(g.rng.uniform(0.5, 3, [*g.shape(0, 2), 1]).astype(dtype))})


@draws(*FLOATS, gradient=False)
def gumbel_softmax(g, dtype):
    shape = g.shape(1, 3)
    x = g.feed((g.rng.permutation(np.prod(shape)).reshape(shape) * 1000).astype(dtype))
    g.op("gumbel_softmax", {"X": x}, axis=g.axis(len(shape)), hard=g.coin(), temperature=0.5)


@draws("int32", "int64", gradient=False, source=SOURCES)
def randint(g, dtype, source):
    sizes, listed = spell_list(g, source, g.shape(1, 3), "shape", "ShapeTensor", "ShapeTensorList")
    out = g.op("randint", sizes, low=-7, high=-6, dtype=dtype_code(dtype), seed=g.integer(0, 1), **listed)
    out.desc.set_dtype(paddle.base.core.VarDesc.VarType(dtype_code(dtype)))


@draws(*NUMBERS, gradient=False)
def randperm(g, dtype):
    g.op("argsort", {"X": g.op("randperm", {}, n=g.size(), dtype=dtype_code(dtype))}, unchecked=["Indices"])


@draws(*FLOATS, gradient=False)
def uniform_random_inplace(g, dtype):
    x = g.tensor(g.shape(0, 3), dtype, levels=0)
    g.op("uniform_random_inplace", {"X": x}, min=-0.25, max=3.0, seed=g.integer(1, 10**6))


@draws(*FLOATS, gradient=False)
def gaussian_inplace(g, dtype):
    x = g.tensor(g.shape(0, 3), dtype, levels=0)
    g.op("gaussian_inplace", {"x": x}, ["out"], mean=1.5, std=0.25, seed=g.integer(1, 10**6))


@draws(*FLOATS, gradient=False)
def uniform_random_batch_size_like(g, dtype):
    axes = {"input_dim_idx": g.integer(0, 1), "output_dim_idx": g.integer(0, 1)}
    attrs = {"shape": g.shape(2, 3), "dtype": dtype_code(dtype), "seed": g.integer(1, 10**6), "max": 3.0}
    g.op("uniform_random_batch_size_like", {"Input": g.tensor(g.shape(2, 3), "float32")}, **axes, **attrs)


@refusals
def impossible_draws(g):
    weights, samples = g.pick(([1, -1], 1), ([0, 0], 1), ([1, 0, 0], 2), ([1, 1], 3), ([1, 1], 0))
    g.op("multinomial", {"X": g.feed(np.float32(weights))}, num_samples=samples)


@refusals
def bernoulli_of_no_probability(g):
    g.op("bernoulli", {"X": g.feed(np.float32([0.5, g.pick(-0.5, 1.5)]))})


@refusals
def distance_relative_to_nothing(g):
    tokens, lengths = g.feed(np.ones([1, 3], "int64")), g.setting(0, "int64")
    inputs = {"Hyps": tokens, "Refs": tokens, "HypsLength": lengths, "RefsLength": lengths}
    g.op("edit_distance", inputs, ["Out", "SequenceNum"], normalized=True)
