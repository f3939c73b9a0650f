"""--plugin, with the modules that tests/harness/backends/plugin builds. tests/package has a user's."""

import json
import re
import shutil

import jsonschema
import pytest

pytestmark = pytest.mark.sanitize

GEMM = ["--shape", "gemm/fp32/nt/m33/n20/k19/pad1/beta2"]
QUICK = ["--threads", "1", "--benchmark_min_time=0.001", "--benchmark_repetitions=3"]


@pytest.fixture
def emulated(build, needs_module):
    needs_module("emulated")
    return lambda name: build / "tests/plugins" / f"{name}-emulated.so"


@pytest.fixture
def timed(build, tmp_path):
    """Copies the CPU baseline to a name of a user's: a plug-in that can be timed here."""

    def copy(name="mine.so"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        return shutil.copy(build / "lib/warpmark/cpu-generic.so", tmp_path / name)

    return copy


def statuses(run):
    return {row["name"]: row["status"] for row in run.result["rows"]}


def test_verify_checks_the_plugin_alone_on_its_family(cli, emulated):
    run = cli(
        "verify",
        "--plugin",
        emulated("tiled_gemm"),
        *GEMM,
        "--shape",
        "add/n1",
        "--shape",
        "gemm/fp16/nn/m1/n1/k1",
    )
    assert run.status == 0
    assert statuses(run) == {
        "gemm/fp32/nt/m33/n20/k19/pad1/beta2/tiled_gemm-emulated/eager": "passed",
        "gemm/fp16/nn/m1/n1/k1/tiled_gemm-emulated/eager": "unsupported",
    }
    assert "the plug-in does only fp32" in run.stdout


def test_backends_that_are_named_come_too(cli, emulated):
    run = cli("verify", "--plugin", emulated("tiled_gemm"), "--backend", "cpu", *GEMM)
    assert [row["backend"] for row in run.result["rows"]] == ["cpu", "tiled_gemm-emulated"]


def test_a_layer_is_also_captured_and_may_refuse(cli, emulated):
    run = cli(
        "verify", "--plugin", emulated("stepwise_gru"), "--shape", "rnn/gru,lstm/inference/s5/h37/b3/w4/state"
    )
    assert [(row["mode"], row["status"]) for row in run.result["rows"]] == [
        ("eager", "passed"),
        ("graph", "passed"),
        ("eager", "unsupported"),
        ("graph", "unsupported"),
    ]
    assert run.result["rows"][1]["facts"]["graph_kernels"] == "4"


def test_every_tensor_of_a_training_layer_arrives_and_packing_follows_new_data(cli, emulated):
    run = cli("verify", "--plugin", emulated("serial_lstm"), "--shape", "rnn/lstm/training/s3/h5/b2/w4/state")
    (row,) = run.result["rows"]
    assert (row["status"], row["mode"], row["facts"]["launches_per_step"]) == ("passed", "eager", "2")
    assert {"y", "cn", "dx", "dh0", "dc0", "on new data, d_bias_hh"} < {
        check["name"] for check in row["checks"]
    }


def test_a_stack_kernel_gets_lengths_and_final_states_and_cases_that_suit_it(cli, emulated):
    run = cli("verify", "--plugin", emulated("serial_stack"), "--filter", "eager")
    passed = [row for row in run.result["rows"] if row["status"] == "passed"]
    assert run.status == 0, run.stderr
    assert any("/ragged" in row["name"] for row in passed)
    assert {"hn", "d_weight_hh_l0_reverse"} < {check["name"] for check in passed[0]["checks"]}


def test_a_layer_kernel_is_never_offered_a_stack(cli, emulated):
    shapes = "rnn/lstm/training/s3/h5/b2/w4/state/scale1,l1,l2,bi,ragged,nobias,fp32"
    run = cli("verify", "--plugin", emulated("serial_lstm"), "--shape", shapes)
    assert [row["name"].split("/")[8] for row in run.result["rows"]] == ["scale1"]


def test_fp8_is_offered_only_to_a_plugin_that_asks_for_it(cli, emulated):
    for plugin, expected in [("tiled_gemm", ["bf16"]), ("half_gemm", ["bf16", "fp8"])]:
        run = cli("verify", "--plugin", emulated(plugin), "--shape", "gemm/bf16,fp8/nn/m3/n5/k7/pad1")
        assert [row["name"].split("/")[1] for row in run.result["rows"]] == expected
    assert run.result["rows"][1]["status"] == "passed"


def test_half_operands_arrive_as_halves_and_prepare_may_refuse(cli, emulated):
    run = cli("verify", "--plugin", emulated("half_gemm"), "--shape", "gemm/bf16/nn,nt/m3/n5/k7/pad1")
    assert [(row["status"], row["reason"]) for row in run.result["rows"]] == [
        ("passed", None),
        ("unsupported", "it cannot transpose"),
    ]


def test_a_plugin_that_takes_none_of_the_cases_does_not_pass(cli, emulated):
    assert cli("verify", "--plugin", emulated("half_gemm"), *GEMM).status == 3
    assert cli("verify", "--plugin", emulated("serial_lstm"), *GEMM).status == 2
    assert cli("bench", "--plugin", emulated("serial_lstm"), *GEMM).status == 2
    assert cli("bench", "--plugin", emulated("half_gemm"), "--backend", "cpu", *GEMM, *QUICK).status == 3


def test_a_crash_costs_one_row(cli, emulated):
    shapes = ["--shape", "gemm/fp32/nn/m1,2/n1/k1"]
    run = cli(
        "verify", "--plugin", emulated("tiled_gemm"), *shapes, env={"WARPMARK_EMULATOR": "crash-launch=8"}
    )
    assert (run.status, list(statuses(run).values())) == (1, ["passed", "failed"])


def test_an_emulated_plugin_is_never_timed_whatever_it_is_called(cli, emulated, tmp_path, build, root):
    renamed = shutil.copy(emulated("tiled_gemm"), tmp_path / "fast.so")
    library_path = {"LD_LIBRARY_PATH": str(build / "lib/warpmark")}
    run = cli("bench", "--plugin", renamed, "--backend", "cpu", *GEMM, *QUICK, env=library_path)
    row = run.row("fast-emulated", "eager")
    assert (run.status, row["status"], row["ms_per_step"], row["speedup"]) == (0, "passed", None, None)
    assert "gpu" not in run.result["context"]
    jsonschema.validate(run.result, json.loads((root / "docs/result.schema.json").read_text()))


def test_bench_times_a_plugin_beside_the_baseline(cli, timed):
    run = cli("bench", "--plugin", timed(), "--backend", "cpu", *GEMM, *QUICK)
    row, baseline = run.row("mine", "eager"), run.row("cpu", "eager")
    assert run.status == 0
    assert row["speedup"] == pytest.approx(baseline["ms_per_step"] / row["ms_per_step"])


def test_bench_keeps_to_the_plugins_families(emulated, cli):
    run = cli("bench", "--plugin", emulated("stepwise_gru"), "--benchmark_list_tests")
    assert {name.split("/")[0] for name in run.stdout.split()} == {"rnn"}
    assert {name.split("/")[-2] for name in run.stdout.split()} == {
        "cpu",
        "cuda",
        "cudnn",
        "cudnn-tf32",
        "stepwise_gru-emulated",
    }


@pytest.fixture
def careless(cli, emulated):
    """Verifies a plug-in with one of its habits."""

    def verify(habit, shape="gemm/fp32/nn/m3/n5/k7"):
        plugin = emulated("careless_gemm" if shape.startswith("gemm") else "serial_lstm")
        return cli("verify", "--plugin", plugin, "--shape", shape, env={"WARPMARK_TEST_HABIT": habit})

    return verify


@pytest.mark.parametrize(
    ("habit", "cause"),
    [
        ("", None),
        ("loads pairs from odd addresses", r"misaligned in multiply at buggy_gemm.cu:\d+: .* of tensor A"),
        ("exceeds its launch bounds", "128 threads, and its __launch_bounds__ allow 64"),
        ("races between blocks", "race in .* of tensor C .* with no fence and atomic between them"),
        ("races in a block", "race in .* of the shared array sums .* with no barrier between them"),
        ("overflows a shared array", r"writes 4 bytes at byte 128 of the shared array sums \(128 bytes\)"),
        ("reads past the end", r"reads 4 bytes at byte 84 of tensor A \(84 bytes\)"),
        ("takes one array for two", "C has a relative error of"),
    ],
)
def test_a_plugins_bug_fails_with_its_cause_though_the_result_may_be_right(cli, emulated, habit, cause):
    options = ["--plugin", emulated("buggy_gemm"), "--shape", "gemm/fp32/nn/m3/n40/k7"]
    run = cli("verify", *options, env={"WARPMARK_TEST_HABIT": habit})
    (row,) = run.result["rows"]
    assert run.status == int(cause is not None), row["reason"]
    assert re.search(cause or "^$", row["reason"] or ""), row["reason"]


def test_work_cannot_be_moved_out_of_the_timed_part(careless):
    run = careless("multiplies in pack")
    assert (run.status, set(statuses(run).values())) == (1, {"failed"})


def test_a_run_that_follows_a_run_is_checked(careless):
    run = careless("resets its counter in pack")
    assert (run.status, [row["reason"].split(",")[0] for row in run.result["rows"]]) == (
        1,
        ["on a second run with numbers in its outputs"],
    )


@pytest.mark.parametrize("habit", ["uses the default stream", "waits"])
def test_what_cannot_be_captured_loses_only_its_graph_rows(careless, habit):
    run = careless(habit, "rnn/lstm/training/s3,4/h5/b2/w4/state")
    assert (run.status, list(statuses(run).values())) == (0, ["passed", "unsupported"] * 2)
    assert "can_be_captured()" in run.stdout


def test_an_error_that_prepare_dealt_with_is_forgotten(careless):
    run = careless("asks for too much", "gemm/fp32/nn/m1,2/n5/k7")
    assert list(statuses(run).values()) == ["unsupported", "passed"]


def test_the_gate_catches_one_more_launch_with_no_gpu(cli, careless, tmp_path):
    for name, habit in [("base", ""), ("new", "launches twice")]:
        (tmp_path / f"{name}.json").write_text(json.dumps(careless(habit).result))
    assert cli("compare", "base.json", "base.json").status == 0
    run = cli("compare", "base.json", "new.json")
    assert (run.status, "launches_per_step 1 → 2" in run.stdout) == (1, True)


def test_two_builds_of_a_plugin_are_run_in_turn(cli, timed):
    bench = " ".join(["bench", "--backend", "mine", "--shape", "add/n36", *QUICK])
    sides = [timed("old/mine.so"), timed("new/mine.so")]
    run = cli("compare", *sides, "--run", bench, "--repeats", "3", "--threshold", "90")
    assert [(row["name"], row["ratio"] > 0) for row in run.result["comparisons"]] == [
        ("add/n36/mine/eager", True)
    ]


def test_another_interface_version_is_refused_by_name(cli, build):
    run = cli("verify", "--plugin", build / "tests/plugins/from_the_future.so")
    assert (run.status, run.result) == (2, None)
    assert (
        "from_the_future.so was built for version 99 of the backend interface, and this is version 3"
        in run.stderr
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cuda.so", "one of warpmark's own backends"),
        ('a,"b.so', "only letters"),
        ("on_cpu.so", "not a GPU's"),
        ("fake-emulated.so", "not a GPU's"),
    ],
)
def test_a_name_that_would_mislead_is_refused(cli, timed, name, message):
    run = cli("verify", "--plugin", timed(name), *GEMM)
    assert (run.status, message in run.stderr) == (2, True)


def test_what_is_no_plugin_is_refused(cli, timed, root, build, needs_module):
    def refusal(*files):
        run = cli("verify", *(f"--plugin={file}" for file in files), *GEMM)
        assert run.status == 2
        return run.stderr

    assert "No such file" in refusal("absent.so")
    assert "it is not a file" in refusal(root)
    assert "is not a shared library" in refusal(root / "docs/examples/plugin/tiled_gemm.cu")
    assert "another has that name" in refusal(timed("a/mine.so"), timed("b/mine.so"))
    needs_module("emulated")
    assert "WARPMARK_PLUGIN" in refusal(build / "lib/warpmark/libwarpmark-emulator.so")
