"""The package as a whole: its manual, its stubs, and life beside Paddle."""

import re
import subprocess
import sys
from importlib.metadata import version

import pytest

from harness import ROOT
from samples import python


def test_the_code_in_the_manual_runs():
    examples = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.M | re.S)
    assert examples
    python("".join(examples))


@pytest.mark.parametrize("order", ["scull paddle", "paddle scull"])
def test_it_works_beside_paddle(order):
    command = [sys.executable, ROOT / "tests/python/beside.py", *order.split()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout.splitlines()[-1:]) == (0, [f"works: {order}"]), done.stderr


@pytest.mark.skipif(version("paddlepaddle") >= "3", reason="only Paddle 2's environment has nanobind")
def test_the_extensions_stub_is_current(tmp_path):
    """To renew it, copy the file that this writes."""
    command = [sys.executable, "-m", "nanobind.stubgen", "--module", "scull._core", "--include-private"]
    subprocess.run([*command, "--output-file", tmp_path / "_core.pyi"], check=True)
    assert (tmp_path / "_core.pyi").read_text() == (ROOT / "bindings/python/scull/_core.pyi").read_text()
