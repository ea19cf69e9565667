"""Whole models: scull beside the fastest of Paddle Inference, ONNX Runtime, OpenVINO, MNN and ncnn."""

import contextlib
import csv
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import summary
from arena import Arena
from peer_process import PeerError, PeerLost, PeerProcess
from scull_command import ScullError
from table import Column, LeftOut, Result, Table, Workload

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "scull", "networks")
PEERS = {
    "paddle": "Paddle",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "mnn": "MNN",
    "ncnn": "ncnn",
}
PEER_TIMES = {f"{name}_ms": title for name, title in PEERS.items()}
PADDLE_SETTINGS = [
    {"optimize": False, "onednn": False},
    {"optimize": True, "onednn": False},
    {"optimize": True, "onednn": True},
]
TRIAL_ROUNDS = 1  # In which a peer's settings compete.
STARTERS = 2  # The peers that started soonest then race scull in fresh processes.
START_ROUNDS = 2

TARGET_SPEEDUP = 1
TARGET_MEAN_SPEEDUP = 1.5
ALLOWED_PER_LIVE_MB = 1.2
ALLOWED_FOR_PROCESS_MB = 15
TARGET_MEAN_START_SPEEDUP = 2


def read_cases(folder: Path) -> dict[str, Workload]:
    lines = (folder / "index.tsv").read_text().splitlines()
    return {
        row["name"]: {
            "case": str(folder / row["name"]),
            "model": str(folder / (row.get("model") or row["name"])),
            "rtol": float(row["rtol"] or 0),
            "atol": float(row["atol"] or 0),
            "has_boxes": row.get("match") == "rows",
        }
        for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    }


@dataclass
class Entrant:
    """A peer on one model. It is out of the race while it has no start to its name."""

    process: PeerProcess
    loader: str
    starts: list[tuple[float, dict[str, Any]]] = field(default_factory=list)  # In µs, with their arguments.
    failure: str = ""

    def start(self, arena: Arena, workload: Workload, settings: list[dict[str, Any]]) -> None:
        """Loads the model in each setting, and keeps the one that runs fastest."""
        self.starts = []
        self.process.attempt("stopwatch.clear")
        for setting in settings:
            try:
                arguments = {
                    "loader": self.loader,
                    "setting": setting,
                    "case": workload["case"],
                    "threads": arena.threads,
                    "has_boxes": workload.get("has_boxes", False),
                }
                self.starts.append((self.process.attempt("networks.start_us", **arguments), arguments))
            except PeerError as error:
                self.failure = error.reason
                if isinstance(error, PeerLost):
                    return self.start(arena, workload, [other for other in settings if other != setting])
        self._attempt("stopwatch.keep_fastest", seconds=arena.seconds / 2, rounds=TRIAL_ROUNDS)
        return None

    def start_converted(self, arena: Arena, workload: Workload, converter: str, onnx: str) -> None:
        try:
            model = self.process.attempt(converter, source=onnx, case=workload["case"])
        except PeerError as error:
            self.failure = f"not converted: {error.reason}"
        else:
            self.start(arena, workload, [{"model": model}])

    def soonest(self) -> tuple[float, dict[str, Any]]:
        return min(self.starts, key=lambda start: start[0])

    def fresh_start_us(self) -> float:
        with contextlib.closing(self.process.twin()) as fresh:
            return float(fresh.call("networks.start_us", **self.soonest()[1]))

    def fastest_us(self, seconds: float) -> float:
        return self._attempt("stopwatch.fastest_us", seconds=seconds) or math.inf

    def _attempt(self, function: str, **arguments: object) -> Any:
        try:
            return self.process.attempt(function, **arguments) if self.starts else None
        except PeerError as error:
            self.starts, self.failure = [], error.reason
            return None


def require_passing(arena: Arena, workload: Workload, scratch: Path) -> None:
    case, model = Path(workload["case"]), Path(workload["model"])
    if "shape" in workload and not (case / "expected.npz").exists():
        with contextlib.closing(arena.paddle.twin()) as exporter:  # Other sets leave Paddle in static mode.
            exporter.call("paddle_networks.export", workload=workload)
    unsupported = arena.scull.inspect(model)["unsupported"]
    if custom := unsupported and arena.paddle.call("paddle_networks.custom_ops", types=unsupported):
        raise LeftOut(f"it needs a plug-in for {', '.join(custom)}")
    tolerances = {key: workload[key] for key in ("rtol", "atol")}
    if not workload.get("has_boxes"):
        arena.scull.require_expected(case, model, **tolerances)
        return
    got, want = scratch / "scull.npz", case / "expected.npz"
    arena.scull.write_outputs(case, got, model)
    if difference := arena.numpy.call("comparison.compare_boxes", got=got, want=want, **tolerances):
        raise ScullError(f"scull disagrees with Paddle: {difference}")


def start_peers(arena: Arena, workload: Workload, scratch: Path) -> dict[str, Entrant]:
    model = Path(workload["model"])
    paddle = arena.paddle3 if any(model.glob("*.json")) else arena.paddle
    peers = {
        "paddle": Entrant(paddle, "paddle_networks.load"),
        "openvino": Entrant(arena.openvino, "openvino_networks.load"),
    }
    is_limited = arena.scull.isa not in (None, "avx512")
    if not is_limited:
        peers["onnxruntime"] = Entrant(arena.onnxruntime, "onnx_networks.load")
        peers["mnn"] = Entrant(arena.mnn, "mnn_networks.load")
        peers["ncnn"] = Entrant(arena.ncnn, "ncnn_networks.load")
    for_openvino = []
    try:
        program = paddle.attempt("paddle_networks.combine", model=model, scratch=scratch)
        for_openvino.append({"model": program})
        onnx = paddle.attempt("paddle_networks.to_onnx", program=program, cache=CACHE)
    except PeerError as error:
        for name in peers.keys() - {"paddle", "openvino"}:  # Those two read Paddle's own files.
            peers[name].failure = f"not converted: {error.reason}"
    else:
        for_openvino.append({"model": onnx})
        if not is_limited:
            peers["onnxruntime"].start(arena, workload, [{"model": onnx}])
            peers["mnn"].start_converted(arena, workload, "mnn_networks.convert", onnx)
            peers["ncnn"].start_converted(arena, workload, "ncnn_networks.convert", onnx)
    peers["openvino"].start(arena, workload, for_openvino)
    peers["paddle"].start(arena, workload, [{"model": model} | setting for setting in PADDLE_SETTINGS])
    return peers


def race_starts(arena: Arena, case: Path, model: Path, peers: dict[str, Entrant]) -> Result:
    def start_scull() -> float:
        report = arena.scull.bench(case, 0, model)
        return float(report["load_us"] + report["first_run_us"])

    soonest = sorted(peers, key=lambda name: peers[name].soonest()[0])[:STARTERS]
    starters = {"scull": start_scull} | {name: peers[name].fresh_start_us for name in soonest}
    rounds = [{name: start() for name, start in starters.items()} for _ in range(START_ROUNDS)]
    times = {name: min(turn[name] for turn in rounds) for name in starters}
    first = min(soonest, key=times.__getitem__)
    return {
        "first_peer": PEERS[first],
        "peer_start_ms": times[first] / 1e3,
        "scull_start_ms": times["scull"] / 1e3,
        "start_speedup": times[first] / times["scull"],
    }


def measure(arena: Arena, workload: Workload, scratch: Path) -> Result:
    require_passing(arena, workload, scratch)
    case, model = Path(workload["case"]), Path(workload["model"])
    peers = start_peers(arena, workload, scratch)
    reports = []

    def scull_turn(seconds: float) -> float:
        reports.append(arena.scull.bench(case, seconds, model))
        return float(reports[-1]["min_us"])

    times = arena.race({"scull": scull_turn} | {name: peer.fastest_us for name, peer in peers.items()})
    finishers = {name: peer for name, peer in peers.items() if peer.starts}
    result: Result = {f"{name}_ms": times[name] / 1e3 for name in [*finishers, "scull"]}
    if finishers:
        result["speedup"] = min(times[name] for name in finishers) / times["scull"]
        result["met"] = result["speedup"] >= TARGET_SPEEDUP
        result |= race_starts(arena, case, model, finishers)
    weights_mb = arena.scull.inspect(model)["parameters"]["elements"] * 4 / 1e6
    live_mb = arena.scull.live_bytes(case, model) / 1e6
    return result | {
        "allowed_mb": weights_mb + ALLOWED_PER_LIVE_MB * live_mb + ALLOWED_FOR_PROCESS_MB,
        "peak_mb": max(report["peak_rss_bytes"] for report in reports) / 1e6,
        "peer_failures": {name: peer.failure for name, peer in peers.items() if name not in finishers},
    }


def describe_speedups(results: list[Result]) -> list[str]:
    if not (rows := summary.compared(results)):
        return summary.gaps(results)

    def spreads(some: list[Result]) -> str:
        return f"{summary.spread(some)} for a run, {summary.spread(some, 'start_speedup', 1)} for a start"

    return [
        *(
            f"Beside {peers}, {summary.count_rows(some)}: {spreads(some)}."
            for peers, some in summary.by_peers(rows, PEER_TIMES).items()
        ),
        f"Beside whichever ran, {summary.count_rows(rows)}: {spreads(rows)}. The targets are "
        f"{TARGET_MEAN_SPEEDUP} and {TARGET_MEAN_START_SPEEDUP}.",
        f"scull runs slower in {summary.losses(rows)}.",
        f"scull starts slower in {summary.losses(rows, 'start_speedup', 1)}.",
        *summary.gaps(results),
    ]


def summarize(arena: Arena, results: list[Result]) -> list[str]:
    notes = [
        *describe_speedups(results),
        "Those are geometric means and ranges of the speedup over the fastest peer. A start is one load "
        "plus the first run in a fresh process, without imports or conversion. A peer that cannot run a "
        "model, or gives a wrong answer, shows -; --json tells why.",
    ]
    if arena.scull.isa not in (None, "avx512"):
        notes.append(f"Only oneDNN, MKL and OpenVINO can be limited to {arena.scull.isa}, so no others ran.")
    return notes


CONTENDERS = PEERS | {"scull": "scull"}
TABLE = Table(
    "Networks",
    [
        *(Column(f"{title} ms", f"{name}_ms", "{:.4g}") for name, title in CONTENDERS.items()),
        Column("speedup", "speedup", "{:.2f}"),
        Column("first peer to start", "first_peer", "{}"),
        Column("its start ms", "peer_start_ms", "{:,.1f}"),
        Column("scull's start ms", "scull_start_ms", "{:,.1f}"),
        Column("speedup", "start_speedup", "{:.1f}"),
        Column("peak MB", "peak_mb", "{:.1f}"),
        Column("allowed MB", "allowed_mb", "{:.1f}"),
    ],
    measure,
    summarize,
)
