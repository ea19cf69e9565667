"""The contenders at one thread count, and the rules by which they are compared."""

import argparse
import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from machine import Limits
from peer_process import PeerProcess, peer_environment
from scull_command import Scull, ScullError

# Given the length of a turn in seconds, returns the time of its fastest run in microseconds.
Contender = Callable[[float], float]


@dataclass(frozen=True)
class Arena:
    threads: int
    rounds: int
    seconds: float
    scull: Scull
    limits: Limits
    paddle: PeerProcess
    torch: PeerProcess
    numpy: PeerProcess
    onnxruntime: PeerProcess
    openvino: PeerProcess
    paddle3: PeerProcess
    mnn: PeerProcess
    ncnn: PeerProcess

    @property
    def caption(self) -> str:
        return f"{self.threads} thread{'s' if self.threads > 1 else ''}"

    def require_agreement(self, case: Path, scratch: Path) -> None:
        """Raises unless scull gives the outputs that Paddle left in `scratch`."""
        got, want = scratch / "scull.npz", scratch / "paddle.npz"
        self.scull.write_outputs(case, got)
        if difference := self.numpy.call("comparison.compare_files", got=got, want=want):
            raise ScullError(f"scull disagrees with Paddle: {difference}")

    def race(self, contenders: Mapping[str, Contender]) -> dict[str, float]:
        """Each one's best time. A shared host's speed changes within seconds, so they take short turns."""
        rounds = [{name: turn(self.seconds) for name, turn in contenders.items()} for _ in range(self.rounds)]
        return {name: min(times[name] for times in rounds) for name in contenders}


@contextlib.contextmanager
def open_arena(options: argparse.Namespace, threads: int) -> Iterator[Arena]:
    with contextlib.ExitStack() as stack:

        def start(python: Path) -> PeerProcess:
            peer = PeerProcess(python, peer_environment(threads, options.isa))
            stack.callback(peer.close)
            peer.call("stopwatch.clear")  # Waits out its start, which would disturb a timing.
            return peer

        yield Arena(
            threads=threads,
            rounds=options.rounds,
            seconds=options.seconds,
            scull=Scull(options.scull, threads, options.isa),
            limits=Limits(options.limits, threads, options.isa),
            paddle=start(options.paddle),
            torch=start(options.torch),
            numpy=start(options.torch),
            onnxruntime=start(options.torch),
            openvino=start(options.torch),
            paddle3=start(options.paddle3),
            mnn=start(options.torch),
            ncnn=start(options.torch),
        )
