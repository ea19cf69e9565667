"""Pictures as feeds: how they are decoded, and what the model's inference.yml does to them."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image, ImageOps

from harness import assert_mentions, outputs, refusal
from scorer import op, program, var

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 10, 3), "uint8")
PLAIN = ("--mean", "0", "--std", "1")


@pytest.fixture(autouse=True)
def _copier():
    Path("copier").mkdir()
    Path("copier/model.pbtxt").write_text(
        program(["x"], [var("x", [-1, 3, -1, -1]), var("y"), op("assign", "y", X="x")], ["y"])
    )
    Image.fromarray(PIXELS).save("plain.png")


def fed(picture, *flags):
    """[height, width, channels]"""
    return outputs("copier/model.pbtxt", "--feed", picture, *flags)["y"][0].transpose(1, 2, 0)


def assert_pixels(picture, want):
    np.testing.assert_allclose(255 * fed(picture, *PLAIN), want, atol=0.51)


def write_card(*steps):
    Path("copier/inference.yml").write_text(yaml.safe_dump({"PreProcess": {"transform_ops": steps}}))


@pytest.mark.parametrize(
    ("mode", "name"),
    [("RGB", "a.png"), ("L", "a.png"), ("P", "a.png"), ("1", "a.png"), ("RGB", "a.JPG"), ("L", "a.jpeg")],
)
def test_kinds_of_files(mode, name):
    Image.fromarray(PIXELS).convert(mode).save(name)
    assert_pixels(name, np.array(Image.open(name).convert("RGB")))


def test_inks():
    Image.fromarray(PIXELS).convert("CMYK").save("a.jpg")
    np.testing.assert_allclose(
        255 * fed("a.jpg", *PLAIN), np.array(Image.open("a.jpg").convert("RGB")), atol=1.1
    )


def test_sixteen_bits():
    Image.fromarray(PIXELS[..., 0].astype("uint16") * 257).save("a.png")
    assert_pixels("a.png", PIXELS[..., [0, 0, 0]])


def test_what_is_transparent_lies_on_white():
    opacity = PIXELS[..., :1]
    Image.fromarray(np.dstack([PIXELS, opacity])).save("a.png")
    assert_pixels("a.png", 255 + (PIXELS - 255.0) * opacity / 255)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_photo_is_turned_upright(name, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(PIXELS).save(name, exif=exif)
    assert_pixels(name, np.array(ImageOps.exif_transpose(Image.open(name))))


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_damaged_picture_is_named(name):
    Image.fromarray(np.tile(PIXELS, (9, 9, 1))).save(name)
    Path(name).write_bytes(Path(name).read_bytes()[:-150])
    assert_mentions(refusal("run", "copier/model.pbtxt", "--feed", name, *PLAIN), name, "damaged")


def test_a_normalization_is_never_guessed():
    assert_mentions(refusal("run", "copier/model.pbtxt", "--feed", "plain.png"), "inference.yml", "--mean")


def test_the_card_of_a_classifier():
    mean, deviation = [0.1, 0.2, 0.3], [0.5, 0.25, 0.2]
    normalize = {"NormalizeImage": {"mean": mean, "std": deviation, "scale": "1./255."}}
    write_card(
        {"ResizeImage": {"resize_short": 12}}, {"CropImage": {"size": 8}}, normalize, {"ToCHWImage": None}
    )
    enlarged = np.array(Image.fromarray(PIXELS).resize((20, 12), Image.BILINEAR))
    np.testing.assert_allclose(fed("plain.png"), (enlarged[2:10, 6:14] / 255 - mean) / deviation, atol=0.025)


def test_the_card_of_a_recognizer():
    write_card({"DecodeImage": {"img_mode": "BGR"}}, {"RecResizeImg": {"image_shape": [3, 6, 16]}})
    np.testing.assert_allclose(
        fed("plain.png"), np.pad(PIXELS[..., ::-1] / 127.5 - 1, [(0, 0), (0, 6), (0, 0)]), atol=1e-6
    )


def test_an_unknown_step_is_named():
    write_card({"Sharpen": None})
    assert_mentions(refusal("run", "copier/model.pbtxt", "--feed", "plain.png"), "inference.yml", "Sharpen")
