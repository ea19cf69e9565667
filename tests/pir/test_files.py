"""Finding and reading Paddle 3's files, and refusing what cannot be run."""

import json
import shutil
from pathlib import Path

import numpy as np
import paddle
import pytest

from control_draws import in_place, loops
from harness import assert_mentions, assert_same, outputs, refusal, report, scull
from math_draws import binary
from pir_graph import Graph
from tensor_draws import constants, slices

PROGRAM = Path("net/inference.json")


def network(g):
    hidden = paddle.nn.Linear(3, 4)(g.floats([2, 3], open_axes=[0])).tanh()
    yield paddle.nn.Linear(4, 2)(hidden) * 0.5


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("original"))
        graph = Graph(network)
        graph.save("net/inference")
        np.savez("feeds.npz", **graph.feeds)
        return Path.cwd(), {"fetch_name_0": graph.run("net/inference")[0]}


@pytest.fixture
def assert_runs(original):
    folder, want = original
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    return lambda model="net": assert_same(outputs(model, "--feed", "feeds.npz"), want, 1e-5, 1e-6)


def complaint(model=PROGRAM):
    return refusal("run", model, "--feed", "feeds.npz")


def ops_of(document, name=None):
    ops = document["program"]["regions"][0]["blocks"][0]["ops"]
    return ops if name is None else next(op for op in ops if op["#"] == name)


def edit(change):
    document = json.loads(PROGRAM.read_text())
    change(document)
    PROGRAM.write_text(json.dumps(document))


def test_file_prefix_or_folder(assert_runs):
    for name, text in {
        "config.json": '{"program": "x"}',
        "labels.json": "[1]",
        "empty.json": "",
        "config.pbtxt": 'backend: "paddle"',
    }.items():
        Path("net", name).write_text(text)
    for model in PROGRAM, "net/inference", "net":
        assert_runs(model)
    assert_mentions(complaint("net/config.json"), "config.json", "not a Paddle program")


def test_folder_with_both_formats(assert_runs):
    scull("convert", PROGRAM, "--out", "net/inference.pdmodel")
    for model in PROGRAM, "net/inference.pdmodel", "net/inference", "net":
        assert_runs(model)


def test_json_as_editors_save_it(assert_runs):
    document = json.loads(PROGRAM.read_text(), object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    text = "\ufeff\n" + json.dumps(document, indent=4) + "\n"
    PROGRAM.write_bytes(text.replace("\n", "\r\n").encode())
    assert_runs()


def test_values_have_names_that_clash_with_none(assert_runs):
    name = f"tanh_{ops_of(json.loads(PROGRAM.read_text()), '1.tanh')['O'][0]['%']}"
    hidden = outputs("net", "--feed", "feeds.npz", "--fetch", name)[name]
    assert hidden.shape == (2, 4)
    PROGRAM.write_text(PROGRAM.read_text().replace('"x0"', f'"{name}"'))
    np.savez("feeds.npz", **{name: np.load("feeds.npz")["x0"]})
    assert_runs()
    assert_same(outputs("net", "--feed", "feeds.npz", "--fetch", f"{name}_"), {f"{name}_": hidden})


def test_float64_constants_keep_their_digits():
    def build(g):
        x = g.floats([5], dtype="float64")
        yield (
            paddle.full([2], 0.1, "float64"),
            x * 0.1,
            -(x + 0.1),
            paddle.full_like(x, 1e-300),
            x.clip(-0.1, 0.1),
        )

    graph = Graph(build)
    np.savez("feeds.npz", **graph.feeds)
    got = outputs(graph.save(), "--feed", "feeds.npz")
    assert_same(got, {f"fetch_name_{col}": array for col, array in enumerate(graph.run())})


def test_a_nan_constant():
    """Paddle 3.3.1 writes one, but cannot read it."""

    def build(g):
        yield g.floats([2]) * paddle.full([2], np.nan)

    graph = Graph(build)
    np.savez("feeds.npz", **graph.feeds)
    assert_same(outputs(graph.save(), "--feed", "feeds.npz"), {"fetch_name_0": np.full(2, np.nan, "float32")})


def test_dequantize_linear():
    def build(g):
        levels, scale, zero, state = (g.feed(v, "float32") for v in ([-7, 0, 3], [2], [0], [1]))
        yield paddle._C_ops.dequantize_linear(
            levels, scale, zero, state, state, -1, 8, -8, 7, 0, True, False
        )[0]

    graph = Graph(build)
    np.savez("feeds.npz", **graph.feeds)
    got = outputs(graph.save(), "--feed", "feeds.npz")
    assert_same(got, {"fetch_name_0": np.float32([-2, 0, 6 / 7])}, 1e-6)


@pytest.mark.parametrize(("version", "want"), [(1, [1, 2, 3]), (2, [0, 2, 2])])
def test_halves_round_as_in_the_release_that_wrote_the_file(version, want):
    def build(g):
        yield paddle.round(g.feed([0.5, 1.5, 2.5], "float32"))

    graph = Graph(build)
    graph.save("net/inference")
    edit(lambda document: document["base_code"].update(version=version))
    np.savez("feeds.npz", **graph.feeds)
    assert_same(outputs(PROGRAM, "--feed", "feeds.npz"), {"fetch_name_0": np.float32(want)})


def test_a_truncated_normal_has_bounds_of_its_own():
    def build(g):
        dtype, place = paddle.base.core.DataType.FLOAT32, paddle.CPUPlace()
        yield g.floats([99]) + paddle._C_ops.truncated_gaussian_random(
            [99], 1.0, 0.5, 7, -2.0, 1.5, dtype, place
        )

    graph = Graph(build)
    np.savez("feeds.npz", **graph.feeds)
    got = outputs(graph.save(), "--feed", "feeds.npz")
    assert_same(got, {"fetch_name_0": graph.run()[0]}, 1e-4, 1e-4)


def test_unsupported_ops_are_listed_and_spare_the_rest():
    def build(g):
        x = g.floats([3, 3])
        yield x * 2, paddle.linalg.lu(x)[0], paddle.linalg.qr(x)[0]

    graph = Graph(build)
    model, unsupported = graph.save(), ["pd_op.lu", "pd_op.qr"]
    np.savez("feeds.npz", **graph.feeds)
    assert report("inspect", model)["unsupported"] == unsupported
    assert_mentions(complaint(model), *unsupported)
    got = outputs(model, "--feed", "feeds.npz", "--fetch", "fetch_name_0")
    assert_same(got, {"fetch_name_0": graph.feeds["x0"] * 2})
    assert_mentions(scull("convert", model, "--out", "whole").stderr, "Paddle cannot load", *unsupported)
    assert scull("convert", model, "--fetch", "fetch_name_0", "--out", "pruned").stderr == ""


NEW_ATTRIBUTE = {"N": "gain", "AT": {"#": "0.a_f32", "D": 2.5}}
EDITS = {
    "new_attribute": (lambda d: ops_of(d, "1.tanh")["A"].append(NEW_ATTRIBUTE), "pd_op.tanh", "gain = 2.5"),
    "further_operand": (lambda d: ops_of(d, "1.tanh")["I"].append({"%": 1}), "pd_op.tanh", "2 operands"),
    "undefined_value": (lambda d: ops_of(d, "1.tanh")["I"][0].update({"%": 999}), "pd_op.tanh", "999"),
    "defined_twice": (lambda d: ops_of(d, "1.tanh")["O"][0].update({"%": 1}), "twice"),
    "missing_key": (lambda d: ops_of(d, "1.tanh").pop("O"), '"O" is missing'),
    "wrong_kind": (lambda d: ops_of(d, "1.tanh").update(I="x"), '"I" is not a list'),
    "no_regions": (lambda d: d["program"]["regions"].clear(), "regions"),
    "if_without_regions": (lambda d: ops_of(d, "1.tanh").update({"#": "1.if"}), "pd_op.if", "regions"),
}


@pytest.mark.usefixtures("assert_runs")
class TestDamage:
    @pytest.mark.parametrize("name", EDITS)
    def test_edit(self, name):
        change, *causes = EDITS[name]
        edit(change)
        assert_mentions(complaint(), str(PROGRAM), *causes)

    def test_deep_nesting(self):
        PROGRAM.write_text('{"base_code":' + "[" * 1_000_000 + "]" * 1_000_000 + "}")
        assert_mentions(complaint(), "nested")

    def test_cut_short(self):
        content = PROGRAM.read_bytes()
        for size in np.linspace(1, len(content) - 1, 20, dtype=int):
            PROGRAM.write_bytes(content[:size])
            assert_mentions(complaint(), str(PROGRAM), "cut short")

    def test_missing_weights(self):
        PROGRAM.with_suffix(".pdiparams").unlink()
        assert_mentions(complaint(), "missing", "inference.pdiparams")


@pytest.mark.parametrize("build", [loops, in_place, slices, constants, binary])
def test_a_changed_value_is_never_fatal(build):
    graph, rng = Graph(build, 1), np.random.default_rng(0)
    model = graph.save()
    text = model.read_text()
    for _ in range(25):
        places = []
        document = json.loads(text, object_hook=lambda item, found=places: found.append(item) or item)
        item = places[rng.integers(len(places))]
        item[rng.choice(list(item))] = graph.pick(0, -1, 3, 2**62, 0.5, [], {}, "1.while", "0.split", None)
        model.write_text(json.dumps(document))
        scull("inspect", model, status=(0, 1))
