import functools

import numpy as np

from draws import DERIVED, draws, refusals

quantizer = functools.partial(draws, "float32", gradient=False)


def scales(g, count=1):
    return g.setting(g.rng.uniform(0.5, 2, count), "float32")


def rounding(g):
    return {"bit_length": g.pick(8, 8, 4, 16), "round_type": g.integer(0, 1)}


def values(g, least_rank=1):
    return g.tensor(g.shape(least_rank, 4), "float32")


def average(g):
    return {"InAccum": scales(g), "InState": scales(g)}


AVERAGE_OUTPUTS = ["OutScale", "OutAccum", "OutState"]


def abs_max(g, _dtype, op_type):
    g.op(op_type, {"X": values(g)}, ["Out", "OutScale"], **rounding(g))


def channel_wise(g, _dtype, op_type):
    g.op(op_type, {"X": values(g, 2)}, ["Out", "OutScale"], quant_axis=g.integer(0, 1), **rounding(g))


def moving_average(g, _dtype, op_type):
    inputs = {"X": values(g), "InScale": scales(g)}
    if g.coin():
        g.op(op_type, inputs, unchecked=["OutScale"], is_test=True, **rounding(g))
    else:
        g.op(
            op_type,
            inputs | average(g),
            ["Out", *AVERAGE_OUTPUTS],
            moving_rate=g.pick(0.9, 0.5),
            **rounding(g),
        )


for pattern, function in {
    "fake_{}_abs_max": abs_max,
    "fake_channel_wise_{}_abs_max": channel_wise,
    "fake_{}_moving_average_abs_max": moving_average,
}.items():
    for name in map(pattern.format, ("quantize", "quantize_dequantize")):
        quantizer(name=name, gradient="dequantize" in name and DERIVED)(
            functools.partial(function, op_type=name)
        )


@quantizer()
def fake_quantize_range_abs_max(g, dtype):
    """Each value lies halfway between two levels, or beyond them."""
    inputs = {"X": g.feed(np.arange(-130.5, 131, dtype=dtype)), "InScale": g.setting(127, dtype)}
    g.op(
        "fake_quantize_range_abs_max",
        inputs,
        unchecked=["OutScale"],
        is_test=True,
        round_type=g.integer(0, 1),
    )


@quantizer()
def moving_average_abs_max_scale(g, _dtype):
    if g.coin():
        g.op("moving_average_abs_max_scale", {"X": values(g)}, unchecked=["OutScale"], is_test=True)
    else:
        inputs = {"X": values(g)} | average(g)
        g.op("moving_average_abs_max_scale", inputs, ["Out", *AVERAGE_OUTPUTS], moving_rate=g.pick(0.9, 0.5))


@quantizer()
def fake_dequantize_max_abs(g, _dtype):
    g.op("fake_dequantize_max_abs", {"X": values(g), "Scale": scales(g)}, max_range=g.pick(127.0, 7.0))


@quantizer()
def fake_channel_wise_dequantize_max_abs(g, dtype):
    if g.coin():
        x, axis = values(g, 2), g.integer(0, 1)
        factors, attrs = [scales(g, x.shape[axis])], {"quant_bits": [g.pick(8, 4)], "quant_axis": axis}
    else:
        axis = g.integer(1, 2)
        x = values(g, 2) if axis == 1 else g.tensor(g.shape(3, 3), dtype)
        factors, attrs = [scales(g, x.shape[axis]), scales(g)], {"quant_bits": [4, 2], "x_num_col_dims": axis}
    g.op("fake_channel_wise_dequantize_max_abs", {"X": x, "Scales": factors}, **attrs)


def linear_operands(g, x):
    axis = g.integer(-1, 1)
    count = 1 if axis < 0 else x.shape[axis]
    inputs = {"X": x, "Scale": scales(g, count), "ZeroPoint": g.setting([g.integer(0, 3)] * count)}
    return inputs, {"quant_axis": axis, "only_observer": g.pick(False, False, True), **rounding(g)}


@quantizer(mode=("is_test", "training"))
def quantize_linear(g, _dtype, mode):
    inputs, attrs = linear_operands(g, values(g, 2))
    if mode == "is_test":
        g.op("quantize_linear", inputs, ["Y"], **attrs)
    elif attrs["quant_axis"] < 0:
        g.op(
            "quantize_linear",
            inputs | average(g),
            ["Y", *AVERAGE_OUTPUTS],
            is_test=False,
            moving_rate=0.5,
            **attrs,
        )
    else:
        g.op("quantize_linear", inputs, ["Y", "OutScale"], is_test=False, **attrs)


@draws("float32", "int8", gradient=False)
def dequantize_linear(g, dtype):
    inputs, attrs = linear_operands(g, g.tensor(g.shape(2, 4), dtype))
    g.op("dequantize_linear", inputs, ["Y"], **attrs)


@refusals
def dequantize_linear_misfit(g):
    inputs = {
        "X": g.tensor([3, 4], "float32", levels=0),
        "Scale": scales(g, 5),
        "ZeroPoint": g.setting([0] * 5),
    }
    g.op("dequantize_linear", inputs, ["Y"], quant_axis=g.integer(0, 1))
