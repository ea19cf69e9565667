import os
import subprocess
from pathlib import Path

import pytest

from harness import load


@pytest.fixture(scope="session")
def python_of_paddle2():
    return os.environ.get("SCULL_PADDLE2") or Path.home() / ".cache/scull/tests/bin/python"


@pytest.fixture(scope="session")
def run_in_paddle2(python_of_paddle2):
    """Runs ./converted on ./feeds.npz. Paddle 2.6 is imported once, in a process of its own."""
    command = [python_of_paddle2, Path(__file__).with_name("paddle2.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def run():
            print(Path.cwd(), file=process.stdin, flush=True)
            answer = process.stdout.readline()
            assert answer == "ok\n", answer
            return list(load("paddle2.npz").values())

        yield run
