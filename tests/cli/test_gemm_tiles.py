"""Every GEMM tile and FP8, on emulated GPUs of several kinds."""

import os

import pytest

SLOW = bool(os.environ.get("WARPMARK_SLOW"))


@pytest.fixture
def verify(cli, needs_module):
    needs_module("emulated")

    def run(device, *shapes):
        options = [f"--shape={shape}" for shape in shapes]
        return cli("verify", "--backend", "emulated", *options, env={"WARPMARK_EMULATOR": device}).result[
            "rows"
        ]

    return run


@pytest.mark.parametrize(
    "device", ["arch=90,sms=132,seed=3"] + SLOW * ["arch=89,sms=1,seed=2", "arch=100,sms=7"]
)
def test_every_tile_passes_at_ragged_sizes_with_and_without_a_split(verify, device):
    sizes = "nt,tn/m131/n130" if SLOW else "tn/m3/n130"
    rows = verify(device, f"gemm/tf32,fp16,fp8/{sizes}/k523/pad1/beta2", "gemm/fp32/nn/m3/n260/k516")
    assert {row["status"] for row in rows} == {"passed"}
    variants = {row["facts"]["variant"] for row in rows}
    tiles = {"wide", "tensor-large", "tensor", "tensor-small"}
    assert variants >= tiles | (set() if "sms=1," in device else {tile + "+split2" for tile in tiles})


def test_no_tile_has_a_bank_conflict_or_uses_part_of_a_sector(verify):
    formats = "fp32,tf32,fp16,bf16,fp8" if SLOW else "fp32,tf32,fp16,fp8"
    rows = verify("arch=89", f"gemm/{formats}/nt,tn/m64/n192/k64")
    assert {row["facts"]["variant"] for row in rows} >= {"wide", "tensor-large", "tensor", "tensor-small"}
    for row in rows:
        metrics = row["metrics"]
        assert (metrics["shared_bank_conflicts"], metrics["global_excess_sectors"]) == (0, 0), row["name"]


@pytest.mark.parametrize(("arch", "reason"), [(86, "fp8 needs sm_89"), (120, "the emulator does not know")])
def test_a_gpu_without_fp8_says_so(verify, arch, reason):
    rows = verify(f"arch={arch}", "gemm/fp8/nt/m16/n16/k16", "ceiling/fp8")
    assert [(row["status"], reason in row["reason"]) for row in rows] == [("unsupported", True)] * 2


def test_hopper_has_fp8_but_no_ceiling_for_it(verify):
    rows = verify("arch=90", "gemm/fp8/nt/m16/n16/k16", "ceiling/fp8")
    assert [row["status"] for row in rows] == ["passed", "passed", "unsupported"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["verify", "--shape", "rnn/gru/training/s4/h4/b2/w2/fp8"],
        ["bench", "--shape", "train/gru/s4/h4/b2/w2/l2/fp8"],
        ["run", "--precision", "fp32,fp8"],
        ["soak", "--precision", "fp8"],
    ],
)
def test_layers_and_training_refuse_fp8(cli, arguments):
    run = cli(*arguments)
    assert (run.status, "fp8 is for GEMM only" in run.stderr) == (2, True)
