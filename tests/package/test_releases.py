"""The clients of each release, in C++ and C, against this build's installation."""

import pytest

from harness import ROOT
from package.consumer import build_against, call, unless_sanitized

RELEASES = sorted(path.parent for path in ROOT.glob("tests/release/v*/CMakeLists.txt"))


@unless_sanitized
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_clients(prefix, release):
    built = build_against(prefix, release)
    call(built / "client", release, built / "libplugin.so")
    call(built / "c_client", release / "model", built / "libplugin.so")
