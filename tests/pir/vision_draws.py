import numpy as np
import paddle
from paddle import _C_ops
from paddle.nn import functional
from paddle.vision import ops

from layer_draws import images
from pir_graph import draws


def boxes(g, count, extent, **options):
    corner = g.rng.uniform(0, extent / 2, [count, 2])
    sides = g.rng.uniform(extent / 10, extent / 2, corner.shape)
    return g.feed(np.concatenate([corner, corner + sides], -1), g.float, **options)


@draws
def proposals(g):
    g.float = "float32"  # Paddle 3 fails with any other.
    scores, deltas, sides = g.floats([2, 3, 4, 5]), g.floats([2, 12, 4, 5], -1, 1), g.floats([2, 2], 40, 60)
    anchors, variances = boxes(g, 60, 60), g.floats([60, 4], 0.5, 1)
    options = {"pixel_offset": g.flag(), "return_rois_num": True}
    regions, best, counts = ops.generate_proposals(
        scores, deltas, sides, anchors, variances, 40, 12, 0.6, 2, **options
    )
    yield regions, best, counts
    yield ops.distribute_fpn_proposals(regions, 2, 5, 4, 24, g.flag(), counts)
    levels, counts = [boxes(g, 5, 9), boxes(g, 5, 9)], [g.feed([2, 3], "int32"), g.feed([4, 1], "int32")]
    yield _C_ops.collect_fpn_proposals(levels, [g.floats([5, 1]), g.floats([5, 1])], counts, 8)


@draws
def regions(g):
    x, places, counts = g.floats([2, 8, 6, 7]), boxes(g, 3, 12), g.feed([1, 2], "int32")
    yield ops.roi_pool(x, places, counts, (2, 3), 0.5), ops.psroi_pool(x, places, counts, 2, 0.5)
    yield ops.nms(boxes(g, 30, 9), 0.3), ops.nms(boxes(g, 30, 9), 0.3, g.floats([30]))
    yield _C_ops.anchor_generator(x, [16.0, 40.0], [0.5, 2.0], [0.1, 0.1, 0.2, 0.2], [8.0, 4.0], 0.5)
    yield _C_ops.box_clip(boxes(g, 5, 60, lod=[0, 2, 5]), g.feed([[30, 40, 1], [50, 40, 2]], g.float))
    yield _C_ops.bipartite_match(g.floats([3, 6], 0, 1), g.pick("bipartite", "per_prediction"), 0.5)


@draws
def deformable_convolutions(g):
    x, offsets = g.floats([2, 4, 11, 12]), g.floats([2, 36, 11, 12])
    for groups, mask in (1, None), (2, g.floats([2, 18, 11, 12], 0, 1)):
        # A parameter is packed once.
        weights = paddle.create_parameter([6, 4 // groups, 3, 3], g.float)
        yield ops.deform_conv2d(x, offsets, weights, g.floats([6]), 1, 1, 1, 2, groups, mask)


@draws
def volumes(g):
    layout = g.pick("NCDHW", "NDHWC")
    x, stride = images(g, layout, sizes=(4, 6, 5)), [g.int(1, 2) for _ in range(3)]
    padding = g.pick(1, [0, 1, 1], [1, 0, 2, 1, 0, 1], "SAME", "VALID")
    for groups in 1, 2, 4:
        w, bias = paddle.create_parameter([4, 4 // groups, g.int(1, 3), 3, 3], g.float), g.floats([4])
        yield functional.conv3d(x, w, bias, stride, padding, 1, groups, layout)
        yield functional.conv3d_transpose(x, w, bias, 2, 1, g.int(0, 1), groups, data_format=layout)
    x = images(g, layout, sizes=(4, 6, 5), dtype="float32")
    yield functional.max_pool3d(x, 3, 2, g.int(0, 1), ceil_mode=g.flag(), data_format=layout)
    yield functional.avg_pool3d(x, 3, 2, g.int(0, 1), g.flag(), g.flag(), data_format=layout)
    yield functional.adaptive_avg_pool3d(x, g.pick(1, [3, 4, 2]), layout)
    yield functional.adaptive_max_pool3d(x, 3, True)


@draws
def unpooling(g):
    pooled, mask = functional.max_pool2d(g.floats([2, 3, 7, 8]), 2, return_mask=True)
    yield functional.max_unpool2d(pooled, mask, 2, output_size=[7, 8])
    pooled, mask = functional.max_pool1d(g.floats([2, 3, 8]), 2, return_mask=True)
    yield functional.max_unpool1d(pooled, mask, 2)
    pooled, mask = functional.max_pool3d(g.floats([2, 3, 4, 6, 4]), 2, return_mask=True)
    yield pooled, mask, functional.max_unpool3d(pooled, mask, 2)


@draws
def image_layers(g):
    layout = g.pick("NCHW", "NHWC")
    x = images(g, layout, 8)
    yield functional.temporal_shift(x, 2, 0.25, data_format=layout), functional.maxout(x, 2, g.pick(1, -1))
    yield functional.rrelu(x, 0.125, 0.5, training=False)
    columns = functional.unfold(g.floats([2, 3, 6, 8]), [2, 3], 2, 1)
    yield columns, functional.fold(columns, [6, 8], [2, 3], 2, 1)
    yield functional.affine_grid(g.floats([2, 2, 3]), g.setting([2, 1, 4, 5], "int32"), g.flag())
    yield functional.bilinear(
        g.floats([3, 4]), g.floats([3, 5]), g.floats([2, 4, 5]), g.floats([1, 2]) if g.flag() else None
    )
    yield _C_ops.spectral_norm(g.floats([3, 4, 2]), g.floats([4]), g.floats([6]), 1, 2, 1e-12)
    yield paddle.crop(g.floats([4, 5]), g.setting([2, -1], "int32"), g.setting([1, 2], "int32"))
    x = g.floats([2, 6, 5, 4], dtype="float32")
    yield _C_ops.im2sequence(x, None, [2, 2], [1, 2], [0, 1, 1, 0], [1, 1])


def translated(g, op_type, inputs, outputs, **attrs):
    """For an op that Paddle 3 has no function for, and only translates from a ProgramDesc."""
    with paddle.pir_utils.OldIrGuard():
        old = paddle.static.Program()
        declare = old.global_block().create_var
        slots = {
            slot: declare(name=slot, shape=x.shape, dtype="float32", persistable=True)
            for slot, x in inputs.items()
        }
        results = {slot: declare(name=slot) for slot in outputs}
        old.global_block().append_op(type=op_type, inputs=slots, outputs=results, attrs=attrs)
    program, block = paddle.pir.translate_to_pir(old.desc), g.program.global_block()
    op = program.global_block().ops[-1]
    for index, x in enumerate(inputs.values()):
        op.operand(index).set_source(x)
    block.move_op(op, len(block.ops))
    return op.result(0)


@draws
def translated_layers(g):
    x, steps, weights = (g.floats(shape, dtype="float32") for shape in ([2, 6, 5, 4], [2, 5, 3], [2, 3]))
    layout = g.pick("NCHW", "NHWC")
    yield translated(g, "lrn", {"X": x}, ["Out", "MidOut"], n=3, k=1.0, alpha=0.25, data_format=layout)
    yield translated(g, "row_conv", {"X": steps, "Filter": weights}, ["Out"])


@draws
def pools_beyond_paddle2(g):
    layout = g.pick("NCHW", "NHWC")
    x = g.floats([2, 7, 9, 8], 0, 2, "float32")
    yield functional.lp_pool2d(x, g.pick(1.0, 2.0, 2.5), [3, 2], 2, g.int(0, 1), g.flag(), layout)
    yield functional.max_pool2d(x, 3, 2, g.int(0, 1), return_mask=True, ceil_mode=True)
    for kernel in None, 2:
        yield functional.fractional_max_pool2d(x, [g.int(2, 7), g.int(2, 6)], kernel, g.real(0.1, 0.9), True)
    x = g.floats([2, 2, 6, 7, 8], dtype="float32")
    yield functional.max_pool3d(x, 3, 2, return_mask=True, ceil_mode=True)
    yield functional.fractional_max_pool3d(x, [2, 3, 5], g.pick(None, 2), g.real(0.1, 0.9), True)


@draws
def antialiasing_beyond_paddle2(g):
    for mode in "bilinear", "bicubic":
        layout = g.pick("NCHW", "NHWC")
        x = images(g, layout, 3, (g.int(5, 19), g.int(5, 19)), "float32")
        options = {"mode": mode, "data_format": layout, "align_corners": g.flag(), "antialias": True}
        yield functional.interpolate(x, g.entries([g.int(1, 24), g.int(2, 9)]), **options)
        yield functional.interpolate(x, scale_factor=g.pick(0.3, 0.5, 1.5), **options)
