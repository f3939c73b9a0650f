"""`warpmark kernels`, and what it must show of our kernels."""

import re
import shutil
import subprocess

import pytest


@pytest.fixture
def kernels(cli, needs_module):
    needs_module("cuda")
    done = cli("kernels")
    if done.status == 3:
        pytest.skip("this build has only virtual architectures")
    return done.result["kernels"]


@pytest.mark.parametrize("arch", ["sm_80", "sm_86", "sm_89", "sm_90", "sm_90a", "sm_120"])
def test_no_kernel_spills(kernels, arch):
    built = [kernel for kernel in kernels if kernel["arch"] == arch]
    if not built:
        pytest.skip(f"{arch} was not built")
    assert [kernel["name"] for kernel in built if kernel["spill_bytes"] > 0] == []


def test_every_shipped_kernel_is_listed_once_for_each_architecture_with_its_threads(kernels, build):
    shipped = sum(
        path.read_text().count(".entry ") for path in build.glob("lib/warpmark/ptx/compute_86/*.ptx")
    )
    kernels = [kernel for kernel in kernels if "wgmma" not in kernel["name"]]
    architectures = {kernel["arch"] for kernel in kernels}
    assert len(kernels) == len({(k["name"], k["arch"]) for k in kernels}) == shipped * len(architectures)
    assert [kernel["name"] for kernel in kernels if kernel["threads"] is None] == []
    for kernel in kernels:
        too_large_for_turing = kernel["arch"] == "sm_75" and kernel["shared_bytes"] > 64 * 1024
        if kernel["occupancy"] is not None:
            assert kernel["occupancy"] == 0 if too_large_for_turing else 0 < kernel["occupancy"] <= 1


def test_ptxas_keeps_the_wgmma_gemm_asynchronous_and_gives_it_the_registers_that_it_divides(kernels, build):
    registers = [kernel["registers"] for kernel in kernels if "wgmma" in kernel["name"]]
    if not registers:
        pytest.skip("sm_90 was not built")
    assert registers == [168] * 8  # with fewer, setmaxnreg would wait for ever
    assert "Performance Loss" not in (build / "lib/warpmark/ptxas/hopper.txt").read_text()


def test_the_registers_are_those_of_the_shipped_code(kernels, build):
    if not shutil.which("cuobjdump"):
        pytest.skip("cuobjdump is not installed")
    dump = subprocess.check_output(["cuobjdump", "-res-usage", build / "lib/warpmark/cuda.so"], text=True)
    shipped = sorted(int(count) for count in re.findall(r"REG:(\d+)", dump))
    assert shipped == sorted(kernel["registers"] for kernel in kernels)


def test_arch_chooses_the_columns_and_names_what_is_missing(cli, kernels):
    arch = kernels[0]["arch"]
    done = cli("kernels", "--arch", arch.removeprefix("sm_"))
    assert done.result["kernels"] == [kernel for kernel in kernels if kernel["arch"] == arch]
    assert re.findall(r"sm_\w+", done.stdout.splitlines()[0]) == [arch]
    for wrong, status in [("sm_11", 3), ("pascal", 2)]:
        done = cli("kernels", "--arch", wrong)
        assert (done.status, arch in done.stderr) == (status, True)


def test_shared_memory_includes_what_a_launch_asks_for(kernels):
    widest = [k for k in kernels if re.match(r"persistent_backward<Lstm, ?128", k["name"])]
    assert {k["shared_bytes"] for k in widest} == {65536 + 4096}
