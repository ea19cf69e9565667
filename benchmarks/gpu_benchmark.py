"""Times scull's CUDA kernels beside PyTorch on the same card. It is the last stage of the GPU bundle's check.

Needs NumPy and PyTorch, but no Paddle. scull must reproduce its own results on the CPU before it is timed:
the exit status is 1 if it does not, and 0 even if a target is missed.
"""

import argparse
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from peers import Arrays
from peers.comparison import first_difference
from peers.feeds import operator_feeds, save_arrays
from peers.ops import least_work, timed_op
from peers.text_programs import program_text
from peers.torch_gpu import Gpu
from scull_command import Scull, ScullError
from table import Column, Result, Table, Workload

WORKLOADS = Path(__file__).with_name("gpu_workloads.json")
TARGET_SPEEDUPS = {"sequence_conv": 1.5, "argsort": 1}
TARGET_SHARE_OF_COPY = 0.8  # For all other ops.


@dataclass(frozen=True)
class GpuArena:
    scull: Scull
    torch: Gpu
    seconds: float
    rehearsal: bool

    @property
    def caption(self) -> str:
        return f"{'a rehearsal without a GPU, ' if self.rehearsal else ''}beside {self.torch.description}"

    def checked_outputs(self, case: Path) -> Arrays:
        def outputs(device: str) -> Arrays:
            replace(self.scull, device=device).write_outputs(case, case / f"{device}.npz")
            with np.load(case / f"{device}.npz") as archive:
                return dict(archive)

        with ThreadPoolExecutor() as pool:
            got, want = pool.map(outputs, ["cuda", "cpu"])
        if difference := first_difference(got, want):
            raise ScullError(f"the device disagrees with the CPU: {difference}")
        return want


def measure(arena: GpuArena, workload: Workload, case: Path) -> Result:
    feeds = operator_feeds(workload)
    (case / "model.pbtxt").write_text(program_text(timed_op(workload), feeds))
    save_arrays(case / "inputs.npz", feeds)
    work = least_work(workload, feeds, arena.checked_outputs(case))

    report = arena.scull.bench(case, arena.seconds)
    scull_us = report["on_device"]["min_us"]
    result = {"scull_us": scull_us, "with_copies_us": report["min_us"]}
    try:
        result |= arena.torch.times(workload, feeds, work)
    except RuntimeError as error:  # A card that is too small for one row may still do the others.
        print(f"PyTorch failed: {error}", file=sys.stderr)
        return result | {"error": str(error), "met": False}
    finally:
        arena.torch.release_memory()

    result["speedup"] = result["torch_us"] / scull_us
    if target := TARGET_SPEEDUPS.get(workload["op"]):
        result["target_speedup"] = target
        met = result["speedup"] >= target
    else:
        result |= {
            "gb_per_second": work["bytes_moved"] / scull_us / 1e3,
            "share_of_copy": result["copy_us"] / scull_us,
            "target_share": TARGET_SHARE_OF_COPY,
        }
        met = result["share_of_copy"] >= TARGET_SHARE_OF_COPY
    return result if arena.rehearsal else result | {"met": met}


TABLE = Table(
    "Kernels",
    [
        Column("PyTorch µs", "torch_us", "{:,.0f}"),
        Column("unpadded µs", "packed_us", "{:,.0f}"),
        Column("scull µs", "scull_us", "{:,.0f}"),
        Column("with copies µs", "with_copies_us", "{:,.0f}"),
        Column("speedup", "speedup", "{:.2f}"),
        Column("target", "target_speedup", "{:g}"),
        Column("GB/s", "gb_per_second", "{:,.0f}"),
        Column("share of copy", "share_of_copy", "{:.0%}"),
        Column("target", "target_share", "{:.0%}"),
    ],
    measure,
)

LEGEND = """\
Each figure is the fastest call, by the wall clock until the device is idle, with the data on the device and
TF32 off. For sequence_conv, "PyTorch" is conv1d on a batch padded to its longest sequence, and "unpadded" its
best on sequences laid end to end. "with copies" includes scull's copies from and to the host. "share of copy"
is the time of a device-to-device copy that moves as many bytes as the op must, over scull's."""


def shrink(workload: Workload) -> Workload:
    """The same work on some thousand elements."""
    small = {key: min(workload[key], 6) for key in ("sequences", "count") if key in workload}
    shapes = {
        key: [min(size, 32) for size in workload[key]] for key in ("shape", "target") if key in workload
    }
    return workload | small | shapes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scull", type=Path, required=True, help="the scull command")
    parser.add_argument("--rehearse", action="store_true", help="use tiny sizes, and PyTorch on the CPU")
    options = parser.parse_args()

    os.environ["NVIDIA_TF32_OVERRIDE"] = "0"  # cuBLAS and cuDNN obey it, in this process and in scull.
    workloads, seconds = json.loads(WORKLOADS.read_text()), 0.3
    if options.rehearse:
        workloads, seconds = {f"{name}, shrunk": shrink(each) for name, each in workloads.items()}, 0.001
    scull = Scull(options.scull, len(os.sched_getaffinity(0)), isa=None, device="cuda")
    arena = GpuArena(scull, Gpu("cpu" if options.rehearse else "cuda", seconds), seconds, options.rehearse)

    print(LEGEND)
    results = TABLE.fill(arena, workloads)
    failures = sum("error" in result for result in results)
    if options.rehearse:
        print(f"\n{len(results) - failures} of {len(results)} rows ran, and their figures mean nothing")
    else:
        print(f"\n{sum(result['met'] for result in results)} of {len(results)} rows meet their targets")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
