"""`scull eval` gives what Paddle gives for all the data as one batch, and reads a model's output rightly."""

import numpy as np
import paddle
import pytest
from paddle.nn import functional
from paddle.static import nn

from graph import paddle_run
from harness import assert_mentions, refusal, report
from networks import EXAMPLES, Network, embed, pack

BATCHES = ["--batch=1", "--batch=4", "--batch=99"]


def scored_by(formula):
    def build(rng):
        guess = nn.fc(paddle.static.data("x", [-1, 4]), 3)
        target, label = paddle.static.data("target", [-1, 3]), paddle.static.data("label", [-1, 1], "int64")
        examples = {
            "x": rng.standard_normal((EXAMPLES, 4), "float32"),
            "target": rng.standard_normal((EXAMPLES, 3), "float32"),
            "label": np.array([0, 0, 0, 0, 1, 2, 0, 1, 2, 2, 0])[:, None],
        }
        return formula(guess, (guess - target) ** 2, label), guess, examples

    return build


def with_decay(guess, errors, _label):
    return errors.mean() + 0.5 * (guess.block.all_parameters()[0] ** 2).sum()


def with_a_scaled_mask(_guess, errors, label):
    mask = (label > 0).astype("float32")
    return (errors * mask / (mask.mean() + 0.125)).mean()


def padded(rng):
    embedded, examples = embed(rng, 1)
    rows, _ = nn.sequence_pad(embedded, paddle.full([1], 1.0))
    return rows.mean(), rows, examples


SCORES = {
    "two sums": scored_by(lambda guess, errors, _: errors.sum() + guess.abs().sum()),
    "shifted sum": scored_by(lambda _, errors, __: errors.sum() + 100),
    "masked mean and mean": scored_by(
        lambda guess, errors, label: functional.cross_entropy(guess, label, ignore_index=0) + errors.mean()
    ),
    "root of a mean": scored_by(lambda _, errors, __: errors.mean().sqrt()),
    "range": scored_by(lambda _, errors, __: errors.max() - errors.min()),
    "ratio for each class": scored_by(lambda guess, errors, _: (errors.sum(0) / guess.exp().sum(0)).mean()),
    "sum over the batch size": scored_by(
        lambda _, errors, __: errors.sum() / paddle.shape(errors)[0].astype("float32")
    ),
    "weight decay": scored_by(with_decay),
    "variance": scored_by(lambda guess, *_: ((guess - guess.mean(0)) ** 2).mean()),
    "scaled mask": scored_by(with_a_scaled_mask),
    "pairs": scored_by(lambda guess, *_: paddle.matmul(guess, guess, transpose_y=True).exp().mean()),
    "log of a sum of exponentials": scored_by(lambda _, errors, __: paddle.logsumexp(errors)),
    "padding": padded,
}


def prepare(build):
    """Returns the network, and the words that score it."""
    network = Network(build, paddle.optimizer.SGD(0.25))
    np.savez("test.npz", **pack(network.examples))
    return network, ["eval", "forward", "--data=test.npz"]


def in_paddle(network, name):
    return paddle_run(network.tested, pack(network.examples), [name], network.scope)[name]


@pytest.mark.parametrize("name", SCORES)
def test_the_score_is_that_of_all_the_data(name):
    network, words = prepare(SCORES[name])
    want = {network.loss: pytest.approx(float(in_paddle(network, network.loss)), 1e-5)}
    for flags in [*([batch] for batch in BATCHES), ["--batch=4", "--device=cuda"]]:
        assert report(*words, *flags) == want


def ending_in(head, *, batch=-1):
    """`head` turns logits of shape [examples, 3 classes, 3, 3] into the output."""

    def build(rng):
        output = head(5 * nn.conv2d(paddle.static.data("image", [batch, 2, 3, 3]), 3, 1))
        examples = {"image": rng.standard_normal((EXAMPLES, 2, 3, 3), "float32")}
        return output.mean(), output, examples

    return build


def last(x):
    return x.transpose([0, 2, 3, 1])


def softmax(x):
    return functional.softmax(x, axis=1)


def spelled_softmax(x):
    return last(x).exp() / last(x).exp().sum(-1, keepdim=True)


def both_sides_of_a_sigmoid(x):
    positive = functional.sigmoid(last(x)[..., :1])
    return paddle.concat([1 - positive, positive], -1)


PROBABILITIES = {
    "transposed": lambda x: last(softmax(x)),
    "averaged": lambda x: softmax(x).mean([2, 3]),
    "pooled": lambda x: functional.avg_pool2d(softmax(x), 3).flatten(1),
    "resized": lambda x: last(functional.interpolate(softmax(x), [5, 5], mode="bilinear")),
    "ensemble": lambda x: last((softmax(x) + softmax(x.flip([2]))) / 2),
    "sliced": lambda x: functional.softmax(last(x))[:, 0],
    "spelled out": spelled_softmax,
    "from its logarithm": lambda x: functional.log_softmax(last(x)).exp(),
    "both sides of a sigmoid": both_sides_of_a_sigmoid,
}
LOGITS = {
    "logarithm": lambda x: last(softmax(x).log()),
    "attention": lambda x: (x * functional.softmax(x)).sum([2, 3]),
    "divided": lambda x: last(x / (x.abs() + 1)),
    "capped": lambda x: last(10 * functional.sigmoid(x)),
}
NEITHER = {
    "sum of two": (lambda x: last(softmax(x) + softmax(-x)), "adds up to 2"),
    "transposed sigmoid": (lambda x: last(functional.sigmoid(x)), "sigmoid"),
}


def prepare_labels(head):
    network, words = prepare(ending_in(head))
    output = in_paddle(network, network.fetches[1]).astype(float)
    label = np.random.default_rng(0).integers(output.shape[-1], size=(*output.shape[:-1], 1))
    np.savez("test.npz", **pack(network.examples), label=label)
    return output, label, [*words, "--attach=cross_entropy", "--to", network.fetches[1]]


@pytest.mark.parametrize("name", [*PROBABILITIES, *LOGITS])
def test_cross_entropy_tells_probabilities_from_logits(name):
    output, label, words = prepare_labels((PROBABILITIES | LOGITS)[name])
    if name in LOGITS:
        output = np.exp(output) / np.exp(output).sum(-1, keepdims=True)
    want = -np.log(np.take_along_axis(output, label, -1)).mean()
    assert report(*words, "--batch=4")["loss"] == pytest.approx(want, 1e-3)
    assert report("train", *words[1:], "--batch=99", "--out=out")["loss"] == pytest.approx(want, 1e-3)


def test_cross_entropy_finds_the_classes_on_the_axis_of_the_softmax():
    output, label, words = prepare_labels(softmax)
    want = -np.log(np.take_along_axis(np.moveaxis(output, 1, -1), label, -1)).mean()
    assert report(*words)["loss"] == pytest.approx(want, 1e-3)


def test_probabilities_that_underflow_can_be_trained():
    output, label, words = prepare_labels(lambda x: both_sides_of_a_sigmoid(50 * x))
    assert np.take_along_axis(output, label, -1).min() == 0
    assert report("train", *words[1:], "--out=out")["steps"] == 1


@pytest.mark.parametrize("name", NEITHER)
def test_cross_entropy_refuses_what_is_neither(name):
    head, fragment = NEITHER[name]
    *_, words = prepare_labels(head)
    assert_mentions(refusal(*words), words[-1], fragment)


def test_a_model_for_one_example_at_a_time_is_averaged():
    network, words = prepare(ending_in(lambda x: (x / x.abs().max()).reshape([1, 27]), batch=1))
    each = [
        paddle_run(network.tested, pack(network.examples, i, 1), [network.loss], network.scope)[network.loss]
        for i in range(EXAMPLES)
    ]
    assert report(*words, "--batch=1") == {network.loss: pytest.approx(np.mean(each), 1e-4)}


def test_a_score_that_needs_more_examples_at_once_than_fit_is_refused():
    _, words = prepare(SCORES["pairs"])
    rows = np.random.default_rng(0).standard_normal((20_000, 4), "float32")
    np.savez("test.npz", x=rows)
    assert_mentions(refusal(*words), "all 20000 examples at once", "1 GiB", "batch size of 20000")
