"""JSON programs in mixed precision, after Paddle Inference's passes, and in forms of earlier releases."""

import json
from pathlib import Path

import numpy as np
import paddle
import pytest
from paddle import _C_ops, inference, nn
from paddle.nn import functional

from fusion_draws import translated
from gpu_fusions import GPU_FUSIONS
from harness import KERNELS, assert_same, report, run
from pir_graph import Graph, op_names


def assert_gives(model, graph, want, tolerance=1e-4):
    facts = report("inspect", model)
    assert facts["problems"] == []
    for flags in KERNELS.values():
        got = run(model, graph.feeds, *flags)
        for fetch, array in zip(facts["fetches"], want, strict=True):
            assert got[fetch["name"]].dtype.name == fetch["dtype"]
            np.testing.assert_allclose(got[fetch["name"]], array, tolerance, tolerance)


def network(g):
    layers = nn.Conv2D(3, 8, 3), nn.BatchNorm2D(8), nn.ReLU(), nn.AdaptiveAvgPool2D(2), nn.Flatten(2)
    front, encoder = nn.Sequential(*layers), nn.TransformerEncoderLayer(4, 2, 16, activation="gelu")
    front.eval()
    encoder.eval()
    yield functional.softmax(encoder(front(g.floats([2, 3, 6, 6], open_axes=[0]))).mean(1))


@pytest.mark.parametrize("level", ["O1", "O2"])
@pytest.mark.parametrize(("dtype", "tag"), [("float16", "t_f16"), ("bfloat16", "t_bf16")])
def test_automatic_mixed_precision(level, dtype, tag):
    def mixed(g):
        with paddle.amp.auto_cast(level=level, dtype="bfloat16"):
            yield next(network(g)).astype("float32")

    # A build for the CPU writes no float16 convolution, and runs few ops in either half.
    graph = Graph(mixed)
    model = graph.save()
    text = model.read_text()
    assert "t_bf16" in text
    model.write_text(text.replace("bfloat16", "float32").replace("t_bf16", "t_f32"))
    want = graph.run()
    model.write_text(text.replace("bfloat16", dtype).replace("t_bf16", tag))
    assert_gives(model, graph, want, 3e-2)


def test_halves_in_loops_and_branches():
    def build(g):
        x, steps = g.feed([1, 2], "float16"), g.feed(3, "int64")

        def body(i, a):
            return i + 1, paddle.static.nn.cond(i == 1, lambda: a + 1, lambda: a * 2)

        yield paddle.static.nn.while_loop(lambda i, _: i < steps, body, [paddle.zeros([], "int64"), x])[1]

    graph = Graph(build)
    (got,) = run(graph.save(), graph.feeds).values()
    assert_same({"y": got}, {"y": np.float16([6, 10])})


def test_the_passes_of_the_cpu():
    graph = Graph(network)
    config = inference.Config(f"./{graph.save()}", "./model.pdiparams")
    config.disable_glog_info()
    config.disable_onednn()
    config.enable_save_optim_model(True)
    config.set_optim_cache_dir("./cache")
    inference.create_predictor(config)
    assert_gives("cache/_optimized.json", graph, graph.run())


def test_the_fusions_of_gpus():
    def build(g, is_fused):
        x, y, w, mask = g.floats([2, 5, 4]), g.floats([2, 5, 4]), g.floats([4, 4]), g.floats([2, 1, 5, 5])
        scale, bias, ids = g.floats([4]), g.floats([4]), g.ints([2, 5], 0, 3, "int64")
        qkv, qkv_bias = g.floats([4, 3, 4]), g.floats([3, 4])
        if is_fused:
            affine, last_axis = {"Scale": scale, "Bias": bias}, {"begin_norm_axis": 2, "epsilon": 1e-5}
            yield translated(g, "skip_layernorm", {"X": x, "Y": y} | affine, shape=x.shape, **last_axis)
            inputs = {"X": x, "W": w, "Y": y, "Bias0": bias, "Scale": scale, "Bias1": bias}
            yield translated(
                g, "fused_fc_elementwise_layernorm", inputs, shape=x.shape, x_num_col_dims=2, **last_axis
            )[0]
            yield translated(
                g,
                "fused_embedding_eltwise_layernorm",
                {"Ids": [ids, ids], "Embs": [w, w]} | affine,
                shape=x.shape,
            )
            yield _C_ops.fused_gemm_epilogue(x, w, bias, False, True, "none")[0]
            axes = {"trans_axis": [0, 2, 1], "flatten_axis": 1, "concat_axis": 1}
            yield translated(g, "fusion_transpose_flatten_concat", {"X": [x, y]}, shape=[2, 40], **axes)
            inputs = {"Input": x, "W": qkv, "Bias": qkv_bias, "BiasQK": mask}
            yield translated(g, "multihead_matmul", inputs, shape=x.shape, alpha=0.125)
        else:
            projected = x @ w + bias
            for addends in (x, y), (projected, y), [functional.embedding(ids, w)] * 2:
                yield functional.layer_norm(paddle.add(*addends), 4, scale, bias)
            yield x @ w.T + bias
            yield paddle.concat([x.mT.flatten(1), y.mT.flatten(1)], 1)
            q, k, v = (x @ qkv[:, part] + qkv_bias[part] for part in range(3))
            yield functional.softmax(q @ k.mT * 0.125 + mask[:, 0]) @ v

    fused, plain = (
        Graph(lambda g, is_fused=is_fused: (yield from build(g, is_fused))) for is_fused in (True, False)
    )
    plain.save()
    model = fused.save("fused")
    assert set(GPU_FUSIONS) <= op_names(model)
    assert_gives(model, plain, plain.run())


def test_a_quantizer_finds_its_scales_in_test_mode_too():
    """Saving sets is_test, with which Paddle 3.3.1 reads scales that nothing has computed."""

    def build(g):
        yield _C_ops.fake_channel_wise_quantize_abs_max(g.floats([4, 5]), 8, 1, 1, False)

    graph = Graph(build)
    want = paddle.static.Executor().run(graph.program, graph.feeds, graph.outputs)
    assert_gives(graph.save(), graph, want)


def attribute(value):
    kinds = {bool: "0.a_bool", int: "0.a_i64", float: "0.a_f32", str: "0.a_str", list: "0.a_array"}
    return {
        "#": kinds[type(value)],
        "D": [attribute(entry) for entry in value] if isinstance(value, list) else value,
    }


def respell(graph, name, new_name, operands, **attrs):
    """Saves the program with an op in a form that today's Paddle does not write."""
    program = json.loads(graph.save().read_text())
    (op,) = (op for op in program["program"]["regions"][0]["blocks"][0]["ops"] if op["#"] == f"1.{name}")
    op["#"], op["I"] = f"1.{new_name}", [op["I"][i] for i in operands]
    op["A"] = [{"N": key, "AT": attribute(value)} for key, value in attrs.items()]
    program["base_code"]["version"] = 1
    Path("old.json").write_text(json.dumps(program))
    return "old.json"


def test_mean_with_its_axis_as_an_attribute():
    graph = Graph(lambda g: (yield g.floats([2, 3, 4]).mean([0, -1])))
    assert_gives(respell(graph, "mean", "mean", [0], axis=[0, -1], keepdim=False), graph, graph.run())


def test_legacy_matmul():
    graph = Graph(lambda g: (yield paddle.matmul(g.floats([4, 3]), g.floats([4, 5]), transpose_x=True)))
    model = respell(graph, "matmul", "legacy_matmul", [0, 1], transpose_x=True, transpose_y=False, alpha=0.5)
    assert_gives(model, graph, [0.5 * graph.run()[0]])


def test_lookup_table():
    graph = Graph(lambda g: (yield functional.embedding(g.feed([[2], [0], [5]]), g.floats([6, 3]), 2)))
    ignored = {"is_sparse": True, "is_test": True, "entry": "none", "table_names": [], "epmap": [], "slot": 0}
    model = respell(graph, "embedding", "lookup_table", [1, 0], padding_idx=2, **ignored)
    assert_gives(model, graph, [graph.run()[0][:, 0]])
