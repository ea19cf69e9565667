"""Both sides of the array API's protocol for DLPack."""

from contextlib import suppress
from typing import Any

from scull import _core


def devices() -> dict[_core.Device, tuple[int, int]]:
    """As DLPack numbers them."""
    return {_core.Device.cpu: (1, 0), _core.Device.cuda: (2, _core.chosen_gpu())}


def ask_for_capsule(producer: Any) -> object:
    """Returns once the elements are complete."""
    if (
        not hasattr(producer, "__dlpack_device__")
        or producer.__dlpack_device__() != devices()[_core.Device.cuda]
    ):
        return _newest_capsule(producer)
    stream = _core.Stream()
    capsule = _newest_capsule(producer, stream=stream.address)
    stream.wait()
    return capsule


def _newest_capsule(producer: Any, **options: int) -> object:
    with suppress(TypeError):  # That is how a producer says that it knows no versions.
        return producer.__dlpack__(max_version=(1, 0), **options)
    return producer.__dlpack__(**options)


def make_capsule(
    tensor: _core.Tensor,
    read_only: bool,
    stream: object,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> object:
    """A tensor is always complete, so the consumer's stream has nothing to wait for."""
    device = tensor.device if dl_device is None else _find_device(dl_device)
    if device == _core.Device.cpu and stream is not None:
        raise ValueError(f"the CPU has no streams, so stream must be None, not {stream!r}")
    if device != tensor.device and copy is False:
        raise BufferError(f"a tensor on {tensor.device.name} cannot get to {device.name} without a copy")
    versioned = max_version is not None and max_version[0] >= 1
    if copy or device != tensor.device:
        return _core.lend(tensor.copy_to(device), versioned, False, True)
    if read_only and not versioned:
        raise BufferError("the tensor is read-only, which DLPack can tell only from version 1.0 on")
    return _core.lend(tensor, versioned, read_only, False)


def _find_device(dl_device: tuple[int, int]) -> _core.Device:
    for device, code in devices().items():
        if code == dl_device:
            return device
    raise BufferError(f"DLPack's device {dl_device} is neither the CPU nor scull's GPU")
