"""Other ways to build the library. tools/full-check runs these.

Each compiles in a folder beside build/ and with the same flags, so ccache already has the objects.
"""

import json
import os

import pytest

from harness import ROOT, SCULL, assert_same, load
from package.consumer import (
    PROJECTS,
    build_against,
    call,
    compile_with_pkg_config,
    example,
    install,
    needed_by,
)

CCACHE = {"CCACHE_BASEDIR": str(ROOT), "CCACHE_SLOPPINESS": "pch_defines,time_macros"}


def check_minimal(program, model, static):
    assert any("libscull" in name for name in needed_by(program)) != static
    call(program, model, model / "inputs.npz", "outputs.npz")
    assert_same(load("outputs.npz"), load(model / "expected.npz"))


@pytest.fixture(scope="module")
def static_prefix(tmp_path_factory):
    call(ROOT / "tools/build", BUILD="build-static", CMAKE_FLAGS="-DBUILD_SHARED_LIBS=OFF -DSCULL_WERROR=ON")
    return install(ROOT / "build-static", tmp_path_factory.mktemp("static") / "prefix")


def test_static_library_keeps_every_op(static_prefix):
    def ops_on_the_cpu(command):
        return {
            name for name, op in json.loads(call(command, "ops", "--json")).items() if "cpu" in op["devices"]
        }

    assert not any(static_prefix.rglob("*.so"))
    assert ops_on_the_cpu(static_prefix / "bin/scull") == ops_on_the_cpu(SCULL)


def test_static_library_through_cmake(static_prefix, model):
    examples = build_against(static_prefix, ROOT / "examples", "minimal")
    check_minimal(examples / "minimal", model, static=True)


def test_static_library_through_pkg_config(static_prefix, model):
    check_minimal(compile_with_pkg_config(static_prefix, example("minimal.cc")), model, static=True)


@pytest.mark.parametrize("static", [True, False], ids=["static", "shared"])
def test_subdirectory(model, static):
    # Make compiles a subdirectory from that one's own folder, so the paths are those of a build at the top.
    parent = ROOT / "build-parent"
    settings = {
        "SCULL_BUILD": ROOT / "build-subdirectory",
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "SCULL_WERROR": True,
        "SCULL_INSTALL": True,
        "BUILD_SHARED_LIBS": not static,
    }
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    call("cmake", "-S", PROJECTS / "parent", "-B", parent, "-G", "Unix Makefiles", *flags)
    call("cmake", "--build", parent, "--parallel", str(len(os.sched_getaffinity(0))), **CCACHE)

    check_minimal(parent / "minimal", model, static)
    assert any(install(parent, "prefix").rglob("libscull.a" if static else "libscull.so"))
