"""The operator workloads as Paddle's ops, described without loading Paddle."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from . import Arrays, Workload

DTYPE_CODES = {"int32": 2, "int64": 3, "float32": 5, "float64": 6}

Slots = dict[str, list[str]]


@dataclass(frozen=True)
class Op:
    type: str
    inputs: Slots
    outputs: Slots
    attributes: dict[str, Any]


def names_in(slots: Slots) -> list[str]:
    return [name for names in slots.values() for name in names]


def forward_op(workload: Workload) -> Op:
    match op := workload["op"]:
        case "sequence_conv":
            attributes = {
                "contextLength": workload["context"],
                "contextStart": -(workload["context"] // 2),
                "contextStride": 1,
                "paddingTrainable": False,
            }
            return Op(op, {"X": ["x"], "Filter": ["w"]}, {"Out": ["y"]}, attributes)
        case "concat":
            parts = [f"x{i}" for i in range(workload["count"])]
            return Op(op, {"X": parts}, {"Out": ["y"]}, {"axis": workload["axis"]})
        case "expand_v2":
            return Op(op, {"X": ["x"]}, {"Out": ["y"]}, {"shape": workload["target"]})
        case "sequence_mask":
            attributes = {"maxlen": workload["width"], "out_dtype": DTYPE_CODES[workload["dtype"]]}
            return Op(op, {"X": ["x"]}, {"Y": ["y"]}, attributes)
        case "argsort":
            attributes = {"axis": workload["axis"], "descending": False}
            return Op(op, {"X": ["x"]}, {"Out": ["y"], "Indices": ["i"]}, attributes)
    raise ValueError(f"no program is known for {op}")


def timed_op(workload: Workload) -> Op:
    op = forward_op(workload)
    if not workload.get("grad"):
        return op
    indices = {"Indices": ["i"]} if op.type == "argsort" else {}
    gradients = {f"{slot}@GRAD": [f"d{name}" for name in names] for slot, names in op.inputs.items()}
    return Op(f"{op.type}_grad", op.inputs | indices | {"Out@GRAD": ["g"]}, gradients, op.attributes)


def least_work(workload: Workload, feeds: Arrays, outputs: Arrays) -> dict[str, int]:
    """What any implementation must do: flops for sequence_conv, and bytes read plus written for the rest."""
    grad = workload.get("grad")
    if workload["op"] == "sequence_conv":
        lengths = np.diff(feeds["x.lod0"])
        shifts = np.arange(workload["context"]) - workload["context"] // 2
        taps = int(np.maximum(0, lengths[:, None] - np.abs(shifts)).sum())  # Those on padding do not count.
        products = 2 if grad else 1
        return {"flops": 2 * products * taps * workload["n"] * workload["m"]}
    # A gradient needs only the shapes of the forward inputs.
    read = [feed for name, feed in feeds.items() if not (grad and name.startswith("x"))]
    return {"bytes_moved": sum(array.nbytes for array in [*read, *outputs.values()])}
