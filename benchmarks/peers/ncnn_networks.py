"""Whole models in ncnn, converted from ONNX for the shapes of the feeds."""

import hashlib
import subprocess
import sys
from pathlib import Path
from typing import Any

import ncnn
import numpy as np

from . import Arrays, Network
from .feeds import load_feeds

ROUNDING_OPTIONS = ["use_fp16_packed", "use_fp16_storage", "use_fp16_arithmetic", "use_bf16_storage"]


def convert(source: str, case: str) -> str:
    shapes = ",".join(f"[{','.join(map(str, feed.shape))}]" for feed in load_feeds(case).values())
    layers = Path(source).with_suffix(f".{hashlib.sha256(shapes.encode()).hexdigest()[:8]}.param")
    if not layers.exists():
        flags = f"inputshape={shapes}", "fp16=0", f"ncnnparam={layers}", f"ncnnbin={weights_of(layers)}"
        subprocess.run(
            [Path(sys.executable).with_name("pnnx"), source, *flags], cwd=layers.parent, check=True
        )
    return str(layers)


def weights_of(layers: Path) -> Path:
    return layers.with_suffix(".bin")


def load(model: str, feeds: Arrays, threads: int) -> Network:
    net = ncnn.Net()
    net.opt.num_threads = threads
    for option in ROUNDING_OPTIONS:
        setattr(net.opt, option, False)
    if net.load_param(model) != 0 or net.load_model(str(weights_of(Path(model)))) != 0:
        raise ValueError("ncnn cannot load the converted model")
    # ncnn has no batches.
    examples = [list(map(ncnn.Mat, example)) for example in zip(*feeds.values(), strict=True)]
    outputs: list[list[Any]] = []

    def extract(example: list[Any]) -> list[Any]:
        with net.create_extractor() as extractor:
            for name, value in zip(net.input_names(), example, strict=True):
                extractor.input(name, value)
            return [extractor.extract(name)[1] for name in sorted(net.output_names())]

    def run() -> None:
        outputs[:] = map(extract, examples)

    return run, lambda: [np.array([np.array(row) for row in rows]) for rows in zip(*outputs, strict=True)]
