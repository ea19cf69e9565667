"""What there is of `paddle` where Paddle is not installed: what clients ask before inference."""

import importlib
from functools import partial

from scull.as_paddle._errors import Error

VERSION = "3.3.1"  # The latest whose files scull reads.


def no(*_: object) -> bool:
    return False


def get_device() -> str:
    return "cpu"


def set_device(device: str) -> None:
    if device != "cpu":
        raise Error(explain(f"paddle.set_device({device!r})"))


# Clients choose a GPU by themselves if they are told of one, and scull runs their models best on the CPU.
_DEVICE: dict[str, object] = {
    "get_device": get_device,
    "set_device": set_device,
    "is_compiled_with_cuda": no,
    "is_compiled_with_custom_device": no,
    "is_compiled_with_rocm": no,
    "is_compiled_with_xpu": no,
}
_MODULES: dict[str, dict[str, object]] = {
    "paddle": {"__version__": VERSION, "enable_static": lambda: None, **_DEVICE},
    "paddle.device": _DEVICE,
    "paddle.version": {"full_version": VERSION, "cuda": lambda: "False", "cudnn": lambda: "False"},
}


def members_of(module: str) -> dict[str, object]:
    if module not in _MODULES:
        # Under the submodule's own name, `from paddle import nn` would replace this message.
        raise ModuleNotFoundError(explain(module), name="paddle")
    return {**_MODULES[module], "__getattr__": partial(find_submodule, module)}


def find_submodule(module: str, member: str) -> object:
    name = f"{module}.{member}"
    if name == "paddle.inference" or name in _MODULES:
        return importlib.import_module(name)
    raise AttributeError(explain(name))


def explain(name: str) -> str:
    return (
        f"{name} needs PaddlePaddle, which is not installed. This `paddle` comes from scull.as_paddle, and "
        "has only paddle.inference. Install paddlepaddle for the rest; scull will still run the inference"
    )
