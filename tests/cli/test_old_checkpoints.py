"""Checkpoints of runs that trained what is now left alone. Release 0.1 wrote them: never make them anew.

Each model is last(batch_norm(first(x - mean))), where `mean` is not trainable, and each run has 8 steps.
`frozen` is a ProgramDesc whose info file freezes the batch_norm. `detached` is a JSON program that detaches
the batch_norm's result, and `shrunk` has a hard_shrink after that, which is now read as other ops.
`fused` is a JSON program of one linear_v2, whose parts now have more attributes.
"""

import shutil

import numpy as np
import pytest

from harness import ROOT, assert_mentions, load, refusal, report, scull

SCORING = ("--attach=cross_entropy", "--data=train.npz")
NORM = {"batch_norm1d_0.w_0", "batch_norm1d_0.b_0"}
LEFT_ALONE = {"frozen": NORM | {"mean"}, "detached": NORM | {"first"}, "shrunk": NORM | {"first"}}


@pytest.fixture(autouse=True)
def _runs(_files):
    shutil.copytree(ROOT / "tests/cases/checkpoint_v1_of_exports", ".", dirs_exist_ok=True)


def resuming(model, epochs, run=None):
    settings = ["--batch=8", "--lr=0.1", f"--epochs={epochs}", f"--checkpoint={run or model}_run"]
    return ["train", model, *SCORING, *settings, "--out=out"]


def saved_weights():
    scull("convert", "out", "--out=out.npz")
    return load("out.npz")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("model", LEFT_ALONE)
def test_the_run_goes_on_from_its_values_with_fewer_parameters(model, device):
    before = load(f"{model}_run/checkpoint.npz")
    for steps_done, epochs in [(8, 5), (10, 6)]:  # The second resumes what this release wrote.
        done = scull(*resuming(model, epochs), "--device", device)
        assert_mentions(done.stdout, f"resuming after step {steps_done}")
        assert_mentions(done.stderr, "checkpoint's values", *LEFT_ALONE[model])
    kept = {
        name for name, got in saved_weights().items() if np.array_equal(got, before[f"parameters/{name}"])
    }
    assert kept == LEFT_ALONE[model] | {"mean"}


def test_statistics_that_had_moved_are_made_to_fit_though_their_layer_is_now_frozen():
    scull(*resuming("frozen", 4))
    weights = saved_weights()
    normalized = (load("train.npz")["x"] - weights["mean"]) @ weights["first"]
    np.testing.assert_allclose(weights["batch_norm1d_0.w_1"], normalized.mean(axis=0), 1e-4, 1e-5)
    assert report("eval", "out", *SCORING)["accuracy"] == 1


def test_a_run_goes_on_though_its_json_ops_are_now_spelled_otherwise():
    assert_mentions(scull(*resuming("fused", 5)).stdout, "resuming after step 8")


def test_other_models_are_still_refused():
    assert_mentions(refusal(*resuming("shrunk", 5, run="frozen")), "another model")
    shutil.copy("shrunk/model.pdiparams", "detached")
    assert_mentions(refusal(*resuming("detached", 5, run="shrunk")), "another model")


def test_a_new_checkpoint_depends_on_the_marks():
    shutil.rmtree("frozen_run")
    scull(*resuming("frozen", 1))
    shutil.move("frozen/model.pdiparams.info", "elsewhere")
    assert_mentions(refusal(*resuming("frozen", 2)), "another model")
