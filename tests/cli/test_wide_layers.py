"""Layers too wide for one block: resident across SMs, or with a kernel for each step."""

import os

import pytest

SLOW = bool(os.environ.get("WARPMARK_SLOW"))
CELLS = "gru,lstm,rnn-tanh,rnn-relu"


@pytest.fixture
def fused(cli, needs_module):
    needs_module("emulated")

    def run(device, shape, variants=""):
        options = ["--backend", "emulated", "--shape", shape, "--filter", f"/fused{variants}$"]
        rows = cli("verify", *options, env={"WARPMARK_EMULATOR": device}).result["rows"]
        assert {(row["status"], row["reason"]) for row in rows} == {("passed", None)}
        return rows

    return run


@pytest.mark.parametrize("layer", ["h512/b2/w{}", "h768/b2/w{}/bf16"])
def test_a_training_layer_takes_few_launches_whatever_its_length(fused, layer):
    rows = fused("arch=89", f"rnn/{'gru,lstm' if SLOW else 'gru'}/training/s8/" + layer.format("2,5"))
    assert {row["facts"]["recurrence"] for row in rows} == {"resident"}
    (launches,) = {int(row["facts"]["launches_per_step"]) for row in rows}
    assert launches <= 12


@pytest.mark.parametrize("layer", ["h512/b2/w2", "h768/b2/w2/bf16"] + SLOW * ["h384/b2/w2/tf32"])
def test_blocks_whose_registers_are_full_pass(fused, layer):
    (row,) = fused("arch=89", f"rnn/lstm/inference/s8/{layer}", "/resident-dense")
    assert row["facts"]["recurrence"] == "resident-dense"


@pytest.mark.parametrize(
    "device", ["arch=86,sms=7", "arch=90,sms=132,seed=3"] + SLOW * ["arch=80,sms=20,seed=2"]
)
def test_every_path_passes_at_ragged_sizes_on_small_and_large_gpus(fused, device):
    cells, formats = (CELLS, "fp32,tf32,fp16,bf16") if SLOW else ("lstm", "fp32,fp16")
    rows = fused(device, f"rnn/{cells}/training/s3/h133/b21/w3/state/ragged/{formats}", "(/.*)?")
    assert {row["facts"]["recurrence"] for row in rows} >= {"resident", "kernel-per-step"}


@pytest.mark.parametrize(
    ("device", "reason"),
    [
        ("cooperative-blocks=1", "a cooperative launch was refused with CUDA error 720"),
        ("sms=1", "the weights do not fit the GPU's registers"),
    ],
)
def test_a_layer_that_cannot_be_resident_falls_back_and_says_why(fused, device, reason):
    for row in fused(device, "rnn/gru/training/s3/h140/b3/w3/fp32,bf16"):
        assert (row["facts"]["recurrence"], row["facts"]["not_resident"]) == ("kernel-per-step", reason)


def test_the_bits_do_not_depend_on_the_order_of_blocks(fused):
    shape = "rnn/gru/training/s3/h264/b5/w3/fp32,fp16"
    first, second = (fused(f"seed={seed}", shape, "(/.*)?") for seed in (1, 2))
    assert [row["checks"] for row in first] == [row["checks"] for row in second]


def test_a_resident_step_has_no_bank_conflict_and_wastes_only_the_halves_of_16_bit_stores(cli, needs_module):
    needs_module("emulated")

    def excess_sectors(steps):
        shape = f"rnn/lstm/training/s8/h256/b16/w{steps}/fp32,bf16"
        run = cli("verify", "--backend", "emulated", "--shape", shape, "--filter", "/fused$")
        resident = [kernel for kernel in run.result["counts"] if kernel["name"].startswith("resident")]
        assert [kernel["shared_bank_conflicts"] for kernel in resident] == [0] * 4
        return {kernel["name"]: kernel["global_excess_sectors"] / kernel["launches"] for kernel in resident}

    # A warp has 8 units of a row, which in 16 bits are half a sector.
    states = 16 * 256 * 2 // 32
    short, long = excess_sectors(2), excess_sectors(3)
    assert {name: long[name] - short[name] for name in long} == {
        "resident_forward<Lstm,FmaPieces>": 0,
        "resident_backward<Lstm,FmaPieces>": 0,
        "resident_forward<Lstm,TensorPieces>": states,
        "resident_backward<Lstm,TensorPieces>": 4 * states,
    }
