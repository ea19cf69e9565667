"""Other ways to build the library. tools/full-check runs these.

Each compiles in a folder beside build/ and with the same flags, so ccache already has the objects.
"""

import json
import os

import pytest

from harness import LIBRARIES, ROOT, SCULL
from package.consumer import (
    PROJECTS,
    build_against,
    call,
    check_callers_in_c,
    check_gap,
    check_gap_plugin,
    check_minimal,
    compile_with_pkg_config,
    example,
    install,
    needed_by,
)

CCACHE = {"CCACHE_BASEDIR": str(ROOT), "CCACHE_SLOPPINESS": "pch_defines,time_macros", "CCACHE_COMMENTS": "1"}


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


def test_static_command_refuses_plugins_and_cuda(static_prefix):
    command = static_prefix / "bin/scull"
    assert "statically" in call(command, "ops", "--plugin", LIBRARIES / "libgap.so", succeeds=False)
    assert "statically" in call(command, "ops", "--device", "cuda", succeeds=False)


def test_static_library_through_cmake(static_prefix, model):
    examples = build_against(static_prefix, ROOT / "examples", "minimal")
    check_minimal(examples / "minimal", model)


def test_static_library_through_pkg_config(static_prefix, model):
    check_minimal(compile_with_pkg_config(static_prefix, example("minimal.cc")), model)


def test_static_library_from_c(static_prefix, model):
    check_callers_in_c(static_prefix, model)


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
        "WITH_PLUGIN": not static,
    }
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    call("cmake", "-S", PROJECTS / "parent", "-B", parent, "-G", "Unix Makefiles", *flags)
    call("cmake", "--build", parent, "--parallel", str(len(os.sched_getaffinity(0))), **CCACHE)

    check_minimal(parent / "minimal", model)
    assert any("libscull" in name for name in needed_by(parent / "minimal")) != static
    if static:
        check_gap(lambda *files: call(parent / "minimal", *files))
    else:
        check_gap_plugin(SCULL, parent / "libgap.so")
    assert any(install(parent, "prefix").rglob("libscull.a" if static else "libscull.so"))
