"""The `warpmark run` that a peer repeats. Its result file gives the workload and the answer to reach."""

from __future__ import annotations

import hashlib
import json
import math
from dataclasses import dataclass, fields
from pathlib import Path

from . import series
from .errors import InputError
from .results import SCHEMA, Json, Row
from .trainer import PRECISIONS
from .workload import Experiment, Settings, read_weights

# rmse_tolerance() of harness/engine/training/trial.hpp. It holds our cudnn rows, which store 16 bits too.
RMSE_TOLERANCES = {"fp32": 1e-5, "tf32": 4 * 2**-11, "fp16": 4 * 2**-11, "bf16": 4 * 2**-8}


def precision_of(row: Json) -> str:
    """A file gives it only in the row's name."""
    return next((part for part in row["name"].split("/") if part in PRECISIONS), "fp32")


def _read_table(data: Json, path: Path | None) -> series.Table:
    if data["synthetic"]:
        if path:
            raise InputError("the run was on generated data", "leave out --data")
        return series.synthetic_metro()
    path = path or Path(data["path"])
    try:
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}", "say where it is with --data") from error
    if digest != data["sha256"]:
        raise InputError(f"{path} is not the file that the run read", "name that one with --data")
    return series.read_csv(path)


def _plan(file: Json, data_path: Path | None) -> Experiment:
    """warpmark reads more kinds of file than the peers do, so the naive RMSE must confirm the reading."""
    workload = {"layers": 1, "bidirectional": False, **file["workload"]}  # a file leaves out these defaults
    settings = Settings(**{field.name: workload[field.name] for field in fields(Settings)})
    table = _read_table(file["data"], data_path)
    for candidate in (table, table.T):
        if candidate.shape == (file["data"]["steps"], file["data"]["series"]):
            experiment = Experiment.plan(candidate, settings)
            if math.isclose(experiment.naive_rmse(), file["naive_rmse"], rel_tol=1e-9):
                return experiment
    raise InputError(
        "the peers read the data differently from warpmark",
        "save it as a plain table of numbers, oldest step first, and run both on that",
    )


@dataclass
class Reference:
    file: Json
    experiment: Experiment

    @staticmethod
    def load(path: Path, data_path: Path | None, weights_path: Path | None) -> Reference:
        remedy = "make one with `warpmark run --json FILE`"
        try:
            file = json.loads(path.read_bytes())
            if file["schema"] != SCHEMA or file["oracle_rmse"] is None:
                raise InputError(f"{path} has no oracle RMSE to check a peer against", remedy)
            experiment = _plan(file, data_path)
            weights = weights_path or file["workload"]["init_weights"]
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}", remedy) from error
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not a result file of `warpmark run`", remedy) from error
        if weights:
            experiment.weights = read_weights(Path(weights), experiment.settings, experiment.series)
        return Reference(file, experiment)

    def judge(self, row: Row, rmse: float, precision: str) -> None:
        """Holds the RMSE to the oracle's, as `warpmark run` did its cpu row, and compares with that row."""
        cpu = next((r for r in self.file["rows"] if (r["backend"], r["status"]) == ("cpu", "passed")), None)
        tolerance = max(RMSE_TOLERANCES[precision], cpu["checks"][-1]["tolerance"] if cpu else 0)
        row.rmse = rmse if math.isfinite(rmse) else None
        row.check("RMSE", rmse, self.file["oracle_rmse"], tolerance)
        if cpu and row.rmse is not None:
            row.rmse_delta = row.rmse - cpu["rmse"]
        if cpu and row.timing:
            row.speedup = cpu["ms_per_step"] / row.timing.median_ms
