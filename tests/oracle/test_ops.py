"""Paddle writes and runs a random program of one op, and scull must agree with it.

$SCULL_DRAWS is the number of programs for each entry of DRAWS. A test's id is enough to repeat its draw.
"""

import os
import zlib

import numpy as np
import pytest
from paddle.base.framework import OpProtoHolder

from draws import DERIVED, DRAWS, FLOATS, REFUSALS
from gpu_fusions import GPU_FUSIONS
from graph import Graph, keyed, lod_of, through_executor
from harness import KERNELS, assert_mentions, assert_same, refusal, report, run, scull

each_draw = pytest.mark.parametrize("number", range(int(os.environ.get("SCULL_DRAWS") or 4)))

# Sums of some hundred terms near 1 may be added in any order.
TOLERANCES = {"float32": (1e-4, 1e-4), "float64": (1e-10, 1e-11)}


def draw(name, number, dtypes):
    salt = zlib.crc32(name.encode())
    graph, dtype = Graph([salt, number]), dtypes[(salt + number) % len(dtypes)]
    DRAWS[name].build(graph, dtype)
    return graph, TOLERANCES.get(dtype, TOLERANCES["float32"])


def test_every_op_is_drawn():
    drawn = {d.op_type for d in DRAWS.values()} | {
        f"{d.op_type}_grad" for d in DRAWS.values() if d.has_gradient
    }
    drawn.add("correlation")  # Paddle needs a GPU for it; see tests/pir/test_correlation.py.
    drawn.add("cross_entropy_grad2")  # That of cross_entropy2.
    drawn |= {"cos_sim", "cos_sim_grad"}  # Paddle 2.6 lacks them; see test_retired_ops.py.
    drawn.add("lstm_unit")  # The same.
    drawn |= set(GPU_FUSIONS)  # See test_optimized.py.
    drawn |= {f"fused_{name}" for name in ("conv2d", "matmul", "softplus", "transpose")}  # Likewise.
    drawn |= {f"fused_elementwise_{name}" for name in ("add", "sub", "mul", "div")}
    drawn.add("pad2d_grad")  # Paddle 2.6 has no kernel for it.
    # Paddle's crash or miss the slope, so tests/operators checks them against finite differences alone.
    drawn |= {"rnn_grad", "depthwise_conv2d_transpose_grad"}
    drawn |= {"median", "view_dtype"}  # Only Paddle 3 writes them; see tests/pir.
    # What only Paddle 3 has is drawn in tests/pir.
    drawn |= set(report("ops", "--pir")) - set(OpProtoHolder.instance().op_proto_map)
    drawn |= {"write_to_array", "read_from_array", "lod_array_length"}  # See test_arrays.py.
    drawn |= {"tensor_array_to_tensor", "tensor_to_array", "array_erase", "beam_search_decode"}  # Likewise.
    drawn |= {"assert", "select_output", "top_p_sampling"}  # See test_control_flow.py and test_sampling.py.
    assert set(report("ops")) - drawn == {"feed", "fetch", "while", "conditional_block", "select_input"}


@each_draw
@pytest.mark.parametrize("name", DRAWS)
def test_forward(name, number):
    graph, tolerances = draw(name, number, DRAWS[name].dtypes)
    fetches = [variable.name for variable in graph.outputs]
    model, want = graph.save(fetches, "model.pdmodel"), graph.run(fetches)
    for flags in KERNELS.values():
        assert_same(run(model, graph.feeds, *flags), want, *tolerances)


@each_draw
@pytest.mark.parametrize("name", REFUSALS)
def test_refusal(name, number):
    graph = Graph([zlib.crc32(name.encode()), number], is_checked=False)
    REFUSALS[name](graph)
    fetches = [variable.name for variable in graph.outputs]
    model, op_type = graph.save(fetches, "model.pdmodel"), graph.program.global_block().ops[-1].type
    with pytest.raises((ValueError, IndexError, RuntimeError, TypeError, OSError)):
        graph.run(fetches)
    np.savez("feeds.npz", **graph.feeds)
    assert_mentions(refusal("run", model, "--feed", "feeds.npz"), f"({op_type})")


def with_lods_of_variables(gradients, feeds):
    arrays = {}
    for key, values in gradients.items():
        if key.endswith("@GRAD"):
            arrays |= keyed(key, values, lod_of(feeds, key.removesuffix("@GRAD")))
    return arrays


@each_draw
@pytest.mark.parametrize("name", [name for name in DRAWS if DRAWS[name].has_gradient])
def test_gradient(name, number):
    """Both Paddle and scull run Paddle's backward pass, and the one that `scull grad` makes."""
    graph, tolerances = draw(name, number, [dtype for dtype in DRAWS[name].dtypes if dtype in FLOATS])
    out = graph.outputs[0]
    forward, feeds, result = (
        graph.save([out.name], "forward.pdmodel"),
        dict(graph.feeds),
        graph.run([out.name]),
    )

    candidates = [variable for variable in graph.inputs if not variable.stop_gradient]
    is_exchanged = DRAWS[name].has_gradient != DERIVED
    wrt = [
        variable for variable in candidates if is_exchanged and graph.pick(True, True, False)
    ] or candidates
    for variable in candidates:
        variable.stop_gradient = all(variable is not chosen for chosen in wrt)
    weights, lod = graph.values(result[out.name].shape, result[out.name].dtype), lod_of(result, out.name)
    gradients = graph.gradients(out, wrt, weights, lod)
    backward, want = graph.save(gradients, "backward.pdmodel"), graph.run(gradients)
    # scull gives every gradient its variable's LoD. Several of Paddle's grad ops lose it, and Paddle
    # differentiates sum with `scale` ops, which pass on the LoD of the result.
    exact = with_lods_of_variables(want, feeds)
    if is_exchanged:
        assert_same(run(backward, graph.feeds), want if name == "sum" else exact, *tolerances)

    scull("grad", forward, "--of", out.name, "--wrt", ",".join(v.name for v in wrt), "--out", "derived")
    feeds |= keyed(f"{out.name}@GRAD", weights, lod)
    assert_same(run("derived", feeds, "--reference"), result | exact, *tolerances)
    if is_exchanged:
        in_paddle = through_executor("derived/model", feeds)
        assert_same(in_paddle, result | (exact if name == "sum" else want), *tolerances)
