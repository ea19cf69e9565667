"""An installation that has been moved, as its users meet it."""

import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT
from package.consumer import (
    BUILD,
    HAS_CUDA,
    build_against,
    call,
    check_c_caller,
    check_callers_in_c,
    check_gap_plugin,
    check_minimal,
    compile_with_pkg_config,
    example,
    find,
    needed_by,
    unless_sanitized,
)

# Functions and variables, const methods, and type information, in the namespace scull; and the C functions.
OWN_SYMBOL = re.compile(r"_ZN5scull|_ZNK5scull|_ZT[ISV]N5scull|scull_")


@unless_sanitized
def test_examples(prefix, model):
    examples = build_against(prefix, ROOT / "examples")

    assert "\t5\t4\t2\n" in call(examples / "five_ops")
    check_minimal(examples / "minimal", model)
    check_c_caller(examples / "c_caller", model)
    assert call(examples / "many_threads", model, model / "inputs.npz").startswith("800 of 800 runs")
    Path("corpus.txt").write_text("yes good\nno bad\n" * 3)
    call(examples / "text_cnn", "train", "corpus.txt", "classifier")
    assert "sequence_conv" in call(prefix / "bin/scull", "inspect", "classifier")

    check_gap_plugin(prefix / "bin/scull", examples / "libgap.so")
    assert (".nv_fatbin" in call("readelf", "--sections", "--wide", examples / "libgap.so")) == HAS_CUDA


@pytest.mark.skipif(not HAS_CUDA, reason="the build has no CUDA backend")
def test_plugin_from_a_cu_file(prefix):
    project = Path("source/plugin").absolute()
    project.mkdir(parents=True)
    shutil.copy(example("gap.cc"), project / "gap.cu")
    (project / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(plugin CXX)\nfind_package(scull REQUIRED)\n"
        "set(CMAKE_CUDA_ARCHITECTURES 90-virtual)\nscull_add_plugin(pooling gap.cu)\n"
    )
    check_gap_plugin(prefix / "bin/scull", build_against(prefix, project) / "libpooling.so")


def test_minimal_example_has_under_ten_lines():
    assert len(example("minimal.cc").read_text().splitlines()) < 10


def test_pkg_config(prefix, model):
    check_minimal(compile_with_pkg_config(prefix, example("minimal.cc")), model)


@unless_sanitized
def test_callers_in_c(prefix, model):
    check_callers_in_c(prefix, model)


def test_no_file_points_to_where_it_came_from(prefix):
    for file in filter(Path.is_file, prefix.rglob("*")):
        content = file.read_bytes()
        text = call("readelf", "--dynamic", file) if content.startswith(b"\x7fELF") else content.decode()
        for place in [f"{ROOT}/", f"{BUILD}/", "before-the-move"]:
            assert place not in text.replace(str(file), ""), file


def test_command_loads_the_library_beside_it(prefix):
    loaded = re.search(r"libscull\.so\S* => (.+) \(", call("ldd", prefix / "bin/scull"))[1]
    assert Path(loaded).resolve() == find(prefix, "libscull.so").resolve()


@pytest.mark.skipif(not HAS_CUDA, reason="the build has no CUDA backend")
def test_library_finds_the_cuda_backend(prefix):
    assert "cpu, cuda" in call(prefix / "bin/scull", "ops", "concat", "--device", "cuda")


@unless_sanitized
def test_stripped_library_is_under_8_mb(prefix):
    call("strip", find(prefix, "libscull.so"), "-o", "stripped.so")
    assert Path("stripped.so").stat().st_size < 8_000_000


def test_libraries_export_only_their_own_symbols(prefix):
    libraries = list(prefix.rglob("libscull*.so"))
    symbols = call("nm", "--dynamic", "--defined-only", "--format=just-symbols", *libraries).split()
    assert any("LoadModel" in symbol for symbol in symbols)
    assert [symbol for symbol in symbols if not OWN_SYMBOL.match(symbol)] == []


@unless_sanitized
def test_library_needs_no_logging_flags_gpu_or_mpi(prefix):
    needed = {name.split(".so")[0] for name in needed_by(find(prefix, "libscull.so"))}
    system = {"libc", "libm", "libdl", "libpthread", "libgcc_s", "libstdc++"}
    others = {name for name in needed - system if not name.startswith("ld-")}
    assert others - {"libhwy"} == {
        "libfmt",
        "libprotobuf",
        "libsimdjson",
        "libzip",
        "libz",
    }  # Highway's, when debugging.


@pytest.mark.parametrize("binary", ["bin/scull", "lib/libscull.so"])
def test_no_library_is_looked_for_in_the_working_directory(binary):
    (run_path,) = re.findall(r"\(RUNPATH\).*\[(.*)\]", call("readelf", "--dynamic", BUILD / binary))
    assert all(entry.startswith(("$ORIGIN", "/")) for entry in run_path.split(":"))
