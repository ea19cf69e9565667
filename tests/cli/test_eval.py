"""`scull eval` and `scull train --eval` score all the data in test mode, whatever the batch size."""

import numpy as np
import pytest

from harness import assert_mentions, refusal, report, scull
from learner import (
    DATA,
    TABLE,
    TRAIN,
    cross_entropies,
    logits,
    read_log,
    train,
    trained_bytes,
    trained_weights,
    write_files,
)

EVAL = ("eval", "learner.pbtxt", "--data", "train.npz")
each_batch = pytest.mark.parametrize("batch", ["--batch=1", "--batch=5", "--batch=100"])


@pytest.fixture(autouse=True)
def _learner(_files):
    write_files()


def own_scores(**weights):
    losses = cross_entropies(logits(**weights))
    return pytest.approx({"loss": losses.mean(), "total": losses.sum()}, 1e-5)


@each_batch
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_fetches_that_are_one_number(batch, device):
    assert report(*EVAL, batch, "--device", device) == own_scores()


@each_batch
def test_attached_cross_entropy(batch):
    accuracy = np.mean(logits().argmax(axis=1) == DATA["label"].ravel())
    want = {"loss": cross_entropies(logits()).mean(), "accuracy": accuracy}
    assert report(*EVAL, "--attach=cross_entropy", batch) == pytest.approx(want, 1e-5)


@each_batch
def test_a_mean_over_words_weighs_each_word_alike(batch):
    target = np.random.default_rng(5).standard_normal((len(DATA["words"]), 4))
    np.savez("train.npz", **DATA, **{"target": target, "target.lod0": DATA["words.lod0"]})
    scores = report(*EVAL, "--attach=squared_error", "--to=embedded", "--label=target", batch)
    assert scores == pytest.approx({"loss": np.mean((TABLE[DATA["words"]] - target) ** 2)}, 1e-5)


def test_plain_output():
    assert scull(*EVAL).stdout.startswith(f"loss {cross_entropies(logits()).mean():.5g}, total ")


def test_nothing_to_score():
    assert_mentions(refusal("eval", "scorer", "--data", "inputs.npz"), "nothing to score", "scores")


def test_squared_error_does_not_broadcast():
    np.savez("train.npz", **DATA, target=np.ones((23, 1)))
    assert_mentions(refusal(*EVAL, "--attach=squared_error", "--label=target"), "3]", "1]")


def test_training_scores_each_epoch_and_is_not_changed_by_that():
    flags = ["--lr=0.05", "--epochs=2"]
    train(*flags, "--steps=12")
    first = own_scores(**trained_weights())
    plain = train(*flags), trained_bytes()
    assert (train(*flags, "--eval", "train.npz"), trained_bytes()) == plain
    scores = {record["step"]: record["eval"] for record in read_log() if "eval" in record}
    assert scores == {12: first, 24: own_scores(**trained_weights())}
    assert scull(*TRAIN, *flags, "--eval", "train.npz").stdout.count("eval: loss") == 2
