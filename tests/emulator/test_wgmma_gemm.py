"""Our GEMM for sm_90a, through `verify` on the emulator.

WARPMARK_SLOW=1 tries more sizes, and WARPMARK_MUTANTS=all every mutant, as `scripts/test slow` does.
"""

import json
import os
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from hopper_mutants import KINDS, sites, without

SLOW = bool(os.environ.get("WARPMARK_SLOW"))


@pytest.fixture(scope="module")
def verify(warpmark, needs_module):
    needs_module("emulated")

    def run(device, *shapes, variants="wgmma.*"):
        command = [warpmark, "verify", "--backend", "emulated", "--json", "-", "--filter", f"/{variants}$"]
        command += [f"--shape={shape}" for shape in shapes]
        done = subprocess.run(command, capture_output=True, env={**os.environ, "WARPMARK_EMULATOR": device})
        assert done.stdout, done.stderr
        return json.loads(done.stdout)["rows"]

    return run


@pytest.mark.parametrize("sms", [1, 2, 132] + SLOW * [3, 5])
def test_it_passes_at_ragged_sizes_with_one_tile_a_block_or_several(verify, sms):
    every = "fp16,bf16/nn,nt,tn,tt"
    # C leaves by TMA in the first, and through the threads in the second.
    shapes = [
        f"gemm/{every if SLOW or sms == 2 else 'bf16/nt'}/m257/n12/k131/alpha-0.5",
        f"gemm/{every if SLOW else 'fp16/tn'}/m131/n259/k65/pad3/alpha3/beta2",
    ] + SLOW * [
        f"gemm/{every}/m520/n260/k330/pad4",
        "gemm/fp16/nn/m2310/n260/k8",
        "gemm/bf16/nt/m130/n6/k1031/ldc8",
    ]
    rows = verify(f"arch=90,sms={sms},seed={sms}", *shapes)
    assert {(row["status"], row["reason"]) for row in rows if row["status"] != "passed"} == set()
    assert {row["facts"]["variant"] for row in rows} == ({"wgmma"} if sms == 1 else {"wgmma", "wgmma-pair"})


def test_it_has_no_bank_conflict_uses_whole_sectors_and_a_pair_loads_a_third_less(verify):
    rows = verify("arch=90", "gemm/fp16/nt,tn/m256/n256/k64/beta0,1")
    assert len(rows) == 8
    for row in rows:
        metrics = row["metrics"]
        assert (metrics["shared_bank_conflicts"], metrics["global_excess_sectors"]) == (0, 0), row["name"]
        lines_of_64_terms = 2 * (128 + (128 if row["facts"]["variant"] == "wgmma-pair" else 256))
        c_sectors = 256 * 256 * 4 // 32
        assert metrics["global_store_sectors"] == c_sectors
        assert metrics["global_load_sectors"] == 4 * lines_of_64_terms + ("beta1" in row["name"]) * c_sectors


@pytest.mark.parametrize("arch", [89, 90, 100, 120])
def test_only_sm_90_is_offered_it_and_only_in_16_bits(verify, arch):
    rows = verify(f"arch={arch}", "gemm/tf32,fp16/nt/m8/n8/k8", variants=".*")
    assert {row["status"] for row in rows} == {"passed"}
    offered = [row["name"].split("/")[1] for row in rows if "wgmma" in row["facts"]["variant"]]
    assert offered == (["fp16"] if arch == 90 else [])


def test_without_any_one_wait_or_fence_verify_fails(verify, build, needs_module, tmp_path):
    needs_module("cuda")
    text = (build / "lib/warpmark/ptx/compute_90a/hopper.wgmma_gemm.ptx").read_text()
    header, *entries = re.split(r"(?m)^(?=(?:\.visible )?\.entry )", text)
    assert len(entries) == 8
    mutants = [(entry, site) for entry in entries for site in sites(entry)]
    if os.environ.get("WARPMARK_MUTANTS") != "all":
        draw = random.Random(1).choice
        mutants = [draw([m for m in mutants if m[1][0] == kind]) for kind in KINDS]

    def case_of(entry):
        kind, a_across, b_across = re.search(r"m64n256k16\.f32\.(\w+).*, (\d), (\d);", entry).groups()
        return f"gemm/{'fp16' if kind == 'f16' else kind}/{'nt'[int(a_across)]}{'tn'[int(b_across)]}"

    def survives(number):
        entry, site = mutants[number]
        path = tmp_path / f"{number}.ptx"
        path.write_text(header + without(entry, site))
        # One pair takes two tiles each, and goes round its ring.
        for beta in (0, 1):
            shape = f"{case_of(entry)}/m264/n8/k136/beta{beta}"
            (row,) = verify(f"arch=90,sms=2,ptx={path}", shape, variants="wgmma-pair")
            if row["status"] == "failed":
                assert re.search(r"(async-hazard|race|deadlock|uninitialised) in wgmma_gemm", row["reason"])
                return False
        return True

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        alive = list(pool.map(survives, range(len(mutants))))
    assert [(case_of(entry), site) for (entry, site), lives in zip(mutants, alive) if lives] == []
    print(f"{len(mutants)} mutants of the wgmma GEMM, and all have findings")
