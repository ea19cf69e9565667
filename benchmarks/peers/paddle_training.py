"""Kim's text CNN in Paddle's static graph: writes it, with made-up sentences, and trains it."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import static
from paddle.static.io import append_fetch_ops, prepend_feed_ops

from . import Arrays, Workload
from .feeds import random_offsets, save_arrays
from .trainers import Step, read_batches

paddle.enable_static()


def build_network(workload: Workload) -> list[Any]:
    """The loss and the accuracy."""
    words = static.data("words", [-1], "int64", lod_level=1)
    label = static.data("label", [-1, 1], "int64")
    uniform = paddle.ParamAttr(initializer=paddle.nn.initializer.Uniform(-0.05, 0.05))
    embedded = static.nn.embedding(words, [workload["vocabulary"], workload["embedding"]], param_attr=uniform)
    features = []
    for context in workload["contexts"]:
        responses = static.nn.sequence_conv(embedded, workload["filters"], context, act="relu")
        features.append(static.nn.sequence_pool(responses, "max"))
    kept = paddle.nn.functional.dropout(paddle.concat(features, axis=1), workload["dropout"])
    scores = static.nn.fc(kept, workload["classes"])
    return [paddle.nn.functional.cross_entropy(scores, label), static.accuracy(scores, label)]


def made_up_sentences(workload: Workload) -> Arrays:
    """Words follow Zipf's law. Only the first tells the class, so that there is something to learn."""
    rng = np.random.default_rng(0)
    offsets = random_offsets(rng, workload["examples"], workload["length"], workload["length_sigma"])
    frequencies = 1 / np.arange(1, workload["vocabulary"] + 1)
    ranks = rng.choice(len(frequencies), offsets[-1], p=frequencies / frequencies.sum())
    labels = rng.integers(0, workload["classes"], len(offsets) - 1)
    ranks[offsets[:-1]] = len(frequencies) - 1 - labels
    return {
        "words": rng.permutation(len(frequencies))[ranks],
        "words.lod0": offsets,
        "label": labels[:, None],
    }


def write_case(workload: Workload, case: str) -> None:
    program, startup = static.Program(), static.Program()
    with static.program_guard(program, startup):
        for result, name in zip(build_network(workload), ["loss", "accuracy"], strict=True):
            program.global_block()._rename_var(result.name, name)
    prepend_feed_ops(program, ["words", "label"])
    append_fetch_ops(program, ["loss", "accuracy"])
    Path(case, "model.pdmodel").write_bytes(program.desc.serialize_to_string())
    Path(case, "startup.pdmodel").write_bytes(startup.desc.serialize_to_string())
    save_arrays(Path(case, "train.npz"), made_up_sentences(workload))


def read_program(case: str, name: str) -> Any:
    return static.deserialize_program(Path(case, f"{name}.pdmodel").read_bytes())


def parameter_sizes(case: str) -> list[int]:
    return sorted(math.prod(parameter.shape) for parameter in read_program(case, "model").all_parameters())


def steps(workload: Workload, case: str, threads: int) -> Iterator[Step]:
    # Otherwise the executor runs ops side by side on threads of its own, however few it is given.
    paddle.set_flags({"FLAGS_new_executor_serial_run": True})
    paddle.base.core.set_num_threads(threads)
    paddle.seed(1)
    program, startup = read_program(case, "model"), read_program(case, "startup")
    block = program.global_block()
    for index in reversed([i for i, op in enumerate(block.ops) if op.type in ("feed", "fetch")]):
        block._remove_op(index)
    with static.program_guard(program, startup):
        paddle.optimizer.Adam(workload["learning_rate"]).minimize(block.var("loss"))
    executor = static.Executor(paddle.CPUPlace())
    executor.run(startup)

    def step(feeds: dict[str, Any]) -> float:
        return float(executor.run(program, feeds, ["loss"], use_program_cache=True)[0])

    for batch in read_batches(case, workload["batch"]):
        words = paddle.base.create_lod_tensor(batch.words, [np.diff(batch.offsets).tolist()], executor.place)
        yield partial(step, {"words": words, "label": batch.labels})
