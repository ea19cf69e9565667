"""Whole models in MNN, converted from ONNX."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import MNN
import numpy as np
import onnx

from . import Array, Arrays, Network

# The `mnnconvert` command reports its use to a server. The function behind it does not.
CONVERTER = "import sys, _tools; _tools.mnnconvert(sys.argv)"


def convert(source: str, case: str) -> str:
    converted = Path(source).with_suffix(".mnn")
    if not converted.exists():
        flags = ["--framework", "ONNX", "--modelFile", source, "--MNNModel", str(converted)]
        subprocess.run([sys.executable, "-c", CONVERTER, *flags], check=True)
    return str(converted)


def on_host(array: Array) -> Any:
    return MNN.Tensor(array.shape, MNN.Halide_Type_Float, array, MNN.Tensor_DimensionType_Caffe)


def read(tensor: Any) -> Array:
    copy = on_host(np.zeros(tensor.getShape(), np.float32))
    tensor.copyToHostTensor(copy)
    return np.array(copy.getNumpyData())


def load(model: str, feeds: Arrays, threads: int) -> Network:
    interpreter = MNN.Interpreter(model)
    session = interpreter.createSession({"backend": "CPU", "numThread": threads, "precision": "high"})
    ports = interpreter.getSessionInputAll(session)
    for name, port in ports.items():
        interpreter.resizeTensor(port, feeds[name].shape)
    interpreter.resizeSession(session)
    copies = [(port, on_host(feeds[name])) for name, port in ports.items()]

    def run() -> None:
        for port, feed in copies:  # A session reuses the memory of its inputs.
            port.copyFrom(feed)
        interpreter.runSession(session)

    def read_outputs() -> list[Array]:
        ordered = onnx.load(Path(model).with_suffix(".onnx")).graph.output  # MNN sorts them by name.
        return [read(interpreter.getSessionOutput(session, output.name)) for output in ordered]

    return run, read_outputs
