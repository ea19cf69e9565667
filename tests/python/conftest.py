"""Lets the tests, and the interpreters that they start, import the package from the build folder."""

import os
import sys

import pytest

from harness import SCULL

PACKAGES = SCULL.parents[1] / "python"
sys.path.insert(0, str(PACKAGES))


def pytest_collect_file():
    if not any(PACKAGES.glob("scull/_core.*.so")) and not os.environ.get("CI"):
        pytest.skip("the build has no Python package: SCULL_PYTHON is off")


@pytest.fixture(autouse=True)
def _let_other_interpreters_import_it(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(PACKAGES), os.path.dirname(__file__)]))
