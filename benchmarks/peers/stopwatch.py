"""Holds the forms of the current workload, and times them."""

import gc
import time

from . import Form, find_function

_forms: list[Form] = []


def clear() -> None:
    _forms.clear()
    gc.collect()


def prepare(forms: str, arguments: dict[str, object]) -> int:
    clear()
    _forms.extend(find_function(forms)(**arguments))
    return len(_forms)


def add(form: Form) -> None:
    _forms.append(form)


def keep_fastest(seconds: float, rounds: int) -> None:
    """Drops the other forms, so that later turns are short."""
    if len(_forms) > 1:
        times = [(time_form(form, seconds), i) for _ in range(rounds) for i, form in enumerate(_forms)]
        _forms[:] = [_forms[min(times)[1]]]


def fastest_us(seconds: float) -> float:
    return min(time_form(form, seconds) for form in _forms) * 1e6


def time_form(form: Form, seconds: float) -> float:
    """The first of two runs or more wakes the threads and fills the caches."""
    samples: list[float] = []
    end = time.perf_counter() + seconds
    while len(samples) < 2 or time.perf_counter() < end:
        start = time.perf_counter()
        form()
        samples.append(time.perf_counter() - start)
    return min(samples)
