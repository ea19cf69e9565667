"""Tells whether two sets of outputs agree."""

import numpy as np

from . import Arrays

TOLERANCE = 1e-4  # Of a float tensor's largest magnitude. Integers must be equal.


def first_difference(got: Arrays, want: Arrays, tolerance: float = TOLERANCE) -> str | None:
    for name, wanted in want.items():
        if name not in got:
            return f"{name} is missing"
        actual = got[name]
        if (actual.dtype, actual.shape) != (wanted.dtype, wanted.shape):
            return f"{name} is {actual.dtype} {actual.shape}, not {wanted.dtype} {wanted.shape}"
        same = actual == wanted
        if wanted.dtype.kind == "f" and not same.all():
            same = np.abs(actual - wanted) <= tolerance * np.abs(wanted).max(initial=0)
        if not same.all():
            return f"{name} differs in {np.count_nonzero(~same)} of {same.size} elements"
    return None


def compare_files(got: str, want: str) -> str | None:
    return first_difference(dict(np.load(got)), dict(np.load(want)))
