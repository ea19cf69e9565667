"""Times the steps of `scull train` by its log."""

import json
import os
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from machine import peak_bytes
from scull_command import Scull, ScullError, peak_bytes_of
from table import Workload

ENDLESS = 10**6  # Epochs.


def training_command(scull: Scull, workload: Workload, case: Path, scratch: Path, log: Path) -> list[str]:
    flags = {
        "startup": case / "startup.pdmodel",
        "data": case / "train.npz",
        "loss": "loss",
        "optimizer": "adam",
        "lr": workload["learning_rate"],
        "batch": workload["batch"],
        "epochs": ENDLESS,
        "shuffle": "false",
        "seed": 1,
        "log": log,
        "out": scratch / "trained",
    }
    return scull.command("train", case / "model.pdmodel", *(f"--{k}={v}" for k, v in flags.items()))


def mean_step_us(log: list[Any], after: int, steps: int) -> float:
    return float(log[after + steps - 1]["seconds"] - log[after - 1]["seconds"]) / steps * 1e6


@dataclass
class ShortRuns:
    """Each turn is a whole run, from the first step to the saved model."""

    command: list[str]
    log: Path
    peak_bytes: int = 0

    def mean_step_us(self, after: int, steps: int) -> float:
        self.peak_bytes = max(self.peak_bytes, peak_bytes_of([*self.command, f"--steps={after + steps}"]))
        return mean_step_us(self._read_log(), after, steps)

    def losses(self) -> list[float]:
        return [entry["loss"] for entry in self._read_log()]

    def _read_log(self) -> list[Any]:
        return [json.loads(line) for line in self.log.read_text().splitlines()]


class LongRun:
    """One run, which is stopped between its turns."""

    PATIENCE = 60  # Seconds without a new step.

    def __init__(self, command: list[str], log: Path, most_steps: int) -> None:
        self._log = log
        self._messages = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 - close() closes it.
        self._process = subprocess.Popen(
            [*command, f"--steps={most_steps}"],  # So that it ends even if the driver is killed.
            stdout=subprocess.DEVNULL,
            stderr=self._messages,
            preexec_fn=os.setpgrp,
        )

    def advance_to(self, step: int) -> None:
        self._process.send_signal(signal.SIGCONT)
        reached, since = 0, time.monotonic()
        while reached < step:
            time.sleep(0.1)
            if self._process.poll() is not None:
                self._messages.seek(0)
                raise ScullError(self._messages.read().strip() or "scull train ended early")
            if (logged := self._steps_logged()) > reached:
                reached, since = logged, time.monotonic()
            elif time.monotonic() - since > self.PATIENCE:
                raise ScullError(f"the log of scull train has stood at step {reached} for {self.PATIENCE} s")
        self._process.send_signal(signal.SIGSTOP)

    def mean_step_us(self, steps: int) -> float:
        after = self._steps_logged() + 2  # One of these two steps spans the pause.
        self.advance_to(after + steps)
        lines = self._log.read_text().splitlines()[after - 1 : after + steps]
        return mean_step_us([json.loads(line) for line in lines], 1, steps)

    def peak_bytes(self) -> int:
        return peak_bytes(self._process.pid)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._messages.close()

    def _steps_logged(self) -> int:
        return self._log.read_bytes().count(b"\n") if self._log.exists() else 0
