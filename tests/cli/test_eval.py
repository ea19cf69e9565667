"""`scull eval` and `scull train --eval` score all the data in test mode, whatever the batch size."""

from pathlib import Path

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
    write_linear,
)
from scorer import op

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
    for output in ("logits", "softmax"):
        scores = report(*EVAL, "--attach=cross_entropy", f"--to={output}", batch)
        assert scores == pytest.approx(want, 1e-5)
        assert scores["accuracy"] == accuracy


def test_cross_entropy_refuses_what_holds_no_classes():
    np.savez("train.npz", x=np.ones((4, 1)), label=np.zeros(4, int))
    write_linear(op("mean", "loss", X="product"))
    assert_mentions(refusal(*EVAL, "--attach=cross_entropy", "--to=product"), "two or more classes")
    write_linear(op("sigmoid", "y", X="x"), width=2)
    assert_mentions(refusal(*EVAL, "--attach=cross_entropy", "--to=y"), "sigmoid", "'x'")


@each_batch
def test_a_multiple_of_a_sum_adds_up(batch):
    np.savez("train.npz", x=np.ones((8, 1)))
    half = op("scale", "loss", 'name: "scale" type: FLOAT f: 0.5', X="y")
    write_linear(op("reduce_sum", "y", 'name: "reduce_all" type: BOOLEAN b: true', X="product"), half)
    assert report(*EVAL, batch) == {"loss": 4}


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
    assert_mentions(refusal(*EVAL, "--attach=squared_error", "--label=target"), "'target'", "3]", "1]")


def test_training_scores_each_epoch_and_is_not_changed_by_that():
    flags = ["--lr=0.05", "--epochs=2"]
    train(*flags, "--steps=12")
    first = own_scores(**trained_weights())
    plain = train(*flags), trained_bytes()
    assert (train(*flags, "--eval", "train.npz"), trained_bytes()) == plain
    scores = {record["step"]: record["eval"] for record in read_log() if "eval" in record}
    assert scores == {12: first, 24: own_scores(**trained_weights())}
    assert scull(*TRAIN, *flags, "--eval", "train.npz").stdout.count("eval: loss") == 2


def test_bad_held_out_data_are_refused_before_the_first_step():
    np.savez("bad.npz", **DATA | {"label": DATA["label"] + 1})
    assert_mentions(refusal(*TRAIN, "--eval", "bad.npz", "--checkpoint", "saved"), "--eval", "Label is 3")
    assert not Path("saved/checkpoint.npz").exists()


def test_a_finished_run_is_scored_again():
    words = [*TRAIN, "--eval", "train.npz", "--checkpoint", "saved"]
    assert report(*words)["eval"] == report(*words)["eval"]
