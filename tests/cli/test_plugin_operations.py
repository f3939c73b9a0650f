"""Plug-ins that state their constraints, or define an operation of their own."""

import re

import pytest

SUMS = ["--shape", "op/row_sums/rows5/columns96", "--filter", "eager/RowSums<1>"]


@pytest.fixture
def verify(cli, build, needs_module):
    needs_module("emulated")

    def run(name, *options, habit=""):
        plugin = build / "tests/plugins" / f"{name}-emulated.so"
        return cli("verify", "--plugin", plugin, *options, env={"WARPMARK_TEST_HABIT": habit})

    return run


def passed(run):
    return [row for row in run.result["rows"] if row["status"] == "passed"]


def test_cases_are_drawn_within_the_constraints(verify):
    run = verify("fussy_gemm", habit="needs multiples of 128")
    names = [row["name"] for row in passed(run)]
    sides = [[int(side) for side in re.findall(r"/[mnk](\d+)", name)] for name in names]
    assert (run.status, len(names)) == (0, 5)
    assert {side % 128 for each in sides for side in each} == {0}
    assert any(len(set(each)) == 3 for each in sides)
    assert any("alpha" in name and "beta" in name for name in names)
    assert run.stdout.count("unsupported") == 2  # their reasons, and the tally


def test_ignoring_alpha_and_beta_fails_and_comes_first(verify):
    run = verify("fussy_gemm", habit="ignores alpha and beta")
    assert (run.status, run.stdout.splitlines()[0].endswith(" failed")) == (1, True)
    assert "It is the result with α and β ignored." in " ".join(run.stdout.split())


@pytest.mark.sanitize
@pytest.mark.parametrize(("habit", "repeats"), [("", "yes"), ("changes its order", "no")])
def test_a_row_says_whether_it_repeats_bit_for_bit(verify, habit, repeats):
    run = verify("fussy_gemm", "--shape", "gemm/fp32/nn/m9/n7/k50", habit=habit)
    assert (run.status, passed(run)[0]["facts"]["repeatable"]) == (0, repeats)
    assert ("bit for bit" in run.stdout + run.stderr) == (repeats == "no")


@pytest.mark.parametrize("name", ["softmax", "layer_norm"])
def test_the_examples_pass_at_sizes_drawn_for_them(verify, name):
    run = verify(name)
    assert (run.status, {row["status"] for row in run.result["rows"]}) == (0, {"passed"})
    assert {f"op/{name}/rows1/columns1", f"op/{name}/rows3/columns4100"} < {
        row["name"].rsplit("/", 2)[0] for row in passed(run)
    }
    assert [kernel["name"] for kernel in run.result["counts"]] == [name]


@pytest.mark.sanitize
def test_a_module_holds_several_kernels_each_with_its_own_cases(verify):
    run = verify("several")
    by_kernel = {}
    for row in passed(run):
        by_kernel.setdefault(row["name"].split("/")[-1], set()).add(row["name"].split("/several")[0])
    assert (run.status, set(by_kernel)) == (0, {"RowSums<1>", "RowSums<48>", "Square"})
    assert {int(name.split("columns")[1]) % 48 for name in by_kernel["RowSums<48>"]} == {0}


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("habit", "status", "words"),
    [
        ("skips terms", 1, "5 of 5 elements are wrong; the first is sums[0, 0]"),
        ("sums in fp16", 1, "sums has a relative error of"),
        ("skips a row", 1, "never written"),
        ("takes a row too many", 1, "of tensor x"),
        ("declares no output", 2, "declares no output"),
        ("misnames a tensor", 2, "a tensor 'z' that it does not declare"),
    ],
)
def test_an_operation_of_ones_own_gets_every_defence(verify, habit, status, words):
    run = verify("several", *SUMS, habit=habit)
    assert (run.status, words in run.result["rows"][0]["reason"]) == (status, True), run.stdout


def test_misnamed_sizes_are_answered_with_the_right_form(verify):
    run = verify("softmax", "--shape", "op/softmax/n4")
    assert (run.status, "as in op/softmax/rows4096/columns1024" in run.stdout) == (3, True)


def test_bench_takes_an_operation_at_its_declared_sizes(cli, build, needs_module):
    needs_module("emulated")
    run = cli("bench", "--plugin", build / "tests/plugins/softmax-emulated.so", "--benchmark_list_tests")
    assert "op/softmax/rows4096/columns1024/softmax-emulated/graph" in run.stdout.split()


@pytest.mark.parametrize("habit", ["asks for fp8", "stores fp8"])
def test_an_operation_of_its_own_cannot_have_fp8(verify, habit):
    run = verify("several", "--shape", "op/row_sums/rows2/columns8", habit=habit)
    assert run.status != 0
    assert "fp8 is for GEMM only" in " ".join((run.stdout + run.stderr).split())
