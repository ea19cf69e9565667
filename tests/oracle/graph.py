"""Builds, saves and runs programs with Paddle. Tensors are keyed as in scull's .npz files."""

import itertools
from pathlib import Path
from unittest import mock

import numpy as np
import paddle
import paddle.inference
from paddle.base import core

paddle.enable_static()


def lod_of(arrays, name):
    keys = itertools.takewhile(arrays.__contains__, (f"{name}.lod{level}" for level in itertools.count()))
    return [arrays[key].tolist() for key in keys]


def keyed(name, array, lod):
    return {name: array} | {f"{name}.lod{i}": np.array(level, np.int64) for i, level in enumerate(lod)}


def paddle_run(program, feeds, fetches, scope=None, executor=None):
    tensors = {name: core.LoDTensor() for name in feeds if ".lod" not in name}
    for name, tensor in tensors.items():
        tensor.set(feeds[name], paddle.CPUPlace())
        tensor.set_lod(lod_of(feeds, name))
    executor = executor or paddle.static.Executor(paddle.CPUPlace())
    results = executor.run(program, tensors, fetches, scope=scope or core.Scope(), return_numpy=False)
    arrays = {}
    for name, result in zip(fetches, results, strict=True):
        arrays |= keyed(name, np.array(result), result.lod())
    return arrays


def load_in_paddle(prefix):
    scope = core.Scope()
    with paddle.static.scope_guard(scope):
        executor = paddle.static.Executor(paddle.CPUPlace())
        program, _, fetches = paddle.static.load_inference_model(str(prefix), executor)
    return program, scope, [variable.name for variable in fetches]


def through_executor(prefix, feeds):
    program, scope, fetches = load_in_paddle(prefix)
    return paddle_run(program, feeds, fetches, scope)


def through_predictor(prefix, feeds):
    config = paddle.inference.Config(f"{prefix}.pdmodel", f"{prefix}.pdiparams")
    config.disable_glog_info()
    config.delete_pass("is_test_pass")  # It would stop a max pool from noting what its gradient needs.
    predictor = paddle.inference.create_predictor(config)
    for name in predictor.get_input_names():
        predictor.get_input_handle(name).copy_from_cpu(feeds[name])
        predictor.get_input_handle(name).set_lod(lod_of(feeds, name))
    predictor.run()
    arrays = {}
    for name in predictor.get_output_names():
        handle = predictor.get_output_handle(name)
        arrays |= keyed(name, handle.copy_to_cpu(), handle.lod())
    return arrays


def save_program(program, feed_names, fetches, path):
    """Unlike save_inference_model, this keeps training mode, gradient ops and the fetches' names."""
    program = program.clone()
    paddle.static.io.prepend_feed_ops(program, feed_names)
    paddle.static.io.append_fetch_ops(program, fetches)
    Path(path).write_bytes(program.desc.serialize_to_string())
    return path


def append_unchecked(block, op_type, inputs, outputs, attrs):
    """Skips Paddle's shape inference, so that a wrong op can be saved."""
    with mock.patch.object(paddle.base.framework.Operator, "_has_kernel", return_value=False):
        block.append_op(type=op_type, inputs=inputs, outputs=outputs, attrs=attrs)


class Graph:
    """A Paddle program under construction, the values of its feeds, and the randomness that shapes both."""

    def __init__(self, seed, is_checked=True):
        self.is_checked = is_checked
        self.rng = np.random.default_rng(seed)
        self.program = paddle.static.Program()
        self.feeds = {}
        self.inputs = []
        self.outputs = []

    def integer(self, low, high):
        """From `low` to `high`, both included."""
        return int(self.rng.integers(low, high + 1))

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def coin(self):
        return self.pick(False, True)

    def size(self):
        """Mostly tiny, and now and then just past a few SIMD vectors."""
        return self.pick(1, 2, 3, 5, 8, self.integer(15, 70))

    def shape(self, low_rank, high_rank):
        sizes = [
            self.integer(1, 4) if axis else self.size() for axis in range(self.integer(low_rank, high_rank))
        ]
        return [int(size) for size in self.rng.permutation(sizes)]

    def axis(self, rank):
        return self.integer(-max(rank, 1), max(rank, 1) - 1)

    def lod(self, rows, levels):
        """Cuts rows into sequences at random, so that some are empty."""
        lod = []
        for _ in range(levels):
            cuts = self.rng.integers(0, rows + 1, self.integer(0, 4))
            lod.insert(0, [0, *sorted(cuts.tolist()), rows])
            rows = len(cuts) + 1
        return lod

    def values(self, shape, dtype):
        normal = self.rng.standard_normal(shape)
        kind = np.dtype(dtype).kind
        return np.asarray({"f": normal, "i": normal * 5, "u": abs(normal) * 5, "b": normal > 0}[kind], dtype)

    def feed(self, array, lod=(), declared=None):
        name, shape = f"x{len(self.inputs)}", array.shape if declared is None else declared
        variable = self.program.global_block().create_var(
            name=name, shape=shape, dtype=array.dtype, lod_level=len(lod), is_data=True
        )
        variable.stop_gradient = array.dtype.kind != "f"
        self.feeds |= keyed(name, array, lod)
        self.inputs.append(variable)
        return variable

    def tensor(self, shape, dtype, levels=None):
        """A random feed. Unless told otherwise, it may have a LoD."""
        if levels is None:
            levels = self.pick(0, 0, 1, 2) if shape else 0
        return self.feed(self.values(shape, dtype), self.lod(shape[0], levels) if levels else ())

    def setting(self, value, dtype="int32"):
        """A feed that overrides an attribute, and so has no gradient."""
        variable = self.feed(np.atleast_1d(value).astype(dtype))
        variable.stop_gradient = True
        return variable

    def op(self, op_type, inputs, outputs=("Out",), unchecked=(), **attrs):
        """Appends an op. Its `outputs` become the graph's, and the first of them is returned."""
        block = self.program.global_block()
        results = {
            slot: block.create_var(name=f"{slot.lower()}{len(block.ops)}") for slot in (*outputs, *unchecked)
        }
        if self.is_checked:
            block.append_op(type=op_type, inputs=inputs, outputs=results, attrs=attrs)
        else:
            append_unchecked(block, op_type, inputs, results, attrs)
        self.outputs = [results[slot] for slot in outputs]
        return self.outputs[0]

    def gradients(self, of, wrt, weights, lod):
        """Appends Paddle's backward pass from `weights`, the gradient of `of`. Returns the results' names."""
        with paddle.static.program_guard(self.program):
            gradients = paddle.static.gradients(of, wrt, self.feed(weights, lod, declared=of.shape))
        return [gradient.name for gradient in gradients]

    def run(self, fetches):
        return paddle_run(self.program, self.feeds, fetches)

    def save(self, fetches, path):
        return save_program(self.program, [variable.name for variable in self.inputs], fetches, path)
