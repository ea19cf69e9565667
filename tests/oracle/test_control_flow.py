"""Paddle writes and runs programs with branches and loops, and scull must agree with it."""

import os
from pathlib import Path

import numpy as np
import paddle
import pytest
from paddle.static.nn import cond, while_loop
from paddle.static.nn.control_flow import Assert, select_output

from graph import Graph
from harness import KERNELS, assert_mentions, assert_same, refusal, report, run, scull

each_draw = pytest.mark.parametrize("number", range(int(os.environ.get("SCULL_DRAWS") or 4)))


def count(value):
    return paddle.full([1], value, "int64")


def random_steps(g, values, depth):
    """Two tensors of one shape, after random ops, branches and loops."""
    a, b = values
    for _ in range(g.integer(1, 3)):
        kind = g.pick("op", "if", "while") if depth > 0 else "op"
        if kind == "op":
            a, b = g.pick((b, paddle.tanh(a + b)), (a * 0.5 - b, a), (b, a))
        elif kind == "if":
            pair = (a, b)
            a, b = cond(
                a.mean() > b.mean(),
                lambda pair=pair: random_steps(g, pair, depth - 1),
                lambda pair=pair: random_steps(g, pair, depth - 1),
            )
        else:
            rounds = count(g.integer(0, 3))
            _, a, b = while_loop(
                lambda i, *_, rounds=rounds: i < rounds,
                lambda i, *pair: (i + 1, *random_steps(g, pair, depth - 1)),
                (count(0), paddle.assign(a), paddle.assign(b)),
            )
    return paddle.assign(a), paddle.assign(b)


def check(graph, results):
    fetches = [result.name for result in results]
    model, want = graph.save(fetches, "model.pdmodel"), graph.run(fetches)
    for flags in KERNELS.values():
        assert_same(run(model, graph.feeds, *flags), want, 1e-5, 1e-5)
    return model


@each_draw
@pytest.mark.parametrize("depth", [1, 2, 3])
def test_random_nesting(depth, number):
    graph = Graph([depth, number])
    shape = graph.shape(1, 2)
    with paddle.static.program_guard(graph.program):
        results = random_steps(graph, [graph.tensor(shape, "float32", levels=0) for _ in "ab"], depth)
    check(graph, results)


@pytest.mark.parametrize("rounds", [0, 1, 5])
def test_a_loop_variable_grows(rounds):
    graph = Graph(0)
    with paddle.static.program_guard(graph.program):
        row = graph.feed(graph.values([1, 3], "float32"), declared=[-1, 3])
        limit = graph.setting(rounds, "int64")
        _, rows = while_loop(
            lambda i, _: i < limit,
            lambda i, rows: (i + 1, paddle.concat([rows * 2, row])),
            (count(0), paddle.assign(row)),
        )
        result = paddle.tanh(rows)
    [fetch] = report("inspect", check(graph, [result]))["fetches"]
    assert fetch["shape"] == [-1, 3]


def branching():
    graph = Graph(0)
    with paddle.static.program_guard(graph.program):
        x = graph.feed(np.ones([4], "float32"), declared=[-1])
        result = cond(x.mean() > 0, lambda: x * 2, lambda: x.reshape([3, -1]).sum(1))
    return graph, result


def test_a_branch_that_would_fail_does_no_harm_until_it_is_taken():
    graph, result = branching()
    model = check(graph, [result])
    np.savez("feeds.npz", x0=-np.ones([4], "float32"))
    assert_mentions(refusal("run", model, "--feed", "feeds.npz"), "(conditional_block)", "(reshape2)")


def test_a_value_that_no_branch_assigned_is_named():
    graph, result = branching()
    [_, otherwise] = [op for op in graph.program.global_block().ops if op.type == "conditional_block"]
    [name] = otherwise.output("Out")
    with paddle.static.program_guard(graph.program):
        reader = paddle.tanh(graph.program.global_block().var(name))
    model = graph.save([result.name], Path("model.pdmodel"))
    np.savez("feeds.npz", **graph.feeds)
    assert_mentions(refusal("run", model, "--feed", "feeds.npz", "--fetch", name), name, "has no value")
    assert_mentions(
        refusal("run", model, "--feed", "feeds.npz", "--fetch", reader.name), "(tanh)", "has no value"
    )


def check_slopes(graph, result):
    """Compares scull's gradients with the slopes of Paddle's results."""
    wrt = [x.name for x in graph.inputs if not x.stop_gradient]
    model, start = graph.save([result.name], Path("model.pdmodel")), dict(graph.feeds)
    scull("grad", model, "--of", result.name, "--wrt", ",".join(wrt), "--out", "derived")
    value = graph.run([result.name])[result.name]
    weights = graph.values(value.shape, value.dtype)
    step, tolerance = (1e-6, 1e-6) if value.dtype == "float64" else (1e-2, 2e-3)
    feeds = start | {f"{result.name}@GRAD": weights}
    got = run("derived", feeds)
    for flags in KERNELS.values():
        assert_same(run("derived", feeds, *flags), got, 1e-5, 1e-5)
    for name in wrt:
        direction, ends = graph.values(start[name].shape, value.dtype), []
        for sign in 1, -1:
            graph.feeds = start | {name: start[name] + sign * step * direction}
            ends.append((graph.run([result.name])[result.name] * weights).sum())
        slope = (ends[0] - ends[1]) / (2 * step)
        assert (got[f"{name}@GRAD"] * direction).sum() == pytest.approx(slope, tolerance, tolerance), name


@each_draw
@pytest.mark.parametrize("depth", [1, 2, 3])
def test_gradients_pass_through_loops_and_branches(depth, number):
    graph = Graph([depth, number, 1])
    shape = graph.shape(1, 2)
    with paddle.static.program_guard(graph.program):
        a, b = random_steps(graph, [graph.tensor(shape, "float64", levels=0) for _ in "ab"], depth)
        result = a * b
    check_slopes(graph, result)


@each_draw
def test_loops_and_branches_off_the_path_are_no_obstacle(number):
    graph = Graph([7, number])
    shape = graph.shape(1, 2)
    x, *others = (graph.tensor(shape, "float32", levels=0) for _ in "xab")
    with paddle.static.program_guard(graph.program):
        factor, term = random_steps(graph, others, 2)
        result = paddle.tanh(x * factor + term)
    model, values = graph.save([result.name], Path("model.pdmodel")), graph.run([factor.name, result.name])
    scull("grad", model, "--of", result.name, "--wrt", "x0", "--out", "derived")
    got = run("derived", graph.feeds | {f"{result.name}@GRAD": np.ones(shape, "float32")})
    slope = values[factor.name] * (1 - values[result.name] ** 2)
    assert_same(got, {result.name: values[result.name], "x0@GRAD": slope}, 1e-5, 1e-5)


@pytest.mark.parametrize("rounds", [0, 1, 2, 5])
def test_a_loop_carries_a_gradient_round(rounds):
    graph = Graph(0)
    x, y, z, w = (graph.tensor([3], "float64", levels=0) for _ in "xyzw")
    with paddle.static.program_guard(graph.program):
        limit, start = graph.setting(rounds, "int64"), [count(0), *map(paddle.assign, (z, y, x))]
        result = while_loop(
            lambda i, *_: i < limit, lambda i, a, b, c: (i + 1, b * w, c.sin(), a + 1), start
        )[1]
    check_slopes(graph, result)


def test_the_gradient_of_a_loop_variable_that_grows():
    graph = Graph(0)
    with paddle.static.program_guard(graph.program):
        row = graph.feed(graph.values([1, 3], "float64"), declared=[-1, 3])
        _, rows = while_loop(
            lambda i, _: i < count(3),
            lambda i, rows: (i + 1, paddle.concat([rows.tanh(), row])),
            (count(0), paddle.assign(row)),
        )
    check_slopes(graph, rows)


@pytest.mark.parametrize(("block", "cause"), [(1, "by itself"), (0, "runs block 0"), (7, "runs block 7")])
def test_blocks_must_form_a_tree(block, cause):
    graph = Graph(0)
    with paddle.static.program_guard(graph.program):
        x = graph.tensor([2], "float32", levels=0)
        result = cond(x.mean() > 0, lambda: cond(x.sum() > 1, lambda: x + 1, lambda: x + 2), lambda: x + 3)
    model = graph.save([result.name], Path("model.pdmodel"))
    desc = paddle.base.proto.framework_pb2.ProgramDesc.FromString(model.read_bytes())
    next(a for op in desc.blocks[1].ops for a in op.attrs if a.name == "sub_block").block_idx = block
    model.write_bytes(desc.SerializeToString())
    np.savez("feeds.npz", **graph.feeds)
    assert_mentions(refusal("run", model, "--feed", "feeds.npz"), cause)


def refusal_to_run(graph, result):
    np.savez("feeds.npz", **graph.feeds)
    return refusal("run", graph.save([result.name], "model.pdmodel"), "--feed", "feeds.npz")


@pytest.mark.parametrize("mask", [0, 1])
def test_select_output_feeds_one_branch(mask):
    graph = Graph(0)
    with paddle.static.program_guard(graph.program):
        x = graph.tensor([2, 3], "float32", levels=1)
        ends = [graph.program.global_block().create_var(dtype="float32", shape=[2, 3]) for _ in "ab"]
        select_output(x, ends, graph.setting(mask))
        taken, other = paddle.tanh(ends[mask]), paddle.tanh(ends[1 - mask])
    assert_mentions(refusal_to_run(graph, other), "has no value")
    graph.program.global_block()._remove_op(len(graph.program.global_block().ops) - 1)
    check(graph, [taken])


@pytest.mark.parametrize("place", ["top", "branch", "loop"])
def test_an_assertion_runs_though_nothing_reads_it(place):
    graph = Graph(0)
    with paddle.static.program_guard(graph.program):
        x, limit = graph.feed(np.float32([1, 2.5, 3])), graph.setting(9, "float32")

        def insist(*passed_on):
            Assert(x.sum() < limit, [x], summarize=2)
            return [i + 1 for i in passed_on] or None

        if place == "top":
            insist()
        elif place == "branch":
            cond(x.sum() > 0, insist)
        else:
            while_loop(lambda i: i < 2, insist, [count(0)])
        result = x * 2
    check(graph, [result])
    graph.feeds[limit.name] = np.float32([1])
    assert_mentions(refusal_to_run(graph, result), "(assert)", "does not hold", "[1, 2.5, ...]")


def test_py_layer():
    graph = Graph(0)
    x = graph.tensor([2, 3], "float32", levels=0)
    with paddle.static.program_guard(graph.program):
        result = paddle.static.nn.static_pylayer(lambda x: x * paddle.tanh(x), [x], lambda grad: grad) + 1
    check(graph, [result])
