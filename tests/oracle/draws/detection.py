import numpy as np

from draws import FLOATS, draws, refusals

VARIANCES = [0.1, 0.15, 0.2, 0.25]


def boxes(g, shape, dtype, extent=1.0):
    """Many of them overlap."""
    corners = g.rng.uniform(0, 0.5, (*shape, 2))
    return (np.concatenate([corners, corners + g.rng.uniform(0.1, 0.5, corners.shape)], -1) * extent).astype(
        dtype
    )


def place_priors(g, dtype, op_type, **attrs):
    inputs = {
        "Input": g.tensor([1, 2, g.integer(1, 6), g.integer(1, 6)], dtype),
        "Image": g.tensor([1, 3, g.integer(20, 50), g.integer(20, 50)], dtype),
    }
    attrs |= {"step_w": g.pick(0.0, 8.0, 6.5), "step_h": g.pick(0.0, 8.0, 11.0), "offset": g.pick(0.5, 0.25)}
    g.op(op_type, inputs, ["Boxes", "Variances"], variances=VARIANCES, clip=g.coin(), **attrs)


@draws("float32", gradient=False)
def prior_box(g, dtype):
    least = [4.0, 9.0, 30.0][: g.integer(1, 3)]
    attrs = {"min_sizes": least, "flip": g.coin(), "min_max_aspect_ratios_order": g.coin()}
    attrs |= g.pick({}, {"max_sizes": [size + 5 for size in least]})
    place_priors(g, dtype, "prior_box", aspect_ratios=g.pick([1.0], [2.0, 3.0], [2.0, 1.0, 0.5]), **attrs)


@draws("float32", gradient=False)
def density_prior_box(g, dtype):
    sizes = [4.0, 9.0, 30.0][: g.integer(1, 3)]
    attrs = {"fixed_sizes": sizes, "densities": [g.integer(1, 4) for _ in sizes], "flatten_to_2d": g.coin()}
    place_priors(g, dtype, "density_prior_box", fixed_ratios=g.pick([1.0], [2.0, 0.5]), **attrs)


@draws(*FLOATS, gradient=False, code=("encode", "decode"))
def box_coder(g, dtype, code):
    rows, columns, axis = g.integer(1, 5), g.size(), g.integer(0, 1)
    priors = rows if (code, axis) == ("decode", 1) else columns
    targets = boxes(g, [rows], dtype) if code == "encode" else g.values([rows, columns, 4], dtype)
    inputs = {
        "TargetBox": g.feed(targets, g.lod(rows, g.integer(0, 1))),
        "PriorBox": g.feed(boxes(g, [priors], dtype), g.lod(priors, g.integer(0, 1))),
    }
    # To decode, Paddle reads the attribute's bytes as the boxes' dtype.
    attrs = {} if (code, dtype) == ("decode", "float64") else g.pick({}, {"variance": VARIANCES})
    if not attrs and g.coin():
        inputs["PriorBoxVar"] = g.setting(g.rng.uniform(0.1, 1, (priors, 4)), dtype)
    g.op(
        "box_coder",
        inputs,
        ["OutputBox"],
        code_type=f"{code}_center_size",
        axis=axis,
        box_normalized=g.coin(),
        **attrs,
    )


@refusals
def box_coder_misfit(g):
    priors, targets = g.pick(([3, 5], [2, 3, 4]), ([3, 4], [2, 2, 4]), ([3, 4], [3, 4]), ([3, 4], [2, 3, 5]))
    inputs = {
        "PriorBox": g.tensor(priors, "float32", levels=0),
        "TargetBox": g.tensor(targets, "float32", levels=0),
    }
    g.op("box_coder", inputs, ["OutputBox"], code_type="decode_center_size")


@draws(*FLOATS, gradient=False)
def yolo_box(g, dtype):
    count, anchors, classes, is_iou_aware = g.integer(1, 2), g.integer(1, 3), g.integer(1, 4), g.coin()
    x = g.tensor([count, anchors * (5 + classes + is_iou_aware), g.integer(1, 5), g.integer(1, 5)], dtype)
    attrs = {"anchors": [g.integer(4, 40) for _ in range(2 * anchors)], "class_num": classes}
    attrs |= {"conf_thresh": g.pick(0.01, 0.5), "downsample_ratio": g.pick(8, 32), "clip_bbox": g.coin()}
    attrs |= {
        "scale_x_y": g.pick(1.0, 1.25),
        "iou_aware": is_iou_aware,
        "iou_aware_factor": g.pick(0.5, 0.25),
    }
    g.op(
        "yolo_box",
        {"X": x, "ImgSize": g.setting(g.rng.integers(20, 90, (count, 2)))},
        ["Boxes", "Scores"],
        **attrs,
    )


def selection(g, kind):
    return {
        "score_threshold": 2.0 if kind == "nothing" else g.pick(0.0, 0.3, 0.9),
        "nms_top_k": g.pick(-1, 4, 100),
        "keep_top_k": g.pick(-1, 3, 10, 100),
        "background_label": g.pick(-1, 0, 1),
        "normalized": g.coin(),
    }


def suppress(g, dtype, op_type, outputs, kind):
    attrs, classes = selection(g, kind), g.integer(1, 4)
    extent = 1 if attrs["normalized"] else 20

    def tied_scores(shape):
        return (g.rng.integers(0, 16, shape) / 16).astype(dtype)

    if kind == "regions":
        counts = [g.size(), *(g.pick(0, g.size()) for _ in range(g.integer(0, 2)))]
        lod = [] if op_type == "multiclass_nms3" else [[0, *np.cumsum(counts).tolist()]]
        shape = [sum(counts), classes]
        inputs = {
            "BBoxes": g.feed(boxes(g, shape, dtype, extent), lod),
            "Scores": g.feed(tied_scores(shape), lod),
        }
        inputs |= {} if lod else {"RoisNum": g.setting(counts)}
    else:
        count, each = g.integer(1, 3), g.pick(g.size(), 200)
        inputs = {
            "BBoxes": g.feed(boxes(g, [count, each], dtype, extent)),
            "Scores": g.feed(tied_scores([count, classes, each])),
        }
    g.op(op_type, inputs, outputs, nms_threshold=g.pick(0.3, 0.7), nms_eta=g.pick(1.0, 0.9), **attrs)


KINDS = ("batch", "regions", "nothing")


@draws(*FLOATS, gradient=False, kind=KINDS)
def multiclass_nms(g, dtype, kind):
    suppress(g, dtype, "multiclass_nms", ["Out"], kind)


@draws(*FLOATS, gradient=False, kind=KINDS)
def multiclass_nms2(g, dtype, kind):
    suppress(g, dtype, "multiclass_nms2", ["Out", "Index"], kind)


@draws(*FLOATS, gradient=False, kind=KINDS)
def multiclass_nms3(g, dtype, kind):
    suppress(g, dtype, "multiclass_nms3", ["Out", "Index", "NmsRoisNum"], kind)


@refusals
def multiclass_nms_misfit(g):
    shapes = g.pick(([1, 5, 4], [1, 2, 6]), ([1, 5, 3], [1, 2, 5]), ([5, 4], [1, 2, 5]), ([1, 5, 4], [5]))
    inputs = {
        slot: g.tensor(shape, "float32", levels=0)
        for slot, shape in zip(("BBoxes", "Scores"), shapes, strict=True)
    }
    g.op("multiclass_nms", inputs, **selection(g, "batch"))


# Paddle leaves the order of equal scores open.
@draws(*FLOATS, gradient=False, kind=("batch", "nothing"))
def matrix_nms(g, dtype, kind):
    attrs, count, each = selection(g, kind), g.integer(1, 3), g.size()
    inputs = {
        "BBoxes": g.feed(boxes(g, [count, each], dtype, 1 if attrs["normalized"] else 20)),
        "Scores": g.setting(g.rng.random((count, g.integer(1, 4), each)), dtype),
    }
    attrs |= {
        "post_threshold": g.pick(0.0, 0.4),
        "use_gaussian": g.coin(),
        "gaussian_sigma": g.pick(2.0, 0.5),
    }
    g.op("matrix_nms", inputs, ["Out", "Index", "RoisNum"], **attrs)
