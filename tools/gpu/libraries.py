"""Which shared libraries a program loads, and which of them travel in the bundle."""

import re
import subprocess
from pathlib import Path

GLIBC = r"lib(c|m|mvec|dl|rt|pthread|resolv|util)\.so"
CUDA = r"lib(cuda|cublas|nv)"


def loaded_by(binary: Path, environment: dict[str, str] | None = None) -> dict[str, Path | None]:
    """By the name that they are asked for. None stands for one that cannot be found."""
    listing = subprocess.run(["ldd", binary], env=environment, capture_output=True, text=True, check=False)
    lines = re.findall(r"^\s*(\S+) => (?:not found|(.+) \(0x\w+\))$", listing.stdout, re.MULTILINE)
    in_working_folder = re.findall(r"^\s*(lib[^\s/]+) \(0x\w+\)$", listing.stdout, re.MULTILINE)
    lines += [(name, name) for name in in_working_folder]  # A build tree's RUNPATH has empty entries.
    return {name: Path(path) if path else None for name, path in lines}


def travels(name: str) -> bool:
    return not re.match(f"{GLIBC}|{CUDA}", name)
