"""The operator workloads as one-op Paddle programs."""

import numpy as np
import paddle

from . import Forms, Workload
from .feeds import load_feeds, operator_feeds
from .ops import least_work, timed_op
from .paddle_programs import ResidentProgram, compute, save_case


def write_case(workload: Workload, case: str) -> dict[str, int]:
    op, feeds = timed_op(workload), operator_feeds(workload)
    outputs = compute([op], feeds)
    if op.type == "argsort":  # Paddle leaves the order of ties open; scull's is stable.
        outputs["i"] = np.argsort(feeds["x"], workload["axis"], kind="stable")
    save_case(case, [op], feeds, outputs)
    return least_work(workload, feeds, outputs)


def forms(workload: Workload, case: str, threads: int) -> Forms:
    paddle.base.core.set_num_threads(threads)
    yield ResidentProgram([timed_op(workload)], load_feeds(case)).run
