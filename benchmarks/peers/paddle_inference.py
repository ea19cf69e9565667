"""Whole models in Paddle Inference."""

from pathlib import Path
from typing import Any

from paddle import inference

from . import Arrays, Forms
from .comparison import first_difference
from .feeds import load_feeds, lod_of, save_arrays


def model_files(case: Path) -> list[Path]:
    """The program and its parameter file, or the folder if each parameter has a file of its own."""
    programs = [*case.glob("__model__"), *sorted(case.glob("*.pdmodel")), *sorted(case.glob("*.json"))]
    if not programs:
        raise FileNotFoundError(f"{case} holds no __model__, .pdmodel or .json file")
    choices = [programs[0].with_suffix(".pdiparams"), case / "params", case / "__params__"]
    return next(([programs[0], parameters] for parameters in choices if parameters.is_file()), [case])


def load_predictor(
    model: str, feeds: Arrays, threads: int, optimize: bool = False, onednn: bool = False
) -> Any:
    """With its feeds bound."""
    config = inference.Config(*map(str, model_files(Path(model))))
    config.disable_glog_info()
    config.set_cpu_math_library_num_threads(threads)
    config.switch_ir_optim(optimize)
    if onednn:
        config.enable_mkldnn()
    else:
        config.disable_mkldnn()
    predictor = inference.create_predictor(config)
    for name in predictor.get_input_names():
        tensor = predictor.get_input_handle(name)
        tensor.copy_from_cpu(feeds[name])
        if lod := lod_of(name, feeds):
            tensor.set_lod(lod)
    return predictor


def predict(predictor: Any) -> Arrays:
    predictor.run()
    return {name: predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()}


def write_outputs(case: str, path: str) -> None:
    save_arrays(Path(path), predict(load_predictor(case, load_feeds(case), threads=1)))


def forms(case: str, threads: int) -> Forms:
    """Every setting that gives the right answer: which is fastest depends on the model."""
    feeds = load_feeds(case)
    plain = load_predictor(case, feeds, threads)
    want = predict(plain)
    yield plain.run
    for onednn in (False, True):
        optimized = load_predictor(case, feeds, threads, optimize=True, onednn=onednn)
        if not first_difference(predict(optimized), want):
            yield optimized.run
