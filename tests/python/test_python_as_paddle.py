"""The same calls on Paddle Inference and on scull in its place."""

import os
import pickle
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from harness import SCULL

CLIENT = Path(__file__).with_name("paddle_client.py")
USES = re.findall(r"^def (use_\w+)", CLIENT.read_text(), re.M)
# Each of these is compared with the other Paddle. Given no weights, Paddle 3 runs on uninitialized memory.
if version("paddlepaddle") >= "3":
    BEYOND_PADDLE = {"use_sequences_in_test_mode", "misuse_missing_parameters"}
else:
    BEYOND_PADDLE = {"use_a_model_without_a_parameter_file", "use_paddles_tensors"}
MISUSES = {
    "misuse_no_model": "names no model",
    "misuse_missing_files": "absent.pdmodel",
    "misuse_missing_parameters": "absent.pdiparams",
    "misuse_an_unknown_input": "no input 'absent'; its inputs are ['z_image', 'a_ids']",
    "misuse_an_unknown_output": "no output 'absent'",
    "misuse_a_missing_input": "'a_ids' has no value",
    "misuse_a_list": "'z_image' takes a NumPy array, not a list",
    "misuse_a_wrong_shape": "[2, 2, 6, 6]",
    "misuse_an_id_out_of_range": "10",
    "misuse_an_output_before_the_run": "has no value",
    "misuse_an_empty_pool": "at least one predictor",
    "misuse_another_accelerator": "cannot run on an XPU",
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("as_paddle")
    environment = {**os.environ, "PYTHONPATH": str(SCULL.parents[1] / "python")}

    def call(*arguments):
        done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    call(CLIENT, "save", folder)
    call(CLIENT, "run", folder, "paddle")
    call("-m", "scull.as_paddle", CLIENT, "run", folder, "scull")
    return [pickle.loads((folder / name).read_bytes()) for name in ("paddle", "scull")]


def assert_same(got, expected):
    assert type(got) is type(expected), (got, expected)
    if isinstance(expected, np.ndarray):
        assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(got, expected, rtol=1e-4, atol=1e-5)
    elif isinstance(expected, list | tuple):
        for pair in zip(got, expected, strict=True):
            assert_same(*pair)
    else:
        assert got == expected


# One test, so that the workers do not each start Paddle three times.
def test_uses_give_paddles_results_and_misuses_an_error_that_names_the_cause(outcomes):
    on_paddle, on_scull = outcomes
    for name in sorted(set(USES) - BEYOND_PADDLE):
        assert isinstance(on_paddle[name], list), (name, on_paddle[name])
        assert_same([name, on_scull[name]], [name, on_paddle[name]])
    assert set(MISUSES) == {name for name in on_scull if name.startswith("misuse_")}
    for name, cause in MISUSES.items():
        assert isinstance(on_paddle[name], str) or name in BEYOND_PADDLE, (name, on_paddle[name])
        assert cause in on_scull[name], name
