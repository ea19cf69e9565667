import numpy as np

from draws import FLOATS, NUMBERS, draws, dtype_code, refusals

POOL_TYPES = ("AVERAGE", "SUM", "SQRT", "MAX", "FIRST", "LAST")


@draws("float32", padding=("zeros", "trainable"))  # Paddle's float64 kernel raises.
def sequence_conv(g, dtype, padding):
    length, width = g.integer(2 if padding == "trainable" else 1, 5), g.size()
    # Paddle's gradients are wrong or fail for windows that lie wholly before or after the step.
    start = g.integer(1 - length, 0)
    inputs = {
        "X": g.tensor([g.size(), width], dtype, levels=1),
        "Filter": g.tensor([length * width, g.size()], dtype, levels=0),
    }
    if padding == "trainable":
        inputs["PaddingData"] = g.tensor([length - 1, width], dtype, levels=0)
    g.op("sequence_conv", inputs, contextLength=length, contextStart=start, paddingTrainable=len(inputs) == 3)


@draws(*NUMBERS, gradient=False)
def sequence_mask(g, dtype):
    inputs = {"X": g.feed(np.asarray(g.rng.uniform(1, g.size() + 1, g.shape(1, 3)), dtype))}
    if g.pick(False, False, True):
        inputs["MaxLenTensor"] = g.setting(g.size())
    out_dtype = dtype_code(g.pick(*NUMBERS, "bool", "uint8"))
    g.op("sequence_mask", inputs, ["Y"], maxlen=g.pick(-1, g.size()), out_dtype=out_dtype)


@draws(*FLOATS, pooltype=POOL_TYPES)
def sequence_pool(g, dtype, pooltype):
    # Paddle refuses more sequences than rows.
    x = g.tensor([4 + g.size(), *g.shape(1, 2)], dtype, levels=g.integer(1, 2))
    g.op("sequence_pool", {"X": x}, unchecked=["MaxIndex"], pooltype=pooltype, pad_value=g.pick(0.0, -2.5))


@draws(*NUMBERS)
def sequence_pad(g, dtype):
    shape = [g.size(), *g.shape(1, 2)]
    inputs = {
        "X": g.tensor(shape, dtype, levels=1),
        "PadValue": g.tensor(g.pick([1], shape[1:]), dtype, levels=0),
    }
    inputs["PadValue"].stop_gradient = True
    g.op("sequence_pad", inputs, ["Out", "Length"], padded_length=g.pick(-1, shape[0] + 2))


@refusals
def wrong_sequence_conv(g):
    width = g.size()
    levels, extra_rows = g.pick((0, 0), (1, 1))
    inputs = {
        "X": g.tensor([g.size(), width], "float32", levels=levels),
        "Filter": g.tensor([3 * width + extra_rows, g.size()], "float32", levels=0),
    }
    g.op("sequence_conv", inputs, contextLength=3, contextStart=-1)
