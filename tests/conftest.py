"""Fixtures for the end-to-end tests, which run the built program as a user would."""

import fcntl
import json
import math
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# Only the tests of --processes need a row timed more than once.
os.environ["WARPMARK_PROCESSES"] = "1"


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


def strict_json(text):
    return json.loads(text, parse_constant=refuse_constant)


@dataclass
class Outcome:
    status: int
    stdout: str
    stderr: str
    result: dict  # the --json file, or None if none was written

    def row(self, backend, mode):
        (row,) = [r for r in self.result["rows"] if (r["backend"], r["mode"]) == (backend, mode)]
        return row


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("WARPMARK_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def warpmark(build):
    return build / "bin" / "warpmark"


@pytest.fixture(scope="session")
def needs_module(build):
    """Call with a backend module's name to skip the test in a build that lacks it."""

    def check(name):
        if not (build / "lib" / "warpmark" / f"{name}.so").exists():
            pytest.skip(f"this build has no {name} module")

    return check


@pytest.fixture(scope="session")
def real_data():
    """Call with a path under $WARPMARK_TEST_DATA; skips the test if it is not there."""

    def find(name):
        path = Path(os.environ.get("WARPMARK_TEST_DATA", "/nonexistent")) / name
        if not path.exists():
            pytest.skip(f"WARPMARK_TEST_DATA does not hold {name}")
        return path.resolve()

    return find


@pytest.fixture
def small_csv(tmp_path):
    """60 steps of 5 series, with a header."""
    rows = [[round(50 + 40 * math.sin(t / 3 + s) + t * s % 7, 2) for s in range(5)] for t in range(60)]
    path = tmp_path / "small.csv"
    path.write_text("a,b,c,d,e\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.fixture(scope="session")
def scripted(build, tmp_path_factory):
    """An installed warpmark on a made-up GPU: its prefix and environment. See scripted_gpu.cpp."""

    def install(*backends):
        prefix = tmp_path_factory.mktemp("scripted")
        subprocess.run(["cmake", "--install", build, "--prefix", prefix], check=True, capture_output=True)
        private = prefix / "lib/warpmark"
        for name in ["cuda", "cublas", "cudnn"]:
            (private / f"{name}.so").unlink(missing_ok=True)
            if name in backends:
                shutil.copy(build / "tests/scripted_gpu.so", private / f"{name}.so")
        shutil.copy(build / "tests/scripted_nvml.so", prefix / "libnvidia-ml.so.1")
        has_avx2 = (private / "cpu-avx2.so").exists() and " avx2" in Path("/proc/cpuinfo").read_text()
        healthy = private / ("cpu-avx2.so" if has_avx2 else "cpu-generic.so")
        return prefix, {**os.environ, "HEALTHY_MODULE": str(healthy), "LD_LIBRARY_PATH": str(prefix)}

    return install


@pytest.fixture(scope="session")
def verified(warpmark, needs_module, tmp_path_factory):
    """The rows of a whole `verify` with no GPU. It takes minutes, so pytest's workers share one run."""
    needs_module("emulated")
    folder = tmp_path_factory.getbasetemp()
    path = (folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "verified.json"
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            command = [warpmark, "verify", "--seed", "11", "--json", path]
            subprocess.run(command, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""}, check=True)
    return [row for row in strict_json(path.read_text())["rows"] if row["status"] != "unavailable"]


@pytest.fixture
def cli(warpmark, tmp_path):
    """Runs a subcommand with --json. Any GPU is hidden, so that a test means the same on every machine."""

    def run(command, *arguments, env=None, stdin=None):
        path = tmp_path / "cli-result.json"
        path.unlink(missing_ok=True)
        done = subprocess.run(
            [warpmark, command, "--json", path, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            text=True,
            cwd=tmp_path,
            env={**os.environ, "CUDA_VISIBLE_DEVICES": "", **(env or {})},
            timeout=1200,
        )
        result = strict_json(path.read_text()) if path.exists() else None
        return Outcome(done.returncode, done.stdout, done.stderr, result)

    return run
