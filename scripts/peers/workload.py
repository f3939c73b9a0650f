"""The split, scaling, initial weights and batch order of harness/engine/training/experiment.cpp."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError
from .series import Table
from .splitmix import Random

GATES = {"gru": 3, "lstm": 4, "rnn-tanh": 1, "rnn-relu": 1}
BETA1, BETA2, EPS = 0.9, 0.999, 1e-8

Weights = dict[str, NDArray[np.float32]]
Indices = NDArray[np.int64]


@dataclass(frozen=True)
class Settings:
    cell: str = "gru"
    hidden: int = 128
    batch: int = 32
    window: int = 12
    epochs: int = 3
    lr: float = 1e-3
    seed: int = 0
    shuffle: bool = True
    layers: int = 1
    bidirectional: bool = False

    @property
    def width(self) -> int:
        """Of a layer's output."""
        return self.hidden * (2 if self.bidirectional else 1)


def tensor_shapes(settings: Settings, series: int) -> dict[str, tuple[int, ...]]:
    """In the order of the flat parameter vector."""
    gates = GATES[settings.cell] * settings.hidden
    shapes: dict[str, tuple[int, ...]] = {}
    for layer in range(settings.layers):
        for suffix in [f"l{layer}", f"l{layer}_reverse"][: 1 + settings.bidirectional]:
            shapes[f"rnn.weight_ih_{suffix}"] = (gates, settings.width if layer else series)
            shapes[f"rnn.weight_hh_{suffix}"] = (gates, settings.hidden)
            shapes[f"rnn.bias_ih_{suffix}"] = (gates,)
            shapes[f"rnn.bias_hh_{suffix}"] = (gates,)
    return {**shapes, "head.weight": (series, settings.width), "head.bias": (series,)}


def random_weights(settings: Settings, series: int) -> Weights:
    random, bound = Random(settings.seed), 1 / math.sqrt(settings.hidden)
    return {
        name: random.symmetric(math.prod(shape), bound).astype(np.float32).reshape(shape)
        for name, shape in tensor_shapes(settings, series).items()
    }


def read_weights(path: Path, settings: Settings, series: int) -> Weights:
    shapes = tensor_shapes(settings, series)
    try:
        from safetensors.numpy import load_file

        tensors = load_file(str(path))
    except Exception as error:  # the package has an exception type of its own, and may itself be missing
        raise InputError(
            f"cannot read {path}: {error}", "it needs the safetensors package and F16, F32 or F64 tensors"
        ) from error
    if {name: tensor.shape for name, tensor in tensors.items()} != shapes:
        raise InputError(f"{path} holds another model", "give the weights that the run started from")
    return {name: tensors[name].astype(np.float32) for name in shapes}


def _schedule(training_steps: int, settings: Settings) -> Indices:
    random = Random(~settings.seed)
    targets: list[int] = []
    for _ in range(settings.epochs):
        order = list(range(settings.window, training_steps))
        if settings.shuffle:
            random.shuffle(order)
        targets += order[: len(order) // settings.batch * settings.batch]
    return np.array(targets, dtype=np.int64).reshape(-1, settings.batch)


@dataclass
class Experiment:
    """A sample is named by its target's row in `scaled`; its input is the `window` rows before that."""

    settings: Settings
    scaled: Table
    range: float  # one scaled unit, in the data's units
    schedule: Indices  # [training steps, batch]
    test_targets: Indices
    weights: Weights

    @staticmethod
    def plan(table: Table, settings: Settings) -> Experiment:
        steps, series = table.shape
        training_steps = steps - steps // 5
        low, high = float(table[:training_steps].min()), float(table[:training_steps].max())
        return Experiment(
            settings,
            scaled=np.ascontiguousarray((table - low) / (high - low)),
            range=high - low,
            schedule=_schedule(training_steps, settings),
            test_targets=np.arange(training_steps, steps, dtype=np.int64),
            weights=random_weights(settings, series),
        )

    @property
    def series(self) -> int:
        return int(self.scaled.shape[1])

    def shape_name(self) -> str:
        s = self.settings
        stack = (f"/l{s.layers}" if s.layers > 1 else "") + ("/bi" if s.bidirectional else "")
        return f"s{self.series}/h{s.hidden}/b{s.batch}/w{s.window}{stack}"

    def loss_scale(self, precision: str) -> int:
        """TrainingProblem::loss_scale(): a power of two that lifts gradients into FP16's normal range."""
        terms = min(self.settings.batch * self.series, 2**14)
        return 1 << (terms - 1).bit_length() if precision == "fp16" else 1

    def sample_rows(self, targets: Indices) -> Indices:
        """[..., batch] targets to [..., window + 1, batch] rows: the inputs in order, then the target."""
        return targets[..., None, :] + np.arange(-self.settings.window, 1, dtype=np.int64)[:, None]

    def rmse(self, predictions: ArrayLike) -> float:
        """Of scaled predictions, [test targets, series], in the data's units."""
        errors = np.asarray(predictions, dtype=np.float64) - self.scaled[self.test_targets]
        return self.range * math.sqrt(float(np.mean(errors * errors)))

    def naive_rmse(self) -> float:
        return self.rmse(self.scaled[self.test_targets - 1])
