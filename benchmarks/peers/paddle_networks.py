"""Whole models in Paddle: exports them, loads them, and converts them for the other peers."""

import hashlib
from pathlib import Path
from typing import Any

import paddle
import paddle2onnx
from paddle.base import core

from . import Arrays, Network, Workload
from .feeds import save_arrays
from .paddle_inference import load_predictor, model_files, predict

paddle.disable_signal_handler()  # It can turn a crash into a hang.


def build(workload: Workload) -> Any:
    if "vision_model" in workload:
        return getattr(paddle.vision.models, workload["vision_model"])()
    sizes = workload["shape"][-1], workload["heads"], workload["hidden"]
    layer = paddle.nn.TransformerEncoderLayer(*sizes, dropout=0.0, activation="gelu")
    return paddle.nn.TransformerEncoder(layer, workload["layers"])


def calibrate(network: Any, batch: Any) -> None:
    """Gives each batch norm the statistics of this batch, or random weights would drive the values to 0."""
    for layer in network.sublayers():
        if isinstance(layer, paddle.nn.BatchNorm2D):
            layer._momentum = 0.0
    with paddle.no_grad():
        network(batch)


def export(workload: Workload) -> None:
    """Writes expected.npz last, which marks the case as complete."""
    case, shape = Path(workload["case"]), workload["shape"]
    paddle.seed(0)
    network, x = build(workload), paddle.randn(shape)
    calibrate(network, paddle.concat([x, paddle.randn(shape)]))
    network.eval()
    paddle.jit.save(network, str(case / "model"), [paddle.static.InputSpec([None, *shape[1:]], name="x")])
    feeds = {"x": x.numpy()}
    save_arrays(case / "inputs.npz", feeds)
    save_arrays(case / "expected.npz", predict(load_predictor(str(case), feeds, threads=1)))


def load(model: str, feeds: Arrays, threads: int, optimize: bool, onednn: bool) -> Network:
    predictor = load_predictor(model, feeds, threads, optimize, onednn)
    return predictor.run, lambda: list(predict(predictor).values())


def custom_ops(types: list[str]) -> list[str]:
    return sorted(set(types) - {proto.type for proto in paddle.base.framework.get_all_op_protos()})


def combine(model: str, scratch: str) -> str:
    """The path of the program beside a .pdiparams file of the same name, which the other peers need."""
    program, *weights = model_files(Path(model))
    if weights == [program.with_suffix(".pdiparams")] and program.suffix in (".pdmodel", ".json"):
        return str(program)
    if not weights:
        (program,) = [*program.glob("__model__"), *program.glob("*.pdmodel")]
        desc = core.ProgramDesc(program.read_bytes())
        dense = [var for var in desc.block(0).all_vars() if var.type() == core.VarDesc.VarType.LOD_TENSOR]
        weights = [Path(model, name) for name in sorted(var.name() for var in dense if var.persistable())]
    combined = Path(scratch, "model.pdmodel")
    combined.write_bytes(program.read_bytes())
    combined.with_suffix(".pdiparams").write_bytes(b"".join(file.read_bytes() for file in weights))
    return str(combined)


def to_onnx(program: str, cache: str) -> str:
    files = Path(program), Path(program).with_suffix(".pdiparams")
    digest = hashlib.sha256(paddle2onnx.__version__.encode())
    for file in files:
        digest.update(file.read_bytes())
    converted = Path(cache, f"{digest.hexdigest()[:16]}.onnx")
    if not converted.exists():
        converted.parent.mkdir(parents=True, exist_ok=True)
        partial = converted.with_suffix(".part")
        # From version 2 on, it would install an optimizer with pip.
        options = {} if paddle2onnx.__version__.startswith("1.") else {"optimize_tool": None}
        paddle2onnx.export(*map(str, files), str(partial), opset_version=16, verbose=False, **options)
        partial.rename(converted)
    return str(converted)
