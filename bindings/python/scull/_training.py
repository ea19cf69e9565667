import threading
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from scull import _core
from scull._arguments import Device, Names, Path, choose, expect, list_names
from scull._model import Model
from scull._tensor import NamedTensors, core_tensors


@dataclass(frozen=True)
class CrossEntropy:
    """A loss on the scores of classes, before or after a softmax. They default to the first fetch."""

    variable: str = ""
    label: str = "label"


@dataclass(frozen=True)
class SquaredError:
    """A loss on a variable's distance from the label. It defaults to the first fetch."""

    variable: str = ""
    label: str = "label"


Loss = str | CrossEntropy | SquaredError


@dataclass(frozen=True)
class Optimizer:
    """How the gradients change the weights. The fields are the flags of `scull train`."""

    name: Literal["sgd", "momentum", "adagrad", "adadelta", "adam"] = "adam"
    _: KW_ONLY
    learning_rate: float | None = None
    schedule: Literal["constant", "linear", "cosine", "exponential"] = "constant"
    decay: float = 0.9
    warmup_steps: int = 0
    clip_norm: float = 0
    weight_decay: float = 0
    freeze: Names = ()


@dataclass(frozen=True)
class Step:
    """A finished step. Steps and epochs count from 1, and the loss is that before the update."""

    step: int
    epoch: int
    examples: int
    loss: float
    ends_epoch: bool


class Trainer:
    """Trains a copy of a model. It reads `data` in place, so leave those arrays unchanged meanwhile.

    `loss` names a variable of the model, or attaches a loss to one. Training ends after `epochs` or `steps`,
    whichever comes first, or after one epoch. `startup` initializes the parameters that have no values.
    The folder `checkpoint` is written after each epoch and on a stop, and resumed from if it is there.
    """

    def __init__(
        self,
        model: Model,
        data: NamedTensors,
        *,
        loss: Loss,
        optimizer: Optimizer | None = None,
        startup: Model | None = None,
        batch: int = 32,
        epochs: int | None = None,
        steps: int | None = None,
        shuffle: bool = True,
        seed: int = 0,
        checkpoint: Path | None = None,
        threads: int = 1,
        device: Device = "cpu",
        allow_tf32: bool = False,
    ) -> None:
        expect(model, Model, "the model")
        self._native = _core.Trainer(
            model._native,
            core_tensors(data, model._lod_levels()),
            _core_objective(loss),
            _core_optimizer(optimizer) if optimizer else None,
            startup._native if startup else None,
            batch,
            epochs,
            steps,
            shuffle,
            seed,
            checkpoint or "",
            threads,
            choose(_core.Device, device),
            allow_tf32,
        )
        self._lock = threading.RLock()
        self._steps_done = self._native.steps_done

    def train(self, on_step: Callable[[Step], bool | None] | None = None) -> None:
        """Goes on to the end, or until `on_step` returns False.

        Ctrl-C, or an exception from `on_step`, stops it between two steps and saves the checkpoint.
        A further call goes on from there.
        """

        def report(step: int, epoch: int, examples: int, loss: float, ends_epoch: bool) -> bool:
            self._steps_done = step
            verdict = on_step(Step(step, epoch, examples, loss, ends_epoch)) if on_step else None
            return verdict is None or bool(verdict)

        with self._lock:
            try:
                self._native.train(report)
            finally:
                self._steps_done = self._native.steps_done

    @property
    def steps_done(self) -> int:
        """Other threads may read it while training goes on."""
        return self._steps_done

    @property
    def total_steps(self) -> int:
        return self._native.total_steps

    @property
    def trained_parameters(self) -> list[str]:
        return self._native.trained_parameters

    def export(self) -> Model:
        """The model in test mode, with a copy of the current weights."""
        with self._lock:
            return Model(self._native.export())


def evaluate(
    model: Model,
    data: NamedTensors,
    *,
    loss: Loss = "",
    batch: int = 32,
    threads: int = 1,
    device: Device = "cpu",
    allow_tf32: bool = False,
) -> dict[str, float]:
    """Scores the loss and each fetch that is one number, in test mode.

    An attached loss is called "loss", and a cross entropy also gives "accuracy".
    """
    expect(model, Model, "the model")
    tensors = core_tensors(data, model._lod_levels())
    return _core.evaluate(
        model._native,
        tensors,
        _core_objective(loss),
        batch,
        threads,
        choose(_core.Device, device),
        allow_tf32,
    )


def _core_objective(loss: Loss) -> _core.Objective:
    match loss:
        case str():
            return _core.Objective(loss, _core.Criterion.own, "")
        case CrossEntropy():
            return _core.Objective(loss.variable, _core.Criterion.cross_entropy, loss.label)
        case SquaredError():
            return _core.Objective(loss.variable, _core.Criterion.squared_error, loss.label)
    raise TypeError(f"the loss must be a variable's name, a CrossEntropy or a SquaredError, not {loss!r}")


def _core_optimizer(optimizer: Optimizer) -> _core.Optimizer:
    return _core.Optimizer(
        optimizer.name,
        optimizer.learning_rate,
        choose(_core.Schedule, optimizer.schedule),
        optimizer.decay,
        optimizer.warmup_steps,
        optimizer.clip_norm,
        optimizer.weight_decay,
        list_names(optimizer.freeze),
    )
