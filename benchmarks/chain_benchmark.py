"""The executor's overhead: chains of ops too small to take any time, in scull and ONNX Runtime."""

from functools import partial
from pathlib import Path

from arena import Arena
from table import Column, Result, Table, Workload

TARGET_US_PER_OP = 0.1


def measure(arena: Arena, workload: Workload, case: Path) -> Result:
    arena.paddle.call("paddle_chains.write_case", workload=workload, case=case)
    arena.require_agreement(case, scratch=case)
    arena.onnxruntime.prepare("onnx_chains.forms", workload=workload, case=case, threads=arena.threads)
    times = arena.race(
        {"onnxruntime": arena.onnxruntime.fastest_us, "scull": partial(arena.scull.fastest_us, case)}
    )
    per_op = {f"{name}_us_per_op": us / workload["ops"] for name, us in times.items()}
    return {
        **per_op,
        "target_us_per_op": TARGET_US_PER_OP,
        "met": per_op["scull_us_per_op"] < TARGET_US_PER_OP,
    }


TABLE = Table(
    "Executor overhead",
    [
        Column("ONNX Runtime µs/op", "onnxruntime_us_per_op", "{:.3f}"),
        Column("scull µs/op", "scull_us_per_op", "{:.3f}"),
        Column("target", "target_us_per_op", "< {:g}"),
    ],
    measure,
)
