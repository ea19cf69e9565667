import pytest

pytest.register_assert_rewrite("harness")


@pytest.fixture(autouse=True)
def _work_in_an_empty_folder(tmp_path, monkeypatch):
    """Lets tests use short relative paths, which also keeps a test's name out of scull's messages."""
    monkeypatch.chdir(tmp_path)
