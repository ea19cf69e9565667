import numpy as np

from draws import FLOATS, draws


def update(g, op_type, dtype, moments=(), powers=(), **attrs):
    """Paddle's kernels expect each output to be the variable that it updates."""
    shape = g.shape(1, 2)
    state = {"Param": g.tensor(shape, dtype, levels=0)}
    state |= {slot: g.feed(abs(g.values(shape, dtype))) for slot in moments}
    state |= {slot: g.setting(g.rng.uniform(0.1, 0.9), dtype) for slot in powers}
    inputs = state | {"Grad": g.tensor(shape, dtype, levels=0), "LearningRate": g.setting(0.3, dtype)}
    inputs |= {slot: attrs.pop(slot) for slot in list(attrs) if slot[0].isupper()}
    outputs = {f"{slot}Out": variable for slot, variable in state.items()}
    g.program.global_block().append_op(type=op_type, inputs=inputs, outputs=outputs, attrs=attrs)
    g.outputs = list(state.values())


@draws(*FLOATS, gradient=False)
def sgd(g, dtype):
    update(g, "sgd", dtype)


@draws(*FLOATS, gradient=False, decay=("plain", "l2_decay"))
def momentum(g, dtype, decay):
    method = "" if decay == "plain" else decay
    attrs = {"use_nesterov": g.coin(), "regularization_method": method, "regularization_coeff": 0.1}
    update(g, "momentum", dtype, ["Velocity"], mu=g.rng.uniform(0.5, 1), **attrs)


@draws(*FLOATS, gradient=False)
def adagrad(g, dtype):
    update(g, "adagrad", dtype, ["Moment"], epsilon=g.pick(1e-6, 0.1))


@draws(*FLOATS, gradient=False)
def adadelta(g, dtype):
    moments = ["AvgSquaredGrad", "AvgSquaredUpdate"]
    update(g, "adadelta", dtype, moments, rho=g.rng.uniform(0.5, 1), epsilon=g.pick(1e-6, 0.1))


@draws(*FLOATS, gradient=False, setting=("attributes", "tensors", "skip"))
def adam(g, dtype, setting):
    attrs = {"beta1": 0.75, "beta2": 0.875, "epsilon": 0.125, "use_global_beta_pow": g.coin()}
    if setting == "tensors":
        attrs |= {slot: g.setting(0.5, dtype) for slot in ("Beta1Tensor", "Beta2Tensor", "EpsilonTensor")}
    if setting == "skip":
        attrs["SkipUpdate"] = g.feed(np.array([g.coin()]))
    update(g, "adam", dtype, ["Moment1", "Moment2"], ["Beta1Pow", "Beta2Pow"], **attrs)


@draws(*FLOATS, gradient=False)
def adamw(g, dtype):
    attrs = {
        "beta1": 0.75,
        "beta2": 0.875,
        "epsilon": 0.125,
        "coeff": 0.25,
        "with_decay": g.pick(True, True, False),
    }
    if g.coin():
        attrs["SkipUpdate"] = g.feed(np.array([g.coin()]))
    update(g, "adamw", dtype, ["Moment1", "Moment2"], ["Beta1Pow", "Beta2Pow"], **attrs)
