import numpy as np

from draws import FLOATS, draws


def distributions(g, shape, axis, dtype):
    weights = g.rng.uniform(0.1, 1, shape)
    return (weights / weights.sum(axis, keepdims=True)).astype(dtype)


def scores_and_labels(g, dtype, labels, any_axis=False, logits=False):
    shape = g.shape(2, 3)
    axis = g.axis(len(shape)) if any_axis else -1
    values = g.values(shape, dtype) * g.pick(1, 30) if logits else distributions(g, shape, axis, dtype)
    scores = g.feed(values, g.lod(shape[0], g.integer(0, 1) if axis % len(shape) else 0))
    if labels == "soft":
        label = g.feed(distributions(g, shape, axis, dtype))
        label.stop_gradient = True
    else:
        classes, shape[axis] = shape[axis], 1
        label = g.feed(g.rng.integers(0, classes, shape))
    return scores, label, axis


@draws(*FLOATS, labels=("hard", "soft"))
def softmax_with_cross_entropy(g, dtype, labels):
    use_softmax = g.pick(True, True, False)
    logits, label, axis = scores_and_labels(g, dtype, labels, any_axis=True, logits=use_softmax)
    g.op(
        "softmax_with_cross_entropy",
        {"Logits": logits, "Label": label},
        ["Loss", "Softmax"],
        soft_label=labels == "soft",
        use_softmax=use_softmax,
        ignore_index=g.pick(-100, 0),
        axis=axis,
    )


@draws(*FLOATS, labels=("hard", "soft"))
def cross_entropy(g, dtype, labels):
    x, label, _ = scores_and_labels(g, dtype, labels)
    g.op(
        "cross_entropy",
        {"X": x, "Label": label},
        ["Y"],
        soft_label=labels == "soft",
        ignore_index=g.pick(-100, 0),
    )


@draws(*FLOATS)
def cross_entropy2(g, dtype):
    x, label, _ = scores_and_labels(g, dtype, "hard")
    g.op(
        "cross_entropy2", {"X": x, "Label": label}, ["Y", "MatchX"], ["XShape"], ignore_index=g.pick(-100, 0)
    )


@draws(*FLOATS, gradient=False)
def accuracy(g, dtype):
    shape = [g.size(), g.integer(1, 3)]
    inputs = {
        "Out": g.tensor(shape, dtype, levels=0),
        "Indices": g.feed(g.rng.integers(0, 4, shape)),
        "Label": g.feed(g.rng.integers(0, 4, [shape[0], 1], np.int64)),
    }
    g.op("accuracy", inputs, ["Accuracy", "Correct", "Total"])
