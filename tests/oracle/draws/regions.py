"""The ops of two-stage detectors."""

import numpy as np

from draws import FLOATS, NUMBERS, draws, refusals, with_ones
from draws.detection import VARIANCES, boxes, selection


def offsets(counts):
    return [[0, *np.cumsum(counts).tolist()]]


def counted(g, values, counts, has_lod):
    return g.feed(values, offsets(counts) if has_lod else ())


def propose(g, dtype, op_type, slot, info, **attrs):
    count, anchors, height, width = len(info), g.integer(1, 3), g.integer(1, 9), g.integer(1, 9)
    inputs = {
        "Scores": g.tensor([count, anchors, height, width], dtype, levels=0),
        "BboxDeltas": g.tensor([count, 4 * anchors, height, width], dtype, levels=0),
        slot: g.setting(info, dtype),
        "Anchors": g.feed(boxes(g, g.pick([height, width, anchors], [height * width * anchors]), dtype, 60)),
        "Variances": g.setting(g.rng.uniform(0.1, 2, (height, width, anchors, 4)), dtype),
    }
    attrs |= {
        "nms_thresh": g.pick(0.0, 0.3, 0.7),
        "eta": g.pick(1.0, 0.9),
        "min_size": g.pick(0.0, 5.0, 9.0, 99.0),
    }
    # Without suppression, Paddle leaves the best few in no order.
    attrs |= {
        "pre_nms_topN": g.pick(0, 5, 30) if attrs["nms_thresh"] else 0,
        "post_nms_topN": g.pick(0, 3, 20),
    }
    g.op(op_type, inputs, ["RpnRois", "RpnRoiProbs", "RpnRoisNum"], **attrs)


@draws(*FLOATS, gradient=False)
def generate_proposals(g, dtype):
    info = g.rng.uniform([30, 30, 0.5], [70, 70, 2], (g.integer(1, 3), 3))
    propose(g, dtype, "generate_proposals", "ImInfo", info)


@draws(*FLOATS, gradient=False)
def generate_proposals_v2(g, dtype):
    sides = g.rng.integers(30, 70, (g.integer(1, 3), 2))
    propose(g, dtype, "generate_proposals_v2", "ImShape", sides, pixel_offset=g.coin())


@draws(*FLOATS, gradient=False)
def distribute_fpn_proposals(g, dtype):
    counts, has_lod, levels = [g.size() for _ in range(g.integer(1, 3))], g.coin(), g.integer(1, 4)
    inputs = {"FpnRois": counted(g, boxes(g, [sum(counts)], dtype, 100), counts, has_lod)}
    inputs |= {} if has_lod else {"RoisNum": g.setting(counts)}
    block = g.program.global_block()
    sizes = {"MultiFpnRois": levels, "RestoreIndex": 1} | ({} if has_lod else {"MultiLevelRoIsNum": levels})
    outputs = {
        slot: [block.create_var(name=f"{slot}{i}") for i in range(size)] for slot, size in sizes.items()
    }
    attrs = {"min_level": 2, "max_level": 1 + levels, "refer_level": g.integer(3, 4), "refer_scale": 30}
    attrs["pixel_offset"] = g.coin()
    block.append_op(type="distribute_fpn_proposals", inputs=inputs, outputs=outputs, attrs=attrs)
    g.outputs = [variable for variables in outputs.values() for variable in variables]


# Paddle miscounts if an image has no box, be it in a level or in the result.
@draws(*FLOATS, gradient=False)
def collect_fpn_proposals(g, dtype):
    counts, has_lod = g.rng.integers(3, 9, (g.integer(1, 4), g.integer(1, 3))), g.coin()
    inputs = {
        "MultiLevelRois": [counted(g, boxes(g, [sum(row)], dtype), row, has_lod) for row in counts],
        "MultiLevelScores": [counted(g, g.values([sum(row), 1], dtype), row, has_lod) for row in counts],
    }
    inputs |= {} if has_lod else {"MultiLevelRoIsNum": [g.setting(row) for row in counts]}
    most = int(counts.sum()) + g.integer(-2, 1)
    g.op("collect_fpn_proposals", inputs, ["FpnRois", "RoisNum"], post_nms_topN=most)


def pool_regions(g, dtype, op_type, outputs, channels, **attrs):
    counts, has_lod = [g.integer(1, 5) for _ in range(g.integer(1, 3))], g.coin()
    inputs = {
        "X": g.tensor([len(counts), channels, g.integer(3, 12), g.integer(3, 12)], dtype, levels=0),
        "ROIs": counted(g, boxes(g, [sum(counts)], dtype, 24) - 3, counts, has_lod),
    }
    inputs |= {} if has_lod else {"RoisNum": g.setting(counts)}
    inputs["ROIs"].stop_gradient = True
    g.op(op_type, inputs, outputs, spatial_scale=g.pick(1.0, 0.5, 0.3), **attrs)


@draws(*FLOATS)
def roi_pool(g, dtype):
    bins = {"pooled_height": g.integer(1, 7), "pooled_width": g.integer(1, 7)}
    pool_regions(g, dtype, "roi_pool", ["Out", "Argmax"], g.integer(1, 5), **bins)


@draws(*FLOATS)
def psroi_pool(g, dtype):
    sizes = {
        "pooled_height": g.integer(1, 3),
        "pooled_width": g.integer(1, 3),
        "output_channels": g.integer(2, 3),
    }
    pool_regions(g, dtype, "psroi_pool", ["Out"], int(np.prod([*sizes.values()])), **sizes)


@refusals
def roi_pool_miscount(g):
    inputs = {"X": g.tensor([2, 4, 5, 5], "float32", levels=0), "ROIs": g.feed(boxes(g, [3], "float32"))}
    inputs["RoisNum"] = g.setting(g.pick([3], [1, 1, 1]))
    g.op("roi_pool", inputs, ["Out", "Argmax"])


@draws(*FLOATS, gradient=False)
def anchor_generator(g, dtype):
    attrs = {"anchor_sizes": g.pick([32.0], [20.0, 64.0]), "aspect_ratios": g.pick([1.0], [0.5, 1.0, 3.0])}
    attrs |= {"stride": g.pick([16.0, 16.0], [8.0, 5.5]), "offset": g.pick(0.5, 0.0), "variances": VARIANCES}
    x = g.tensor([1, 2, g.integer(1, 6), g.integer(1, 6)], dtype)
    g.op("anchor_generator", {"Input": x}, ["Anchors", "Variances"], **attrs)


@draws(*FLOATS, gradient=False)
def box_clip(g, dtype):
    counts = [g.size() for _ in range(g.integer(1, 3))]
    values = boxes(g, [sum(counts), *g.pick([], [3])], dtype, 90) - 9
    info = g.setting(g.rng.uniform([30, 30, 0.5], [70, 70, 2], (len(counts), 3)), dtype)
    g.op("box_clip", {"Input": g.feed(values, offsets(counts)), "ImInfo": info}, ["Output"])


@draws(*FLOATS, gradient=False)
def bipartite_match(g, dtype):
    rows = g.size()
    matrix = g.feed((g.rng.integers(0, 9, (rows, g.size())) / 8).astype(dtype), g.lod(rows, g.integer(0, 1)))
    attrs = {"match_type": g.pick("bipartite", "per_prediction"), "dist_threshold": g.pick(0.25, 0.8)}
    g.op("bipartite_match", {"DistMat": matrix}, ["ColToRowMatchIndices", "ColToRowMatchDist"], **attrs)


@draws(*FLOATS, gradient=False)
def nms(g, dtype):
    values = boxes(g, [g.pick(g.size(), 200)], dtype)
    values[g.rng.random(len(values)) < 0.2] = 0.25  # Without area.
    g.op("nms", {"Boxes": g.feed(values)}, ["KeepBoxesIdxs"], iou_threshold=g.pick(0.1, 0.5, 1.0))


def polygons(g, shape, corners, dtype):
    """Most are not convex, and half go round the other way."""
    turns = (np.arange(corners) + g.rng.uniform(0, 0.9, (*shape, corners))) / corners
    angles = 2 * np.pi * turns * g.rng.choice([-1, 1], (*shape, 1))
    points = np.stack([np.cos(angles), np.sin(angles)], -1) * g.rng.uniform(1, 2, (*shape, corners, 1))
    return (points + g.rng.uniform(-1, 2, (*shape, 1, 2))).reshape(*shape, -1).astype(dtype)


@draws(*FLOATS, gradient=False, corners=(4, 8, 12, 16))
def multiclass_nms3(g, dtype, corners):
    count, each = g.integer(1, 2), g.pick(g.size(), 60)
    inputs = {
        "BBoxes": g.feed(polygons(g, [count, each], corners, dtype)),
        "Scores": g.setting(g.rng.random((count, 3, each)), dtype),
    }
    attrs = selection(g, "batch") | {"nms_threshold": g.pick(0.1, 0.3, 0.6)}
    g.op("multiclass_nms3", inputs, ["Out", "Index", "NmsRoisNum"], **attrs)


@draws(*NUMBERS, "bool", gradient=False)
def broadcast_tensors(g, dtype):
    shape, block = g.shape(1, 4), g.program.global_block()
    inputs = [
        g.tensor(with_ones(g, shape[g.integer(0, len(shape) - 1) :]), dtype, levels=0)
        for _ in range(g.integer(2, 3))
    ]
    g.outputs = [block.create_var(name=f"out{i}") for i in range(len(inputs))]
    block.append_op(type="broadcast_tensors", inputs={"X": inputs}, outputs={"Out": g.outputs})
