"""`scull train` and `scull eval` leave large arrays on disk."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import SCULL, assert_mentions, refusal, report
from learner import TRAIN, write_linear
from scorer import op

WIDTH = 100
X = (np.arange(24_000 * WIDTH) % 251).astype(np.float32).reshape(-1, WIDTH)  # 9.6 MB.
EVAL = ("eval", "learner.pbtxt", "--batch=1000", "--threads=1")


@pytest.fixture(autouse=True)
def _linear(_files, monkeypatch):
    write_linear(op("square", "y", X="product"), op("mean", "loss", X="y"), width=WIDTH)
    os.mkdir("temporary")
    monkeypatch.setenv("TMPDIR", "temporary")


def save_npy(_path, x):
    with open("train.npz", "wb") as file:
        np.save(file, x)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed, save_npy])
@pytest.mark.parametrize(
    "x",
    [X, X.astype(">f4"), np.asfortranarray(X), X.astype(np.int16)],
    ids=["plain", "big-endian", "fortran", "int16"],
)
def test_every_layout_gives_the_same(save, x):
    save("train.npz", x=x)
    want = np.mean(X.sum(axis=1, dtype=float) ** 2)
    assert report(*EVAL, "--data=train.npz")["loss"] == pytest.approx(want, 1e-6)
    assert os.listdir("temporary") == []


def peak_bytes(*words):
    """By the time the run writes its log. The wait call's figure would include this process's."""
    with subprocess.Popen([SCULL, *words, "--json", "--log=/dev/stdout"], stdout=subprocess.PIPE) as process:
        while json.loads(process.stdout.readline())["epoch"] == 1:
            pass
        status = Path(f"/proc/{process.pid}/status").read_text().split()
        process.kill()
    return int(status[status.index("VmHWM:") + 1]) * 1024


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_memory_does_not_grow_with_the_data(save, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=0")
    peaks = []
    for rows in (500, 250_000):
        save("train.npz", x=np.zeros((rows, WIDTH), np.float32))
        peaks.append(
            peak_bytes(
                *TRAIN,
                "--batch=500",
                "--epochs=1000000",
                f"--checkpoint=saved{rows}",
                f"--shuffle={save is np.savez}",
            )
        )
    assert peaks[1] - peaks[0] < 250_000 * WIDTH * 4 / 4


def test_a_checkpoint_does_not_depend_on_how_the_data_are_stored():
    for steps, save in enumerate([np.savez, np.savez_compressed], 1):
        save("train.npz", x=X)
        assert report(*TRAIN, f"--steps={steps}", "--checkpoint=saved")["steps"] == steps


def test_damaged_bytes_are_noticed():
    np.savez("train.npz", x=X)
    with open("train.npz", "r+b") as file:
        file.seek(X.nbytes // 2)
        file.write(b"\1\2\3")
    assert_mentions(refusal(*EVAL, "--data=train.npz"), "train.npz", "'x'", "damaged")


def test_no_place_to_unpack():
    np.savez_compressed("train.npz", x=X)
    os.rmdir("temporary")
    assert_mentions(refusal(*EVAL, "--data=train.npz"), "train.npz", "temporary", "TMPDIR")


def overwrite(path):
    with open(path, "r+b") as file:
        file.seek(X.nbytes // 2)
        file.write(bytes(64))


@pytest.mark.parametrize("change", [lambda path: os.truncate(path, 0), overwrite], ids=["cut", "overwritten"])
def test_a_file_that_changes_ends_the_run_with_a_message(change):
    np.savez("train.npz", x=X)
    words = [SCULL, *TRAIN, "--epochs=1000", "--json", "--log=/dev/stdout"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        change("train.npz")
        _, message = process.communicate(timeout=60)
    assert process.returncode == 1
    assert_mentions(message, "the file was changed while it was in use")
