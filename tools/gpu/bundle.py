"""The unpacked bundle, and how its programs are run: with its own libraries, and never past a deadline."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def toolkit_folders() -> list[Path]:
    named = filter(None, map(os.environ.get, ["CUDA_HOME", "CUDA_PATH"]))
    return [*map(Path, named), *sorted(Path("/usr/local").glob("cuda-13*")), Path("/usr/local/cuda")]


def cuda_library_folders() -> list[Path]:
    """Those of a toolkit, and then those that pip installs with PyTorch."""
    toolkits = [folder / "lib64" for folder in toolkit_folders()]
    wheels = [Path(site, "nvidia", package, "lib") for site in sys.path for package in ("cu13", "cublas")]
    return [folder for folder in toolkits + wheels if (folder / "libcublas.so.13").exists()]


@dataclass(frozen=True)
class Ending:
    status: int | None  # None if the deadline came first.
    output: str  # Both streams.

    def __str__(self) -> str:
        if self.status is None:
            return "stopped at its deadline"
        return f"killed by signal {-self.status}" if self.status < 0 else f"exit status {self.status}"


def run(
    command: Sequence[object],
    deadline: float,
    environment: dict[str, str] | None = None,
    on_output: Callable[[str], None] | None = None,
) -> Ending:
    """`deadline` is a time.monotonic(). `on_output` is given all the output so far, once a second."""
    with tempfile.NamedTemporaryFile() as log:  # A pipe would be held open by whatever the command starts.

        def output() -> str:
            return Path(log.name).read_text("utf-8", errors="replace")

        try:
            process = subprocess.Popen(
                [str(word) for word in command],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        except OSError as error:
            return Ending(127, str(error))
        try:
            while process.poll() is None and (left := deadline - time.monotonic()) > 0:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(min(left, 1))
                if on_output:
                    on_output(output())
        finally:
            if (status := process.poll()) is None:
                os.killpg(process.pid, signal.SIGKILL)
                with contextlib.suppress(subprocess.TimeoutExpired):  # It may be stuck in the driver.
                    process.wait(2)
        return Ending(status, output())


class Bundle:
    def __init__(self, rehearsal: bool, scratch: Path) -> None:
        self.rehearsal, self.scratch = rehearsal, scratch
        self.manifest = json.loads((ROOT / "manifest.json").read_text())
        self.scull, self.cuda_test = ROOT / "bin/scull", ROOT / "bin/cuda_test"
        self.backend = ROOT / ("lib/host-device" if rehearsal else "lib") / "libscull_cuda.so"
        inherited = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))  # May hold the driver.
        folders = [self.backend.parent, ROOT / "lib", *inherited, *cuda_library_folders()]
        self.library_path = ":".join(dict.fromkeys(map(str, folders)))
        self.environment = os.environ | {"LD_LIBRARY_PATH": self.library_path}
        self.environment.pop("NVIDIA_TF32_OVERRIDE", None)  # cuda_test checks TF32 both on and off.

    def run(self, command: Sequence[object], deadline: float) -> Ending:
        return run(command, deadline, self.environment)

    def write_launcher(self) -> Path:
        """A scull command for PyTorch's process to call, which must keep its own libraries."""
        launcher, quote = self.scratch / "scull", shlex.quote
        launcher.write_text(
            f'#!/bin/sh\nLD_LIBRARY_PATH={quote(self.library_path)} exec {quote(str(self.scull))} "$@"\n'
        )
        launcher.chmod(0o755)
        return launcher
