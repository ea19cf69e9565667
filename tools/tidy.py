"""Runs clang-tidy on every source file of a build, but not again on content that has passed.

usage: tidy.py BUILD_FOLDER
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

TIDY = "clang-tidy-22"  # It passes over system headers, which makes it three times as fast as 19.
ROOT = Path(__file__).resolve().parents[1]
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "scull", "tidy")


def output_of(command: list[str]) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def parsing_flags(command: list[str]) -> list[str]:
    """Leaves out the precompiled header, which clang cannot read, and which would hide a missing include."""
    flags = ["-std=c11", "-xc"] if command[-1].endswith(".c") else ["-std=c++20", "-xc++"]
    for before, word in pairwise(command):
        if word.startswith(("-D", "-I")) or "-isystem" in (before, word):
            flags.append(word)
    return flags


def fingerprint(source: str, compiler: str, flags: list[str], settings: str) -> str:
    """Covers the source and the project's headers that it includes, wherever the checkout lies."""
    rule = output_of([compiler, *flags, "-MM", source]).replace("\\\n", " ")
    digest = hashlib.sha256(" ".join([settings, source, *flags]).replace(str(ROOT), "").encode())
    for path in [*shlex.split(rule)[1:], f"{ROOT}/proto/program.proto"]:
        digest.update(Path(path).read_bytes())
    return digest.hexdigest()


def passes(entry: dict[str, str], settings: str) -> bool:
    command = shlex.split(entry["command"])
    flags = parsing_flags(command)
    stamp = PASSED / fingerprint(entry["file"], command[0], flags, settings)
    if stamp.exists():
        return True
    done = subprocess.run([TIDY, "--quiet", entry["file"], "--", *flags], capture_output=True, text=True)
    if done.returncode == 0:
        stamp.touch()
    else:
        print(done.stdout, done.stderr, flush=True)
    return done.returncode == 0


def main(build: Path) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    settings = output_of([TIDY, "--version"]).split("Host CPU")[0] + (ROOT / ".clang-tidy").read_text()
    entries = json.loads((build / "compile_commands.json").read_text())
    # Debian's clang cannot parse CUDA's headers, so those kernels are checked as they are built for the host.
    entries = [entry for entry in entries if "nvcc" not in entry["command"].split()[0]]
    written_by_hand = [entry for entry in entries if not Path(entry["file"]).is_relative_to(build)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda entry: passes(entry, settings), written_by_hand))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
