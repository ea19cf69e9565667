"""The chains of tiny ops in ONNX Runtime."""

from functools import partial
from typing import Any

import onnxruntime
from onnx import TensorProto, helper

from . import Forms, Workload
from .chains import SCALE, Step, steps_of
from .feeds import load_feeds
from .onnx_networks import session_options


def onnx_node(step: Step) -> Any:
    if step.op == "scale":
        return helper.make_node("Mul", [*step.inputs, "scale"], [step.output])
    if step.op == "concat":
        return helper.make_node("Concat", step.inputs, [step.output], axis=0)
    return helper.make_node({"relu": "Relu", "add": "Add"}[step.op], step.inputs, [step.output])


def onnx_model(steps: list[Step], shape: tuple[int, ...]) -> Any:
    graph = helper.make_graph(
        [onnx_node(step) for step in steps],
        "chain",
        inputs=[helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        outputs=[helper.make_tensor_value_info(steps[-1].output, TensorProto.FLOAT, None)],
        initializer=[helper.make_tensor("scale", TensorProto.FLOAT, [], [SCALE])],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 16)])


def forms(workload: Workload, case: str, threads: int) -> Forms:
    steps, x = steps_of(workload), load_feeds(case)["x"]
    options = session_options(threads)
    # The executor is what is measured, so every op must still be there.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    model = onnx_model(steps, x.shape).SerializeToString()
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    binding = session.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_output(steps[-1].output)
    yield partial(session.run_with_iobinding, binding)
