"""Training steps: scull beside Paddle and PyTorch, and a late step of scull's beside an early one."""

from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from statistics import fmean

from arena import Arena, Contender
from peer_process import PeerProcess
from scull_command import ScullError
from scull_training import LongRun, ShortRuns, training_command
from table import Column, Result, Table, Workload

TARGET_SPEEDUP = 3
TARGET_MB = 120
TARGET_SLOWDOWN = 1.1  # "As fast", within the noise of two timings.
LOSS_TOLERANCE = 0.1  # Initial weights and dropout are random, so only the course of the loss can agree.


def parameter_sizes(workload: Workload) -> list[int]:
    width, filters, contexts = workload["embedding"], workload["filters"], workload["contexts"]
    convolutions = [size for context in contexts for size in (context * width * filters, filters)]
    classifier = [len(contexts) * filters * workload["classes"], workload["classes"]]
    return sorted([workload["vocabulary"] * width, *convolutions, *classifier])


def find_case(arena: Arena, workload: Workload, scratch: Path) -> Path:
    if "folder" not in workload:
        arena.paddle.call("paddle_training.write_case", workload=workload, case=scratch)
        return scratch
    found = arena.paddle.call("paddle_training.parameter_sizes", case=workload["folder"])
    if found != (wanted := parameter_sizes(workload)):
        raise ScullError(f"{workload['folder']} has parameters of sizes {found}, and PyTorch of {wanted}")
    return Path(workload["folder"])


def require_same_course(got: list[float], want: list[float]) -> None:
    end = min(len(got), len(want))
    ours, theirs = fmean(got[:end]), fmean(want[:end])
    if not abs(ours - theirs) <= LOSS_TOLERANCE * theirs:
        raise ScullError(f"scull disagrees with Paddle: the mean loss of {end} steps is {ours}, not {theirs}")


def measure(arena: Arena, workload: Workload, scratch: Path) -> Result:
    case, steps, early_step = find_case(arena, workload, scratch), workload["steps"], workload["early_step"]
    command = partial(training_command, arena.scull, workload, case, scratch)

    def turn_of(peer: PeerProcess) -> Contender:
        def turn(_seconds: float) -> float:
            peer.call("trainers.mean_step_us", steps=1)  # Fills the caches.
            return float(peer.call("trainers.mean_step_us", steps=steps))

        return turn

    with ExitStack() as stack:

        def start(like: PeerProcess, trainer: str) -> PeerProcess:
            peer = stack.enter_context(closing(like.twin()))
            peer.call("trainers.start", trainer=trainer, workload=workload, case=case, threads=arena.threads)
            peer.call("trainers.mean_step_us", steps=early_step)
            return peer

        early_log, late_log = scratch / "early.log", scratch / "late.log"
        early = ShortRuns(command(early_log), early_log)
        most_steps = workload["late_step"] + arena.rounds * (steps + 1000)  # It overshoots each turn's end.
        late = stack.enter_context(closing(LongRun(command(late_log), late_log, most_steps)))
        late.advance_to(workload["late_step"])
        peers = {
            "paddle": start(arena.paddle, "paddle_training.steps"),
            "torch_padded": start(arena.torch, "torch_training.padded_steps"),
            "torch_packed": start(arena.torch, "torch_training.packed_steps"),
        }
        times = arena.race(
            {name: turn_of(peer) for name, peer in peers.items()}
            | {
                "scull": lambda _seconds: early.mean_step_us(early_step, steps),
                "late": lambda _seconds: late.mean_step_us(steps),
            }
        )
        require_same_course(early.losses(), peers["paddle"].call("trainers.losses"))
        memory = {
            "paddle_mb": peers["paddle"].peak_bytes() / 1e6,
            "torch_mb": min(peers[name].peak_bytes() for name in ("torch_padded", "torch_packed")) / 1e6,
            "scull_mb": max(early.peak_bytes, late.peak_bytes()) / 1e6,
        }

    speedup = min(times[name] for name in peers) / times["scull"]
    slowdown = times["late"] / times["scull"]
    return {
        **{f"{name}_ms": us / 1e3 for name, us in times.items()},
        **memory,
        "speedup": speedup,
        "target_speedup": TARGET_SPEEDUP,
        "slowdown": slowdown,
        "target_slowdown": TARGET_SLOWDOWN,
        "target_mb": TARGET_MB,
        "met": speedup >= TARGET_SPEEDUP and slowdown < TARGET_SLOWDOWN and memory["scull_mb"] < TARGET_MB,
    }


TABLE = Table(
    "Training steps",
    [
        Column("Paddle ms", "paddle_ms", "{:.1f}"),
        Column("PyTorch padded ms", "torch_padded_ms", "{:.1f}"),
        Column("PyTorch packed ms", "torch_packed_ms", "{:.1f}"),
        Column("scull ms", "scull_ms", "{:.2f}"),
        Column("speedup", "speedup", "{:.2f}"),
        Column("target", "target_speedup", "{:g}"),
        Column("late / early", "slowdown", "{:.2f}"),
        Column("target", "target_slowdown", "< {:g}"),
        Column("Paddle MB", "paddle_mb", "{:.0f}"),
        Column("PyTorch MB", "torch_mb", "{:.0f}"),
        Column("scull MB", "scull_mb", "{:.0f}"),
        Column("target", "target_mb", "< {:g}"),
    ],
    measure,
)
