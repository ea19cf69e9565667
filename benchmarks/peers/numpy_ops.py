"""The operator workloads that NumPy has a call for."""

import numpy as np

from . import Forms, Workload
from .feeds import load_feeds


def forms(workload: Workload, case: str, threads: int) -> Forms:
    del threads  # These calls use one.
    if workload.get("grad"):
        return
    feeds = load_feeds(case)
    match workload["op"]:
        case "concat":
            parts, axis = list(feeds.values()), workload["axis"]
            out = np.concatenate(parts, axis)
            yield lambda: np.concatenate(parts, axis, out=out)
        case "expand_v2":
            x = feeds["x"]
            out = np.empty(workload["target"], x.dtype)
            yield lambda: np.copyto(out, x)
        case "argsort":  # The vectorized sort. It is not stable, which spares it work.
            x, axis = feeds["x"], workload["axis"]
            yield lambda: np.take_along_axis(x, np.argsort(x, axis), axis)
