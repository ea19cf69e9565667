"""The families of paddle.vision, as Paddle 2 and 3 export them. Only tools/full-check names this file."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import outputs, report

SIZES = {
    "LeNet": 28,
    "alexnet": 224,
    "vgg11": 32,
    "resnet18": 33,
    "resnet50": 64,
    "resnext50_32x4d": 64,
    "wide_resnet50_2": 64,
    "mobilenet_v1": 64,
    "mobilenet_v2": 64,
    "mobilenet_v3_small": 64,
    "shufflenet_v2_x0_5": 64,
    "squeezenet1_1": 32,
    "densenet121": 64,
    "googlenet": 224,
    "inception_v3": 107,
}


@pytest.mark.parametrize("model", ["model.pdmodel", "model.json"])
@pytest.mark.parametrize("name", SIZES)
def test_model(name, model, python_of_paddle2):
    python = sys.executable if model.endswith(".json") else python_of_paddle2
    export = [python, Path(__file__).with_name("export_vision.py"), name, str(SIZES[name])]
    subprocess.run(export, check=True, timeout=600)
    got = outputs(model, "--feed", "feeds.npz")[report("inspect", model)["fetches"][0]["name"]]
    Path("model.pdiparams").unlink()  # Up to 500 MB.
    want = np.load("expected.npy")
    tolerance = 1e-3 * np.abs(want).max()
    assert np.abs(want[0] - want[1]).max() > 10 * tolerance, "the result hardly depends on the images"
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance)
