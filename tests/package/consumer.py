"""Installs the build that $SCULL belongs to, and builds other people's projects against it."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from harness import LIBRARIES, ROOT, SCULL, assert_same, load

BUILD = SCULL.parents[1]
PROJECTS = Path(__file__).parent
HAS_CUDA = (LIBRARIES / "libscull_cuda.so").exists()


def cache_of(build):
    return dict(re.findall(r"^([\w.-]+):\w+=(.*)$", Path(build, "CMakeCache.txt").read_text(), re.MULTILINE))


_CACHE = cache_of(BUILD)
CXX, CXX_FLAGS = _CACHE["CMAKE_CXX_COMPILER"], _CACHE["CMAKE_CXX_FLAGS"]
VERSION = _CACHE["CMAKE_PROJECT_VERSION"]

unless_sanitized = pytest.mark.skipif(
    "-fsanitize" in CXX_FLAGS, reason="a sanitized library is large, and only its own compiler can link it"
)


def call(*words, succeeds=True, **variables):
    """What a command prints. It gets no search path for libraries, unless `variables` has one."""
    inherited = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    done = subprocess.run(
        words,
        env=inherited | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=1800,
    )
    assert (done.returncode == 0) == succeeds, f"{shlex.join(map(str, words))}\n{done.stdout}"
    return done.stdout


def install(build, prefix):
    """Installs elsewhere and then moves, so that no path to the first place can work."""
    first = Path(f"{prefix}-before-the-move").absolute()
    call("cmake", "--install", build, "--prefix", first)
    return first.rename(Path(prefix).absolute())


def find(prefix, name):
    (path,) = Path(prefix).rglob(name)
    return path


def configure(source, folder, *flags, **options):
    compiler = [f"-DCMAKE_CXX_COMPILER={CXX}", f"-DCMAKE_CXX_FLAGS={CXX_FLAGS}"]
    return call("cmake", "-S", source, "-B", folder, "-G", "Ninja", *compiler, *flags, **options)


def build_against(prefix, source, *targets):
    """Builds a copy of the project, which thus cannot reach into the checkout. Returns the build's folder."""
    copy = Path(shutil.copytree(source, Path(source.name).absolute()))
    configure(copy, copy / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", copy / "build", "--target", *(targets or ["all"]))
    return copy / "build"


def compile_with_pkg_config(prefix, source):
    """Returns the program."""
    where = {"PKG_CONFIG_PATH": str(find(prefix, "scull.pc").parent)}
    flags = shlex.split(call("pkg-config", "--cflags", "--libs", "scull", **where))
    (library_folder,) = shlex.split(call("pkg-config", "--variable=libdir", "scull", **where))
    compiler = ["cc"] if source.suffix == ".c" else [CXX, "-std=c++20", *CXX_FLAGS.split()]
    program = Path(source.stem).absolute()
    call(*compiler, source, *flags, f"-Wl,-rpath,{library_folder}", "-o", program)
    return program


def needed_by(binary):
    return re.findall(r"\(NEEDED\).*\[(.+)\]", call("readelf", "--dynamic", binary))


def example(name):
    return ROOT / "examples" / name


def check_minimal(program, model):
    call(program, model, model / "inputs.npz", "outputs.npz")
    assert_same(load("outputs.npz"), load(model / "expected.npz"))


def check_gap(run):
    """`run` takes a model that uses the example's op, and the files of its inputs and outputs."""
    np.savez("image.npz", image=np.arange(8).reshape(1, 2, 2, 2))
    run(PROJECTS / "gap.pbtxt", "image.npz", "means.npz")
    assert load("means.npz")["means"].ravel().tolist() == [1.5, 5.5]


def check_gap_plugin(command, plugin):
    check_gap(
        lambda model, feed, out: call(command, "run", model, "--plugin", plugin, "--feed", feed, "--out", out)
    )


def check_c_caller(program, model):
    assert "sensor 1:\t5\t4\t2\n" in call(program, model)


def check_callers_in_c(prefix, model):
    project = Path(shutil.copytree(PROJECTS / "c_project", "source/c_project"))
    shutil.copy(example("c_caller.c"), project)
    check_c_caller(build_against(prefix, project) / "c_caller", model)
    check_c_caller(compile_with_pkg_config(prefix, example("c_caller.c")), model)
