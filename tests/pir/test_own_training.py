"""JSON programs with their own gradient and optimizer ops train as they do in Paddle."""

import json
from pathlib import Path

import numpy as np
import paddle
import pytest
from paddle import optimizer

from harness import scull

OPTIMIZERS = {
    "sgd": lambda: optimizer.SGD(0.1),
    "momentum": lambda: optimizer.Momentum(0.1, weight_decay=0.01),
    "adagrad": lambda: optimizer.Adagrad(0.1),
    "adadelta": lambda: optimizer.Adadelta(1.0),
    "adam": lambda: optimizer.Adam(0.01, grad_clip=paddle.nn.ClipGradByGlobalNorm(0.5)),
    "adamw": lambda: optimizer.AdamW(0.01, weight_decay=0.1),
}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_the_losses_are_paddles(name):
    paddle.enable_static()
    rng = np.random.default_rng(0)
    data = {"x": rng.standard_normal((6, 4), "float32"), "y": rng.standard_normal((6, 2), "float32")}
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup), paddle.static.scope_guard(paddle.static.Scope()):
        x, y = (paddle.static.data(key, [-1, data[key].shape[1]]) for key in data)
        weights = [
            paddle.nn.initializer.Assign(rng.standard_normal(shape, "float32")) for shape in ((4, 3), (3, 2))
        ]
        hidden = paddle.tanh(paddle.nn.Linear(4, 3, weights[0])(x))
        loss = paddle.mean(paddle.square(paddle.nn.Linear(3, 2, weights[1])(hidden) - y))
        OPTIMIZERS[name]().minimize(loss)
        paddle._C_ops.fetch(loss, "loss", 0)
        for program, file in (main, "main.json"), (startup, "startup.json"):
            paddle.core.serialize_pir_program(program, f"./{file}")
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        want = [float(executor.run(main, data, [loss])[0]) for _ in range(5)]
    np.savez("data.npz", **data)
    scull(
        "train",
        "main.json",
        "--startup=startup.json",
        "--data=data.npz",
        "--loss=loss",
        "--epochs=5",
        "--log=log",
        "--out=out",
    )
    assert [json.loads(line)["loss"] for line in Path("log").read_text().splitlines()] == pytest.approx(
        want, 1e-4
    )
