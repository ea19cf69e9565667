"""The distributions of the random ops, whose numbers are not Paddle's."""

import math

import numpy as np
import paddle
import pytest

from graph import Graph, append_unchecked
from harness import assert_mentions, refusal, run
from language_model import assert_drawn_from, assert_samples_with_top_p, export, nucleus

ROWS = 20_000
WEIGHTS = np.float32([0.1, 0.4, 0.0, 0.05, 0.3, 0.15])


def rows_of(values, dtype="float32"):
    return np.tile(np.asarray(values, dtype), [ROWS, 1])


def save(op_type, inputs, outputs, attrs):
    """Unchecked, as Paddle 2.6 lacks some of the ops and slots."""
    graph = Graph(0, is_checked=False)
    graph.op("assign", {"X": graph.feed(np.zeros(1))})
    op = graph.program.global_block().ops[0].desc
    op.set_type(op_type)
    op.remove_input("X")
    op.remove_output("Out")
    for slot, values in inputs.items():
        op.set_input(slot, [graph.feed(values).name])
    for slot in outputs:
        op.set_output(slot, [graph.program.global_block().create_var(name=slot).name])
    for name, value in attrs.items():
        op._set_attr(name, value)
    return graph.save(outputs, "model.pdmodel"), graph.feeds


def sample(op_type, inputs, outputs=("Out",), flags=("--seed", "1"), **attrs):
    results = run(*save(op_type, inputs, outputs, attrs), *flags)
    return results[outputs[0]] if len(outputs) == 1 else [results[slot] for slot in outputs]


def test_multinomial_with_replacement():
    drawn = sample("multinomial", {"X": rows_of(WEIGHTS * 7)}, num_samples=2, replacement=True)
    assert_drawn_from(drawn[:, 0] * 6 + drawn[:, 1], np.outer(WEIGHTS, WEIGHTS).ravel())


def test_multinomial_without_replacement():
    drawn = sample("multinomial", {"X": rows_of(WEIGHTS * 7)}, num_samples=2)
    pairs = np.outer(WEIGHTS / (1 - WEIGHTS), WEIGHTS) * (1 - np.eye(6))
    assert_drawn_from(drawn[:, 0] * 6 + drawn[:, 1], pairs.ravel())


def top_p(p, outputs=("ids",), inputs=None, **options):
    return sample(
        "top_p_sampling", {"x": rows_of(WEIGHTS), "ps": rows_of([p])} | (inputs or {}), outputs, **options
    )


@pytest.mark.parametrize(
    ("p", "threshold", "mode", "shares"),
    [
        (0.8, 0, "truncated", [0, 4, 0, 0, 3, 1]),
        (1.0, 0, "truncated", WEIGHTS),
        (0.0, 0, "truncated", [0, 1, 0, 0, 0, 0]),
        (0.8, 0.2, "truncated", [0, 4, 0, 0, 4, 0]),
        (0.8, 0, "non-truncated", [0, 4, 0, 0, 3, 1.5]),
        (0.8, 0.2, "non-truncated", [0, 4, 0, 0, 3, 0]),
        (0.8, 0.9, "non-truncated", [0, 1, 0, 0, 0, 0]),
        (5.0, 0, "non-truncated", WEIGHTS),
    ],
)
def test_top_p_sampling(p, threshold, mode, shares):
    outputs = ("out", "ids", "topk_scores", "topk_ids")
    scores, ids, top_scores, top_ids = top_p(p, outputs, {"threshold": rows_of([threshold])}, mode=mode, k=4)
    assert_drawn_from(ids, np.divide(shares, sum(shares)))
    np.testing.assert_array_equal(scores, WEIGHTS[ids])
    np.testing.assert_array_equal(top_ids, rows_of([1, 4, 5, 0]))
    np.testing.assert_array_equal(top_scores, WEIGHTS[top_ids])


def test_the_seeds_of_top_p_sampling():
    def draw(session, threads="1", **options):
        return top_p(0.8, flags=("--seed", session, "--threads", threads), **options)

    assert np.array_equal(draw("1"), draw("1", threads="3"))
    assert not np.array_equal(draw("1"), draw("2"))
    assert np.array_equal(draw("1", seed=5), draw("2", seed=5))
    each_row = {"topp_seed": np.arange(ROWS)}
    assert np.array_equal(draw("1", inputs=each_row), draw("2", inputs=each_row))
    assert_drawn_from(draw("1", inputs=each_row), nucleus(WEIGHTS, 0.8))


def test_a_language_model_samples_in_a_loop():
    def top_p_sampling(probabilities, ps):
        """Paddle's own function needs a GPU."""
        block = probabilities.block.program.current_block()
        outputs = {
            slot: block.create_var(shape=[-1, 1], dtype=dtype)
            for slot, dtype in [("out", "float32"), ("ids", "int64")]
        }
        append_unchecked(block, "top_p_sampling", {"x": probabilities, "ps": ps}, outputs, {"seed": -1})
        return outputs["ids"]

    table = export(paddle.jit.not_to_static(top_p_sampling))
    assert_samples_with_top_p("model.pdmodel", table)


def test_counts():
    assert_drawn_from(sample("bernoulli", {"X": rows_of([0.3])}), [0.7, 0.3])
    rates = [math.exp(-2.5) * 2.5**k / math.factorial(k) for k in range(8)]
    assert_drawn_from(sample("poisson", {"X": rows_of([2.5])}).clip(0, 8), [*rates, 1 - sum(rates)])
    successes = sample("binomial", {"Count": rows_of([5]), "Prob": rows_of([0.3])})
    assert_drawn_from(successes, [math.comb(5, k) * 0.3**k * 0.7 ** (5 - k) for k in range(6)])
    assert_drawn_from(sample("randint", {}, shape=[ROWS], low=-2, high=3) + 2, [0.2] * 5)
    order = sample("randperm", {}, n=ROWS)
    assert_drawn_from(order[: ROWS // 4] // (ROWS // 4), [0.25] * 4)


def assert_even(fractions):
    assert_drawn_from(fractions * 10, [0.1] * 10)


def test_floats_are_even_under_their_distribution_functions():
    assert_even(1 - np.exp(-3 * sample("exponential", {"X": rows_of([0], "float64")}, **{"lambda": 3.0})))
    gamma = sample("standard_gamma", {"X": rows_of([2], "float64")})
    assert_even(1 - (1 + gamma) * np.exp(-gamma))
    shares = sample("dirichlet", {"Alpha": rows_of([3, 0.25, 0.75], "float64")})
    np.testing.assert_allclose(shares.sum(1), 1)
    assert_even(shares[:, 0] ** 3)


def normal_share(scores):
    return (1 + np.vectorize(math.erf)(scores / math.sqrt(2))) / 2


def assert_counts(drawn, log_chance, counts):
    """The first and the last of `counts` take in those beyond them."""
    chances = np.exp([log_chance(k) for k in range(counts[-1])])
    shares = [chances[: counts[0] + 1].sum(), *chances[counts[0] + 1 :], 1 - chances.sum()]
    assert_drawn_from(drawn.clip(counts[0], counts[-1]) - counts[0], shares)


def test_counts_too_large_to_draw_one_by_one():
    drawn = sample("poisson", {"X": rows_of([30])})
    assert_counts(drawn, lambda k: k * math.log(30) - 30 - math.lgamma(k + 1), range(20, 42))
    drawn = sample("binomial", {"Count": rows_of([200]), "Prob": rows_of([0.1])})
    assert_counts(drawn, lambda k: math.log(math.comb(200, k) * 0.1**k * 0.9 ** (200 - k)), range(12, 30))
    assert_even(normal_share((sample("poisson", {"X": rows_of([1e14], "float64")}) - 1e14) / 1e7))
    drawn = sample("binomial", {"Count": rows_of([1e14], "float64"), "Prob": rows_of([0.2], "float64")})
    assert_even(normal_share((drawn - 2e13) / 4e6))
    certain = sample("binomial", {"Count": rows_of([1000, 1000]), "Prob": rows_of([0, 1])})
    np.testing.assert_array_equal(certain, rows_of([0, 1000]))


def test_normal_numbers():
    drawn = sample("gaussian_random", {}, shape=[ROWS + 1], mean=1.0, std=2.0)
    quarters = (normal_share((drawn - 1) / 2) * 4).astype(int).clip(0, 3)
    assert_drawn_from(quarters[:-1:2] * 4 + quarters[1::2], [1 / 16] * 16)
    drawn = sample("truncated_gaussian_random", {}, shape=[ROWS])
    assert_even((normal_share(drawn) - normal_share(-2)) / (1 - 2 * normal_share(-2)))


def test_gumbel_softmax():
    hard = sample("gumbel_softmax", {"X": np.log(rows_of([1, 3, 6])).T}, axis=0, hard=True)
    np.testing.assert_array_equal(np.sort(hard, 0).T, rows_of([0, 0, 1]))
    assert_drawn_from(hard.argmax(0), [0.1, 0.3, 0.6])
    soft = sample("gumbel_softmax", {"X": rows_of([0, 0], "float64")}, temperature=2.0) ** 2
    assert_even(soft[:, 0] / soft.sum(1))


@pytest.mark.parametrize(
    ("op_type", "inputs", "output", "cause"),
    [
        ("top_p_sampling", {"x": [[0.5, np.nan]], "ps": [1]}, "ids", "number 1 of row 0 is nan"),
        ("top_p_sampling", {"x": [[0.5, 0.5]], "ps": [1, 1]}, "ids", "ps must have one element for each"),
        ("multinomial", {"X": [1, np.inf]}, "Out", "must be finite"),
        ("poisson", {"X": [np.inf]}, "Out", "X holds inf"),
        ("binomial", {"Count": [-1], "Prob": [0.5]}, "Out", "Count holds -1"),
        ("dirichlet", {"Alpha": [1, np.nan]}, "Out", "concentration holds nan"),
    ],
)
def test_parameters_out_of_range_are_named(op_type, inputs, output, cause):
    model, feeds = save(op_type, {slot: np.float32(values) for slot, values in inputs.items()}, [output], {})
    np.savez("feeds.npz", **feeds)
    assert_mentions(refusal("run", model, "--feed", "feeds.npz"), f"({op_type})", cause)


@pytest.mark.parametrize("parent", [-1, 3])
def test_gather_tree_needs_parents_that_exist(parent):
    ids = np.zeros([2, 1, 3], "int64")
    model, feeds = save("gather_tree", {"Ids": ids, "Parents": ids + parent}, ["Out"], {})
    np.savez("feeds.npz", **feeds)
    assert_mentions(refusal("run", model, "--feed", "feeds.npz"), f"Parents holds {parent}", "3 beams")
