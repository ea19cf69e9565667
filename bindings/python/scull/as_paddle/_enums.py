"""Paddle's enumerations, with its numbers."""

import enum


class Named(enum.IntEnum):
    __str__ = enum.Enum.__str__


class DataType(Named):
    """Each name is a dtype's, in capitals."""

    FLOAT32 = 0
    INT64 = 1
    INT32 = 2
    UINT8 = 3
    INT8 = 4
    FLOAT16 = 5
    BOOL = 6
    FLOAT64 = 7
    BFLOAT16 = 8


class PlaceType(Named):
    UNK = -1
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM = 4


class PrecisionType(Named):
    Float32 = 0
    Int8 = 1
    Half = 2
    Bfloat16 = 3
