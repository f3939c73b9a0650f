"""gpu-check and scripts/record, rehearsed on a GPU whose times are made up."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

slow = pytest.mark.skipif(not os.environ.get("WARPMARK_SLOW"), reason="scripts/test slow runs it")
TRAINING = "train/gru/s276/h128/b32/w12"


class Rehearsal:
    def __init__(self, installed, budget, *options, **env):
        prefix, environment = installed
        command = [prefix / "bin/gpu-check", "--out", prefix / "out", "--budget", str(budget), *options]
        no_peers = {"WARPMARK_PYTORCH": "false", "WARPMARK_MINDSPORE": "false"}
        done = subprocess.run(command, env=environment | no_peers | env, capture_output=True, text=True)
        self.archive = done.stdout.splitlines()[-1]
        with tarfile.open(self.archive) as files:
            self.files = {
                Path(m.name).name: files.extractfile(m).read().decode() for m in files if m.isfile()
            }
        self.summary = self.files["summary.txt"]
        print(self.summary)

    def result(self, name):
        return json.loads(self.files[f"{name}.json"])

    def fused_row(self):
        return next(row for row in self.result("run")["rows"] if row["name"] == f"{TRAINING}/cuda/fused")

    def verdict(self):
        return next(t["verdict"] for t in self.result("targets")["targets"] if t["problem"] == TRAINING)


@pytest.fixture(scope="module")
def rehearsals(scripted):
    whole = ("cuda", "cublas", "cudnn")
    plans = {
        "slow starts": (scripted(*whole), {"SCRIPT_START_S": "2"}),
        "hung search": (scripted(*whole), {"SCRIPT_SEARCH": "hangs"}),
        "no cuDNN": (scripted("cuda", "cublas"), {}),
    }
    with ThreadPoolExecutor(len(plans)) as pool:
        return dict(zip(plans, pool.map(lambda plan: Rehearsal(plan[0], 190, **plan[1]), plans.values())))


@slow
def test_slow_starts_cost_the_last_steps_and_not_the_training_ratio(rehearsals):
    rehearsal = rehearsals["slow starts"]
    assert rehearsal.fused_row()["metrics"]["ratio_to_vendor"] > 1
    assert rehearsal.verdict() in {"met", "missed"}
    assert "NOT RUN" in rehearsal.summary


@slow
def test_a_hung_search_leaves_a_ratio_and_no_verdict(rehearsals):
    rehearsal = rehearsals["hung search"]
    assert rehearsal.fused_row()["metrics"]["ratio_to_vendor"] > 1
    assert rehearsal.verdict() == "no verdict"
    assert f"target {TRAINING}, 3× NVIDIA's speed: no verdict" in rehearsal.summary


@slow
def test_no_cudnn_leaves_the_speedup_and_no_verdict(rehearsals):
    rehearsal = rehearsals["no cuDNN"]
    assert rehearsal.fused_row()["speedup"] > 0
    assert rehearsal.verdict() == "no verdict"


FAKE_WARPMARK = r"""#!/bin/sh
case "$*" in
  *sectors.json)
    printf '"global_load_sectors": %s,\n' 1000 234 >sectors.json
    printf '"global_store_sectors": 8,\n"counts": [\n"global_load_sectors": 1,\n' >>sectors.json ;;
  *"--backend cudnn"*) echo "error: this build has no cudnn backend"; exit 3 ;;
esac
"""
FAKE_NCU = r"""#!/bin/sh
for figure in 'ld.sum","sector","1,200' 'ld.sum","sector","30' 'st.sum","sector","8'; do
  echo "\"0\",\"f(int, int)\",\"l1tex__t_sectors_pipe_lsu_mem_global_op_$figure\""
done
"""
FAKE_SANITIZER = (
    "#!/bin/sh\necho '========= Error: Device not supported. Please refer to the manual'; exit 1\n"
)


def test_nvidias_tools_are_read_or_skipped_and_a_missing_library_is_no_pass(root, tmp_path):
    folder = tmp_path / "bin"
    folder.mkdir()
    shutil.copy(root / "scripts/gpu-check", folder)
    for name, text in {
        "warpmark": FAKE_WARPMARK,
        "ncu": FAKE_NCU,
        "compute-sanitizer": FAKE_SANITIZER,
    }.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    summary = Rehearsal((tmp_path, dict(os.environ)), 450, PATH=f"{folder}:{os.environ['PATH']}").summary
    assert "emulator: 1234 global load sectors, and 1230 by Nsight Compute" in summary
    assert "emulator: 8 global store sectors, and 8 by Nsight Compute" in summary
    assert summary.count("skipped: ========= Error: Device not supported") == 4
    assert "UNAVAILABLE: error: this build has no cudnn backend" in summary

    chosen = Rehearsal((tmp_path, dict(os.environ)), 450, "--only", "wide,fp8,wdie").summary.splitlines()
    assert [line.split()[0] for line in chosen[:2]] == ["wide", "fp8"]
    assert chosen[2] == "There is no step wdie here."


@pytest.fixture
def record(root, tmp_path):
    (tmp_path / "docs").mkdir()
    shutil.copy(root / "docs/results.md", tmp_path / "docs")

    def run(context):
        row = {"backend": "cuda", "mode": "fused", "status": "passed", "ms_per_step": 0.05, "speedup": 20}
        target = {
            "problem": TRAINING,
            "least": 3,
            "verdict": "met",
            "ratio": 3.5,
            "peer": "cudnn",
            "reason": None,
        }
        context = {"date": "2000-01-01T00", "cpu": "A | CPU", "host_name": "secret", **context}
        context["command"] = "warpmark run --data /home/secret/flow.csv"
        with tarfile.open(tmp_path / "check.tar.gz", "w:gz") as archive:
            for name, more in {"run": {"rows": [row]}, "targets": {"targets": [target]}}.items():
                (tmp_path / "file").write_text(json.dumps({"context": context, **more}))
                archive.add(tmp_path / "file", f"check/{name}.json")
        command = [sys.executable, root / "scripts/record", tmp_path / "check.tar.gz", "--root", tmp_path]
        return subprocess.run(command, capture_output=True, text=True)

    return run


def test_each_gpu_that_is_recorded_gets_a_folder_and_a_column(record, tmp_path):
    assert [record({"gpu": f"Made-up {name}"}).returncode for name in "BAB"] == [0, 0, 0]
    page = (tmp_path / "docs/results.md").read_text()
    assert page.count("| Made-up A | Made-up B |\n") == 1
    assert f"| Target 3×: {TRAINING} | 3.50× cudnn: met | 3.50× cudnn: met |" in page
    assert all(text in page for text in ["| 0.05 ms, 20.0× |", r"A \| CPU"])
    saved = (tmp_path / "results/gpus/made-up-a/run.json").read_text()
    assert ("secret" in saved, "--data flow.csv" in saved) == (False, True)


def test_a_rehearsal_is_not_recorded(record, tmp_path):
    done = record({})
    assert (done.returncode, "no time from a GPU" in done.stderr) == (2, True)
    assert not (tmp_path / "results").exists()
