"""Builds a random program through Paddle 3's API, and runs and saves it."""

import json
import zlib
from pathlib import Path

import numpy as np
import paddle

from harness import assert_same

paddle.enable_static()

DRAWS = {}


def draws(function):
    """Registers a generator, which takes a Graph and yields values or lists of them."""
    DRAWS[function.__name__] = function
    return function


class Graph:
    def __init__(self, build, number=0):
        self.rng = np.random.default_rng([zlib.crc32(build.__name__.encode()), number])
        self.float = ("float32", "float64")[number % 2]
        self.is_computing = number % 4 in (1, 2)
        self.feeds, self.inputs, self.outputs, self.lines = {}, [], [], []
        self.program, self.startup = paddle.static.Program(), paddle.static.Program()
        self.scope = paddle.static.Scope()
        paddle.seed(number)
        with paddle.static.program_guard(self.program, self.startup):
            steps = build(self)
            for step in steps:
                for value in paddle.utils.flatten(step):
                    self.outputs.append(value)
                    self.lines.append(f"{Path(build.__code__.co_filename).name}:{steps.gi_frame.f_lineno}")

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def flag(self):
        return self.pick(False, True)

    def int(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def real(self, low, high):
        """One that float32 holds exactly."""
        return float(np.float32(self.rng.uniform(low, high)))

    def shape(self, rank):
        return [self.int(2, 5) for _ in range(rank)]

    def feed(self, values, dtype=None, open_axes=(), lod=None):
        name, values = f"x{len(self.inputs)}", np.array(values, dtype)
        self.feeds[name] = values
        if lod is not None:
            self.feeds[f"{name}.lod0"] = np.array(lod)
        shape = [-1 if axis in open_axes else size for axis, size in enumerate(values.shape)]
        self.inputs.append(paddle.static.data(name, shape, values.dtype.name))
        return self.inputs[-1]

    def floats(self, shape, low=-3, high=3, dtype=None, **options):
        return self.feed(self.rng.uniform(low, high, shape), dtype or self.float, **options)

    def ints(self, shape, low=-9, high=9, dtype=None):
        return self.feed(self.rng.integers(low, high + 1, shape), dtype or self.pick("int32", "int64"))

    def bools(self, shape):
        return self.feed(self.rng.random(shape) < 0.5)

    def setting(self, value, dtype="int64"):
        """A mutable attribute: the value itself, or in half of the draws a tensor that holds it."""
        return self.feed(value, dtype) if self.is_computing else value

    def entries(self, values):
        """The same for a list, which may also have tensors among its entries."""
        if self.flag():
            return self.setting(values)
        return [self.setting(value) if self.flag() else value for value in values]

    def _fed(self, name):
        if f"{name}.lod0" not in self.feeds:
            return self.feeds[name].copy()  # An op may overwrite it.
        tensor = paddle.base.core.DenseTensor()
        tensor.set(self.feeds[name], paddle.CPUPlace())
        tensor.set_lod([self.feeds[f"{name}.lod0"].tolist()])
        return tensor

    def save(self, prefix="model"):
        executor = paddle.static.Executor(paddle.CPUPlace())
        with paddle.static.scope_guard(self.scope):
            executor.run(self.startup)
            paddle.static.save_inference_model(
                f"./{prefix}", self.inputs, self.outputs, executor, program=self.program
            )
        return Path(f"{prefix}.json")

    def run(self, prefix="model"):
        """What Paddle computes from the saved files."""
        executor = paddle.static.Executor(paddle.CPUPlace())
        with paddle.static.scope_guard(paddle.static.Scope()):
            program, names, fetches = paddle.static.load_inference_model(f"./{prefix}", executor)
            feeds = {name: self._fed(name) for name in names}
            return [np.array(x) for x in executor.run(program, feeds, fetches, return_numpy=False)]

    def check(self, got, want):
        """Compares lists of outputs, and names the line of each draw that differs."""
        differences = []
        for line, ours, theirs in zip(self.lines, got, want, strict=True):
            # Paddle 2.6 has 32 bits for an attribute, so float64 results need not be closer than that.
            tolerance = 1e-6 if theirs.dtype == np.float64 else 1e-4
            try:
                assert_same({line: ours}, {line: theirs}, tolerance, tolerance)
            except AssertionError as error:
                differences.append(str(error))
        assert not differences, "\n".join(differences)


def op_names(file):
    """Those of a saved program, without their dialects."""
    names = set()
    json.loads(file.read_text(), object_hook=lambda item: names.add(item["#"][2:]) if "I" in item else item)
    return names
