"""Answers the imports of `paddle` and its parts."""

import importlib.abc
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from scull.as_paddle import _inference, _stand_in

RELAY = os.path.join(os.path.dirname(__file__), "_relay")


def install() -> None:
    sys.meta_path.insert(0, PaddleFinder())
    if RELAY not in sys.path:
        sys.path.insert(1, RELAY)  # Scripts take the first entry for their own folder.
    if sys.modules.pop("paddle.inference", None):  # Paddle came first.
        importlib.import_module("paddle.inference")


class PaddleFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == "paddle.inference":
            return spec_of(name, {member: getattr(_inference, member) for member in _inference.__all__})
        if name == "paddle":
            return find_real_paddle() or spec_of(name, _stand_in.members_of(name))
        if name.startswith("paddle.") and is_stand_in(sys.modules.get("paddle")):
            return spec_of(name, _stand_in.members_of(name))
        return None


def find_real_paddle() -> ModuleSpec | None:
    spec = PathFinder.find_spec("paddle", [folder for folder in sys.path if folder != RELAY])
    return spec if spec and spec.origin else None  # Without an origin, it is only a folder of that name.


def is_stand_in(module: ModuleType | None) -> bool:
    return isinstance(getattr(module, "__loader__", None), MemberLoader)


def spec_of(name: str, members: dict[str, object]) -> ModuleSpec:
    return ModuleSpec(name, MemberLoader(members), origin="scull.as_paddle", is_package=True)


class MemberLoader(importlib.abc.Loader):
    def __init__(self, members: dict[str, object]) -> None:
        self._members = members

    def exec_module(self, module: ModuleType) -> None:
        vars(module).update(self._members)
