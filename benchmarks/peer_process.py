"""A Python process that keeps a peer loaded between its turns. peers/server.py is the other end."""

import contextlib
import json
import os
import select
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from machine import peak_bytes

# NumPy 1 and 2 name these differently, and each ignores the other's names.
NUMPY_AVX512 = "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR"
NUMPY_AVX = "X86_V3 AVX F16C FMA3 AVX2"

# ONNX Runtime and Paddle's own kernels have no such switch.
ISA_LIMITS = {
    "avx512": {},
    "avx2": {
        "ATEN_CPU_CAPABILITY": "avx2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "NPY_DISABLE_CPU_FEATURES": NUMPY_AVX512,
    },
    "sse4": {
        "ATEN_CPU_CAPABILITY": "default",
        "MKL_ENABLE_INSTRUCTIONS": "SSE4_2",
        "ONEDNN_MAX_CPU_ISA": "SSE41",
        "NPY_DISABLE_CPU_FEATURES": f"{NUMPY_AVX} {NUMPY_AVX512}",
    },
}

PATIENCE_SECONDS = 60


class PeerError(Exception):
    """Its text ends the peer's log, and `reason` is a line."""

    def __init__(self, text: str, reason: str) -> None:
        super().__init__(text)
        self.reason = " ".join(reason.split())[:500]


class PeerLost(PeerError):
    """The process crashed or hung, and all that it held is gone."""


def peer_environment(threads: int, isa: str | None) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    return {
        **inherited,
        **(ISA_LIMITS[isa] if isa else {}),
        "OMP_NUM_THREADS": str(threads),
        # malloc keeps what is freed, so that a peer that allocates its outputs pays no page faults for them.
        "MALLOC_TRIM_THRESHOLD_": str(1 << 32),
        "MALLOC_MMAP_MAX_": "0",
        "ORT_DISABLE_TELEMETRY": "1",
        "OPENVINO_TELEMETRY_OPTOUT": "1",
    }


class PeerProcess:
    """Is stopped between requests: its threads may spin as they like, and still take no time from others."""

    def __init__(self, python: Path, environment: dict[str, str]) -> None:
        self._python, self._environment = python, environment
        self._start()

    def _start(self) -> None:
        self._log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 - close() closes it.
        self._process = subprocess.Popen(
            [self._python, "-m", "peers.server"],
            cwd=Path(__file__).parent,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            preexec_fn=os.setpgrp,  # If the driver is killed, the kernel hangs up on the stopped orphan.
        )

    def call(self, function: str, **arguments: object) -> Any:
        """Calls `function`, a "module.name" under peers/, and returns its result."""
        return self._request(function, arguments, patience=None)

    def attempt(self, function: str, **arguments: object) -> Any:
        """A call that may crash or hang. A new process then takes over, before PeerLost is raised."""
        try:
            return self._request(function, arguments, PATIENCE_SECONDS)
        except PeerLost:
            self.close()
            self._start()
            raise

    def _request(self, function: str, arguments: dict[str, object], patience: float | None) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        self._process.send_signal(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):  # The missing reply tells of it.
            print(json.dumps([function, arguments], default=str), file=self._process.stdin, flush=True)
        answered, _, _ = select.select([self._process.stdout], [], [], patience)
        reply = json.loads((answered and self._process.stdout.readline()) or "{}")
        self._process.send_signal(signal.SIGSTOP)
        if "result" in reply:
            return reply["result"]
        self._log.seek(0)
        text = f"{self._log.read()[-4000:]}\n{function} failed on {arguments}"
        if "error" in reply:
            raise PeerError(text, reply["error"])
        raise PeerLost(text, "its process died" if answered else f"no answer in {patience} s")

    def prepare(self, forms: str, **arguments: object) -> bool:
        """Sets up the calls that the function `forms` yields. False if the peer has no way to do the work."""
        return bool(self.call("stopwatch.prepare", forms=forms, arguments=arguments))

    def fastest_us(self, seconds: float) -> float:
        return float(self.call("stopwatch.fastest_us", seconds=seconds))

    def twin(self) -> "PeerProcess":
        """A new process of the same kind, whose memory no earlier workload has swollen."""
        return PeerProcess(self._python, self._environment)

    def peak_bytes(self) -> int:
        return peak_bytes(self._process.pid)

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._log.close()
