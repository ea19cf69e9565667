import numpy as np

from draws import FLOATS, NUMBERS, draws, refusals

INTEGERS = ("int32", "int64")


def offsets_of(lengths):
    return [0, *np.cumsum(lengths).tolist()]


def some_lengths(g, count, least=0):
    """Paddle refuses tensors without rows, so one is positive."""
    lengths = g.rng.integers(least, 5, count)
    lengths[g.integer(0, count - 1)] += 1
    return lengths


def ragged(g, lengths, row, dtype, outer=()):
    return g.feed(g.values([sum(lengths), *row], dtype), [*outer, offsets_of(lengths)])


def constant(variable):
    variable.stop_gradient = True
    return variable


def tokens(g, dtype, levels):
    rows = 4 + g.size()
    return g.feed(g.rng.integers(0, 4, (rows, 1), dtype), g.lod(rows, levels))


@draws(*NUMBERS)
def sequence_unpad(g, dtype):
    lengths = some_lengths(g, g.size())
    x = g.tensor([len(lengths), int(max(lengths)) + g.integer(0, 2), *g.shape(0, 2)], dtype, levels=0)
    g.op("sequence_unpad", {"X": x, "Length": g.feed(lengths)})


@draws(*NUMBERS, of=("rows", "sequences"))
def sequence_expand(g, dtype, of):
    outer = some_lengths(g, g.size())
    inner = some_lengths(g, sum(outer))
    level, has_outer = g.pick((-1, False), (0, False), (-1, True), (0, True), (1, True))
    count = len(outer if has_outer and level == 0 else inner)
    row = g.shape(1, 2)
    x = (
        g.tensor([count, *row], dtype, levels=0)
        if of == "rows"
        else ragged(g, some_lengths(g, count, 1), row, dtype)
    )
    y = constant(ragged(g, inner, [1], dtype, [offsets_of(outer)] if has_outer else []))
    g.op("sequence_expand", {"X": x, "Y": y}, ref_level=level)


@draws(*NUMBERS)
def sequence_expand_as(g, dtype):
    lengths = some_lengths(g, g.size())
    x = g.tensor([len(lengths), *g.shape(1, 2)], dtype, levels=0)
    g.op("sequence_expand_as", {"X": x, "Y": constant(ragged(g, lengths, [2], dtype))})


@draws(*FLOATS)
def sequence_softmax(g, dtype):
    g.op("sequence_softmax", {"X": g.tensor([4 + g.size(), *g.pick([], [1])], dtype, levels=g.integer(1, 2))})


@draws(*NUMBERS, gradient=False)
def sequence_concat(g, dtype):
    count, row = g.size(), g.shape(1, 2)
    g.op(
        "sequence_concat",
        {"X": [ragged(g, some_lengths(g, count), row, dtype) for _ in range(g.integer(2, 4))]},
    )


@draws(*FLOATS, name="sequence_concat", position=(0, 1))
def concat_of_one_feed(g, dtype, position):
    """Paddle's gradient is wrong unless every input gets one."""
    lengths = some_lengths(g, g.size())
    x = ragged(g, lengths, g.shape(1, 2), dtype)
    regrouped = g.op("lod_reset", {"X": x}, target_lod=offsets_of(g.rng.permutation(lengths)))
    g.op("sequence_concat", {"X": [regrouped, x] if position else [x, regrouped]})


@draws(*NUMBERS)
def sequence_reverse(g, dtype):
    g.op("sequence_reverse", {"X": g.tensor(g.shape(2, 3), dtype, levels=1)}, ["Y"])


@draws(*NUMBERS)
def sequence_reshape(g, dtype):
    unit, merged = g.size(), g.integer(1, 3)
    x = ragged(g, some_lengths(g, g.size()) * merged, [unit * g.integer(1, 3)], dtype)
    g.op("sequence_reshape", {"X": x}, new_dim=unit * merged)


@draws(*NUMBERS)
def sequence_slice(g, dtype):
    count = g.size()
    starts, lengths, rest = (some_lengths(g, count, least) for least in (0, 1, 0))
    x = ragged(g, starts + lengths + rest, g.shape(1, 2), dtype)
    g.op("sequence_slice", {"X": x, "Offset": g.feed(starts[:, None]), "Length": g.feed(lengths[:, None])})


@draws(*NUMBERS, source=("attribute", "elements", "lod"))
def lod_reset(g, dtype, source):
    shape, appends = g.shape(1, 3), g.coin()
    inputs = {"X": g.tensor(shape, dtype)}
    offsets = list(range(shape[0] + 1)) if appends else g.lod(shape[0], 1)[0]
    if source == "elements":
        inputs["Y"] = g.setting(offsets)
    if source == "lod":
        inputs["Y"] = constant(g.tensor([shape[0], 1], dtype, levels=g.integer(1, 2)))
    g.op("lod_reset", inputs, target_lod=offsets if source == "attribute" else [], append=appends)


@draws(*INTEGERS, gradient=False)
def sequence_erase(g, dtype):
    g.op("sequence_erase", {"X": tokens(g, dtype, g.integer(1, 2))}, tokens=g.pick([], [1], [2, 0, 9]))


@draws(*INTEGERS, gradient=False)
def sequence_enumerate(g, dtype):
    g.op("sequence_enumerate", {"X": tokens(g, dtype, 1)}, win_size=g.integer(2, 6), pad_value=g.pick(0, -7))


@draws(*INTEGERS, gradient=False, layout=("lod", "padded"))
def ctc_align(g, dtype, layout):
    attrs = {"blank": g.integer(0, 3), "merge_repeated": g.coin(), "padding_value": g.pick(0, -1)}
    if layout == "lod":
        inputs = {"Input": tokens(g, dtype, 1)}
        g.feeds["x0"][0] = 9  # If nothing remains, Paddle gives a row that its LoD does not cover.
        g.op("ctc_align", inputs, ["Output"], **attrs)
        return
    count, steps = g.size(), g.size()
    inputs = {
        "Input": g.feed(g.rng.integers(0, 4, (count, steps), dtype)),
        "InputLength": g.feed(g.rng.integers(0, steps + 1, (count, 1), dtype)),
    }
    g.op("ctc_align", inputs, ["Output", "OutputLength"], **attrs)


@draws("float32", gradient=False)
def im2sequence(g, dtype):
    def sizes(count, low, high):
        return [g.integer(low, high) for _ in range(count)]

    count = g.integer(1, 3)
    inputs = {"X": g.tensor([count, g.integer(1, 4), *sizes(2, 3, 9)], dtype, levels=0)}
    if g.coin():
        inputs["Y"] = g.feed(g.rng.integers(6, 13, (count, 2)).astype(dtype))
    attrs = {"kernels": sizes(2, 1, 3), "strides": sizes(2, 1, 3), "paddings": sizes(4, 0, 2)}
    g.op("im2sequence", inputs, out_stride=sizes(2, 1, 2), **attrs)


@refusals
def wrong_sequence_expand(g):
    lengths = some_lengths(g, g.size())
    extra_rows, level = g.pick((1, 0), (0, 1), (0, -2))
    x = g.tensor([len(lengths) + extra_rows, 2], "float32", levels=0)
    g.op("sequence_expand", {"X": x, "Y": ragged(g, lengths, [1], "float32")}, ref_level=level)


@refusals
def wrong_sequence_softmax(g):
    levels, width = g.pick((0, 1), (1, 2))
    g.op("sequence_softmax", {"X": g.tensor([g.size(), width], "float32", levels=levels)})


@refusals
def wrong_sequence_concat(g):
    count = g.size()
    parts = (count, 2), g.pick((count + 1, 2), (count, 3))
    g.op("sequence_concat", {"X": [ragged(g, some_lengths(g, n), [width], "float32") for n, width in parts]})


@refusals
def wrong_sequence_reshape(g):
    g.op("sequence_reshape", {"X": ragged(g, [2, 1, 3], [g.pick(1, 3, 5)], "float32")}, new_dim=2)


@refusals
def wrong_sequence_slice(g):
    start, length = g.pick((-1, 1), (0, -1), (2, 2))
    inputs = {"Offset": g.setting([[0], [start]], "int64"), "Length": g.setting([[1], [length]], "int64")}
    g.op("sequence_slice", {"X": ragged(g, [4, 3], [2], "float32")} | inputs)


@refusals
def wrong_lod_reset(g):
    offsets = g.pick([], [1, 6], [0, 5], [0, 4, 2, 6])
    g.op("lod_reset", {"X": g.tensor([6, 2], "float32")}, target_lod=offsets)
