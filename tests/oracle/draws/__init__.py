"""One function for each op type, which adds that op to a Graph with random shapes and attributes.

Each family has a module here. The functions take the graph and a dtype. They keep clear of the corners where
Paddle 2.6.2 fails or is wrong; the stored cases cover those.
"""

import functools
import importlib
import pkgutil
from collections.abc import Callable
from typing import NamedTuple

from paddle.base.framework import convert_np_dtype_to_dtype_

FLOATS = ("float32", "float64")
NUMBERS = (*FLOATS, "int32", "int64")
# For `gradient`: scull derives that of all inputs, and neither runs the other's grad ops. Some of Paddle's
# crash unless every input wants a gradient.
DERIVED = "derived"
SOURCES = ("attribute", "tensor", "entries")


class Draw(NamedTuple):
    op_type: str
    build: Callable
    dtypes: tuple[str, ...]
    has_gradient: bool | str


DRAWS = {}
REFUSALS = {}


def draws(*dtypes, gradient=True, name=None, **variants):
    """Registers a function under its name or `name`, or once for each value of its one further argument."""

    def register(function):
        op_type = name or function.__name__.rstrip("_")
        if not variants:
            DRAWS[op_type] = Draw(op_type, function, dtypes, gradient)
        for argument, values in variants.items():
            for value in values:
                build = functools.partial(function, **{argument: value})
                DRAWS[f"{op_type}.{value}"] = Draw(op_type, build, dtypes, gradient)
        return function

    return register


def refusals(function):
    """Registers a function of a graph, which adds an op that is wrong in one of several ways."""
    REFUSALS[function.__name__] = function
    return function


def dtype_code(dtype):
    return int(convert_np_dtype_to_dtype_(dtype))


def with_ones(g, shape):
    """A shape that broadcasts to the given one."""
    return [g.pick(size, size, 1) for size in shape]


def spell_list(g, source, values, attribute, whole, entries):
    """The inputs and attributes that give a list as an attribute, as one tensor, or as one for each entry."""
    if source == "attribute":
        return {}, {attribute: values}
    inputs = {whole: g.setting(values)} if source == "tensor" else {entries: [g.setting(v) for v in values]}
    return inputs, {}


for family in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{family.name}")
