"""Whole text classifiers pass between Paddle and scull, in both directions."""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import paddle
import pytest
from google.protobuf import text_format
from paddle.base import core
from paddle.base.layer_helper import LayerHelper
from paddle.base.proto import framework_pb2
from paddle.static import nn

from graph import keyed, load_in_paddle, paddle_run, through_executor, through_predictor
from harness import KERNELS, assert_same, report, run, scull

TOLERANCES = {"rtol": 1e-4, "atol": 1e-6}
VOCABULARY, WIDTH, CLASSES = 50, 12, 4
LOD = [[0, 7, 8, 8, 20, 23]]


def old_op(op_type, inputs, **attrs):
    """Appends an op that Paddle 2's layers no longer write."""
    helper = LayerHelper(op_type)
    out = helper.create_variable_for_type_inference("float32")
    helper.append_op(type=op_type, inputs=inputs, outputs={"Out": out}, attrs=attrs)
    return out


def parameter(*shape):
    return paddle.static.create_parameter(shape, "float32")


def convolve(embedded):
    convolved = [nn.sequence_conv(embedded, 9, size, act=act) for size, act in ((3, "tanh"), (4, "relu"))]
    return [nn.sequence_pool(x, pool) for x, pool in zip(convolved, ("max", "sqrt"), strict=True)]


def spelled_1x():
    words = paddle.static.data("words", [-1, 1], "int64", lod_level=1)
    branches = convolve(old_op("lookup_table", {"W": parameter(VOCABULARY, WIDTH), "Ids": words}))
    hidden = paddle.add_n([old_op("mul", {"X": x, "Y": parameter(9, CLASSES)}) for x in branches])
    return words, hidden, old_op("elementwise_add", {"X": hidden, "Y": parameter(CLASSES)}, axis=1)


def spelled_2x():
    words = paddle.static.data("words", [-1], "int64", lod_level=1)
    hidden = paddle.concat(convolve(paddle.nn.Embedding(VOCABULARY, WIDTH, padding_idx=0)(words)), axis=1)
    x = paddle.nn.functional.dropout(hidden, 0.3, training=False, mode="downscale_in_infer")
    # Over ten layers, so that linear_10 sorts before linear_2 in the parameter file.
    for _ in range(11):
        x = x + paddle.tanh(paddle.nn.Linear(18, 18)(x))
    return words, hidden, paddle.nn.Linear(18, CLASSES)(x)


class Classifier(NamedTuple):
    prefix: str
    source: paddle.static.Program  # As built, which Paddle can still differentiate.
    program: paddle.static.Program  # As load_inference_model reads it.
    scope: core._Scope
    feeds: dict
    hidden: str
    probabilities: str
    output: str  # The copy of the probabilities that the saved model fetches.

    def run(self, fetch):
        return paddle_run(self.program, self.feeds, [fetch], self.scope)


@pytest.fixture(scope="module", params=[spelled_1x, spelled_2x])
def classifier(request, tmp_path_factory):
    prefix, rng = str(tmp_path_factory.mktemp("classifier") / "inference"), np.random.default_rng(0)
    program, scope = paddle.static.Program(), core.Scope()
    with paddle.static.program_guard(program, paddle.static.Program()), paddle.utils.unique_name.guard():
        words, hidden, logits = request.param()
        output = paddle.nn.functional.softmax(logits)
    for weight in program.all_parameters():
        values = rng.normal(0, 0.2, weight.shape).astype(np.float32)
        scope.var(weight.name).get_tensor().set(values, paddle.CPUPlace())
    with paddle.static.scope_guard(scope):
        executor = paddle.static.Executor(paddle.CPUPlace())
        paddle.static.save_inference_model(prefix, [words], [output], executor, program=program.clone())
    ids = rng.integers(0, VOCABULARY, [LOD[0][-1], *words.shape[1:]])
    ids[3] = 0
    saved, scope, [fetch] = load_in_paddle(prefix)
    return Classifier(
        prefix, program, saved, scope, keyed("words", ids, LOD), hidden.name, output.name, fetch
    )


each_paddle_runner = pytest.mark.parametrize("paddle_runner", [through_executor, through_predictor])


@pytest.mark.parametrize(
    ("program_file", "weights_file"),
    [
        ("inference.pdmodel", "inference.pdiparams"),
        ("__model__", None),
        ("__model__", "params"),
        ("__model__", "__params__"),
        ("model", "params"),
    ],
)
def test_scull_runs_each_layout(classifier, program_file, weights_file):
    Path("saved").mkdir()
    shutil.copy(f"{classifier.prefix}.pdmodel", f"saved/{program_file}")
    with paddle.static.scope_guard(classifier.scope):
        executor = paddle.static.Executor(paddle.CPUPlace())
        paddle.distributed.io.save_persistables(executor, "saved", classifier.program, weights_file)
    for flags in KERNELS.values():
        assert_same(run("saved", classifier.feeds, *flags), classifier.run(classifier.output), **TOLERANCES)


def test_scull_reads_the_text_that_protobuf_prints(classifier):
    message = framework_pb2.ProgramDesc.FromString(Path(f"{classifier.prefix}.pdmodel").read_bytes())
    Path("printed.pbtxt").write_text(text_format.MessageToString(message))
    got = run("printed.pbtxt", classifier.feeds, "--params", f"{classifier.prefix}.pdiparams")
    assert_same(got, classifier.run(classifier.output), **TOLERANCES)


def test_protobuf_reads_the_text_that_scull_prints(classifier):
    scull("convert", classifier.prefix, "--out", "copy.pbtxt")
    message = text_format.Parse(Path("copy.pbtxt").read_text(), framework_pb2.ProgramDesc())
    Path("copy.pdmodel").write_bytes(message.SerializeToString())
    assert_same(through_executor("copy", classifier.feeds), classifier.run(classifier.output))


@each_paddle_runner
@pytest.mark.parametrize(
    "steps", [["copy.pdmodel"], ["text.pbtxt", "copy.pdmodel"]], ids=["direct", "via_text"]
)
def test_paddle_runs_a_converted_model(classifier, steps, paddle_runner):
    for source, target in zip([classifier.prefix, *steps], steps, strict=False):
        scull("convert", source, "--out", target)
    assert Path("copy.pdiparams").read_bytes() == Path(f"{classifier.prefix}.pdiparams").read_bytes()
    assert_same(paddle_runner("copy", classifier.feeds), classifier.run(classifier.output), **TOLERANCES)


@each_paddle_runner
def test_paddle_runs_a_pruned_model(classifier, paddle_runner):
    scull("convert", classifier.prefix, "--fetch", classifier.hidden, "--out", "pruned")
    assert "softmax" not in report("inspect", "pruned")["ops"]
    want = run(classifier.prefix, classifier.feeds, "--fetch", classifier.hidden)
    assert_same(paddle_runner("pruned/model", classifier.feeds), want, **TOLERANCES)


@each_paddle_runner
def test_gradients_of_all_weights(classifier, paddle_runner):
    """Paddle's backward pass, scull's run by scull, and scull's run by Paddle all agree."""
    program = classifier.source.clone()
    weights, probabilities = program.all_parameters(), program.global_block().var(classifier.probabilities)
    seed = np.random.default_rng(1).standard_normal((len(LOD[0]) - 1, CLASSES)).astype(np.float32)
    with paddle.static.program_guard(program):
        gradients = paddle.static.gradients(probabilities, weights, paddle.static.data("seed", [-1, CLASSES]))
    fetches = [gradient.name for gradient in gradients]
    want = paddle_run(program, classifier.feeds | {"seed": seed}, fetches, classifier.scope)
    want |= classifier.run(classifier.output)

    wrt = ",".join(weight.name for weight in weights)
    scull("grad", classifier.prefix, "--of", classifier.output, "--wrt", wrt, "--out", "derived")
    feeds = classifier.feeds | {f"{classifier.output}@GRAD": seed}
    assert_same(run("derived", feeds), want, **TOLERANCES)
    assert_same(paddle_runner("derived/model", feeds), want, **TOLERANCES)
