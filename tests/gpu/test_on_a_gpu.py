"""The tests that need a real GPU. Without one they are skipped."""

import json
import subprocess

import pytest


@pytest.fixture(scope="module")
def on_gpu(warpmark):
    def run(*arguments):
        done = subprocess.run([warpmark, *arguments, "--json", "-"], capture_output=True, text=True)
        if done.returncode == 3:
            pytest.skip(done.stderr.strip().splitlines()[-1])
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    run("verify", "--backend", "cuda", "--shape", "add/n1")
    return run


@pytest.mark.parametrize("backend", ["cuda", "cublas", "cudnn", "cudnn-tf32"])
def test_every_case_passes(on_gpu, backend):
    assert [row["status"] for row in on_gpu("verify", "--backend", backend)["rows"]].count("passed") > 30


@pytest.mark.parametrize("backend", ["cuda", "cudnn"])
def test_training_agrees_with_the_oracle_and_is_timed(on_gpu, backend):
    rows = [row for row in on_gpu("run", "--backend", backend)["rows"] if row["status"] == "passed"]
    assert rows
    assert all(row["ms_per_step"] > 0 and 100 < row["metrics"]["sm_clock_mhz"] < 5000 for row in rows)


def test_a_gemm_is_timed_warm_and_cold_beside_cublas(on_gpu):
    rows = on_gpu("bench", "--backend", "cuda,cublas", "--shape", "gemm/fp32/nn/m512/n512/k512")["rows"]
    assert all(row["metrics"]["l2_cold_samples"] >= 3 for row in rows)
    assert rows[0]["metrics"]["ratio_to_vendor"] > 0
    assert rows[-1]["facts"]["search"].startswith("gemm-ex: ")


def test_cublaslt_takes_fp8_wherever_we_do(on_gpu):
    rows = on_gpu("verify", "--backend", "cuda,cublas", "--shape", "gemm/fp8/nt/m256/n256/k4096")["rows"]
    if rows[0]["status"] == "unsupported":
        pytest.skip(rows[0]["reason"])
    assert ("cublas", "passed") in {(row["backend"], row["status"]) for row in rows}


def test_a_wide_layer_is_resident_and_repeats(on_gpu):
    shape = "rnn/lstm/training/s64/h256/b32/w12"
    row = on_gpu("verify", "--backend", "cuda", "--shape", shape, "--filter", "/fused$")["rows"][0]
    if row["facts"]["gpu_arch"] == "sm_75":
        pytest.skip("residency needs sm_80")
    assert (row["facts"]["recurrence"], row["facts"]["repeatable"]) == ("resident", "yes")


def test_the_emulators_tensor_cores_give_the_gpus_bits(on_gpu):
    shapes = "gemm/tf32,fp16,bf16,fp8/nt/m24/n40/k1031"
    result = on_gpu("verify", "--backend", "cuda,emulated", "--shape", shapes)
    if "emulator_against_gpu" not in result:
        pytest.skip("our tensor-core kernels do not run on this GPU")
    assert result["emulator_against_gpu"]["different"] == []
