"""The manual's list of the ops that scull lacks."""

import os
import subprocess
import sys

from harness import ROOT


def test_the_list_is_current():
    command = [sys.executable, ROOT / "tools/missing_ops.py", os.environ["SCULL"]]
    table = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert "svd" in table
    assert table in (ROOT / "docs/paddle.md").read_text()
