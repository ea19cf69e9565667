"""Holds the peer that is training, and times its steps. All take the same batches, in the file's order."""

import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from . import Array, Workload, find_function

Step = Callable[[], float]  # Goes forward and back on one batch, updates the weights, and returns the loss.

_steps: Iterator[Step] = iter(())
_losses: list[float] = []


class Batch(NamedTuple):
    words: Array
    offsets: Array
    labels: Array


def read_batches(case: str, size: int) -> Iterator[Batch]:
    data = np.load(Path(case, "train.npz"))
    words, offsets, labels = data["words"], data["words.lod0"], data["label"]
    for first in range(0, len(labels), size):
        own = offsets[first : first + size + 1]
        yield Batch(words[own[0] : own[-1]], own - own[0], labels[first : first + size])


def start(trainer: str, workload: Workload, case: str, threads: int) -> None:
    """The function `trainer` gives the steps of an epoch, with their batches ready to be fed."""
    global _steps
    _steps = itertools.cycle(list(find_function(trainer)(workload, case, threads)))
    _losses.clear()


def mean_step_us(steps: int) -> float:
    begin = time.perf_counter()
    _losses.extend(step() for step in itertools.islice(_steps, steps))
    return (time.perf_counter() - begin) / steps * 1e6


def losses() -> list[float]:
    return _losses
