from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, pairwise
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scull import _core, _dlpack
from scull._arguments import Device, choose


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...


TensorLike: TypeAlias = "ArrayLike | SupportsDLPack | Sequence[TensorLike]"
Lod: TypeAlias = Sequence[Sequence[int] | NDArray[np.integer[Any]]]


@dataclass(frozen=True)
class TensorType:
    """What a model declares of a variable. A size of -1 may differ from run to run."""

    dtype: str
    shape: tuple[int, ...]
    lod_level: int = field(default=0, kw_only=True)


class Tensor:
    """A row-major array, whose rows may be grouped into sequences.

    It shares the memory of an array or a DLPack tensor that is contiguous, aligned and in the machine's
    byte order, and copies anything else. A list of arrays is joined, and becomes its sequences.
    `lod` gives the sequences as levels of offsets instead: [[0, 3, 7]] stands for rows 0-2 and 3-6.
    """

    _native: _core.Tensor
    _read_only: bool

    def __init__(self, data: TensorLike, *, lod: Lod | None = None) -> None:
        tensor = as_tensor(data)
        self._native = tensor._native if lod is None else tensor._native.with_lod(_list_offsets(lod))
        self._read_only = tensor._read_only

    @property
    def dtype(self) -> str:
        """NumPy's name for the elements' type, or "bfloat16"."""
        return self._native.dtype.name

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._native.shape)

    @property
    def lod(self) -> list[list[int]]:
        """The levels of offsets, outermost first. It is empty if there are no sequences."""
        return self._native.lod

    @property
    def device(self) -> str:
        return self._native.device.name

    def to(self, device: Device) -> Tensor:
        """The tensor itself if it lies on that device, or else a copy there."""
        return (
            self if device == self.device else from_core(self._native.copy_to(choose(_core.Device, device)))
        )

    def numpy(self) -> NDArray[Any]:
        """An array that shares the tensor's memory, and keeps it alive."""
        return np.asarray(self)

    def sequences(self) -> list[Any]:
        """An array for each sequence, without copying. Outer levels of the LoD become lists of lists."""
        if not (levels := self.lod):
            raise ValueError(f"{self!r} has no sequences")
        parts: Any = self.numpy()
        for offsets in reversed(levels):
            parts = [parts[begin:end] for begin, end in pairwise(offsets)]
        return list(parts)

    @property
    def __array_interface__(self) -> dict[str, object]:
        if self.device != "cpu":
            raise TypeError(f"NumPy cannot read {self!r}; call its to('cpu') first")
        if self.dtype == "bfloat16":
            raise TypeError("NumPy has no bfloat16; hand the tensor over by DLPack")
        data = (self._native.address, self._read_only)
        return {"version": 3, "data": data, "shape": self.shape, "typestr": np.dtype(self.dtype).str}

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return _dlpack.make_capsule(self._native, self._read_only, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.devices()[self._native.device]

    def __bool__(self) -> bool:
        return bool(self.to("cpu").numpy())

    def __float__(self) -> float:
        return float(self.to("cpu").numpy().item())

    def __reduce__(self) -> tuple[object, ...]:
        return partial(Tensor, lod=self.lod), (self.numpy(),)

    def __repr__(self) -> str:
        return f"<scull.Tensor {self._native} on {self.device}>"


def from_core(core: _core.Tensor, *, read_only: bool = False) -> Tensor:
    tensor = object.__new__(Tensor)
    tensor._native, tensor._read_only = core, read_only
    return tensor


def type_from_core(dtype: str, shape: Sequence[int], lod_level: int) -> TensorType:
    return TensorType(dtype, tuple(shape), lod_level=lod_level)


def as_tensor(data: Any, lod_level: int = 0) -> Tensor:
    """With a `lod_level`, that many outer levels of a list are sequences, even if it holds no arrays."""
    if isinstance(data, Tensor):
        return data
    if isinstance(data, list | tuple) and (levels := _count_levels_above_arrays(data) or lod_level):
        return _join_sequences(data, levels)
    if _is_foreign(data):
        data = _dlpack.ask_for_capsule(data)
    if type(data).__name__ == "PyCapsule":
        core, read_only = _core.borrow(data)
        return from_core(core, read_only=read_only)
    array = np.asarray(data)
    if array.dtype.kind not in "biufc" or array.dtype.char in "gG":
        raise TypeError(f"a tensor cannot hold elements of type {array.dtype}")
    if not (array.flags.c_contiguous and array.flags.aligned and array.dtype.isnative):
        array = np.array(array, array.dtype.newbyteorder("="), order="C")
    return from_core(_core.borrow(array)[0], read_only=not array.flags.writeable)


def _is_foreign(data: object) -> bool:
    return not isinstance(data, np.ndarray) and hasattr(data, "__dlpack__")


def _list_offsets(lod: Lod) -> list[list[int]]:
    levels = [np.asarray(offsets) for offsets in lod]
    if any(offsets.ndim != 1 or offsets.dtype.kind not in "iu" for offsets in levels):
        raise TypeError("a LoD is a list of levels, and each level a list of integers, as in [[0, 3, 7]]")
    return [offsets.astype(np.int64).tolist() for offsets in levels]


def _count_levels_above_arrays(items: Sequence[Any]) -> int:
    for item in items:
        if not isinstance(item, list | tuple):
            return 1 if len(getattr(item, "shape", ())) > 0 else 0
        if levels := _count_levels_above_arrays(item):
            return levels + 1
    return 0


def _join_sequences(items: Sequence[Any], levels: int) -> Tensor:
    lod = []
    for _ in range(levels - 1):
        groups = [group if isinstance(group, list | tuple) else _rows_of(group) for group in items]
        lod.append([0, *accumulate(map(len, groups))])
        items = [item for group in groups for item in group]
    sequences = [_rows_of(item) for item in items]
    lod.append([0, *accumulate(map(len, sequences))])
    # An empty list says nothing of the rows' shape and dtype.
    telling = [rows for rows in sequences if len(rows) > 0] or sequences[:1] or [np.empty(0)]
    return Tensor(np.concatenate(telling), lod=lod)


def _rows_of(sequence: Any) -> NDArray[Any]:
    if isinstance(sequence, Tensor) and sequence.lod:
        raise ValueError("a tensor in a ragged batch has sequences of its own; pass its sequences() instead")
    rows = np.asarray(as_tensor(sequence) if _is_foreign(sequence) else sequence)
    if rows.ndim == 0:
        raise ValueError("a ragged batch is a list of sequences, but this one holds a single number")
    return rows
