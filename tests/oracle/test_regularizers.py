"""The gradients that Paddle's `minimize` hands to the optimizer, after weight decay and clipping."""

import numpy as np
import paddle
import pytest

from graph import Graph, paddle_run
from harness import assert_same, run

OPTIONS = {
    "l1": {"weight_decay": paddle.regularizer.L1Decay(0.1)},
    "l2": {"weight_decay": paddle.regularizer.L2Decay(0.1)},
    "global_norm": {"grad_clip": paddle.nn.ClipGradByGlobalNorm(0.05)},
    "norm": {"grad_clip": paddle.nn.ClipGradByNorm(0.05)},
    "value": {"grad_clip": paddle.nn.ClipGradByValue(0.02)},
}


# Paddle aborts when it clips a sparse gradient by value.
@pytest.mark.parametrize(
    ("option", "sparse"),
    [(option, False) for option in OPTIONS] + [(option, True) for option in OPTIONS if option != "value"],
)
def test_gradients_reach_the_optimizer_as_in_paddle(option, sparse):
    g, startup = Graph(1), paddle.static.Program()
    with paddle.static.program_guard(g.program, startup):
        embedded = paddle.nn.Embedding(10, 4, sparse=sparse)(g.feed(np.array([1, 7, 1, 3])))
        loss = paddle.nn.functional.cross_entropy(
            paddle.nn.Linear(4, 3)(embedded), g.feed(np.array([0, 2, 1, 1]))
        )
        paddle.optimizer.SGD(0.1, **OPTIONS[option]).minimize(loss)

    # Each step becomes the sum of the parameter and its gradient, which is dense in Paddle too.
    block, terms = g.program.global_block(), []
    while block.ops[-1].type == "sgd":
        terms.append([block.var(block.ops[-1].input(slot)[0]) for slot in ("Param", "Grad")])
        block._remove_op(len(block.ops) - 1)
    parameters, scope = [parameter for parameter, _ in terms], paddle.base.core.Scope()
    with paddle.static.scope_guard(scope):
        executor = paddle.static.Executor(paddle.CPUPlace())
        executor.run(startup)
        paddle.static.save_vars(executor, ".", g.program, parameters, filename="model.pdiparams")
    for variable in block.vars.values():
        variable.persistable = any(
            variable is parameter for parameter in parameters
        )  # Not the learning rate.
    fetches = [g.op("sum", {"X": pair}).name for pair in terms]
    assert len(fetches) == 3
    want = paddle_run(g.program, g.feeds, fetches, scope)
    assert_same(run(g.save(fetches, "model.pdmodel"), g.feeds), want, 1e-5, 1e-6)
