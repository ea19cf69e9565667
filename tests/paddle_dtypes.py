"""Compares the dtypes of the installed Paddle's CPU kernels with those of scull's."""

import re

from paddle.base import core

from harness import report

NAMES = {"float": "float32", "double": "float64", "int": "int32"}
HALVES = {"float16", "bfloat16"}

LEFT_OUT = {
    "beam_search": {"int32", "int64"},  # As scores.
    "beam_search_decode": {"int32", "int64"},
    "bincount": {"float32", "float64"},  # Paddle lists the dtypes of the weights, which scull takes.
    "copysign": {"bool"},
    "interp_antialias": {"uint8"},
    "roi_align": {"int32"},
    "roi_pool": {"int32"},
}


def real_dtypes_of_paddle():
    """By op type. Those that only oneDNN takes do not count."""
    dtypes = {}
    for op_type, kernels in core._get_all_register_op_kernels().items():
        plain = [key for key in kernels if "Place(cpu)" in key and "PLAIN" in key and "ONEDNN" not in key]
        names = {re.search(r"data_type\[(?:.*?::)*(.*?)(?:_t)?\]", key)[1] for key in plain}
        dtypes[op_type] = {NAMES.get(name, name) for name in names if not re.search("complex|float8", name)}
    return dtypes


def assert_all_are_taken():
    theirs, lacking = real_dtypes_of_paddle(), set()
    assert {"float32", "int16", "int64"} <= theirs["elementwise_add"]
    for op_type, schema in report("ops").items():
        ours = set(schema["dtypes"])
        if "any" not in ours and not op_type.endswith("_grad"):
            ours |= LEFT_OUT.get(op_type, set())
            ours |= HALVES if "float32" in ours else set()
            lacking |= {(op_type, dtype) for dtype in theirs.get(op_type, set()) - ours}
    assert lacking == set()
