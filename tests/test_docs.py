"""The manual against the product."""

import re
import shlex
import subprocess
import sys

from harness import ROOT, SCULL


def test_operator_reference_is_current():
    generated = subprocess.run(
        [sys.executable, ROOT / "tools/op_reference.py", SCULL], capture_output=True, check=True
    )
    assert generated.stdout == (ROOT / "docs/operators.md").read_bytes()


def test_command_reference_examples_run(tmp_path):
    subprocess.run([SCULL.with_name("five_ops"), tmp_path / "build/demo"], capture_output=True, check=True)
    examples = re.findall(r"^    scull (.*)$", (ROOT / "docs/cli.md").read_text(), re.MULTILINE)
    assert {example.split()[0] for example in examples} == {
        "run",
        "bench",
        "profile",
        "train",
        "eval",
        "inspect",
        "grad",
        "convert",
        "ops",
        "check-op",
    }
    for example in examples:
        done = subprocess.run([SCULL, *shlex.split(example)], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, ""), example
