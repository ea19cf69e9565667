"""The members of `paddle.inference`."""

import numpy as np

import scull
from scull.as_paddle._config import Config
from scull.as_paddle._enums import DataType, PlaceType, PrecisionType
from scull.as_paddle._handle import Tensor
from scull.as_paddle._predictor import Predictor, PredictorPool
from scull.as_paddle._stand_in import VERSION
from scull.as_paddle._switches import InternalUtils, refused

__all__ = [
    "Config",
    "DataType",
    "InternalUtils",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "XpuConfig",
    "convert_to_mixed_precision",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_trt_compile_version",
    "get_trt_runtime_version",
    "get_version",
]


def create_predictor(config: Config) -> Predictor:
    return Predictor(config)


def get_version() -> str:
    return f"version: {VERSION}\nruntime: scull {scull.__version__}\n"


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    return 2 if dtype == DataType.BFLOAT16 else np.dtype(dtype.name.lower()).itemsize


def get_trt_compile_version() -> tuple[int, int, int]:
    """Zeros, as from a Paddle without TensorRT."""
    return 0, 0, 0


get_trt_runtime_version = get_trt_compile_version
XpuConfig = refused("run on an XPU")
convert_to_mixed_precision = refused("convert a model to another precision")
