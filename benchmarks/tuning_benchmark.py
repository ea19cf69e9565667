"""Times a step of fine-tuning beside PyTorch, whose Python must run this, and prints a Markdown table.

usage: tuning_benchmark.py SCULL CASES

CASES has a folder for each network, with its model, its inputs.npz and its expected.npz.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

from scull_command import execute

NETWORKS = "mobilenet_v3_large", "resnet50", "bert_base"
BATCH, STEPS = 8, 4
PEER = Path(__file__).parent / "peers/torch_tuning.py"


def measure(*command: object) -> tuple[str, float]:
    """What it prints, and its peak memory in MB."""
    done = execute(["time", "--format=%M", *map(str, command)])
    return done.stdout, int(done.stderr.split()[-1]) / 1024


def compare(scull: str, case: Path, threads: int, scratch: Path) -> float:
    data, log = scratch / "data.npz", scratch / "log"
    shapes = (next(iter(np.load(case / name).values())).shape[1:] for name in ("inputs.npz", "expected.npz"))
    x, label = (np.random.default_rng(0).standard_normal((BATCH, *shape), "float32") for shape in shapes)
    np.savez(data, x=x, label=label)
    layouts = ["contiguous_format", "channels_last"] if x.ndim == 4 else ["contiguous_format"]
    turns = [measure(sys.executable, PEER, case.name, data, threads, STEPS, layout) for layout in layouts]
    theirs, their_mb = min(float(seconds) for seconds, _ in turns), min(mb for _, mb in turns)
    flags = f"--data={data}", f"--batch={BATCH}", f"--epochs={STEPS}", f"--threads={threads}", f"--log={log}"
    _, mb = measure(
        scull, "train", case, "--attach=squared_error", "--lr=1e-5", *flags, f"--out={scratch / 'out'}"
    )
    ours = float(np.diff([json.loads(line)["seconds"] for line in log.read_text().splitlines()]).min())
    times = f"{1e3 * theirs:.0f} | {1e3 * ours:.0f} | {theirs / ours:.2f}"
    print(f"| {case.name} | {threads} | {times} | {their_mb:.0f} | {mb:.0f} |", flush=True)
    return theirs / ours


def main(scull: str, cases: str) -> None:
    print("| network | threads | PyTorch ms | scull ms | speedup | PyTorch MB | scull MB |")
    print("| --- |" + " ---: |" * 6)
    for threads in 1, 2:
        with tempfile.TemporaryDirectory(prefix="scull-benchmark-") as scratch:
            speedups = [compare(scull, Path(cases, name), threads, Path(scratch)) for name in NETWORKS]
        print(f"| geometric mean | {threads} | | | {statistics.geometric_mean(speedups):.2f} | | |")


if __name__ == "__main__":
    main(*sys.argv[1:])
