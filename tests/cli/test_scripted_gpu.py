"""Measuring from end to end, on a GPU whose times are made up."""

import json
import subprocess

import jsonschema
import pytest

QUICK = ["--benchmark_repetitions=3", "--benchmark_min_time=0.01", "--benchmark_min_warmup_time=0.01"]
LAYER = "rnn/gru/training/s64/h32/b32/w12"


@pytest.fixture(scope="module")
def installed(scripted):
    return scripted("cuda", "cublas", "cudnn")


@pytest.fixture
def on_gpu(installed, root, tmp_path):
    prefix, environment = installed

    def run(*arguments, **env):
        command = [prefix / "bin/warpmark", *map(str, arguments), "--json", tmp_path / "out.json"]
        done = subprocess.run(command, env=environment | env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        result = json.loads((tmp_path / "out.json").read_text())
        jsonschema.validate(result, json.loads((root / "docs/result.schema.json").read_text()))
        return result, " ".join(done.stdout.split())

    return run


def test_a_row_records_what_nvml_says_and_each_sample_its_clock(on_gpu):
    result, text = on_gpu(
        "bench", "--backend", "cuda", "--shape", "add/n36", "--benchmark_filter=graph", *QUICK
    )
    (row,) = result["rows"]
    metrics = row["metrics"]
    assert (metrics["temperature_c"], metrics["power_limit_w"], metrics["other_gpu_processes"]) == (
        71,
        210,
        0,
    )
    assert metrics["joules_per_step"] >= 0.9 * 200 * row["ms_per_step"] / 1000
    assert metrics["l2_cold_ms"] == pytest.approx(2 * row["ms_per_step"])
    assert ("persistence_mode" in row["facts"], row["facts"]["repeatable"]) == (False, "yes")
    assert {(each["sm_clock_mhz"], each["throttled"]) for each in result["benchmarks"]} == {(1900, 1)}
    assert "power limit" in text


def test_without_nvml_a_row_keeps_its_time_and_clock(on_gpu):
    result, _ = on_gpu("bench", "--backend", "cuda", "--shape", "add/n36", *QUICK, LD_LIBRARY_PATH="")
    for row in result["rows"]:
        assert (row["ms_per_step"], row["metrics"]["sm_clock_mhz"]) == (pytest.approx(0.1, rel=0.01), 1900)
        assert not {"joules_per_step", "power_w", "temperature_c"} & row["metrics"].keys()


@pytest.mark.parametrize(
    ("trouble", "verdict", "peer", "record"),
    [
        ("", "met", "fast", "fast: 0."),
        ("declines", "met", "standard", "fast: not supported"),
        ("fails", "no verdict", "standard", "fast: a made-up internal error"),
        ("hangs", "no verdict", "standard", "fast: while"),
    ],
)
def test_a_target_is_judged_only_if_each_of_cudnns_algorithms_ran_or_declined(
    on_gpu, trouble, verdict, peer, record
):
    limit = ["--time-limit", 3] if trouble == "hangs" else []
    options = ["--shape", LAYER, "--benchmark_filter=fused|/cudnn/", *limit, *QUICK]
    result, text = on_gpu("bench", *options, SCRIPT_SEARCH=trouble, LD_LIBRARY_PATH="")
    (target,) = result["targets"]
    assert (target["verdict"], target["peer"].split()[-1]) == (verdict, peer)
    assert target["ratio"] == pytest.approx(4 if peer == "fast" else 12, rel=0.05)
    assert record in result["rows"][1]["facts"]["search"]
    assert f"NVIDIA's speed: {verdict}" in text


@pytest.mark.parametrize(("fast", "chosen"), [("right", "fast"), ("wrong", "standard")])
def test_the_fastest_gemm_that_passes_is_chosen_and_one_that_fails_is_reported(on_gpu, fast, chosen):
    options = ["--shape", "gemm/fp32/nn/m8/n8/k8", "--benchmark_filter=/(cuda|cublas)/eager", *QUICK]
    result, text = on_gpu("bench", *options, SCRIPT_GEMM=fast, LD_LIBRARY_PATH="")
    assert [(row["status"], row["facts"]["variant"]) for row in result["rows"]] == [("passed", chosen)] * 2
    for row in result["rows"]:
        assert row["facts"]["search"].startswith("standard: 0.")
        assert ("fast: C has a relative error" in row["facts"].get("search_failed", "")) == (fast == "wrong")
    assert ("a candidate failed, and was not used" in text) == (fast == "wrong")


def test_a_fused_layer_chooses_between_its_own_kernels_and_a_variant(on_gpu):
    options = ["--backend", "cuda", "--shape", LAYER, "--benchmark_filter=/(graph|fused)", *QUICK]
    graph, fused = on_gpu("bench", *options, SCRIPT_FUSED="fast", LD_LIBRARY_PATH="")[0]["rows"]
    assert "search" not in graph["facts"]
    assert [each.split(":")[0] for each in fused["facts"]["search"].split("; ")] == ["its own choice", "fast"]


def test_a_shared_gpu_is_said_to_be(on_gpu, small_csv):
    options = ["--data", small_csv, "--hidden", 4, "--batch", 4, "--backend", "cuda", "--mode", "fused"]
    result, text = on_gpu("run", *options, SCRIPT_SHARED="1")
    metrics = result["rows"][0]["metrics"]
    assert (metrics["other_gpu_processes"], "joules_per_step" in metrics) == (2, False)
    assert "other process" in text


@pytest.mark.parametrize("command", ["bench", "verify", "run"])
def test_profile_runs_each_row_once_inside_ranges_and_times_nothing(cli, build, small_csv, tmp_path, command):
    what = ["--data", small_csv, "--hidden", 4, "--batch", 4] if command == "run" else ["--shape", "add/n36"]
    env = {
        "NVTX_INJECTION64_PATH": str(build / "tests/nvtx_recorder.so"),
        "NVTX_RECORD": str(tmp_path / "ranges"),
    }
    done = cli(command, "--backend", "cpu", "--profile", *what, env=env)
    if "this build has no NVTX" in done.stderr:
        pytest.skip("this build has no NVTX")
    (row,) = done.result["rows"]
    assert (row["status"], row["ms_per_step"]) == ("passed", None)
    assert (tmp_path / "ranges").read_text().split() == ["warpmark", row["name"], "end", "end"]
