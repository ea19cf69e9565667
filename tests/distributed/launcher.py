"""Starts ranks with mpirun, on this machine."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import LIBRARIES, SCULL

needs_mpi = pytest.mark.skipif(
    not (shutil.which("mpirun") and (LIBRARIES / "libscull_mpi.so").exists()) and not os.environ.get("CI"),
    reason="built without Open MPI",
)

# There are more ranks than processors, so those that wait must yield.
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
MPIRUN += ["--mca", "mpi_yield_when_idle", "1", "--mca", "pml", "ob1"]
ON_ONE_HOST = [*MPIRUN, "--mca", "btl", "self,vader"]
PATIENCE = 120  # Seconds.


def mpi_environment():
    """Open MPI leaks memory, and its UCX component patches mmap, which AddressSanitizer has replaced."""
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"
    return os.environ | {"ASAN_OPTIONS": sanitizer, "UCX_MEM_EVENTS": "no"}


def start(*commands, launcher=ON_ONE_HOST):
    """A rank for each command."""
    # Debian 13's mpirun crashes on commands with colons between them, so each rank picks its own.
    cases = [f"{rank}) exec {shlex.join(map(str, command))};;" for rank, command in enumerate(commands)]
    words = ["-n", str(len(commands)), "sh", "-c", f"case $OMPI_COMM_WORLD_RANK in {' '.join(cases)} esac"]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*launcher, *words], **pipes, text=True, env=mpi_environment())


def finish(job, status=0):
    try:
        printed, said = job.communicate(timeout=PATIENCE)
    except subprocess.TimeoutExpired:
        job.terminate()
        pytest.fail(f"the job hangs: {job.communicate()}")
    assert job.returncode == status or (status is None and job.returncode != 0), said
    return subprocess.CompletedProcess(job.args, job.returncode, printed, said)


def on_ranks(count, *words, status=0, **options):
    """As harness.scull. A status of None stands for any failure."""
    return finish(start(*[[SCULL, *words]] * count, **options), status)


def complaints(done):
    """What scull said, without mpirun's own words."""
    return [line for line in done.stderr.splitlines() if line.startswith("scull: ")]


def stop_a_rank(count, victim, stop, *words, **options):
    """Sends a signal to one rank once there is a checkpoint in the folder `saved`."""
    commands = [[SCULL, *words]] * count
    commands[victim] = ["sh", "-c", 'echo $$ > victim.pid; exec "$@"', "sh", SCULL, *words]
    job = start(*commands, **options)
    deadline = time.monotonic() + PATIENCE
    while not Path("saved/checkpoint.npz").exists() and job.poll() is None and time.monotonic() < deadline:
        time.sleep(0.01)
    assert job.poll() is None, job.communicate()
    os.kill(int(Path("victim.pid").read_text()), stop)
    return finish(job, None if stop == signal.SIGKILL else 1)
