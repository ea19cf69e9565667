"""The ops on graphs and segments."""

import numpy as np

from draws import DERIVED, NUMBERS, draws, refusals, with_ones
from draws.rearranging import INDICES, plain

POOLINGS = ("SUM", "MEAN", "MAX", "MIN")


def edges(g, count, senders, receivers):
    dtype = g.pick(*INDICES)
    return [g.feed(g.rng.integers(0, nodes, count, dtype)) for nodes in (senders, receivers)]


def send(g, op_type, inputs, count, **attrs):
    senders, size = inputs["X"].shape[0], g.pick(0, g.size())
    inputs["Src_index"], inputs["Dst_index"] = edges(g, count, senders, size or senders)
    if g.coin():
        inputs["Out_size"] = g.setting(size)
    else:
        attrs["out_size"] = [size]
    counts = (
        {"outputs": ["Out", "Dst_count"]} if attrs["reduce_op"] == "MEAN" else {"unchecked": ["Dst_count"]}
    )
    g.op(op_type, inputs, **counts, **attrs)


@draws(*NUMBERS, gradient=DERIVED, pooling=POOLINGS)
def graph_send_recv(g, dtype, pooling):
    send(g, "graph_send_recv", {"X": plain(g, g.shape(1, 3), dtype)}, g.size(), reduce_op=pooling)


def operands(g, dtype, *rows):
    features = g.shape(1, 3)
    return [plain(g, [count, *with_ones(g, features)], dtype) for count in rows]


# Where rows broadcast, Paddle's gradient crashes.
@draws(*NUMBERS, gradient=False, pooling=POOLINGS)
def graph_send_ue_recv(g, dtype, pooling):
    count = g.size()
    x, y = operands(g, dtype, g.size(), count)
    send(g, "graph_send_ue_recv", {"X": x, "Y": y}, count, reduce_op=pooling, message_op=g.pick("ADD", "MUL"))


@draws(*NUMBERS, gradient=False)
def graph_send_uv(g, dtype):
    nodes = g.size()
    x, y = operands(g, dtype, nodes, nodes)
    sources, targets = edges(g, g.size(), nodes, nodes)
    inputs = {"x": x, "y": y, "src_index": sources, "dst_index": targets}
    g.op("graph_send_uv", inputs, ["out"], message_op=g.pick("ADD", "MUL"))


@draws(*NUMBERS, gradient=DERIVED, pooling=POOLINGS)
def segment_pool(g, dtype, pooling):
    shape = g.shape(1, 3)
    ids = g.feed(np.sort(g.rng.integers(0, g.size(), shape[0], g.pick(*INDICES))))
    inputs = {"X": plain(g, shape, dtype), "SegmentIds": ids}
    g.op("segment_pool", inputs, unchecked=["SummedIds"], pooltype=pooling)


@refusals
def wrong_graph_send_ue_recv(g):
    y, targets = g.pick(([3, 4], [0, 1]), ([2, 3], [0, 1]), ([2, 4], [0]))
    inputs = {
        "X": plain(g, [5, 4]),
        "Y": plain(g, y),
        "Src_index": g.setting([0, 1]),
        "Dst_index": g.setting(targets),
    }
    g.op("graph_send_ue_recv", inputs, unchecked=["Dst_count"])


@refusals
def wrong_segment_pool(g):
    inputs = {"X": plain(g, [3, 2]), "SegmentIds": g.setting(g.pick([0, 1], [1, 0, 1], [-3, -3, -2]))}
    g.op("segment_pool", inputs, unchecked=["SummedIds"])
