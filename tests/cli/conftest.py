import shutil

import numpy as np
import pytest

from harness import scull
from scorer import EXPECTED, FEEDS, TABLE, TEXT, WEIGHT, records


@pytest.fixture(scope="session")
def original_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scorer")
    (folder / "text.pbtxt").write_text(TEXT)
    (folder / "text.pdiparams").write_bytes(records(TABLE, WEIGHT))
    scull("convert", folder / "text.pbtxt", "--out", folder / "scorer")
    np.savez(folder / "inputs.npz", **FEEDS)
    np.savez(folder / "expected.npz", **EXPECTED)
    return folder


@pytest.fixture(autouse=True)
def _files(original_files, tmp_path):
    """Each test gets copies: scorer/model.*, text.pbtxt with its weights, inputs.npz and expected.npz."""
    shutil.copytree(original_files, tmp_path, dirs_exist_ok=True)
