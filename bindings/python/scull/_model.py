from __future__ import annotations

import pathlib
from collections.abc import Mapping
from types import MappingProxyType

from scull import _core
from scull._arguments import Names, Path, list_names
from scull._named_tensors import NamedTensors, core_tensors
from scull._tensor import Tensor, TensorType, from_core, type_from_core


class Model:
    """A program with its parameters, which never changes. See `load_model` and `ProgramBuilder`."""

    _native: _core.Model

    def __init__(self, *_: object) -> None:
        raise TypeError("a Model comes from load_model, load_model_from_memory or a ProgramBuilder")

    @property
    def feeds(self) -> Mapping[str, TensorType]:
        """The inputs, in the program's order."""
        return {name: type_from_core(*declared) for name, declared in self._native.feeds}

    @property
    def fetches(self) -> list[str]:
        return self._native.fetches

    @property
    def parameters(self) -> Mapping[str, Tensor]:
        """The weights, read-only."""
        return MappingProxyType(
            {name: from_core(value, read_only=True) for name, value in self._native.parameters.items()}
        )

    def with_parameters(self, values: NamedTensors) -> Model:
        """A model in which these parameters have copies of these values."""
        return model_from_core(self._native.with_parameters(core_tensors(values)))

    def prune(self, fetches: Names) -> Model:
        """The part that these variables depend on, with them as its fetches."""
        return model_from_core(self._native.prune(list_names(fetches)))

    def in_test_mode(self) -> Model:
        """A model whose dropout keeps all elements, and whose batch_norm uses its stored statistics."""
        return model_from_core(self._native.in_test_mode())

    def with_gradients(self, of: Names, wrt: Names) -> Model:
        """A model that also takes Y@GRAD for each Y of `of`, and fetches X@GRAD for each X of `wrt`."""
        return model_from_core(self._native.with_gradients(list_names(of), list_names(wrt)))

    def save(self, path: Path) -> pathlib.Path:
        """Writes files that Paddle can load, into a folder unless `path` ends in .pdmodel or .pbtxt.

        Returns the program file's path.
        """
        return self._native.save(path)

    def __repr__(self) -> str:
        return f"<scull.Model from {list(self.feeds)} to {self.fetches}>"

    def _lod_levels(self) -> dict[str, int]:
        return {name: declared.lod_level for name, declared in self.feeds.items()}


def model_from_core(core: _core.Model) -> Model:
    model = object.__new__(Model)
    model._native = core
    return model


def load_model(path: Path, *, parameter_file: Path | None = None, require_parameters: bool = True) -> Model:
    """Reads the program file, its path without the extension, or the folder or tar archive that holds it.

    `parameter_file` names the weights, if Paddle would not give them that name. Without `require_parameters`,
    parameters that no file holds are left without values.
    """
    return model_from_core(_core.load_model(path, parameter_file or "", require_parameters))


def load_model_from_memory(
    program: bytes | bytearray | memoryview, *, parameters: bytes | bytearray | memoryview = b""
) -> Model:
    """Reads the contents of a program file, and of a combined parameter file or a safetensors file."""
    return model_from_core(_core.load_model_from_memory(_as_bytes(program), _as_bytes(parameters)))


def _as_bytes(data: bytes | bytearray | memoryview) -> bytes:
    return data if isinstance(data, bytes) else memoryview(data).tobytes()
