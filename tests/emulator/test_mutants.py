"""Mutation test of the PTX that we ship: `verify` must fail without any one barrier, wait, release or
acquire, and with the operands of an mma swapped.

A seeded sample runs by default. WARPMARK_MUTANTS=all runs every mutant, as `scripts/test slow` does.
"""

import json
import os
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

SAMPLE_OF_EACH_KIND = 6
MMAS_OF_A_KERNEL = 16  # they are unrolled copies of one line
DEVICE = "arch=89"
KINDS = {
    "barrier": (r"\b(bar|barrier)(\.warp)?\.sync[^;]*;", ""),
    "wait": (r"\bcp\.async\.wait_\w+[^;]*;", ""),
    "team wait": (r"\bld\.acquire\.gpu\S+\s+([%\w]+),[^;]*;", r"mov.u32 \1, -1;"),
    "order": (r"\b(ld|red|atom)\.(acquire|release|acq_rel)\b", r"\1.relaxed"),
    # B has two registers, so it trades places with the first two of A's four.
    "mma": (r"(\bmma\.sync[^}]*},\s*{)([^,]+,[^,]+)(,[^}]*},\s*{)([^}]+)", r"\1\4\3\2"),
}


@dataclass
class Mutant:
    kind: str
    kernel: str
    number: int  # among its kernel's of that kind
    ptx: str
    rest: str  # its kernel's text after the change

    def __str__(self):
        return f"{self.kind} {self.number} of {self.kernel}"


def is_harmless(mutant):
    """A wait with no later access to shared memory, on any path, guards nothing that PTX can observe."""
    rest = re.sub(r"(?m)^\s*\.(loc|file)\b.*|//.*", "", mutant.rest)
    jumps_back = set(re.findall(r"\bbra(?:\.uni)?\s+([$\w]+)", rest)) - set(
        re.findall(r"(?m)^([$\w]+):", rest)
    )
    accesses = re.findall(r"(?<![.\w])(?:ld|st|atom|red|ldmatrix|stmatrix|cp|wmma|call)\.[\w.]+", rest)
    elsewhere = all(re.match(r"(ld|st)\.(global|param)\b", access) for access in accesses)
    return mutant.kind == "wait" and not jumps_back and elsewhere


def kernel_name(symbol):
    """As a row's fact `emulated_kernels` spells it."""
    full = subprocess.run(["c++filt", symbol], capture_output=True, text=True, check=True).stdout
    short = re.sub(r"^void |\(anonymous namespace\)::|\w+::|\s", "", full)
    return re.match(r"\w+(<.*?>(?=\())?", short)[0]


def mutants_of(text):
    header, *entries = re.split(r"(?m)^(?=(?:\.visible |\.weak )?\.entry )", text)
    for entry in entries:
        kernel = kernel_name(re.search(r"\.entry (\w+)", entry)[1])
        for kind, (pattern, replacement) in KINDS.items():
            sites = list(enumerate(re.finditer(pattern, entry)))
            if kind == "mma":
                # Most of a resident kernel's run only in layers that are too wide to try for each mutant.
                most = 0 if kernel.startswith("resident") else MMAS_OF_A_KERNEL
                sites = random.Random(kernel).sample(sites, min(most, len(sites)))
            for number, site in sites:
                changed = entry[: site.start()] + site.expand(replacement) + entry[site.end() :]
                yield Mutant(kind, kernel, number, header + changed, entry[site.end() :])


@pytest.fixture(scope="module")
def verify(warpmark):
    def run(*options, settings=DEVICE):
        command = [warpmark, "verify", "--backend", "emulated", "--seed", "11", "--json", "-", *options]
        done = subprocess.run(command, capture_output=True, env={**os.environ, "WARPMARK_EMULATOR": settings})
        assert done.stdout, done.stderr
        return json.loads(done.stdout)["rows"]

    return run


@pytest.fixture(scope="module")
def mutants(build, needs_module):
    needs_module("emulated")
    needs_module("cuda")
    files = sorted(build.glob("lib/warpmark/ptx/compute_86/*.ptx"))
    found = [mutant for path in files for mutant in mutants_of(path.read_text())]
    # In compute_86, the FP8 GEMM is a trap.
    for path in build.glob("lib/warpmark/ptx/compute_90/gemm.tensor_fp8.ptx"):
        found += mutants_of(path.read_text().replace(".target sm_90", ".target sm_89"))
    return found


@pytest.fixture(scope="module")
def rows_of_kernel(mutants, verified):
    assert {row["status"] for row in verified} == {"passed"}
    found = {}
    for row in verified:
        for kernel in row["facts"].get("emulated_kernels", "").split():
            found.setdefault(kernel, []).append(row["name"])
    return found


def test_verify_launches_every_kernel_that_has_a_barrier_a_wait_or_an_mma(mutants, rows_of_kernel):
    assert {mutant.kind for mutant in mutants} == set(KINDS)
    assert sorted({mutant.kernel for mutant in mutants} - set(rows_of_kernel)) == []


def test_verify_fails_for_each_mutant_that_is_not_harmless(mutants, rows_of_kernel, verify, tmp_path):
    if os.environ.get("WARPMARK_MUTANTS") != "all":
        draw = random.Random(1).sample
        mutants = [
            m for kind in KINDS for m in draw([m for m in mutants if m.kind == kind], SAMPLE_OF_EACH_KIND)
        ]

    def survives(mutant):
        path = tmp_path / f"{id(mutant)}.ptx"
        path.write_text(mutant.ptx)
        try:
            for name in rows_of_kernel.get(mutant.kernel, []):
                case, variant = name.split("/emulated/")
                (row,) = verify(
                    "--shape", case, "--filter", f"/{re.escape(variant)}$", settings=f"{DEVICE},ptx={path}"
                )
                if row["status"] == "failed":
                    assert "cannot be emulated" not in row["reason"]
                    return False
            return True
        finally:
            path.unlink()

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        survivors = [mutant for mutant, lives in zip(mutants, pool.map(survives, mutants)) if lives]
    assert [str(mutant) for mutant in survivors] == [str(mutant) for mutant in mutants if is_harmless(mutant)]
    print(f"{len(mutants)} mutants, of which {len(survivors)} are harmless and the rest fail")
