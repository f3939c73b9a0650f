import re
import shutil
import subprocess
from collections import Counter

import pytest


def test_with_no_gpu_every_cpu_and_emulated_implementation_passes(verified):
    rows = verified
    assert {(row["backend"], row["status"]) for row in rows} == {("cpu", "passed"), ("emulated", "passed")}
    assert all(row["ms_per_step"] is None for row in rows)

    variants = {re.sub(r"\d+", "", row["facts"].get("variant", "")) for row in rows}
    kernels = {"large", "medium", "small", "unaligned", "tensor", "tensor-small"}
    assert variants >= kernels | {kernel + "+split" for kernel in kernels} | {"wide", "tensor-large"}
    assert {row["facts"].get("recurrence") for row in rows} >= {"op-by-op", "persistent", "kernel-per-step"}


@pytest.mark.sanitize
@pytest.mark.parametrize("device", ["arch=75,sms=1,seed=5", "arch=90,sms=3,seed=6"])
def test_small_gpus_take_the_other_tiles_and_several_rows_a_block(cli, needs_module, device):
    needs_module("emulated")
    shapes = [
        "train/lstm/s125/h128/b4/w2",
        "train/gru/s57/h60/b17/w2",
        "train/rnn-tanh/s1100/h4/b5/w1",
        "gemm/fp16/nn/m8/n8/k8",
    ]
    run = cli(
        "verify",
        "--backend",
        "emulated",
        "--filter",
        "fused|gemm",
        *(f"--shape={shape}" for shape in shapes),
        env={"WARPMARK_EMULATOR": device},
    )
    tensor_cores = ["unsupported"] if "arch=75" in device else ["passed"] * 3
    assert [row["status"] for row in run.result["rows"]] == ["passed"] * 3 + tensor_cores


def test_deepbenchs_widest_layer_works(cli, needs_module):
    needs_module("emulated")
    run = cli(
        "verify",
        "--backend",
        "cpu,emulated",
        "--shape",
        "rnn/rnn-tanh/training/s4/h2816/b1/w2/state",
        "--filter",
        "cpu|fused",
    )
    assert [row["status"] for row in run.result["rows"]] == ["passed"] * 2


def test_a_sticky_error_fails_one_row_and_the_rest_go_on(cli, needs_module):
    needs_module("emulated")
    run = cli(
        "verify",
        "--backend",
        "emulated",
        "--shape",
        "add/n1,2,3",
        "--filter",
        "eager",
        env={"WARPMARK_EMULATOR": "fail-launch=6"},
    )
    assert (run.status, [row["status"] for row in run.result["rows"]]) == (1, ["passed", "failed", "passed"])


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--filter", "nothing-is-called-this"], 2),
        (["--filter", "("], 2),
        (["--shape", "gemm/fp8"], 2),
        (["--backend", "cublas"], 3),
        (["--backend", "cpu", "--shape", "gemm/fp32/nn/m200000000/n200000000/k1"], 2),
    ],
)
def test_a_run_that_checks_nothing_does_not_pass(cli, arguments, status):
    assert cli("verify", *arguments).status == status


def mmas(ops):
    return ops["HMMA"] + ops["QMMA"]


def main_loops(build, kernel):
    """The opcodes in the busiest loop of each kernel that matches, on every architecture built."""
    if not shutil.which("cuobjdump"):
        pytest.skip("cuobjdump is not on PATH")
    module = build / "lib/warpmark/cuda.so"
    symbols = subprocess.run(
        ["cuobjdump", "-res-usage", module], capture_output=True, text=True, check=True
    ).stdout
    names = sorted(set(re.findall(rf"Function (\w*{kernel}\w*):", symbols)))
    sass = subprocess.run(
        ["cuobjdump", "-sass", "-fun", ",".join(names), module], capture_output=True, text=True, check=True
    ).stdout
    loops = {}
    for arch, code in re.findall(r"code for sm_(\d+)(.*?)(?=code for sm_|\Z)", sass, re.S):
        for function in code.split("Function : ")[1:]:
            lines = [
                (int(at, 16), text)
                for at, text in re.findall(r"/\*([0-9a-f]{4,5})\*/\s+(?:@\S+ )?(.*?);", function)
            ]
            jumps = [
                (int(m[1], 16), at) for at, text in lines if (m := re.match(r"BRA.*0x([0-9a-f]+)", text))
            ]
            bodies = [
                Counter(re.split(r"[ .]", text)[0] for at, text in lines if start <= at <= end)
                for start, end in jumps
                if start < end
            ]
            loops[int(arch), function.split()[0]] = max(
                bodies, key=lambda ops: (mmas(ops), ops["FFMA"]), default=Counter()
            )
    assert loops
    return loops


def test_the_large_fp32_main_loop_is_at_least_85_percent_ffma(build, needs_module):
    needs_module("cuda")
    for kernel, ops in main_loops(build, r"sgemm_kernel\w*TileILi128").items():
        assert ops["FFMA"] >= 0.85 * sum(ops.values()) > 0, kernel


def test_the_fp16_main_loops_do_little_but_multiply_and_move_operands(build, needs_module):
    needs_module("cuda")
    for (arch, name), ops in main_loops(build, r"tensor_gemm_kernel\w*FormatE2E").items():
        if arch >= 80:
            is_small = "MmaTileILi64" in name
            assert (ops["HMMA"], ops["LDSM"]) == ((16, 8) if is_small else (64, 16)), (arch, name)
            assert ops["LDGSTS"] > 0, (arch, name)
            padding = ops["NOP"] + ops["UIADD3"]  # sm_120 fills the gaps between products with these
            rest = sum(ops.values()) - ops["HMMA"] - ops["LDSM"] - ops["LDGSTS"] - padding
            assert rest <= 48, (arch, name)


def test_the_tf32_and_fp8_main_loops_use_the_tensor_cores_and_async_copies(build, needs_module):
    needs_module("cuda")
    for (arch, name), ops in main_loops(build, r"tensor_gemm_kernel\w*FormatE[14]E").items():
        is_fp8 = "FormatE4E" in name
        if arch >= 80 and (ops or not is_fp8):  # where there is no FP8, its kernels are a trap
            assert (mmas(ops) >= 16, ops["LDGSTS"] >= 4) == (True, True), (arch, name)
