import pytest

from harness import SCULL
from package.consumer import BUILD, call, install


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    return install(BUILD, tmp_path_factory.mktemp("package") / "moved prefix")


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A folder with the model of five_ops, its inputs.npz, and the expected.npz that the command computes."""
    folder = tmp_path_factory.mktemp("model")
    call(SCULL.with_name("five_ops"), folder)
    call(SCULL, "run", folder, "--feed", folder / "inputs.npz", "--out", folder / "expected.npz")
    return folder
