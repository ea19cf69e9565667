"""The chains of tiny ops as Paddle programs."""

import numpy as np

from . import Workload
from .chains import SCALE, Step, steps_of
from .ops import Op
from .paddle_programs import compute, save_case


def paddle_op(step: Step) -> Op:
    outputs = {"Out": [step.output]}
    if step.op == "add":
        return Op("elementwise_add", {"X": step.inputs[:1], "Y": step.inputs[1:]}, outputs, {"axis": -1})
    attributes: dict[str, dict[str, float]] = {"scale": {"scale": SCALE}, "concat": {"axis": 0}}
    return Op(step.op, {"X": step.inputs}, outputs, attributes.get(step.op, {}))


def write_case(workload: Workload, case: str) -> None:
    ops = [paddle_op(step) for step in steps_of(workload)]
    feeds = {"x": np.array([1, -2, 3, -4], np.float32)}
    save_case(case, ops, feeds, compute(ops, feeds))
