"""Single steps of recurrences, and weights that are stored as integers."""

import numpy as np

from draws import FLOATS, draws, refusals

GRU_OUTPUTS = ["Hidden", "Gate", "ResetHiddenPrev"]


def gru_inputs(g, dtype, gates=3):
    rows, width = g.size(), g.size()
    inputs = {
        "Input": g.tensor([rows, 3 * width], dtype),
        "HiddenPrev": g.tensor([rows, width], dtype),
        "Weight": g.feed(g.values([width, gates * width], dtype) / width),
    }
    return inputs | ({"Bias": g.tensor([1, 3 * width], dtype, levels=0)} if g.coin() else {})


@draws(*FLOATS, gradient=False)
def gru_unit(g, dtype):
    attrs = {"activation": g.integer(0, 3), "gate_activation": g.integer(0, 3), "origin_mode": g.coin()}
    g.op("gru_unit", gru_inputs(g, dtype), GRU_OUTPUTS, **attrs)


@refusals
def wrong_gru_unit(g):
    g.op("gru_unit", gru_inputs(g, "float32", gates=g.pick(6, 9)), GRU_OUTPUTS)


@draws("int8", "int16", gradient=False)
def dequantize_abs_max(g, dtype):
    inputs = {"X": g.tensor(g.shape(1, 3), dtype), "Scale": g.setting(g.rng.uniform(0.5, 2), "float32")}
    g.op("dequantize_abs_max", inputs, max_range=g.pick(127.0, 32767.0))


@draws("int8", gradient=False)
def dequantize_log(g, dtype):
    x = g.feed(g.rng.integers(-128, 128, g.shape(1, 3), dtype))
    g.op("dequantize_log", {"X": x, "Dict": g.feed(g.values([128], np.float32))})
