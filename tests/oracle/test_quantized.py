"""Programs that Paddle's own quantizer wrote."""

import numpy as np
import paddle
import pytest
from paddle.static.quantization import PostTrainingQuantization

from graph import through_executor
from harness import assert_same, load, scull

FILES = {"model_filename": "net.pdmodel", "params_filename": "net.pdiparams"}


def save_quantized(images, **options):
    executor = paddle.static.Executor(paddle.CPUPlace())
    paddle.seed(1)
    with paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()):
        x = paddle.static.data("x", [-1, *images.shape[1:]])
        hidden = paddle.static.nn.conv2d(x, 4, 3, act="relu")
        y = paddle.static.nn.fc(paddle.static.nn.conv2d_transpose(hidden, 4, filter_size=2, stride=2), 5)
        executor.run(paddle.static.default_startup_program())
        paddle.static.save_inference_model("float/net", [x], [y], executor)
    examples = paddle.io.Subset([(image,) for image in images], range(len(images)))
    loader = paddle.io.DataLoader(examples, [x], paddle.CPUPlace(), return_list=False, batch_size=2)
    quantizer = PostTrainingQuantization(
        executor, "float", data_loader=loader, algo="abs_max", **FILES, **options
    )
    quantizer.quantize()
    quantizer.save_quantized_model("quantized", **FILES)
    return "quantized/net"


@pytest.mark.parametrize(
    "options",
    [
        {"activation_quantize_type": "range_abs_max"},
        {"activation_quantize_type": "moving_average_abs_max", "weight_quantize_type": "abs_max"},
        {"onnx_format": True},
    ],
)
def test_runs_without_a_warning(options):
    feeds = {"x": np.random.default_rng(0).standard_normal((4, 3, 8, 8), np.float32)}
    with paddle.static.scope_guard(paddle.static.Scope()):
        model = save_quantized(feeds["x"], **options)
    np.savez("feeds.npz", **feeds)
    assert scull("run", model, "--feed", "feeds.npz", "--out", "outputs.npz").stderr == ""
    # A last bit may move one of the 576 terms of a result by one level.
    assert_same(load("outputs.npz"), through_executor(model, feeds), atol=2e-3)
