"""Times the text CNN's training on two ranks of one thread beside one, and estimates more ranks from that.

The runs are interleaved, and the mean step of each one's fastest round counts.
"""

import argparse
import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from driver import WORKLOADS, existing, positive, training_folder
from machine import output_of, processor_name
from training_benchmark import parameter_sizes

BATCH = 1000
TARGET_SPEEDUP = 1.5
WARM_UP_STEPS = 5
ESTIMATED_RANKS = (2, 4, 8, 16, 32)
GIGABITS = (10, 100)
[WORKLOAD] = json.loads(WORKLOADS.read_text())["training"]["training"].values()

MPIRUN = ("mpirun", "--allow-run-as-root", "-n", "2", "--mca", "pml", "ob1")
SHARED_MEMORY = (*MPIRUN, "--mca", "btl", "self,vader")
TCP = (*MPIRUN, "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo")


@dataclass(frozen=True)
class Run:
    launcher: tuple[str, ...] = ()
    batch: int = BATCH
    threads: int = 1


@dataclass(frozen=True, order=True)
class Step:
    ms: float
    mpi_ms: float
    sent_bytes: float
    hidden_share: float


def write_whole_batches(case: Path, path: Path) -> None:
    with np.load(case / "train.npz") as data:
        examples = len(data["label"]) // BATCH * BATCH
        offsets = data["words.lod0"][: examples + 1]
        arrays = {
            "words": data["words"][: offsets[-1]],
            "words.lod0": offsets,
            "label": data["label"][:examples],
        }
    np.savez(path, **arrays)


def measure(run: Run, options: argparse.Namespace, scratch: Path) -> Step:
    log = scratch / "log.jsonl"
    flags = {
        "startup": options.case / "startup.pdmodel",
        "data": scratch / "whole.npz",
        "loss": "loss",
        "batch": run.batch,
        "steps": WARM_UP_STEPS + options.steps,
        "threads": run.threads,
        "log": log,
        "out": scratch / "trained",
    }
    words = ["train", options.case / "model.pdmodel", "--json", *(f"--{k}={v}" for k, v in flags.items())]
    traffic = json.loads(output_of(*run.launcher, options.scull, *words)).get("communication", {})
    seconds = [json.loads(line)["seconds"] for line in log.read_text().splitlines()]
    return Step(
        (seconds[-1] - seconds[WARM_UP_STEPS - 1]) / options.steps * 1e3,
        traffic.get("seconds_per_step", 0) * 1e3,
        traffic.get("bytes_per_step", 0),
        traffic.get("hidden_share", 0),
    )


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def print_measured(named: dict[str, Run], steps: dict[Run, Step]) -> None:
    print_row("run", "ms per step", "speedup", "MB sent per step and rank", "hidden", "ms in MPI")
    print_row("---", *["---:"] * 5)
    for name, run in named.items():
        step = steps[run]
        traffic = [f"{step.sent_bytes / 1e6:.2f}", f"{step.hidden_share:.0%}", f"{step.mpi_ms:.1f}"]
        print_row(
            name,
            f"{step.ms:.1f}",
            f"{steps[Run()].ms / step.ms:.2f}",
            *(traffic if run.launcher else [""] * 3),
        )
    is_met = steps[Run()].ms / steps[Run(SHARED_MEMORY)].ms >= TARGET_SPEEDUP
    print(f"\nThe target for two ranks, a speedup of {TARGET_SPEEDUP}, is {'met' if is_met else 'missed'}.")


def print_estimate(stand_ins: dict[int, Run], steps: dict[Run, Step]) -> None:
    dense_bytes = 4 * sum(parameter_sizes(WORKLOAD)[:-1])  # All but the table, which is the largest.
    print("\nAn estimate, for one rank on each host:\n")
    print_row("ranks", "ms of computing", "MB received", *(f"speedup at {rate} Gbit/s" for rate in GIGABITS))
    print_row(*["---:"] * (3 + len(GIGABITS)))
    for ranks, run in stand_ins.items():
        step = steps[run]
        computing_ms = step.ms - step.mpi_ms
        received = (ranks - 1) * (2 * dense_bytes / ranks + step.sent_bytes - dense_bytes)
        speedups = [steps[Run()].ms / (computing_ms + received * 8 / rate / 1e6) for rate in GIGABITS]
        print_row(ranks, f"{computing_ms:.1f}", f"{received / 1e6:.1f}", *(f"{s:.1f}" for s in speedups))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--case", type=training_folder, metavar="DIR", help="as --training-case of benchmarks/run")
    add("--rounds", type=positive, default=5, metavar="N", help="turns for each run (default 5)")
    add("--steps", type=positive, default=40, metavar="N", help="the length of a turn (default 40)")
    add("--scull", type=existing, required=True, help="the scull command, which benchmarks/ranks fills in")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    named = {
        "one process, one thread": Run(),
        "the same on half the batch": Run(batch=BATCH // 2),
        "one process, two threads": Run(threads=2),
        "two ranks, shared memory": Run(SHARED_MEMORY),
        "two ranks, TCP on loopback": Run(TCP),
    }
    # In each, a rank has the share that it would have among that many.
    stand_ins = {ranks: Run(SHARED_MEMORY, 2 * BATCH // ranks) for ranks in ESTIMATED_RANKS}
    with tempfile.TemporaryDirectory() as folder:
        if options.case is None:
            from peers.paddle_training import write_case  # Paddle takes seconds to load.

            write_case(WORKLOAD, folder)
            options.case = Path(folder)
        write_whole_batches(options.case, Path(folder, "whole.npz"))
        runs = dict.fromkeys([*named.values(), *stand_ins.values()])
        rounds = [{run: measure(run, options, Path(folder)) for run in runs} for _ in range(options.rounds)]
    steps = {run: min(turns[run] for turns in rounds) for run in runs}
    print(f"{processor_name()}, {len(os.sched_getaffinity(0))} logical cores\n")
    print_measured(named, steps)
    print_estimate(stand_ins, steps)


if __name__ == "__main__":
    main()
