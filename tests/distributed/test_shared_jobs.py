"""How a job of several ranks starts, reports, fails and resumes."""

import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from harness import LIBRARIES, SCULL, assert_mentions, assert_same, load, report, scull
from launcher import complaints, finish, needs_mpi, on_ranks, start, stop_a_rank
from learner import DATA, EXAMPLES, TABLE, TRAIN, WEIGHT, read_log, text, write_files, write_linear
from scorer import op, records

pytestmark = needs_mpi
SAVING = ("--checkpoint", "saved")


@pytest.fixture(autouse=True)
def _learner():
    write_files()
    Path("learner.pbtxt").write_text(text(rate=0))


def losses():
    return {record["step"]: record["loss"] for record in read_log()}


def test_rank_0_reports_for_all():
    words = [*TRAIN, "--epochs=2", "--batch=5", "--eval=train.npz", "--log=log.jsonl"]
    want = report(*words)
    want_log = read_log()
    others = [SCULL, *words, "--log=other.jsonl", "--out=other"]
    got = json.loads(finish(start([SCULL, *words, "--json"], others, others)).stdout)
    assert got["ranks"] == 3
    assert got["eval"] == pytest.approx(want["eval"], 1e-5)
    assert [record["loss"] for record in read_log()] == pytest.approx([r["loss"] for r in want_log], 1e-5)
    assert not list(Path().glob("other*"))


def test_attached_criterion():
    words = [
        "train",
        "learner.pbtxt",
        "--data=train.npz",
        "--attach=cross_entropy",
        "--optimizer=sgd",
        "--lr=0.5",
    ]
    words += ["--batch=7", "--out=out", "--log=log.jsonl"]
    scull(*words)
    want = losses()
    on_ranks(3, *words)
    assert losses() == pytest.approx(want, 1e-5)


@pytest.mark.parametrize(
    "seed", ["", 'name: "seed" type: INT i: 5 } attrs { name: "fix_seed" type: BOOLEAN b: true']
)
def test_each_rank_has_its_own_dropout(seed):
    """The ranks have equal examples, so each weight's step counts the ranks that have kept its input."""
    write_linear(op("mean", "loss", X="product"), width=100)
    program = Path("learner.pbtxt").read_text()
    product = op("mul", "product", X="x", Y="weight")
    dropped = op("dropout", "y", seed, X="x") + op("mul", "product", X="y", Y="weight")
    Path("learner.pbtxt").write_text(program.replace(product, dropped))
    np.savez("train.npz", x=np.ones((2, 100)))
    on_ranks(2, *TRAIN, "--optimizer=sgd", "--lr=2", *SAVING)
    assert set(1 - load("saved/checkpoint.npz")["parameters/weight"].ravel()) == {0, 1, 2}


@pytest.mark.parametrize("flags", [["--loss=total"], ["--attach=cross_entropy"], ["--batch=2"]], ids=str)
def test_eval(flags):
    words = ["eval", "learner.pbtxt", "--data=train.npz", "--batch=10", *flags]
    assert json.loads(on_ranks(3, *words, "--json").stdout) == pytest.approx(report(*words), 1e-6)


def test_eval_of_a_maximum():
    write_linear(op("reduce_max", "loss", 'name: "reduce_all" type: BOOLEAN b: true', X="product"))
    np.savez("train.npz", x=np.arange(10.0)[:, None])
    done = on_ranks(2, "eval", "learner.pbtxt", "--data=train.npz", "--batch=4", "--json")
    assert json.loads(done.stdout) == {"loss": 9}


def write_others():
    np.savez("other.npz", **DATA | {"label": 2 - DATA["label"]})
    Path("dropping.pbtxt").write_text(text(rate=0.5))
    shutil.copy("learner.pdiparams", "dropping.pdiparams")
    shutil.copy("learner.pbtxt", "heavier.pbtxt")
    Path("heavier.pdiparams").write_bytes(records(TABLE, 2 * WEIGHT))


@pytest.mark.parametrize(
    ("command", "model", "flag", "cause"),
    [
        ("train", "dropping", "--seed=0", "rank 1 was given another model"),
        ("train", "heavier", "--seed=0", "rank 1 was given a model with other weights"),
        ("train", "learner", "--data=other.npz", "rank 1 was given another data set"),
        ("train", "learner", "--epochs=2", "rank 1 has epochs 2"),
        ("train", "learner", "--data=absent.npz", "rank 1: absent.npz"),
        ("eval", "heavier", "--json", "rank 1 was given a model with other weights"),
        ("eval", "learner", "--data=other.npz", "rank 1 was given another data set"),
    ],
)
def test_ranks_that_differ_are_refused(command, model, flag, cause):
    write_others()
    rest = TRAIN[2:] if command == "train" else ["--data=train.npz"]
    job = start([SCULL, command, "learner.pbtxt", *rest], [SCULL, command, f"{model}.pbtxt", *rest, flag])
    [message] = complaints(finish(job, 1))
    assert_mentions(message, cause)


def test_a_bad_example_on_one_rank_ends_all():
    np.savez("train.npz", **DATA | {"label": np.where(np.arange(EXAMPLES) == 17, 3, 0)[:, None]})
    [message, *_] = complaints(on_ranks(3, *TRAIN, "--batch=9", "--shuffle=false", status=1))
    assert_mentions(message, "rank 2", "step 2", "example 17")


def test_nan_on_one_rank_stops_all_before_the_update():
    write_linear(op("mean", "loss", X="product"))
    np.savez("train.npz", x=np.where(np.arange(9) == 7, np.nan, 1)[:, None])
    [message] = complaints(on_ranks(2, *TRAIN, "--batch=4", "--shuffle=false", status=1))
    assert_mentions(message, "rank 1", "step 2", "the loss is NaN", "example 7")


def test_a_file_that_rank_0_cannot_write_ends_all():
    done = on_ranks(2, *TRAIN, "--log=/dev/full", "--eval=train.npz", "--steps=1", status=1)
    [warning, message] = complaints(done)
    assert_mentions(warning, "/dev/full", "goes on")
    assert_mentions(message, "/dev/full")
    assert Path("out/model.pdmodel").exists()


def test_a_checkpoint_resumes_with_any_number_of_ranks():
    words = [*TRAIN, "--batch=5", "--epochs=3", "--log=log.jsonl"]
    scull(*words)
    want = losses()
    for ranks, steps in [(2, 3), (1, 7), (3, 15)]:
        on_ranks(ranks, *words, *SAVING, f"--steps={steps}")
        assert [record["step"] for record in read_log()] == list(range(1, steps + 1))
    assert losses() == pytest.approx(want, 1e-5)


def test_resuming_on_as_many_ranks_repeats_bit_for_bit():
    Path("learner.pbtxt").write_text(text())
    words = [*TRAIN, "--batch=5", "--epochs=2"]
    on_ranks(3, *words, "--checkpoint=unbroken")
    for steps in (3, 10):
        on_ranks(3, *words, *SAVING, f"--steps={steps}")
    assert_same(load("saved/checkpoint.npz"), load("unbroken/checkpoint.npz"))


def check_stop_and_resume(victim, stop, cause, **options):
    words = [*TRAIN, "--batch=5", "--epochs=1000000", "--log=log.jsonl", "--json"]
    assert_mentions(stop_a_rank(3, victim, stop, *words, *SAVING, **options).stderr, cause)
    saved = int(load("saved/checkpoint.npz")["steps_done"])
    if stop != signal.SIGKILL:
        assert saved == max(losses())
    scull(*words, f"--steps={saved + 7}")
    want = losses()
    on_ranks(2, *words, *SAVING, f"--steps={saved + 7}", **options)
    assert losses() == pytest.approx(want, 1e-3)


@pytest.mark.parametrize(
    ("victim", "stop", "cause"),
    [
        (2, signal.SIGKILL, "rank 2"),
        (0, signal.SIGKILL, "rank 0"),
        (1, signal.SIGTERM, "interrupted after step"),
    ],
)
def test_stopping_one_rank_ends_the_job_which_then_resumes(victim, stop, cause):
    check_stop_and_resume(victim, stop, cause)


def test_the_ranks_of_a_host_unpack_the_data_once():
    write_linear(op("mean", "loss", X="product"), width=100)
    np.savez_compressed("train.npz", x=np.arange(20_000, dtype=np.float32).repeat(100).reshape(-1, 100))
    command = [SCULL, "eval", "learner.pbtxt", "--data=train.npz", "--batch=1000", "--json"]
    done = finish(start(command, ["env", "TMPDIR=absent", *command]))
    assert json.loads(done.stdout)["loss"] == pytest.approx(100 * 19_999 / 2)


def test_without_the_module_scull_says_so():
    os.mkdir("bare")
    for library in LIBRARIES.glob("libscull.so*"):
        shutil.copy(library, "bare")
    command = ["env", "LD_LIBRARY_PATH=bare", SCULL, *TRAIN]
    assert_mentions(complaints(finish(start(command, command), 1))[0], "2 ranks", "libscull_mpi.so")
    assert not Path("out").exists()


def test_a_host_that_uses_mpi_itself():
    done = finish(start(*[[SCULL.with_name("mpi_host_test"), "--gtest_brief=1"]] * 3))
    assert done.stdout.count("[  PASSED  ]") == 3


def test_each_rank_takes_a_gpu_of_its_own():
    """On the stand-in, only the GPU that the variable names works."""
    settings = [("env", "CUDA_VISIBLE_DEVICES=0,1", f"SCULL_HOST_DEVICE_WORKS={rank}") for rank in (0, 1)]
    job = start(*([*setting, SCULL, *TRAIN, "--device=cuda"] for setting in settings))
    _, errors = job.communicate(timeout=120)
    assert job.returncode == 0, errors
    assert Path("out/model.pdiparams").exists()
