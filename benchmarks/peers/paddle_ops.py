"""The operator workloads as one-op Paddle programs."""

import numpy as np
import paddle

from . import Arrays, Forms, Workload
from .feeds import load_feeds, operator_feeds
from .paddle_programs import Op, ResidentProgram, compute, save_case

DTYPE_CODES = {"int32": 2, "int64": 3, "float32": 5, "float64": 6}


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


def write_case(workload: Workload, case: str) -> dict[str, int]:
    op, feeds = timed_op(workload), operator_feeds(workload)
    outputs = compute([op], feeds)
    if op.type == "argsort":  # Paddle leaves the order of ties open; scull's is stable.
        outputs["i"] = np.argsort(feeds["x"], workload["axis"], kind="stable")
    save_case(case, [op], feeds, outputs)
    return least_work(workload, feeds, outputs)


def forms(workload: Workload, case: str, threads: int) -> Forms:
    paddle.base.core.set_num_threads(threads)
    yield ResidentProgram([timed_op(workload)], load_feeds(case)).run
