"""Whole models: scull beside Paddle Inference, and the cost of a `scull run` process."""

from functools import partial
from pathlib import Path

from arena import Arena
from table import Column, Result, Table, Workload

TARGET_SPEEDUP = 3
TARGET_PROCESS_MS = 30
TARGET_PROCESS_MB = 30


def measure(arena: Arena, workload: Workload, scratch: Path) -> Result:
    if "folder" in workload:
        case = Path(workload["folder"])
    else:
        case = scratch
        arena.paddle.call("text_cnn.write_case", workload=workload, case=case)
    arena.paddle.call("paddle_inference.write_outputs", case=case, path=scratch / "paddle.npz")
    arena.require_agreement(case, scratch)

    arena.paddle.prepare("paddle_inference.forms", case=case, threads=arena.threads)
    times = arena.race(
        {
            "paddle": arena.paddle.fastest_us,
            "scull": partial(arena.scull.fastest_us, case),
            "process": lambda _seconds: arena.scull.process_us(case),
        }
    )
    speedup = times["paddle"] / times["scull"]
    process_ms = times["process"] / 1e3
    process_mb = arena.scull.process_peak_bytes(case) / 1e6
    return {
        "paddle_us": times["paddle"],
        "scull_us": times["scull"],
        "speedup": speedup,
        "target_speedup": TARGET_SPEEDUP,
        "process_ms": process_ms,
        "target_process_ms": TARGET_PROCESS_MS,
        "process_mb": process_mb,
        "target_process_mb": TARGET_PROCESS_MB,
        "met": speedup >= TARGET_SPEEDUP
        and process_ms < TARGET_PROCESS_MS
        and process_mb < TARGET_PROCESS_MB,
    }


TABLE = Table(
    "Models",
    [
        Column("Paddle Inference µs", "paddle_us", "{:,.0f}"),
        Column("scull µs", "scull_us", "{:,.0f}"),
        Column("speedup", "speedup", "{:.2f}"),
        Column("target", "target_speedup", "{:g}"),
        Column("process ms", "process_ms", "{:.1f}"),
        Column("target", "target_process_ms", "< {:g}"),
        Column("peak MB", "process_mb", "{:.1f}"),
        Column("target", "target_process_mb", "< {:g}"),
    ],
    measure,
)
