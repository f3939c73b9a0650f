"""Each check, on a kernel with the bug and on the same kernel mended."""

import json
import re
from pathlib import Path

import jsonschema
import pytest

pytestmark = pytest.mark.sanitize

SOURCE = (Path(__file__).parent / "programs/bugs.cu").read_text().splitlines()
THREAD = r"thread \d+ of block \d"
BUGS = {
    "past_the_end": (
        "out-of-bounds",
        r"thread 62 of block 1 writes 4 bytes at byte 4096 of allocation #\d+ \(4096 bytes\)",
    ),
    "into_the_next_array": (
        "out-of-bounds",
        "thread 63 .* reads 4 bytes at byte 256 of the shared array first",
    ),
    "after_free": ("out-of-bounds", r"writes 4 bytes at byte 0 of allocation .* freed"),
    "odd_address": ("misaligned", "writes 16 bytes at byte 8 .* not a multiple of 16"),
    "missing_barrier": (
        "race",
        rf"{THREAD} \w+ byte \d+ of the shared array tile .* "
        rf"which {THREAD} \w+ at bugs.cu:\d+, with no barrier",
    ),
    "missing_syncwarp": ("race", r"with no __syncwarp\(\) between them"),
    "blocks_add": ("race", "with no fence and atomic between them"),
    "missing_fence": ("race", "thread 0 of block 1 reads byte 4 .* which thread 0 of block 0 writes"),
    "relaxed_reader": ("race", "with no fence and atomic between them"),
    "early_reset": ("race", "with no fence and atomic between them"),
    "narrow_scope": ("race", "atomic only within its block"),
    "unwritten_shared": (
        "uninitialised",
        "thread 0 .* writes to global memory .* byte 252 of the shared array tile",
    ),
    "unwritten_global": ("uninitialised", "branches on a value .* byte 4000 of allocation"),
    "absent_lane": ("uninitialised", "thread 8 .* from a lane that took no part"),
    "skipped_barrier": ("divergent-barrier", "went round the barrier"),
    "two_barriers": ("divergent-barrier", f"{THREAD} waits here, but {THREAD} waits at bugs.cu"),
    "endless_spin": ("deadlock", "spins at bugs.cu:.* on a value that nothing changes"),
    "missing_wait": ("async-hazard", "before the cp.async to it was waited for"),
    "too_many_threads": ("launch", "64 threads, and its __launch_bounds__ allow 32"),
}


def marked_lines(bug):
    return [number for number, line in enumerate(SOURCE, 1) if line.endswith(f"// {bug}")]


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_is_found_at_its_line_though_the_program_exits_0(emulate, bug):
    kind, message = BUGS[bug]
    run = emulate("bugs", bug)
    assert (run.status, run.result["program"]["exit_status"]) == (1, 0), run.stderr
    (finding,) = run.result["findings"]
    assert (finding["kind"], finding["kernel"], Path(finding["file"]).name) == (kind, bug, "bugs.cu")
    assert finding["line"] in marked_lines(bug)
    assert re.search(message, finding["message"]), finding["message"]
    assert run.stderr.count(f"bugs.cu:{finding['line']}: {kind} in {bug}") == 1
    assert [row["status"] for row in run.result["rows"]] == ["failed"]


@pytest.mark.parametrize("bug", [*BUGS, "failed_assertion"])
def test_the_mended_kernel_has_no_finding(emulate, bug):
    run = emulate("bugs", bug, "mended")
    assert (run.status, run.result["findings"]) == (0, []), run.stderr
    assert [(row["status"], row["facts"]["launches"]) for row in run.result["rows"]] == [("passed", "2")]


@pytest.mark.parametrize("bug", ["blocks_add", "missing_barrier", "missing_fence"])
def test_a_race_is_found_in_any_order_and_reported_alike_on_every_run(emulate, bug):
    for seed in range(4):
        first, second = (emulate("bugs", bug, options=["--seed", seed]).result["findings"] for _ in range(2))
        assert [finding["kind"] for finding in first] == ["race"]
        assert first == second


@pytest.mark.parametrize(
    ("suppression", "status"),
    [
        ("race", 0),
        ("race:blocks_add", 0),
        (f"race:bugs.cu:{marked_lines('blocks_add')[0]}", 0),
        ("race:bugs.cu:1", 1),
        ("race:blocks", 1),
        ("misaligned:blocks_add", 1),
    ],
)
def test_a_suppression_covers_just_what_it_names_and_is_still_recorded(emulate, root, suppression, status):
    run = emulate("bugs", "blocks_add", options=["--suppress", suppression])
    assert (run.status, len(run.result["findings"]), len(run.result["suppressed"])) == (
        status,
        status,
        1 - status,
    )
    jsonschema.validate(run.result, json.loads((root / "docs/result.schema.json").read_text()))


def test_a_failed_assertion_is_printed_and_fails_though_the_program_ignores_it(emulate):
    run = emulate("bugs", "failed_assertion")
    assert (run.status, run.result["findings"], run.result["rows"][0]["status"]) == (1, [], "failed")
    assert re.search(r"thread 7 of block \d: Assertion `mended \|\| threadIdx.x != 7` failed", run.stderr)


def test_a_wild_kernel_leaves_the_host_standing(emulate):
    run = emulate("bugs", "wild", options=["--suppress", "out-of-bounds"])
    assert run.result["program"]["exit_status"] == 0
    assert sum(finding["count"] for finding in run.result["suppressed"]) > 500_000
