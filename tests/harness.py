"""Runs the scull command, which $SCULL names, and compares what it writes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
_COMMAND = os.environ.get("SCULL") or str(ROOT / "build/bin/scull")
SCULL = Path(shutil.which(_COMMAND) or _COMMAND).absolute()

LIBRARIES = SCULL.parents[1] / "lib"
# With this, `--device cuda` runs the CUDA kernels on the host.
os.environ["LD_LIBRARY_PATH"] = str(LIBRARIES / "host-device")

KERNELS = {"tuned": [], "reference": ["--reference"], "cuda": ["--device", "cuda"]}


def scull(*words, status=0):
    """Runs a command, which must exit with `status` (or one of several)."""
    done = subprocess.run([SCULL, *words], stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
    # Results must be UTF-8, but a message may quote a damaged name.
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode(errors="replace")
    assert done.returncode in np.atleast_1d(status), f"scull {' '.join(map(str, words))}\n{done.stderr}"
    return done


def report(*words, status=0):
    """What a command prints for --json, which must be strict JSON."""

    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(scull(*words, "--json", status=status).stdout, parse_constant=refuse)


def refusal(*words, status=1):
    """The message of a command that must fail."""
    done = scull(*words, status=status)
    assert done.stdout == ""
    assert done.stderr.strip()
    return done.stderr


def load(path):
    with np.load(path) as archive:
        return dict(archive)


def outputs(model, *flags):
    """The outputs of `scull run`, with each LoD level under NAME.lodN."""
    scull("run", model, *flags, "--out", "outputs.npz")
    return load("outputs.npz")


def run(model, feeds, *flags):
    """As `outputs`, for feeds that are not yet in a file."""
    np.savez("feeds.npz", **feeds)
    return outputs(model, "--feed", "feeds.npz", *flags)


def assert_same(got, want, rtol=0.0, atol=0.0):
    """Names, dtypes, shapes, LoDs and integers must be equal, and floats close."""

    def types(arrays):
        return {name: (array.dtype.name, array.shape) for name, array in arrays.items()}

    assert types(got) == types(want)
    for name, array in want.items():
        if array.dtype.kind == "f":
            np.testing.assert_allclose(got[name], array, rtol, atol, err_msg=name)
        else:
            np.testing.assert_array_equal(got[name], array, err_msg=name)


def assert_mentions(message, *fragments):
    absent = [fragment for fragment in fragments if fragment.lower() not in message.lower()]
    assert not absent, message
