"""The command line of scripts/peer."""

from __future__ import annotations

import argparse
import os
import shlex
import signal
import sys
from pathlib import Path
from types import FrameType

from .errors import InputError, PeerError
from .reference import Reference, precision_of
from .results import Json, Row, result_file, to_text, write_file
from .rows import make_row
from .trainer import MODES, PRECISIONS, Placement
from .worker import Job


class Interrupted(BaseException):
    def __init__(self, number: int) -> None:
        self.number = number


def _interrupt(number: int, _frame: FrameType | None) -> None:
    raise Interrupted(number)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="scripts/peer",
        description="Repeat a `warpmark run` in a framework: the same data, weights and batches.",
        epilog="Exit status: 0 fine, 1 a row failed, 2 bad usage or input, 3 unavailable.",
    )
    add = parser.add_argument
    add("framework", choices=list(MODES))
    add("run", type=Path, metavar="RUN.json", help="the result file of `warpmark run`")
    add("--backend", metavar="A,B", help="any of cpu, gpu (default: both)")
    add("--mode", metavar="A,B", help="any of sync, eager, graph (default: all that the framework has)")
    add("--layers", type=positive, metavar="N", help="recurrent layers; it must match the run")
    add("--bidirectional", action="store_true", help="both directions; it must match the run")
    add("--precision", metavar="A,B", help=f"any of {', '.join(PRECISIONS)} (default: those of the run)")
    add("--dtype", choices=["float32", "float64"], default="float32", help="float64 is for PyTorch")
    add("--threads", type=positive, metavar="N", help="CPU threads (default: as many as the run used)")
    add("--device", type=int, default=0, metavar="N", help="which GPU")
    add("--soak", type=positive, metavar="STEPS", help="train this long, and report where it fails")
    add("--data", type=Path, metavar="FILE", help="where the run's data is now")
    add("--init-weights", type=Path, metavar="FILE", help="where the run's initial weights are now")
    add("--time-limit", type=positive, default=300, metavar="S", help="seconds a row may go without progress")
    add("--json", metavar="FILE", help="write the result as JSON; - puts only that on standard output")
    return parser


def _chosen(text: str | None, choices: list[str], what: str) -> list[str]:
    names = choices if text is None else text.split(",")
    for name in names:
        if name not in choices:
            raise InputError(f"there is no {what} '{name}'", "choose from " + ", ".join(choices))
    return names


def _require_same_model(options: argparse.Namespace, reference: Reference) -> None:
    """The run's oracle RMSE is of its own model, so a row of another could not be validated."""
    settings = reference.experiment.settings
    remedy = "give `warpmark run` the same option, or leave it out here"
    if options.layers not in (None, settings.layers):
        raise InputError(f"{options.run} is of --layers {settings.layers}, not {options.layers}", remedy)
    if options.bidirectional and not settings.bidirectional:
        raise InputError(f"{options.run} is not of a --bidirectional run", remedy)


def _precisions(options: argparse.Namespace, reference: Reference) -> list[str]:
    if options.dtype == "float64":
        if options.precision not in (None, "fp32"):
            raise InputError(f"--precision {options.precision} needs float32 weights", "leave out --dtype")
        return ["fp32"]
    asked = options.precision
    if asked is None:
        asked = ",".join(map(precision_of, reference.file["rows"])) or "fp32"
    return sorted(set(_chosen(asked, PRECISIONS, "precision")), key=PRECISIONS.index)


def _placements(options: argparse.Namespace, reference: Reference) -> list[Placement]:
    modes_of = MODES[options.framework]
    if options.dtype == "float64" and options.framework != "pytorch":
        raise InputError("only the PyTorch peer has float64", "leave out --dtype")
    modes = _chosen(options.mode, max(modes_of.values(), key=len), "mode")
    threads = options.threads or int(reference.file["context"].get("threads", len(os.sched_getaffinity(0))))
    return [
        Placement(options.framework, device, mode, options.dtype, threads, options.device, precision)
        for device in _chosen(options.backend, list(modes_of), "backend")
        for precision in _precisions(options, reference)
        for mode in modes_of[device]
        if mode in modes or len(modes_of[device]) == 1
    ]


def _require_writable(options: argparse.Namespace, reference: Reference) -> None:
    if options.json in (None, "-"):
        return
    path = Path(options.json)
    inputs = [options.run, options.data or reference.file["data"]["path"]]
    inputs.append(options.init_weights or reference.file["workload"]["init_weights"])
    if path.exists() and any(source and path.samefile(source) for source in inputs):
        raise InputError(f"--json would overwrite the input {path}", "name another file")
    if path.is_dir() or not os.access(path if path.exists() else path.resolve().parent, os.W_OK):
        raise InputError(f"cannot write {path}", "give --json a file in a writable folder")


def _render(rows: list[Json]) -> str:
    def figure(value: float | None, form: str) -> str:
        return "-" if value is None else form.format(value).replace(".×", "×").rstrip(".")

    titles = [
        "backend",
        "precision",
        "mode",
        "ms/step",
        "speedup",
        "cold start",
        "RMSE",
        "RMSE delta",
        "status",
    ]
    lines = [titles]
    notes: dict[str, None] = {}
    for row in rows:
        steps = row["metrics"].get("steps_done")
        lines.append(
            [
                row["backend"],
                precision_of(row),
                row["mode"],
                figure(row["ms_per_step"], "{:#.4g}"),
                figure(row["speedup"], "{:#.3g}×"),
                figure(row["cold_start_ms"], "{:.0f} ms"),
                figure(row["rmse"], "{:#.8g}"),
                figure(row["rmse_delta"], "{:.2g}"),
                row["status"] + ("" if steps is None else f" after {steps} steps"),
            ]
        )
        if row["reason"]:
            notes[f"{row['backend']} {row['status']}: {row['reason']}"] = None
    if all(precision_of(row) == "fp32" for row in rows):
        lines = [[line[0], *line[2:]] for line in lines]
    figures = range(lines[0].index("ms/step"), lines[0].index("status"))
    widths = [max(map(len, column)) for column in zip(*lines)]
    table = [
        "  ".join(c.rjust(w) if i in figures else c.ljust(w) for i, (c, w) in enumerate(zip(line, widths)))
        for line in lines
    ]
    return "\n".join(line.rstrip() for line in [*table, *([""] if notes else []), *notes])


def _finish(options: argparse.Namespace, reference: Reference, rows: list[Row], interrupted: bool) -> None:
    file = result_file(shlex.join(["scripts/peer", *sys.argv[1:]]), rows)
    file["context"]["data_sha256"] = reference.file["context"]["data_sha256"]
    file["interrupted"] = interrupted
    file.update({key: reference.file[key] for key in ("data", "workload", "naive_rmse", "oracle_rmse")})
    if options.json == "-":
        print(to_text(file), end="", flush=True)  # dying of a signal flushes nothing
        return
    if options.json:
        write_file(Path(options.json), to_text(file).encode())
    print(_render(([] if options.soak else reference.file["rows"]) + file["rows"]), flush=True)


def _run(options: argparse.Namespace) -> int:
    reference = Reference.load(options.run, options.data, options.init_weights)
    _require_same_model(options, reference)
    placements = _placements(options, reference)
    _require_writable(options, reference)
    if (load := os.getloadavg()[0]) > 0.75 * (os.cpu_count() or 1):
        print(
            f"warning: the load average is {load:.1f}; other work will lengthen these times", file=sys.stderr
        )
    rows: list[Row] = []
    try:
        for placement in placements:
            print(
                f"{placement.backend} {placement.precision} {placement.mode}".replace(" fp32", ""),
                file=sys.stderr,
            )
            job = Job(reference.experiment, placement, options.soak)
            rows.append(make_row(job, reference, options.time_limit))
    finally:
        _finish(options, reference, rows, interrupted=len(rows) < len(placements))
    statuses = {row.status for row in rows}
    if "failed" in statuses:
        return 1
    return 3 if "passed" not in statuses or ("unavailable" in statuses and options.backend) else 0


def main() -> int:
    options = _parser().parse_args()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _interrupt)
    try:
        return _run(options)
    except (PeerError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return error.status if isinstance(error, PeerError) else InputError.status
    except Interrupted as interruption:  # die of it, so that a calling shell stops its loop as well
        signal.signal(interruption.number, signal.SIG_DFL)
        signal.raise_signal(interruption.number)
        raise
