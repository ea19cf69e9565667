"""A language model that samples in a loop, for both versions of Paddle to export."""

import numpy as np
import paddle
from paddle.static import InputSpec

from harness import KERNELS, run

TOKENS, TOP_P = 6, 0.7


class Bigrams(paddle.nn.Layer):
    def __init__(self, sample):
        super().__init__()
        self.sample = sample
        self.embedding = paddle.nn.Embedding(TOKENS, 8)
        self.head = paddle.nn.Linear(8, TOKENS)

    def rate(self, tokens):
        return paddle.nn.functional.softmax(self.head(paddle.tanh(self.embedding(tokens))) * 2)

    def forward(self, token, ps, steps):
        drawn = []
        i = paddle.zeros([1], "int64")
        while i < steps:
            token = self.sample(self.rate(token), ps).reshape([-1])
            drawn.append(token.astype("float32"))
            i += 1
        return paddle.stack(drawn, 1)


def export(sample):
    """Writes ./model, whose sample(probabilities, ps) draws each token. Returns its probabilities."""
    with paddle.base.dygraph.guard():
        paddle.seed(1)
        model = Bigrams(sample)
        table = model.rate(paddle.arange(TOKENS)).numpy()
        specs = [
            InputSpec([-1], "int64", "token"),
            InputSpec([-1, 1], "float32", "ps"),
            InputSpec([1], "int64", "steps"),
        ]
        paddle.jit.save(paddle.jit.to_static(model, specs, full_graph=True), "./model")
    return table


def nucleus(probabilities, p):
    """The distribution of top_p_sampling in its usual mode."""
    order = np.argsort(-probabilities, kind="stable")
    shares = np.diff(np.minimum(np.cumsum(probabilities[order]), p), prepend=0) / p
    return shares[np.argsort(order)]


def assert_drawn_from(samples, probabilities):
    """Each count must be within five standard deviations, and so 0 for what is impossible."""
    probabilities = np.clip(probabilities, 0, 1)
    expected = samples.size * probabilities
    counts = np.bincount(samples.ravel().astype(int), minlength=len(probabilities))
    assert np.all(abs(counts - expected) <= 5 * np.sqrt(expected * (1 - probabilities)) + 0.5), (
        counts,
        expected,
    )


def assert_samples_with_top_p(model, table):
    rows = 3000
    feeds = {
        "token": np.arange(rows) % TOKENS,
        "ps": np.full([rows, 1], TOP_P, "float32"),
        "steps": np.array([12]),
    }
    for flags in KERNELS.values():
        [drawn] = run(model, feeds, "--seed", "1", *flags).values()
        assert drawn.shape == (rows, 12)
        before = np.column_stack([feeds["token"], drawn[:, :-1]])
        for token in range(TOKENS):
            assert_drawn_from(drawn[before == token], nucleus(table[token], TOP_P))
