"""The losses beside cross entropy."""

import numpy as np

from draws import FLOATS, draws, refusals


def fractions(g, shape, dtype, low=0.02):
    return g.feed(np.asarray(g.rng.uniform(low, 0.98, shape), dtype))


def constant(variable):
    variable.stop_gradient = True
    return variable


@draws(*FLOATS)
def bce_loss(g, dtype):
    shape = g.shape(1, 3)
    x = fractions(g, shape, dtype)
    if dtype == "float32":  # In float64, the floor of the gradient's divisor shows that it is a float32.
        g.feeds[x.name].flat[0] = g.pick(0, 1)
    g.op("bce_loss", {"X": x, "Label": constant(fractions(g, shape, dtype))})


@draws("float32")
def log_loss(g, dtype):
    shape = [g.size(), 1]
    inputs = {"Predicted": fractions(g, shape, dtype), "Labels": constant(fractions(g, shape, dtype))}
    g.op("log_loss", inputs, ["Loss"], epsilon=g.pick(1e-4, 0.125))


@draws(*FLOATS)
def huber_loss(g, dtype):
    shape = g.shape(1, 3)
    inputs = {slot: g.tensor(shape, dtype, levels=0) for slot in "XY"}
    g.op("huber_loss", inputs, ["Out", "Residual"], delta=g.pick(0.25, 1.0))


@draws(*FLOATS, reduction=("none", "sum", "mean", "batchmean"))
def kldiv_loss(g, dtype, reduction):
    shape = g.shape(1, 3)
    inputs = {"X": g.tensor(shape, dtype, 0), "Target": constant(fractions(g, shape, dtype, low=-0.3))}
    g.op("kldiv_loss", inputs, ["Loss"], reduction=reduction)


@draws(*FLOATS, reduction=("none", "sum", "mean"))
def nll_loss(g, dtype, reduction):
    shape = g.pick(g.shape(2, 2), g.shape(4, 4))
    labels, ignored = g.rng.integers(0, shape[1], [shape[0], *shape[2:]]), g.pick(-100, shape[1])
    # In a sum or a mean, Paddle writes beyond its result for each ignored label but the first.
    labels.flat[g.integer(0, labels.size - 1) if reduction == "none" else 0] = ignored
    inputs = {"X": g.tensor(shape, dtype, levels=0), "Label": g.feed(labels)}
    if g.coin():
        inputs["Weight"] = constant(fractions(g, shape[1:2], dtype))
    g.op("nll_loss", inputs, ["Out", "Total_weight"], ignore_index=ignored, reduction=reduction)


@draws(*FLOATS)
def label_smooth(g, dtype):
    # Paddle divides by the number of classes in float32.
    classes = g.pick(1, 4, 32) if dtype == "float64" else g.size()
    inputs = {"X": g.tensor([*g.shape(1, 2), classes], dtype)}
    if g.coin():
        inputs["PriorDist"] = constant(fractions(g, [1, classes], dtype))
    g.op("label_smooth", inputs, epsilon=g.pick(0.0, 0.125))


@refusals
def label_that_names_no_class(g):
    inputs = {"X": g.tensor([2, 3], "float32", levels=0), "Label": g.feed(np.array([0, g.pick(-1, 3)]))}
    g.op("nll_loss", inputs, ["Out", "Total_weight"])


@refusals
def labels_of_another_shape(g):
    op_type, slot, output = g.pick(("bce_loss", "Label", "Out"), ("kldiv_loss", "Target", "Loss"))
    g.op(op_type, {"X": fractions(g, [2, 3], "float32"), slot: fractions(g, [2, 1], "float32")}, [output])
