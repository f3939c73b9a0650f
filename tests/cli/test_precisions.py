"""`run` and `soak` with deeper models and narrower formats."""

import pytest

DEEP = ("--layers", 2, "--bidirectional", "--hidden", 8, "--batch", 8, "--window", 3, "--epochs", 1)
ON_THE_EMULATOR = ("--backend", "cpu,emulated", "--mode", "fused")


@pytest.fixture(autouse=True)
def emulator(needs_module):
    needs_module("emulated")


def endings(run):
    return [row["name"].split("/w3/")[1] for row in run.result["rows"]]


def test_each_precision_has_a_row_with_its_rmse_delta_beside_one_fp32_baseline(cli, small_csv, tmp_path):
    options = ("--precision", "bf16,fp32,fp16", "--save-weights", tmp_path / "w")
    run = cli("run", "--data", small_csv, *DEEP, *ON_THE_EMULATOR, *options)
    assert run.status == 0, run.stderr
    assert endings(run) == [
        "l2/bi/cpu/eager",
        "l2/bi/emulated/fused",
        "l2/bi/fp16/emulated/fused",
        "l2/bi/bf16/emulated/fused",
    ]
    _, fp32, fp16, bf16 = run.result["rows"]
    assert [row["facts"]["math"] for row in (fp32, fp16, bf16)] == ["fp32", "fp16", "bf16"]
    assert abs(fp32["rmse_delta"]) < min(abs(fp16["rmse_delta"]), abs(bf16["rmse_delta"]))
    assert (run.result["workload"]["layers"], run.result["workload"]["bidirectional"]) == (2, True)
    assert sorted(path.stem for path in (tmp_path / "w").iterdir()) == [
        "cpu-eager",
        "emulated-fused",
        "emulated-fused-bf16",
        "emulated-fused-fp16",
        "initial",
    ]


def test_deep_weights_load_again_and_say_which_options_they_need(cli, small_csv, tmp_path):
    common = ("--data", small_csv, "--backend", "cpu")
    first = cli("run", *common, *DEEP, "--save-weights", tmp_path)
    initial = ("--init-weights", tmp_path / "initial.safetensors")
    again = cli("run", *common, *DEEP, *initial)
    assert again.result["rows"][0]["rmse"] == first.result["rows"][0]["rmse"]
    refused = cli("run", *common, "--hidden", 8, *initial)
    assert refused.status == 2
    assert "it would fit --layers 2 and --bidirectional" in refused.stderr


def test_a_gpu_without_the_tensor_instructions_says_so(cli, small_csv):
    options = ("--precision", "fp32,bf16")
    run = cli(
        "run", "--data", small_csv, *DEEP, *ON_THE_EMULATOR, *options, env={"WARPMARK_EMULATOR": "arch=75"}
    )
    assert [row["status"] for row in run.result["rows"]] == ["passed", "passed", "unsupported"]
    assert "bf16 needs sm_80" in run.result["rows"][2]["reason"]


def test_soak_takes_the_same_options(cli, small_csv):
    run = cli("soak", "--data", small_csv, *DEEP, *ON_THE_EMULATOR, "--precision", "fp16", "--steps", 6)
    assert run.status == 0, run.stderr
    assert endings(run) == ["l2/bi/cpu/eager", "l2/bi/fp16/emulated/fused"]
    assert run.result["rows"][1]["facts"]["math"] == "fp16"


@pytest.mark.sanitize
def test_the_cpu_gives_the_same_bits_for_a_ragged_stack_on_any_number_of_threads(cli):
    shape = ("--shape", "rnn/lstm/training/s5/h19/b23/w7/state/l2/bi/ragged")
    runs = [cli("verify", "--backend", "cpu", *shape, "--threads", threads) for threads in (1, 2, 5)]
    (one,), (two,), (five,) = (run.result["rows"] for run in runs)
    assert (one["status"], one["facts"]["repeatable"]) == ("passed", "yes")
    assert one["checks"] == two["checks"] == five["checks"]
