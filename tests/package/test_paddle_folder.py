"""The folder that takes the place of Paddle Inference's archive, in an installation that has been moved."""

import ctypes
import re
from pathlib import Path

import pytest

from package.consumer import PROJECTS, call, configure, unless_sanitized

pytestmark = unless_sanitized


@pytest.fixture(scope="module")
def folder(prefix):
    return prefix / "lib/scull/paddle_inference"


@pytest.fixture(scope="module")
def c_functions(folder):
    """The result type and the parameters of each function that the C headers declare, by its name."""
    headers = "".join(file.read_text() for file in folder.glob("paddle/include/pd_*.h"))
    found = re.findall(r"^(\w[\w *]*) (PD_\w+)\((.*?)\);", headers, re.MULTILINE | re.DOTALL)
    return {name: (result, parameters.split(",")) for result, name, parameters in found}


def exported_by(library):
    return call(
        "nm", "--dynamic", "--defined-only", "--demangle", "--format=just-symbols", library
    ).splitlines()


def test_clients_only_point_their_builds_there(folder, model):
    link = Path("paddle_inference").absolute()
    link.symlink_to(folder)
    configure(PROJECTS / "paddle_client", "build", f"-DPADDLE_LIB={link}")
    call("cmake", "--build", "build")
    for client in ["with_mkl", "with_archives", "in_c"]:
        assert call(f"build/{client}", model) == "readings\nlimits\nplaces\n"
    assert "scull: absent: no such file" in call("build/in_c", "absent", succeeds=False)


def test_libraries_export_only_paddles_names(folder, c_functions):
    assert set(exported_by(folder / "paddle/lib/libpaddle_inference_c.so")) == set(c_functions)
    symbols = exported_by(folder / "paddle/lib/libpaddle_inference.so")
    assert {symbol.split("::")[0] for symbol in symbols} == {"paddle", "paddle_infer"}


def test_every_c_function_survives_null(folder, c_functions):
    library = ctypes.CDLL(str(folder / "paddle/lib/libpaddle_inference_c.so"))
    library.PD_ScullLastError.restype = ctypes.c_char_p
    library.PD_ConfigCreate.restype = ctypes.c_void_p
    assert len(c_functions) > 133
    for name, (_, parameters) in c_functions.items():
        if parameters == ["void"]:
            continue
        library.PD_GetVersion()
        nulls = [None] * len(parameters)
        getattr(library, name)(*nulls)
        if name.endswith("Destroy"):
            assert library.PD_ScullLastError() is None, name
        else:
            assert library.PD_ScullLastError().endswith(b" is NULL"), name
        if name.startswith("PD_Config") and len(parameters) > 1:
            config = ctypes.c_void_p(library.PD_ConfigCreate())
            getattr(library, name)(config, *nulls[1:])
            library.PD_ConfigDestroy(config)
