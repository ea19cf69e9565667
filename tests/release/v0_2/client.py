"""Uses what 0.2 adds to the Python package. It prints "ok"."""

from pathlib import Path

import numpy as np

import scull
import scull.as_paddle

STORED = Path(__file__).resolve().parents[1] / "v0_1"


def use_paddles_api():
    from paddle import inference

    config = inference.Config(str(STORED / "model/model.pdmodel"), str(STORED / "model/model.pdiparams"))
    config.enable_mkldnn()
    config.set_cpu_math_library_num_threads(scull.count_usable_processors())
    predictor = inference.create_predictor(config).clone()
    inputs, expected = np.load(STORED / "inputs.npz"), np.load(STORED / "expected.npz")
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(inputs[name])
    predictor.get_input_handle("readings").set_lod([inputs["readings.lod0"]])
    predictor.run()
    assert sorted(predictor.get_output_names()) == sorted(expected)
    for name in expected:
        np.testing.assert_allclose(predictor.get_output_handle(name).copy_to_cpu(), expected[name], atol=1e-5)


if __name__ == "__main__":
    assert scull.load_model(STORED / "model").in_test_mode().fetches
    use_paddles_api()
    print("ok")
