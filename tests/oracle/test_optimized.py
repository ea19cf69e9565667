"""Models as Paddle Inference's passes leave them must give the results of the originals."""

from pathlib import Path

import numpy as np
import paddle
import pytest
from paddle import inference, nn
from paddle.nn import functional
from paddle.static.nn import sequence_lod

from graph import Graph, keyed, through_executor
from harness import KERNELS, assert_same, report, run

RNG = np.random.default_rng(0)


def floats(*shape):
    return {"x": RNG.standard_normal(shape, np.float32)}


WORDS = keyed("x", RNG.integers(0, 9, [8, 1]), [[0, 3, 4, 8]])
TOKENS = {"x": RNG.integers(0, 9, [2, 5])}


def weights(*shape):
    return paddle.static.create_parameter(shape, "float32", default_initializer=nn.initializer.Normal(0, 0.3))


def linear(x, width):
    return functional.linear(x, weights(x.shape[-1], width), weights(width))


def append(op_type, inputs, outputs, **attrs):
    block = paddle.static.default_main_program().global_block()
    results = {slot: block.create_var(dtype="float32") for slot in outputs}
    block.append_op(type=op_type, inputs=inputs, outputs=results, attrs=attrs)
    return results[outputs[0]]


def mul(x, width):
    return append("mul", {"X": x, "Y": weights(x.shape[-1], width)}, ["Out"])


def perceptron(x):
    """Paddle pads the weights of 128 by 128."""
    for width in 6, 7, 8:
        x = functional.relu(linear(x, width))
    return linear(functional.relu(linear(paddle.tanh(linear(x, 128)), 128)), 3)


def cnn(x):
    layers = nn.Conv2D(3, 4, 3), nn.BatchNorm2D(4), nn.ReLU(), nn.Conv2DTranspose(4, 4, 2), nn.BatchNorm2D(4)
    return linear(nn.Sequential(*layers, nn.AdaptiveAvgPool2D(1), nn.Flatten(), nn.Dropout())(x), 3).exp()


def transformer(x):
    hidden = nn.LayerNorm(8)(nn.Embedding(9, 8)(x) + nn.Embedding(9, 8)(x))
    mask = (x == 0).astype("float32").unsqueeze([1, 2]) * -1e4
    return nn.GRU(8, 3)(nn.TransformerEncoderLayer(8, 2, 16, dropout=0)(hidden, mask))[0].sum(1)


def text(x):
    rows = append("lookup_table", {"W": weights(9, 4), "Ids": x}, ["Out"])
    rows = functional.relu(
        append(
            "elementwise_add",
            {"X": sequence_lod.sequence_conv(rows, 5, bias_attr=False), "Y": weights(5)},
            ["Out"],
            axis=1,
        )
    )
    gru = {"Input": mul(rows, 9), "Weight": weights(3, 9), "Bias": weights(1, 9)}
    rows = append("gru", gru, ["Hidden", "BatchGate", "BatchResetHiddenPrev", "BatchHidden"])
    lstm = {"Input": mul(rows, 8), "Weight": weights(2, 8), "Bias": weights(1, 14)}
    rows = append("lstm", lstm, ["Hidden", "Cell", "BatchGate", "BatchCellPreAct"])
    return sequence_lod.sequence_pool(rows, "max")


def save(network, feeds, clip_extra=False):
    """Returns the results."""
    executor = paddle.static.Executor(paddle.CPUPlace())
    paddle.seed(1)
    with (
        paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()),
        paddle.utils.unique_name.guard(),
    ):
        x = paddle.static.data("x", [-1, *feeds["x"].shape[1:]], feeds["x"].dtype, len(feeds) - 1)
        y = network(x)
        with paddle.static.scope_guard(paddle.static.Scope()):
            executor.run(paddle.static.default_startup_program())
            program = paddle.static.default_main_program().clone(for_test=True)
            paddle.static.save_inference_model(
                "./net", [x], [y], executor, program=program, clip_extra=clip_extra
            )
    return through_executor("net", feeds)


def optimize(with_onednn=False):
    config = inference.Config("./net.pdmodel", "./net.pdiparams")
    config.disable_glog_info()
    config.enable_mkldnn() if with_onednn else config.disable_mkldnn()
    config.enable_save_optim_model(True)
    config.set_optim_cache_dir("./cache")
    inference.create_predictor(config)
    return "cache/_optimized.pdmodel"


@pytest.mark.parametrize(
    ("network", "feeds", "fused"),
    [
        (perceptron, floats(4, 5), {"fc", "fusion_repeated_fc_relu"}),
        (cnn, floats(2, 3, 6, 6), {"fc"}),
        (transformer, TOKENS, {"fc"}),
        (text, WORDS, {"fusion_seqconv_eltadd_relu", "fusion_gru", "fusion_lstm"}),
    ],
    ids=["perceptron", "cnn", "transformer", "text"],
)
def test_gives_the_results_of_the_original(network, feeds, fused):
    want = save(network, feeds)
    model = optimize()
    facts = report("inspect", model)
    assert fused <= set(facts["ops"])
    assert facts["problems"] == []
    for flags in KERNELS.values():
        assert_same(run(model, feeds, *flags), want, 1e-4, 1e-4)


def residual(x):
    y = functional.hardswish(nn.Conv2D(3, 3, 3, padding=1, bias_attr=False)(x))
    y = functional.relu(nn.BatchNorm2D(3)(nn.Conv2D(3, 3, 1, bias_attr=False)(y)) + x)
    y = functional.leaky_relu(y * x, 0.3) + functional.sigmoid(y - x) + paddle.tanh(y / (x * x + 1))
    return paddle.tanh(functional.softplus(functional.relu(y + x))).transpose([0, 2, 3, 1]).unsqueeze([1])


ONEDNN_RESIDUAL = {f"fused_{name}" for name in ("conv2d", "softplus")} | {
    f"fused_elementwise_{name}" for name in ("add", "sub", "mul")
}


@pytest.mark.parametrize(
    ("network", "feeds", "fused"),
    [
        (perceptron, floats(4, 5), {"fc"}),
        (cnn, floats(2, 3, 6, 6), {"fc"}),
        (residual, floats(2, 3, 6, 6), ONEDNN_RESIDUAL),
        (transformer, TOKENS, {"fused_matmul"}),
    ],
    ids=["perceptron", "cnn", "residual", "transformer"],
)
def test_the_same_with_onednn(network, feeds, fused):
    want = save(network, feeds, clip_extra=True)
    model = optimize(with_onednn=True)
    assert fused <= set(report("inspect", model)["ops"])
    for flags in KERNELS.values():
        assert_same(run(model, feeds, *flags), want, 1e-4, 1e-4)


def normalized(x, scale, bias):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 0.25) * scale + bias


def attention(x, w, bias, mask):
    q, k, v = (np.einsum("bsi,ipd->pbsd", x, w) + bias[:, None, None]).reshape(3, 2, 5, 2, 3)
    scores = np.exp(0.5 * np.einsum("bshd,bthd->bhst", q, k) + mask)
    return np.einsum("bhst,bthd->bshd", scores / scores.sum(-1, keepdims=True), v).reshape(2, 5, 6)


@pytest.mark.parametrize(
    ("op_type", "shapes", "attrs", "formula"),
    [
        (
            "multihead_matmul",
            {"Input": (2, 5, 4), "W": (4, 3, 6), "Bias": (3, 6), "BiasQK": (2, 2, 5, 5)},
            {"head_number": 2, "alpha": 0.5},
            attention,
        ),
        (
            "skip_layernorm",
            {"X": (2, 3, 4), "Y": (2, 3, 4), "Scale": (4,), "Bias": (4,)},
            {"epsilon": 0.25, "begin_norm_axis": 2},
            lambda x, y, *affine: normalized(x + y, *affine),
        ),
        (
            "fused_embedding_eltwise_layernorm",
            {"Ids": (2, 3, 1), "Embs": (5, 4), "Scale": (4,), "Bias": (4,)},
            {"epsilon": 0.25},
            lambda ids, table, *affine: normalized(table[ids[..., 0]], *affine),
        ),
        (
            "fused_fc_elementwise_layernorm",
            {"X": (3, 5), "W": (5, 4), "Bias0": (4,), "Y": (3, 4), "Scale": (4,), "Bias1": (4,)},
            {"epsilon": 0.25, "activation_type": "relu"},
            lambda x, w, bias, y, *affine: normalized(np.maximum(x @ w + bias, 0) + y, *affine),
        ),
        (
            "fusion_transpose_flatten_concat",
            {"X": (2, 3, 4)},
            {"trans_axis": [2, 0, 1], "flatten_axis": 2, "concat_axis": 1},
            lambda x: x.transpose(2, 0, 1).reshape(8, 3),
        ),
        (
            "fused_elementwise_div",
            {"X": (2, 3), "Y": (3,)},
            {"fuse_activation": "clip", "fuse_alpha": -1.0, "fuse_beta": 2.0, "fused_output_scale": 3.0},
            lambda x, y: 3 * np.clip(x / y, -1, 2),
        ),
        (
            "fused_transpose",
            {"X": (2, 1, 3)},
            {"fused_squeeze2_axes": [1], "axis": [1, 0], "fused_unsqueeze2_axes": [0]},
            lambda x: x[:, 0].T[None],
        ),
        (
            "fused_gemm_epilogue",
            {"X": (2, 3, 4), "Y": (5, 4), "Bias": (5,)},
            {"trans_y": True, "activation": "relu"},
            lambda x, y, bias: np.maximum(x @ y.T + bias, 0),
        ),
    ],
)
def test_ops_of_gpu_passes_match_their_formulas(op_type, shapes, attrs, formula):
    g = Graph(0)
    inputs = {
        slot: g.feed(g.rng.integers(0, 5, shape) if slot == "Ids" else g.values(shape, "float64"))
        for slot, shape in shapes.items()
    }
    block = g.program.global_block()
    op = block.desc.append_op()  # A build for the CPU does not know them all.
    op.set_type(op_type)
    for slot, variable in inputs.items():
        op.set_input(slot, [variable.name])
    op.set_output("Out", [block.create_var(name="out").name])
    for name, value in attrs.items():
        op._set_attr(name, value)
    Path("model.pdmodel").write_bytes(g.program.desc.serialize_to_string())
    assert_same(
        run("model.pdmodel", g.feeds, "--fetch", "out"), {"out": formula(*g.feeds.values())}, 1e-10, 1e-10
    )


@pytest.mark.parametrize(("precision", "keeps_io"), [("Half", True), ("Half", False), ("Bfloat16", True)])
@pytest.mark.parametrize(
    ("network", "feeds"), [(cnn, floats(2, 3, 6, 6)), (transformer, TOKENS)], ids=["cnn", "transformer"]
)
def test_mixed_precision(network, feeds, precision, keeps_io):
    ((_, want),) = save(network, feeds).items()
    # A build for the CPU converts only the ops that it is told to.
    op_types = set(report("inspect", "net")["ops"]) - {"feed", "fetch", "rnn"}
    inference.convert_to_mixed_precision(
        "./net.pdmodel",
        "./net.pdiparams",
        "./mixed/net.pdmodel",
        "./mixed/net.pdiparams",
        getattr(inference.PrecisionType, precision),
        inference.PlaceType.GPU,
        keeps_io,
        white_list=op_types,
    )
    assert Path("mixed/net.pdiparams").stat().st_size < 0.9 * Path("net.pdiparams").stat().st_size
    facts = report("inspect", "mixed/net")
    assert facts["problems"] == []
    tolerance = 1e-2 if precision == "Half" else 5e-2
    for flags in KERNELS.values():
        (got,) = run("mixed/net", feeds, *flags).values()
        assert got.dtype.name == facts["fetches"][0]["dtype"] == ("float32" if keeps_io else "float16")
        np.testing.assert_allclose(got, want, tolerance, tolerance)
