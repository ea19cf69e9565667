"""Whole models in ONNX Runtime."""

from functools import partial
from typing import Any

import onnxruntime

from . import Arrays, Network


def session_options(threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    return options


def load(model: str, feeds: Arrays, threads: int) -> Network:
    session = onnxruntime.InferenceSession(model, session_options(threads), ["CPUExecutionProvider"])
    binding = session.io_binding()
    for port in session.get_inputs():
        binding.bind_cpu_input(port.name, feeds[port.name])
    for port in session.get_outputs():
        binding.bind_output(port.name)
    return partial(session.run_with_iobinding, binding), binding.copy_outputs_to_cpu
