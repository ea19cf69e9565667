"""The code that runs inside the peers' processes. Each module imports only the peer that it is named for.

A form is one way for a peer to do a workload. Each peer gets its best case: stock calls, inputs in place,
outputs preallocated where its API allows, and the fastest of its forms. Paths arrive as strings.
"""

import importlib
from collections.abc import Callable, Iterator
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]
Form = Callable[[], object]
Forms = Iterator[Form]
Workload = dict[str, Any]
Network = tuple[Form, Callable[[], list[Array]]]  # Runs a model once, and reads its outputs in order.


def find_function(dotted_name: str) -> Any:
    module, function = dotted_name.split(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), function)
