import contextlib
from collections.abc import Iterator

import scull


class Error(scull.Error, RuntimeError, ValueError):
    """Clients catch the two built-in classes, which are those that Paddle raises."""


@contextlib.contextmanager
def catchable_as_paddles() -> Iterator[None]:
    try:
        yield
    except scull.Error as error:
        if isinstance(error, MemoryError):
            raise
        raise Error(*error.args) from None
