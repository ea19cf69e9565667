import numpy as np

from draws import DERIVED, FLOATS, draws, refusals
from graph import lod_of

GATES = {"LSTM": 4, "GRU": 3, "RNN_TANH": 1, "RNN_RELU": 1}
ACTIVATIONS = ("sigmoid", "tanh", "relu", "identity")


def damped(g, shape, dtype, terms=1, lod=()):
    """Small enough that a recurrence forgets its rounding errors, whatever its activations."""
    return g.feed((g.values(shape, dtype) * 0.2 / np.sqrt(terms)).astype(dtype), lod)


def rnn_inputs(g, dtype, mode):
    steps, count, width, input_width = g.integer(1, 12), g.size(), g.size(), g.size()
    layers, directions, gates = g.integer(1, 3), g.integer(1, 2), GATES[mode] * width
    cells = range(layers * directions)
    columns = [n for cell in cells for n in (input_width if cell < directions else directions * width, width)]
    inputs = {
        "Input": g.tensor([steps, count, input_width], dtype, levels=0),
        "PreState": [
            g.tensor([len(cells), count, width], dtype, levels=0) for _ in range(1 + (mode == "LSTM"))
        ],
        "WeightList": [damped(g, [gates, n], dtype, n / 9) for n in columns]
        + [g.tensor([gates], dtype, levels=0) for _ in columns],
    }
    if g.coin():
        inputs["SequenceLength"] = g.feed(g.rng.integers(0, steps + 1, count, "int32"))
    sizes = {"input_size": input_width, "hidden_size": width, "num_layers": layers}
    return inputs, sizes | {"mode": mode, "is_bidirec": directions == 2}


def append_rnn(g, inputs, attrs):
    """As Graph.op, which knows no lists of outputs."""
    block = g.program.global_block()
    dtype = inputs["Input"].dtype
    out, *states = (block.create_var(name=f"out{i}", dtype=dtype) for i in range(1 + len(inputs["PreState"])))
    unread = {slot: block.create_var(name=slot, dtype="uint8") for slot in ("DropoutState", "Reserve")}
    block.append_op(type="rnn", inputs=inputs, outputs={"Out": out, "State": states} | unread, attrs=attrs)
    g.outputs = [out, *states]


@draws(*FLOATS, gradient=False, mode=GATES)
def rnn(g, dtype, mode):
    inputs, attrs = rnn_inputs(g, dtype, mode)
    # Dropout draws no numbers when it keeps all or none.
    is_test, dropout = g.pick((True, 0.5), (False, 0.0), (False, 1.0))
    append_rnn(g, inputs, attrs | {"is_test": is_test, "dropout_prob": dropout})


def along_lod(g, dtype, gates, bias_parts, states, use="inference"):
    rows, width = 4 + g.size(), g.size()
    lod = g.lod(rows, 1)
    if use == "training":  # Paddle's gradients crash on an empty sequence.
        lod = [sorted(set(lod[0]))]
    inputs = {
        "Input": damped(g, [rows, gates * width], dtype, lod=lod),
        "Weight": damped(g, [width, gates * width], dtype, 4 * width),
        "Bias": damped(g, [1, bias_parts * width], dtype, 4),
    }
    if g.coin():
        inputs |= {slot: g.tensor([len(lod[0]) - 1, width], dtype, levels=0) for slot in states}
    return inputs


def choose_activations(g, *attributes):
    attrs = {attribute: g.pick(*ACTIVATIONS) for attribute in attributes}
    if set(attrs.values()) <= {"sigmoid", "tanh"} and attrs["gate_activation"] == "sigmoid":
        g.feeds["x0"] *= 40  # Past the point where sigmoid stops rising.
    return attrs


LSTM_OUTPUTS = ["Hidden", "Cell"], ["BatchGate", "BatchCellPreAct"]
GRU_OUTPUTS = ["Hidden"], ["BatchGate", "BatchResetHiddenPrev", "BatchHidden"]


# In float32, Paddle's gradient is wrong for a width that is a multiple of 8.
@draws("float64", gradient=DERIVED, use=["training"])
@draws(*FLOATS, gradient=False, use=["inference"])
def lstm(g, dtype, use):
    peepholes = g.coin()
    inputs = along_lod(g, dtype, 4, 7 if peepholes else 4, ["H0", "C0"], use)
    attrs = choose_activations(g, "gate_activation", "cell_activation", "candidate_activation")
    g.op(
        "lstm",
        inputs,
        *LSTM_OUTPUTS,
        use_peepholes=peepholes,
        is_reverse=g.coin(),
        is_test=use == "inference" and g.coin(),
        **attrs,
    )


@draws(*FLOATS, gradient=DERIVED, use=["training"])
@draws(*FLOATS, gradient=False, use=["inference"])
def gru(g, dtype, use):
    inputs = along_lod(g, dtype, 3, 3, ["H0"], use)
    if g.coin():
        inputs.pop("Bias").stop_gradient = True
    attrs = choose_activations(g, "gate_activation", "activation")
    g.op("gru", inputs, *GRU_OUTPUTS, origin_mode=g.coin(), is_reverse=g.coin(), **attrs)


@draws(*FLOATS, gradient=False, layout=("lod", "padded"))
def crf_decoding(g, dtype, layout):
    tags, steps = g.size(), [g.size()] if layout == "lod" else [g.integer(1, 5), g.size()]
    inputs = {
        "Emission": g.tensor([*steps, tags], dtype, levels=int(layout == "lod")),
        "Transition": g.tensor([tags + 2, tags], dtype, levels=0),
    }
    if layout == "padded":
        inputs["Length"] = g.feed(g.rng.integers(0, steps[1] + 1, g.pick(steps[0], (steps[0], 1))))
    if g.pick(False, False, True):
        inputs["Label"] = g.feed(g.rng.integers(0, tags, g.pick(steps, [*steps, 1])), lod_of(g.feeds, "x0"))
    g.op("crf_decoding", inputs, ["ViterbiPath"])


@draws(*FLOATS, gradient=False)
def viterbi_decode(g, dtype):
    count, steps, tags = g.integer(1, 5), g.size(), 2 + g.size()
    lengths = g.rng.integers(0, steps + 1, count)
    lengths[0] = max(lengths[0], 1)  # Paddle crashes if all are empty.
    inputs = {
        "Input": g.tensor([count, steps, tags], dtype, levels=0),
        "Transition": g.tensor([tags, tags], dtype, levels=0),
        "Length": g.feed(lengths),
    }
    g.op("viterbi_decode", inputs, ["Scores", "Path"], include_bos_eos_tag=g.coin())


@refusals
def wrong_rnn(g):
    inputs, attrs = rnn_inputs(g, "float32", "GRU")
    attrs |= g.pick({"mode": "LSTM"}, {"num_layers": attrs["num_layers"] + 1})
    g.op("rnn", inputs, ["Out"], ["State", "DropoutState", "Reserve"], is_test=True, **attrs)


@refusals
def wrong_lstm(g):
    gates, bias_parts = g.pick((4, 4), (3, 7))
    g.op("lstm", along_lod(g, "float32", gates, bias_parts, []), *LSTM_OUTPUTS, use_peepholes=True)


@refusals
def wrong_gru(g):
    g.op("gru", along_lod(g, "float32", *g.pick((4, 3), (3, 2)), []), *GRU_OUTPUTS)


@refusals
def wrong_crf_decoding(g):
    tags = g.size()
    levels, extra_rows = g.pick((0, 2), (2, 2), (1, 0))
    inputs = {
        "Emission": g.tensor([g.size(), tags], "float32", levels=levels),
        "Transition": g.tensor([tags + extra_rows, tags], "float32", levels=0),
    }
    g.op("crf_decoding", inputs, ["ViterbiPath"])


@draws(*FLOATS, gradient=DERIVED, layout=("lod", "padded"))
def warpctc(g, dtype, layout):
    count, classes = g.integer(1, 4), g.integer(2, 9)
    blank, tokens = g.pick(0, classes - 1), g.rng.integers(1, 4, count)
    steps = 2 * tokens + g.rng.integers(0, 4, count)

    def labels(*shape):
        return g.rng.integers(0, classes - 1, shape, "int32") + (blank == 0)

    if layout == "lod":
        inputs = {
            "Logits": g.feed(g.values([steps.sum(), classes], dtype), [[0, *steps.cumsum().tolist()]]),
            "Label": g.feed(labels(tokens.sum(), 1), [[0, *tokens.cumsum().tolist()]]),
        }
    else:
        inputs = {
            "Logits": g.tensor([steps.max(), count, classes], dtype, levels=0),
            "Label": g.feed(labels(count, tokens.max())),
        }
        inputs |= {"LogitsLength": g.feed(steps), "LabelLength": g.feed(tokens)}
    # With a LoD, Paddle rounds the reciprocal of a length to float32.
    divides = g.coin() and (layout, dtype) != ("lod", "float64")
    g.op("warpctc", inputs, ["Loss"], ["WarpCTCGrad"], blank=blank, norm_by_times=divides)


@draws(*FLOATS, gradient=DERIVED, layout=("lod", "padded"))
def linear_chain_crf(g, dtype, layout):
    tags, lengths = g.integer(2, 9), g.rng.integers(1, 7, g.integer(1, 4))
    steps, lod = (
        ([lengths.sum()], [[0, *lengths.cumsum().tolist()]])
        if layout == "lod"
        else ([len(lengths), lengths.max()], [])
    )
    inputs = {
        "Emission": g.feed(g.values([*steps, tags], dtype), lod),
        "Transition": g.tensor([tags + 2, tags], dtype, levels=0),
        "Label": g.feed(g.rng.integers(0, tags, [*steps, 1]), lod),
    }
    if layout == "padded":
        inputs["Length"] = g.feed(lengths[:, None])
    g.op("linear_chain_crf", inputs, ["LogLikelihood"], ["Alpha", "EmissionExps", "TransitionExps"])
