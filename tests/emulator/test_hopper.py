"""Clusters, TMA and wgmma on the emulated sm_90: right uses pass, and each misuse is found."""

import os
import re
from pathlib import Path

import pytest
from hopper_mutants import sites, without

SM_90 = ["--arch", "sm_90"]
SOURCE = (Path(__file__).parent / "programs/hopper_bugs.cu").read_text().splitlines()
BUGS = {
    "early_read": ("async-hazard", r"reads byte \d+ .* which the bulk copy at hopper_bugs.cu:\d+ writes"),
    "one_thread_waits": ("async-hazard", "neither waits for it nor synchronises with a thread that did"),
    "too_many_bytes": ("deadlock", "spins at hopper_bugs.cu"),
    "odd_box": ("misaligned", "rows start at element 1, which is not at a multiple of 16 bytes"),
    "missing_proxy_fence": ("async-hazard", "shared array storage .* with no fence.proxy.async between them"),
    "early_reuse": ("async-hazard", r"writes byte \d+ .* which the bulk copy at \S+ reads"),
    "early_exit": ("async-hazard", "exits without waiting for this bulk copy"),
    "store_only_read": ("async-hazard", "of allocation .* with a bulk copy that has not been waited for"),
    "missing_global_fence": ("async-hazard", "of allocation .* with no fence.proxy.async between them"),
    "early_sums": ("async-hazard", "reads a register of the wgmma at"),
    "missing_wgmma_fence": ("async-hazard", "with no wgmma.fence between them"),
    "early_refill": ("async-hazard", r"which the wgmma at \S+ reads, before that has been waited for"),
    "rank_in_descriptor": (
        "out-of-bounds",
        "of block 1 has wgmma read byte 2048 of the shared array storage",
    ),
    "other_not_started": ("race", "which may not have started"),
    "other_has_exited": ("race", "which may have exited by then"),
    "block_barrier_in_cluster": ("race", r"byte 0 of the shared array value \(4 bytes\)"),
    "mbarrier_not_shared": ("race", "no fence.mbarrier_init"),
    "odd_grid": ("launch", "a grid of 3x1x1 blocks is not made of whole clusters of 2x1x1"),
}


def assert_clean(run, parts):
    assert (run.status, run.result["findings"], run.stdout.count(" is done\n")) == (0, [], parts), run.stderr


@pytest.mark.sanitize
@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_is_found_at_its_line_and_the_mended_kernel_passes(emulate, bug):
    kind, message = BUGS[bug]
    for seed in (1, 2):
        run = emulate("hopper_bugs", bug, options=[*SM_90, "--seed", seed])
        (finding,) = run.result["findings"]
        assert (run.status, finding["kind"], finding["kernel"]) == (1, kind, bug)
        assert SOURCE[finding["line"] - 1].endswith(f"// {bug}")
        assert re.search(message, finding["message"]), finding["message"]
        assert_clean(emulate("hopper_bugs", bug, "mended", options=[*SM_90, "--seed", seed]), 0)


@pytest.mark.sanitize
def test_clusters_bulk_copies_and_tensor_maps(emulate):
    assert_clean(emulate("hopper_code", options=SM_90), 7)


@pytest.mark.sanitize
def test_a_box_is_one_request_for_the_sectors_that_lie_in_its_tensor(emulate):
    (row,) = emulate("hopper_code", "boxes", options=SM_90).result["rows"]
    # Two rows of 24 bytes, each across two sectors.
    assert (row["metrics"]["global_load_requests"], row["metrics"]["global_load_sectors"]) == (1, 4)


def test_each_swizzle_of_tma_and_of_wgmma_alone_agrees_with_cute_and_so_does_our_gemms_layout(emulate):
    assert_clean(emulate("hopper_layouts", options=SM_90), 10)


@pytest.mark.parametrize(("sms", "seed"), [(2, 1), (2, 2), (132, 3)])
def test_cutlass_gemm(emulate, sms, seed):
    assert_clean(
        emulate("cutlass_hopper", options=SM_90, env={"WARPMARK_EMULATOR": f"sms={sms},seed={seed}"}), 2
    )


# Numbered as in CUTLASS 4.3, which has 38.
HARMLESS_IN_CUTLASS = {
    ("mbarrier wait", 0): "it only holds back the loads of C until those of A and B have started",
    ("mbarrier wait", 2): "the producer's next wait but one is for later arrivals of the same threads",
    ("mbarrier wait", 3): "the producer's next wait is for later arrivals of the same threads",
    ("mbarrier wait", 13): "the loader of C outlasts consumers of its own block, which keep it alive anyway",
    ("mbarrier wait", 14): "the same",
    ("mbarrier wait", 15): "the same",
    ("mbarrier fence", 0): "the same thread has a later one before the cluster's barrier",
    ("mbarrier fence", 1): "the same",
    ("barrier", 1): "of three buffers, the one that it frees is next written after the next barrier",
    ("barrier", 3): "the same",
    ("wgmma fence", 1): "only products of the same shape have used the accumulators since the last",
}
SAMPLE = {"mbarrier fence": -1, "proxy fence": 0, "bulk wait": -1, "wgmma fence": 0, "wgmma wait": 0}


@pytest.fixture
def cutlass_ptx(program):
    return re.search(rb"\.version \d[^\0]*", program("cutlass_hopper").read_bytes())[0].decode()


@pytest.fixture
def findings_without(emulate, cutlass_ptx, tmp_path):
    def run(site, seed=1):
        path = tmp_path / "mutant.ptx"
        path.write_text(without(cutlass_ptx, site))
        done = emulate(
            "cutlass_hopper", options=SM_90, env={"WARPMARK_EMULATOR": f"sms=2,seed={seed},ptx={path}"}
        )
        kinds = {finding["kind"] for finding in done.result["findings"]}
        assert done.status == (1 if kinds else 0), done.stderr
        return kinds

    return run


@pytest.mark.parametrize("kind", SAMPLE)
def test_cutlass_without_a_wait_or_fence_has_a_finding(cutlass_ptx, findings_without, kind):
    site = [site for site in sites(cutlass_ptx) if site[0] == kind][SAMPLE[kind]]
    assert findings_without(site) & {"async-hazard", "race"}


@pytest.mark.skipif(os.environ.get("WARPMARK_MUTANTS") != "all", reason="WARPMARK_MUTANTS is not all")
def test_every_mutant_of_cutlass_has_a_finding_in_any_order_or_is_harmless(cutlass_ptx, findings_without):
    if len(sites(cutlass_ptx)) != 38:
        pytest.skip("this CUTLASS has other waits than 4.3")
    for seed in range(3):
        assert {site for site in sites(cutlass_ptx) if not findings_without(site, seed)} == set(
            HARMLESS_IN_CUTLASS
        )
    print(
        f"38 mutants of CUTLASS, of which {len(HARMLESS_IN_CUTLASS)} are harmless and the rest have findings"
    )
