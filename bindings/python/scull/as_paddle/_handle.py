from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import scull
from scull.as_paddle._enums import DataType
from scull.as_paddle._errors import Error


class Tensor:
    """A handle on a predictor's input or output. Its elements and LoD stay until they are set again."""

    def __init__(self, name: str, dtype: str = "float32") -> None:
        self._name = name
        self._dtype = dtype
        self._elements: NDArray[Any] | None = None
        self._shape: list[int] = [0]
        self._lod: list[list[int]] = []

    def reshape(self, shape: Sequence[int]) -> None:
        self._shape = [operator.index(size) for size in shape]

    def copy_from_cpu(self, data: NDArray[Any]) -> None:
        if not isinstance(data, np.ndarray):
            raise TypeError(f"'{self._name}' takes a NumPy array, not a {type(data).__name__}")
        self._share(np.array(data, order="C"))

    def share_external_data(self, data: Any) -> None:
        """Takes a Paddle tensor, any other DLPack tensor or an array, and uses its memory if it can."""
        data = data.detach() if hasattr(data, "detach") else data  # DLPack refuses one that wants a gradient.
        self._share(data if hasattr(data, "__dlpack__") else np.asarray(data))
        if isinstance(data, scull.Tensor):
            self._lod = data.lod

    def copy_to_cpu(self) -> NDArray[Any]:
        return self._array().copy()

    def set_lod(self, lod: Sequence[Sequence[int]]) -> None:
        self._lod = [[operator.index(offset) for offset in level] for level in lod]

    def lod(self) -> list[list[int]]:
        return [list(level) for level in self._lod]

    def shape(self) -> list[int]:
        return list(self._shape)

    def type(self) -> DataType:
        if self._dtype.upper() not in DataType.__members__:
            raise Error(f"'{self._name}' holds {self._dtype}, which is no DataType of Paddle's")
        return DataType[self._dtype.upper()]

    def _share(self, data: Any) -> None:
        tensor = scull.Tensor(data).to("cpu")
        self._elements, self._dtype, self._shape = tensor.numpy(), tensor.dtype, list(tensor.shape)

    def _array(self) -> NDArray[Any]:
        if self._elements is None:
            raise Error(
                f"'{self._name}' has no value: an input gets it from copy_from_cpu, an output from run"
            )
        if math.prod(self._shape) != self._elements.size or min(self._shape, default=0) < 0:
            raise Error(
                f"'{self._name}' was reshaped to {self._shape}, but was given {list(self._elements.shape)}"
            )
        return self._elements.reshape(self._shape)

    def _feed(self) -> dict[str, object]:
        offsets = {f"{self._name}.lod{depth}": level for depth, level in enumerate(self._lod)}
        return {self._name: self._array(), **offsets}
