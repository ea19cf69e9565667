"""Chains of tiny ops, in no runtime's terms. Each starts from the feed x, and no step can be pruned."""

from typing import NamedTuple

from . import Workload

SCALE = 1.001


class Step(NamedTuple):
    op: str
    inputs: list[str]
    output: str


def relu_and_scale(length: int) -> list[Step]:
    names = ["x", *(f"y{i}" for i in range(length))]
    return [Step("scale" if i % 2 else "relu", [names[i]], names[i + 1]) for i in range(length)]


def add_and_concat(length: int) -> list[Step]:
    """Each concat is added to a total, since a concat of concats would not stay tiny."""
    if length % 3 != 1:
        raise ValueError(f"this chain is one op and then threes, which cannot make {length}")
    steps = [Step("concat", ["x", "x"], "total")]
    half, total = "x", "total"
    for i in range(length // 3):
        steps += [
            Step("add", [half, "x"], f"half{i}"),
            Step("concat", [f"half{i}", "x"], f"whole{i}"),
            Step("add", [total, f"whole{i}"], f"total{i}"),
        ]
        half, total = f"half{i}", f"total{i}"
    return steps


def steps_of(workload: Workload) -> list[Step]:
    chains = {"relu_and_scale": relu_and_scale, "add_and_concat": add_and_concat}
    return chains[workload["chain"]](workload["ops"])
