"""What this machine is, and the most that it can do."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PRINT_VERSIONS = "import sys, importlib.metadata as m; print(*map(m.version, sys.argv[1:]))"


def output_of(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed")
    return done.stdout.strip()


@dataclass(frozen=True)
class Limits:
    """Asks machine_limits how long some work takes when nothing else holds it up."""

    program: Path
    threads: int
    isa: str | None

    def arithmetic_us(self, flops: int, seconds: float) -> float:
        return flops / float(self.fma_peak(seconds)["gflops"]) / 1e3

    def traffic_us(self, bytes_moved: int, seconds: float) -> float:
        size = bytes_moved // 2  # A copy reads each byte, and writes it.
        return float(json.loads(output_of(self.program, "copy", self.threads, seconds, size))["min_us"])

    def fma_peak(self, seconds: float) -> Any:
        return json.loads(output_of(self.program, "fma", self.threads, seconds, self.isa or "best"))


def processor_name() -> str:
    line = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return line[1] if line else platform.machine()


def peak_bytes(pid: int) -> int:
    """The most memory that a live process has had resident."""
    words = Path(f"/proc/{pid}/status").read_text().split()
    return int(words[words.index("VmHWM:") + 1]) * 1024


def describe_network_peers(options: argparse.Namespace) -> str:
    openvino, mnn, ncnn = output_of(options.torch, "-c", PRINT_VERSIONS, "openvino", "mnn", "ncnn").split()
    paddle3 = output_of(options.paddle3, "-c", PRINT_VERSIONS, "paddlepaddle")
    return f"OpenVINO {openvino}, MNN {mnn}, ncnn {ncnn}, and Paddle {paddle3} for JSON programs"


def describe_machine(options: argparse.Namespace) -> dict[str, str]:
    peak = Limits(options.limits, 1, options.isa).fma_peak(options.rounds * options.seconds)
    paddle = output_of(options.paddle, "-c", PRINT_VERSIONS, "paddlepaddle")
    others = output_of(options.torch, "-c", PRINT_VERSIONS, "torch", "numpy", "onnxruntime")
    torch, numpy, onnxruntime = others.split()
    return {
        "Processor": f"{processor_name()}, {len(os.sched_getaffinity(0))} logical cores",
        "Instruction set": f"{peak['isa']}, with a float32 peak of {peak['gflops']:.0f} GFLOP/s on one core",
        "Timed": output_of(options.scull, "--version"),
        "Peers": f"Paddle {paddle}, PyTorch {torch}, NumPy {numpy}, ONNX Runtime {onnxruntime}",
        "Method": f"the fastest run in {options.rounds} interleaved turns of {options.seconds} s",
    }
