"""The jobs of docs/training.md, on small networks that Paddle exports and then loads again."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import paddle
import pytest
import yaml
from paddle import nn
from paddle.nn import functional
from PIL import Image

from graph import keyed, through_executor
from harness import assert_mentions, outputs, refusal, report, scull
from test_optimized import append, weights

HALVES = ("--mean=0.5", "--std=0.5")
COLOURS = {"007": (200, 30, 30), "no": (30, 200, 30), "ü: <b>": (30, 30, 200)}
GLYPHS = dict(zip("aß中", COLOURS.values(), strict=True))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def export(network, shape, dtype="float32", lod_level=0):
    executor = paddle.static.Executor(paddle.CPUPlace())
    paddle.seed(1)
    with (
        paddle.static.program_guard(paddle.static.Program(), paddle.static.Program()),
        paddle.utils.unique_name.guard(),
    ):
        x = paddle.static.data("x", shape, dtype, lod_level)
        y = network(x)
        with paddle.static.scope_guard(paddle.static.Scope()):
            executor.run(paddle.static.default_startup_program())
            paddle.static.save_inference_model(
                "./net/model",
                [x],
                [y],
                executor,
                program=paddle.static.default_main_program().clone(for_test=True),
            )


def features(x):
    return nn.Sequential(nn.Conv2D(3, 8, 3, padding=1), nn.BatchNorm2D(8), nn.ReLU())(x)


def classifier(x):
    return functional.softmax(nn.Linear(8, 10)(features(x).mean([2, 3])))


def recognizer(x):
    return functional.softmax(nn.Linear(8, 7)(features(x).mean(2).transpose([0, 2, 1])))


def save_noisy(pixels, path, rng):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((pixels + rng.integers(0, 40, np.shape(pixels))).astype("uint8")).save(path)


def card():
    return yaml.safe_load(Path("out/inference.yml").read_text())


@pytest.fixture
def sorting(rng):
    """The command that trains a classifier on a folder."""
    export(classifier, [-1, 3, 8, 8])
    for name, colour in COLOURS.items():
        for i in range(10):
            save_noisy(np.tile(colour, (9 + i, 12, 1)), f"photos/{name}/{i}.{'jpg' if i % 2 else 'png'}", rng)
    for stray in "photos/notes.txt", "photos/no/Thumbs.db", "photos/no/._0.png":
        Path(stray).write_text("stray")
    return "train", "net", "--data=photos", *HALVES, "--batch=8", "--lr=0.03", "--out=out"


def test_a_classifier_learns_new_classes(sorting):
    scull(*sorting, "--epochs=12", "--validate=0.2", "--chart=chart.svg")
    assert card()["PostProcess"]["Topk"]["label_list"] == list(COLOURS)
    assert report("eval", "out", "--data=photos")["accuracy"] == 1
    (scores,) = outputs("out", "--feed", "photos/no/0.png").values()
    assert (scores.shape, scores.argmax()) == ((1, 3), 1)
    blue = np.tile(np.float32([-0.6, -0.6, 0.7])[:, None, None], (1, 1, 8, 8))
    (scores,) = through_executor("out/inference", {"x": blue}).values()
    assert scores.argmax() == 2
    assert "accuracy" in "".join(ElementTree.parse("chart.svg").getroot().itertext())


def test_a_damaged_picture_is_named_before_the_work(sorting):
    Path("photos/no/3.jpg").write_bytes(b"\xff\xd8\xff")
    assert_mentions(refusal(*sorting), "photos/no/3.jpg")


def test_training_on_pictures_resumes(sorting):
    scull(*sorting, "--epochs=4", "--validate=0.2")
    want = Path("out/inference.pdiparams").read_bytes()
    for epochs in 2, 4:
        scull(*sorting, f"--epochs={epochs}", "--validate=0.2", "--checkpoint=saved")
    assert Path("out/inference.pdiparams").read_bytes() == want
    shutil.copy("photos/no/0.png", "photos/no/2.png")
    assert_mentions(
        refusal(*sorting, "--epochs=5", "--validate=0.2", "--checkpoint=saved"), "checkpoint", "data"
    )


def test_patience_stops_and_the_best_epoch_is_kept(sorting):
    shutil.copytree("photos", "wrong")
    for old, new in ("007", "swap"), ("no", "007"), ("swap", "no"):
        Path("wrong", old).rename(Path("wrong", new))
    scull(*sorting, "--epochs=50", "--eval=wrong", "--patience=2", "--log=log")
    scores = [
        record["eval"] for record in map(json.loads, Path("log").read_text().splitlines()) if "eval" in record
    ]
    assert len(scores) < 50
    assert report("eval", "out", "--data=wrong")["loss"] == pytest.approx(scores[-3]["loss"])


def test_a_recognizer_learns_a_new_script(rng):
    export(recognizer, [-1, 3, 4, -1])
    lines = []
    for i in range(48):
        text = "".join(rng.choice(list(GLYPHS), rng.integers(1, 4)))
        columns = [colour for glyph in text for colour in [GLYPHS[glyph]] * 2 + [(128, 128, 128)] * 2]
        save_noisy(np.tile(columns, (4, 1, 1)), f"lines/line {i}.png", rng)
        lines.append(f"lines\\line {i}.png\t{text}\r\n")
    Path("list.txt").write_bytes("".join(lines).encode("utf-8-sig"))
    command = (
        "train",
        "net",
        "--attach=ctc",
        "--data=list.txt",
        *HALVES,
        "--size=4,12",
        "--batch=8",
        "--lr=0.05",
        "--out=out",
    )
    scull(*command, "--epochs=40")
    assert card()["PostProcess"]["character_dict"] == list(GLYPHS)
    scores = report("eval", "out", "--attach=ctc", "--data=list.txt")
    assert (scores["accuracy"], scores["edit_distance"]) == (1, 0)
    Path("dictionary.txt").write_text("a\nß\n")
    assert_mentions(refusal(*command, "--dictionary=dictionary.txt"), "list.txt, line", "中")


def test_a_segmenter_learns_from_masks(rng):
    export(lambda x: nn.Conv2D(8, 3, 1)(features(x)), [-1, 3, 8, 8])
    Path("scenes/masks").mkdir(parents=True)
    for i in range(16):
        classes = rng.integers(0, 3, (2, 2), "uint8").repeat(4, 0).repeat(4, 1)
        save_noisy(np.array(list(COLOURS.values()))[classes], f"scenes/images/{i}.png", rng)
        classes[0] = 255
        Image.fromarray(classes).save(f"scenes/masks/{i}.png")
    scull("train", "net", "--data=scenes", *HALVES, "--batch=4", "--lr=0.03", "--epochs=25", "--out=out")
    assert report("eval", "out", "--data=scenes")["iou"] > 0.97


def test_a_tagger_learns_through_its_crf(rng):
    def tagger(x):
        emissions = append("lookup_table", {"W": weights(9, 3), "Ids": x}, ["Out"])
        return append("crf_decoding", {"Emission": emissions, "Transition": weights(5, 3)}, ["ViterbiPath"])

    export(tagger, [-1, 1], "int64", 1)
    words, lod = rng.integers(0, 9, (120, 1)), [list(range(0, 121, 6))]
    tags = np.where(rng.random(words.shape) < 0.2, -1, words % 3)
    np.savez("data.npz", **keyed("x", words, lod), **keyed("label", tags, lod))
    flags = "--attach=crf", "--data=data.npz", "--ignore=-1"
    scull("train", "net", *flags, "--batch=5", "--lr=0.2", "--epochs=10", "--out=out")
    assert report("eval", "out", *flags)["accuracy"] == 1


@pytest.mark.parametrize("kind", ["sigmoid", "cross_entropy"])
@pytest.mark.parametrize("is_squashed", [False, True])
def test_labels_may_be_probabilities(rng, kind, is_squashed):
    squash = functional.sigmoid if kind == "sigmoid" else functional.softmax
    export(lambda x: squash(x * 2) if is_squashed else x * 2, [-1, 4])
    x, label = rng.standard_normal((5, 4), "float32"), rng.dirichlet(np.ones(4), 5).astype("float32")
    np.savez("data.npz", x=x, label=label)
    odds = np.exp(2 * x)
    want = (
        (np.log1p(odds) - 2 * x * label).mean()
        if kind == "sigmoid"
        else (np.log(odds.sum(1)) - (2 * x * label).sum(1)).mean()
    )
    assert report("eval", "net", f"--attach={kind}", "--data=data.npz")["loss"] == pytest.approx(want, 1e-5)


def test_adamw_spares_biases_and_norms_and_only_trains_what_is_named(rng):
    export(lambda x: nn.Linear(4, 2)(nn.LayerNorm(4)(nn.Linear(4, 4)(x))), [-1, 4])
    np.savez(
        "data.npz", x=rng.standard_normal((6, 4), "float32"), label=rng.standard_normal((6, 2), "float32")
    )
    fetch = "--fetch=linear_0.w_0,linear_0.b_0,layer_norm_0.w_0,linear_1.w_0"

    def train(decay):
        flags = "--optimizer=adamw", "--lr=0.1", f"--weight-decay={decay}", "--only=linear_0*,layer_norm*"
        scull("train", "net", "--attach=squared_error", "--data=data.npz", *flags, "--out=out")
        return outputs("out", fetch)

    before, plain, decayed = outputs("net", fetch), train(0), train(0.5)
    for name, start in before.items():
        assert (plain[name] == start).all() == (name == "linear_1.w_0")
        np.testing.assert_allclose(
            plain[name] - decayed[name], 0.05 * start * (name == "linear_0.w_0"), atol=1e-6
        )


def test_inspect_lists_all_that_stands_in_the_way_of_training():
    export(classifier, [-1, 3, 8, 8])
    assert report("inspect", "net")["trainable"]
    export(
        lambda x: paddle.fft.rfft(nn.Linear(4, 4)(x)).real() + paddle.fft.rfft(nn.Linear(4, 4)(x)).imag(),
        [-1, 4],
    )
    facts = report("inspect", "net")
    assert not facts["trainable"]
    assert_mentions(" ".join(facts["training_problems"]), "(real)", "(imag)")
