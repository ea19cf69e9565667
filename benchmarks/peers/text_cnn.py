"""A text classifier with random weights and inputs, built and saved by Paddle."""

from pathlib import Path
from typing import Any

import numpy as np
import paddle
from paddle import static

from . import Workload
from .feeds import random_offsets, save_arrays


def normal_weights(deviation: float) -> Any:
    return paddle.ParamAttr(initializer=paddle.nn.initializer.Normal(std=deviation))


def classify(words: Any, workload: Workload) -> list[Any]:
    """The probabilities of the classes, and their ranking."""
    table_shape = [workload["vocabulary"], workload["embedding"]]
    embedded = static.nn.embedding(words, table_shape, param_attr=normal_weights(1))
    features = []
    for context in workload["contexts"]:
        responses = static.nn.sequence_conv(
            embedded, workload["filters"], context, bias_attr=normal_weights(0.1), act="relu"
        )
        features.append(static.nn.sequence_pool(responses, "max"))
    scores = static.nn.fc(paddle.concat(features, axis=1), workload["classes"], bias_attr=normal_weights(0.1))
    probabilities = paddle.nn.functional.softmax(scores)
    return [probabilities, paddle.argsort(probabilities, descending=True)]


def write_case(workload: Workload, case: str) -> None:
    paddle.enable_static()
    paddle.seed(1)
    program, startup = static.Program(), static.Program()
    with static.program_guard(program, startup), static.scope_guard(static.Scope()):
        words = static.data("words", [-1], "int64", lod_level=1)
        outputs = classify(words, workload)
        executor = static.Executor(paddle.CPUPlace())
        executor.run(startup)
        static.save_inference_model(str(Path(case, "model")), [words], outputs, executor, program=program)

    rng = np.random.default_rng(0)
    offsets = random_offsets(rng, workload["sequences"], workload["length"])
    ids = rng.integers(0, workload["vocabulary"], offsets[-1])
    save_arrays(Path(case, "inputs.npz"), {"words": ids, "words.lod0": offsets})
