"""What add_subdirectory does to the parent project. slow_builds.py also builds that project."""

import json
from pathlib import Path

from harness import assert_mentions
from package.consumer import PROJECTS, cache_of, call, configure, install


def configure_parent(*flags):
    """Returns CMake's description of each target, by name."""
    api = Path("parent/.cmake/api/v1")
    (api / "query").mkdir(parents=True)
    (api / "query/codemodel-v2").touch()
    configure(PROJECTS / "parent", "parent", *flags)
    targets = [json.loads(file.read_text()) for file in (api / "reply").glob("target-*.json")]
    return {target["name"]: target for target in targets}


def test_parent_is_left_as_it_was():
    targets = configure_parent()
    assert {name for name in targets if not name.startswith("scull")} == {"unrelated", "minimal"}
    assert [name for name, target in targets.items() if target["type"] == "EXECUTABLE"] == ["minimal"]
    assert targets["scull"]["type"] == "SHARED_LIBRARY"
    assert targets["unrelated"]["artifacts"] == [{"path": "libunrelated.a"}]
    assert targets["minimal"]["artifacts"] == [{"path": "minimal"}]
    assert not Path("parent/compile_commands.json").exists()
    prefix = install("parent", "prefix")
    assert [file.name for file in prefix.rglob("*") if file.is_file()] == ["unrelated.cc"]

    Path("alone").mkdir()
    Path("alone/CMakeLists.txt").write_text(
        (PROJECTS / "parent/CMakeLists.txt").read_text().split("set(SCULL_BUILD")[0]
        + f'add_library(unrelated "{PROJECTS}/parent/unrelated.cc")'
    )
    configure("alone", "alone/build")

    def compilation(build):
        return call("ninja", "-C", build, "-t", "commands", "unrelated").split(" -MD ")[0]

    def settings(build):
        found_or_local = ("CMAKE_HAVE_", "CMAKE_HOME_", "CMAKE_CACHEFILE_", "CMAKE_FIND_", "CMAKE_NUMBER_")
        return {
            name: value
            for name, value in cache_of(build).items()
            if name.startswith(("CMAKE_", "BUILD_", "CPACK_")) and not name.startswith(found_or_local)
        }

    assert compilation("parent") == compilation("alone/build")
    assert settings("parent") == settings("alone/build")


def test_parents_settings_do_not_bring_tests_or_hide_symbols():
    targets = configure_parent("-DBUILD_TESTING=ON", "-DCMAKE_CXX_VISIBILITY_PRESET=hidden")
    assert not any("test" in name for name in targets)
    assert cache_of("parent")["BUILD_TESTING"] == "ON"
    assert "-fvisibility=hidden" in json.dumps(targets["minimal"])
    assert "-fvisibility=hidden" not in json.dumps(targets["scull_framework"])


def test_static_build_says_what_it_lacks():
    flags = ["-DBUILD_SHARED_LIBS=OFF", "-DSCULL_CUDA=ON", "-DWITH_PLUGIN=ON"]
    said = " ".join(configure(PROJECTS / "parent", "parent", *flags, succeeds=False).split())
    assert_mentions(said, "CUDA and MPI modules", "plug-in gap needs the shared scull library")
