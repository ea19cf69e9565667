"""Paddle writes and runs programs with tensor arrays, and scull must agree with it."""

import numpy as np
import paddle
import pytest
from paddle.static.nn import cond, while_loop
from paddle.tensor import array_length, array_read, array_write, create_array
from paddle.tensor.manipulation import tensor_array_to_tensor

from graph import Graph, through_executor
from harness import assert_mentions, assert_same, run, scull
from test_control_flow import check, check_slopes, count, each_draw, refusal_to_run


@pytest.fixture
def graph(number):
    graph = Graph(number)
    with paddle.static.program_guard(graph.program):
        yield graph


def collect(rounds, entry):
    """The array of entry(i), which a loop appends."""
    array = create_array("float32")

    def append(i):
        array_write(entry(i.astype("float32")), array_length(array), array)
        return [i + 1]

    while_loop(lambda i: i < rounds, append, [count(0)])
    return array


def multiples(graph, length, shape=(2, 3)):
    x = graph.tensor(list(shape), "float32", levels=0)
    return collect(graph.setting(length, "int64"), lambda i: x * (i + 1))


def stacked(array):
    return tensor_array_to_tensor(array, 0, use_stack=True)[0]


def array_op(graph, op_type, inputs, **attrs):
    out = create_array("float32")
    graph.program.current_block().append_op(type=op_type, inputs=inputs, outputs={"Out": out}, attrs=attrs)
    return out


@each_draw
def test_a_loop_fills_an_array(graph):
    shape = graph.shape(1, 3)
    array = multiples(graph, graph.integer(1, 5), shape)
    joins = [
        tensor_array_to_tensor(array, graph.integer(0, len(shape) - 1), stacks) for stacks in (False, True)
    ]
    results = [joins[0][0], joins[1][0], array_length(array), array_read(array, array_length(array) - 1)]
    model = check(graph, results)
    scull("convert", model, "--out", "converted")
    assert_same(through_executor("converted/model", graph.feeds), graph.run([each.name for each in results]))


@each_draw
def test_entries_keep_their_own_shapes_and_lods(graph):
    parts = [graph.tensor([rows, 3], "int64", levels=1) for rows in (graph.size(), graph.size())]
    array = create_array("int64", parts)
    check(graph, [array_read(array, count(1)), tensor_array_to_tensor(array, 0)[0]])


@each_draw
def test_a_copy_of_an_array_goes_its_own_way(graph):
    array, y = multiples(graph, graph.integer(2, 4)), graph.tensor([2, 3], "float32", levels=0)
    copies = [paddle.assign(array) for _ in "ab"]
    array_write(y, array_length(array), array)
    array_write(-y, array_length(copies[0]), copies[0])
    array_write(y * 3, count(1), copies[1])
    check(graph, [stacked(each) for each in (array, *copies)])


@each_draw
def test_slices_and_sums(graph):
    array, start = multiples(graph, 6), graph.integer(-6, 3)
    stride = (
        {"starts": [4], "ends": [0], "strides": [-2]}
        if graph.coin()
        else {"starts": [1], "ends": [9], "strides": [2]}
    )
    arrays = [
        paddle.slice(array, [0], [start], [99]),
        paddle.slice(array, [0], [graph.setting(1)], [graph.setting(-1)]),
        array_op(graph, "strided_slice", {"Input": array}, axes=[0], infer_flags=[1], **stride),
        array_op(graph, "sum", {"X": [multiples(graph, 2), array]}),
    ]
    check(graph, [array[start], array[-1], array[graph.setting(2).reshape([])], *map(stacked, arrays)])


@each_draw
def test_branches_choose_and_change_arrays(graph, number):
    first, second, y = multiples(graph, 2), multiples(graph, 3), graph.tensor([2, 3], "float32", levels=0)
    flag = graph.setting(number % 2, "bool")

    def append():
        array_write(y, array_length(first), first)

    cond(flag, append)
    check(graph, [stacked(cond(flag, lambda: first, lambda: second)), array_length(first)])


@each_draw
def test_pop_as_dynamic_to_static_spells_it(graph, number):
    array = multiples(graph, 3)
    check(graph, [array.pop(number % 4 - 1), stacked(array)])


@pytest.mark.parametrize("number", [0])
def test_appending_does_not_copy_the_array(graph):
    """Otherwise this would take longer than the command may."""
    result = stacked(multiples(graph, 100_000, [1]))
    got = run(graph.save([result.name], "model.pdmodel"), graph.feeds)[result.name]
    np.testing.assert_allclose(got[:, 0], graph.feeds["x0"] * np.arange(1, 100_001), 1e-6)


@each_draw
def test_an_array_in_a_loop_starts_empty_in_each_round(graph):
    x = graph.tensor([3], "float32", levels=0)
    sums = collect(count(3), lambda i: stacked(collect(count(2), lambda j: x * (i + j))).sum(0))
    check(graph, [stacked(sums)])


@pytest.mark.parametrize("number", [0])
@pytest.mark.parametrize(
    ("misuse", "cause"),
    [
        (lambda g: stacked(multiples(g, 0)), "the array is empty"),
        (lambda g: array_read(multiples(g, 2), count(2)), "I is 2, but the array has 2"),
        (lambda g: multiples(g, 2)[-3], "no entry -3"),
        (lambda g: stacked(array_write(count(1), count(1))), "entry 0 of the array was never written"),
        (lambda g: stacked(array_write(count(1), count(2**40))), "but the array has 0 entries"),
        (
            lambda g: stacked(create_array("int64", [count(1), paddle.ones([2], "int64")])),
            "one dtype and shape",
        ),
        (lambda g: multiples(g, 2), "cannot be fetched"),
    ],
)
def test_misuse_is_named(graph, misuse, cause):
    assert_mentions(refusal_to_run(graph, misuse(graph)), cause)


@each_draw
def test_a_beam_search_is_decoded(graph):
    sources, tokens, beams = graph.integer(1, 3), 5, graph.integer(1, 3)
    lod, block = [list(range(sources + 1))] * 2, graph.program.global_block()
    table = graph.feed(graph.rng.uniform(0.01, 1, [tokens, tokens]).astype("float32"))
    ids = create_array("int64", [graph.feed(graph.rng.integers(1, tokens, [sources, 1]), lod)])
    scores = create_array("float32", [graph.feed(np.zeros([sources, 1], "float32"), lod)])

    def step(i, _):
        inner, last = graph.program.current_block(), array_read(ids, i)
        chosen = {
            "selected_ids": inner.create_var(dtype="int64"),
            "selected_scores": inner.create_var(dtype="float32"),
        }
        chosen["parent_idx"] = inner.create_var(dtype="int32")
        rated = inner.create_var(dtype="float32")
        inner.append_op(type="lookup_table", inputs={"W": table, "Ids": last}, outputs={"Out": rated})
        inputs = {"pre_ids": last, "pre_scores": array_read(scores, i), "scores": rated}
        attrs = {"level": 0, "beam_size": beams, "end_id": 0, "is_accumulated": False}
        inner.append_op(type="beam_search", inputs=inputs, outputs=chosen, attrs=attrs)
        array_write(chosen["selected_ids"], i + 1, ids)
        array_write(chosen["selected_scores"], i + 1, scores)
        return i + 1, paddle.is_empty(chosen["selected_ids"])

    while_loop(lambda i, has_ended: (i < 6) & ~has_ended, step, [count(0), paddle.full([], False, "bool")])
    results = {
        "SentenceIds": block.create_var(dtype="int64"),
        "SentenceScores": block.create_var(dtype="float32"),
    }
    attrs = {"beam_size": beams, "end_id": 0}
    block.append_op(
        type="beam_search_decode", inputs={"Ids": ids, "Scores": scores}, outputs=results, attrs=attrs
    )
    check(graph, results.values())


@each_draw
def test_gradients_pass_through_arrays(graph, number):
    array = multiples(graph, 2 + number)
    array_write(array_read(array, count(1)) * array_read(array, count(0)), count(0), array)
    check_slopes(graph, stacked(array) + tensor_array_to_tensor(array, 1)[0].mean())
