"""Both sides of the DLPack protocol."""

import ctypes
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import scull
from samples import python

READ_ONLY, IS_COPIED = 1, 2


class Managed(ctypes.Structure):
    """DLManagedTensorVersioned."""

    _fields_ = (
        *[(name, ctypes.c_uint32) for name in ("major", "minor")],
        *[(name, ctypes.c_uint64) for name in ("manager", "deleter", "flags", "data")],
        *[(name, ctypes.c_int32) for name in ("device_type", "device_id", "ndim")],
        *[(name, ctypes.c_uint8) for name in ("code", "bits")],
        ("lanes", ctypes.c_uint16),
        *[(name, ctypes.c_uint64) for name in ("shape", "strides", "byte_offset")],
    )


def export(data, **options):
    """A versioned capsule, and a view of what it holds."""
    capsule = scull.Tensor(data).__dlpack__(max_version=(1, 0), **options)
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return capsule, Managed.from_address(address)


def frozen():
    return np.frombuffer(np.arange(6.0).tobytes())


def test_a_consumer_gets_the_kind_of_capsule_that_it_knows():
    tensor = scull.Tensor(np.ones(2))
    for version, name in {None: "dltensor", (0, 8): "dltensor", (1, 0): "dltensor_versioned"}.items():
        assert f'"{name}"' in repr(tensor.__dlpack__(max_version=version))


def test_the_flags_tell_of_read_only_and_copied_memory():
    for array, flags in [(np.ones(2), 0), (frozen(), READ_ONLY)]:
        _capsule, managed = export(array, copy=False, dl_device=(1, 0))
        assert (managed.major, managed.flags, managed.data) == (1, flags, array.ctypes.data)
        copy, managed = export(array, copy=True)
        assert (managed.flags, managed.data == array.ctypes.data) == (IS_COPIED, False)
        assert_array_equal(scull.Tensor(copy), array)


def test_a_read_only_producer_is_shared_and_stays_read_only():
    class Producer:
        __dlpack__ = scull.Tensor(frozen()).__dlpack__

    back = scull.Tensor(Producer()).numpy()
    assert (back.tolist(), back.flags.writeable) == (frozen().tolist(), False)


def test_a_byte_offset_counts_and_strides_may_be_null():
    array = np.arange(6.0).reshape(2, 3)
    capsule, managed = export(array)
    managed.data, managed.byte_offset, managed.strides = managed.data - 64, 64, 0
    back = scull.Tensor(capsule).numpy()
    assert (back.ctypes.data, back.tolist()) == (array.ctypes.data, array.tolist())


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("major", 2, r"DLPack 2\.\d+ is not supported"),
        ("lanes", 4, "64 bits and 4 lanes"),
        ("code", 3, "type 3 of 64 bits"),
        ("device_type", 10, "DLPack's type 10"),
    ],
)
def test_a_foreign_kind_of_tensor_is_refused_and_released(field, value, message):
    array = np.ones(2)
    alive = weakref.ref(array)
    capsule, managed = export(array)
    setattr(managed, field, value)
    with pytest.raises(scull.Error, match=message):
        scull.Tensor(capsule)
    del array, capsule
    assert alive() is None


def test_a_capsule_serves_once():
    capsule = np.ones(2).__dlpack__()
    scull.Tensor(capsule)
    with pytest.raises(ValueError, match="used already"):
        scull.Tensor(capsule)


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({}, BufferError, "read-only"),
        ({"stream": 1}, ValueError, "no streams"),
        ({"dl_device": (2, 1)}, BufferError, "scull's GPU"),
        ({"dl_device": (2, 0), "copy": False}, BufferError, "without a copy"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(options, kind, message):
    with pytest.raises(kind, match=message):
        scull.Tensor(frozen()).__dlpack__(**options)


def test_a_producer_on_the_gpu_gets_a_stream_and_a_consumer_may_ask_for_the_cpu():
    printed = python("""
        import numpy as np, scull
        on_gpu = scull.Tensor(np.arange(2.0)).to("cuda")
        class Producer:
            __dlpack_device__ = on_gpu.__dlpack_device__
            def __dlpack__(self, *, stream):
                print(stream > 2)
                return on_gpu.__dlpack__(stream=stream)
        back = scull.Tensor(scull.Tensor(Producer()).__dlpack__(dl_device=(1, 0)))
        print(back.device, back.numpy())
    """)
    assert printed == "True\ncpu [0. 1.]\n"
