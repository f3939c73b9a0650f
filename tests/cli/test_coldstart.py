"""`warpmark coldstart`: offline, and on tests/harness/studies/coldstart/fake_driver.cpp in place of a GPU."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

PHASES = ["process_start", "library_load", "driver_init", "context", "module_load", "first_launch"]
LIBRARIES = ["libcuda.so.1", "libcublas.so.12", "libcublas.so.13", "libcudnn.so.9"]


@pytest.fixture
def private(build, needs_module):
    needs_module("cuda")
    return build / "lib" / "warpmark"


@pytest.fixture
def probe(private):
    """What the helper itself reports. `coldstart` may put the doctor's finding in its place."""

    def run(device, env):
        command = ["sh", "-c", '"$0" "$1" 3>&1', private / "warpmark-coldstart", str(device)]
        return subprocess.run(command, capture_output=True, text=True, env={**os.environ, **env}).stdout

    return run


@pytest.fixture
def built_for(cli):
    """Skips the test unless the build has cubins for all these architectures."""
    names = cli("soak", "--backend", "cpu", "--steps", 1, "--hidden", 1).result["context"][
        "cuda_architectures"
    ]

    def check(*architectures):
        for architecture in architectures:
            if not {f"{architecture}", f"{architecture}-real"} & set(names.split()):
                pytest.skip(f"this build has no sm_{architecture} cubin")

    return check


@pytest.fixture
def fake_env(build, private, tmp_path):
    driver = build / "tests" / "coldstart_fake_driver.so"
    if not driver.exists():
        pytest.skip("the fake driver needs the emulator")
    for folder in ("libraries", "temporary", "home"):
        (tmp_path / folder).mkdir()
    for name in LIBRARIES:
        (tmp_path / "libraries" / name).symlink_to(driver)
    return {
        "LD_LIBRARY_PATH": str(tmp_path / "libraries"),
        "TMPDIR": str(tmp_path / "temporary"),
        "HOME": str(tmp_path / "home"),
        "FAKE_GPU": "89",
    }


@pytest.fixture
def on_fake_gpu(cli, fake_env):
    def run(*arguments, **env):
        done = cli("coldstart", "--repeats", 2, *arguments, env={**fake_env, **env})
        return done, {row["mode"]: row for row in done.result["rows"]}

    return run


@pytest.fixture
def small_copy(build, private, tmp_path):
    """A copy of the program that ships only small PTX files, which compile in no time."""
    if not (private / "warpmark-jit").exists():
        pytest.skip("this build has no offline compiler")
    (tmp_path / "bin").mkdir()
    shutil.copy(build / "bin" / "warpmark", tmp_path / "bin")
    copy = tmp_path / "lib" / "warpmark"
    shutil.copytree(private / "ptx", copy / "ptx", ignore=shutil.ignore_patterns("*.ptx", "compute_90a"))
    for target in (copy / "ptx").iterdir():
        for name in ("train.adam.ptx", "train.gather.ptx", "other.gather.ptx"):
            shutil.copy(private / "ptx" / target.name / name.replace("other", "train"), target / name)
    (copy / "warpmark-jit").symlink_to(private / "warpmark-jit")

    def run(*arguments):
        command = [tmp_path / "bin" / "warpmark", "coldstart", "--repeats", "2", *arguments, "--json", "-"]
        done = subprocess.run(command, capture_output=True, text=True)
        return done, json.loads(done.stdout)["rows"]

    return run


def test_with_no_gpu_each_family_gets_its_compile_time_and_size(cli, private):
    done = cli("coldstart", "--repeats", 1)
    offline = {row["facts"]["family"]: row for row in done.result["rows"] if row["backend"] == "offline"}
    assert done.status == 0
    assert set(offline) == {path.name.split(".")[0] for path in (private / "ptx" / "compute_86").iterdir()}
    for family, row in offline.items():
        assert row["name"] == f"jit/{family}/compute_86/sm_89/offline"
        assert min(row["metrics"][name] for name in ("compile_ms", "ptx_bytes", "cubin_bytes")) > 0
    assert [row["status"] for row in done.result["rows"] if row["backend"] == "cuda"] == ["unavailable"] * 8
    assert all(row["cold_start_ms"] is None for row in done.result["rows"])
    assert "no GPU involved" in done.stdout


def test_every_shipped_target_compiles_for_a_later_architecture(small_copy, private):
    for target in (private / "ptx").glob("compute_*[0-9]"):
        to = f"sm_{max(90, int(target.name.split('_')[1]))}"
        done, rows = small_copy("--from", target.name, "--to", to)
        assert done.returncode == 0
        assert [row["name"] for row in rows[8:]] == [
            f"jit/{family}/{target.name}/{to}/offline" for family in ("other", "train")
        ]
        sizes = [(target / f"train.{name}.ptx").stat().st_size for name in ("adam", "gather")]
        assert rows[-1]["metrics"]["ptx_bytes"] == sum(sizes)


def test_an_architecture_that_the_compiler_does_not_know_is_bad_input(small_copy):
    done, _ = small_copy("--to", "sm_999")
    assert done.returncode == 2
    assert "cannot compile compute_86 PTX for sm_999" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["--to", "sm_80"], 2, "older sm_80"),
        (["--to", "89"], 2, "write it as sm_86"),
        (["--from", "sm_86"], 2, "write it as compute_86"),
        (["--from", "compute_35"], 2, "choose from compute_"),
        (["--device", "0"], 3, "unavailable"),
    ],
)
@pytest.mark.usefixtures("private")
def test_what_cannot_be_done_is_refused_with_its_cause(cli, arguments, status, words):
    done = cli("coldstart", *arguments)
    assert done.status == status
    assert words in done.stderr


def test_the_toolkits_own_stub_has_every_driver_call_that_we_name(probe, build, tmp_path):
    cache = (build / "CMakeCache.txt").read_text().splitlines()
    stubs = [Path(line.split("=")[1]) for line in cache if line.startswith("CUDA_cuda_driver_LIBRARY:")]
    if not stubs or "stubs" not in stubs[0].parts:
        pytest.skip("the toolkit has no stub driver")
    (tmp_path / "libcuda.so.1").symlink_to(stubs[0])
    assert "cuInit failed with CUDA error 34" in probe(0, {"LD_LIBRARY_PATH": str(tmp_path)})


def test_jit_is_told_from_the_cache_and_the_code_that_ran(on_fake_gpu, built_for):
    built_for(80, 89)
    done, rows = on_fake_gpu()
    assert done.status == 0
    for loading in ("lazy", "eager"):
        for image, expected in {
            "native": ["sm_89 + compute_86", "sm_89", "none"],
            "older": ["sm_80 + compute_86", "sm_80", "none"],
            "ptx": ["compute_86", "sm_89", "compiled"],
            "ptx-cached": ["compute_86", "sm_89", "cached"],
        }.items():
            row = rows[f"{image}-{loading}"]
            assert [row["facts"][name] for name in ("image", "ran", "jit", "loading")] == [*expected, loading]
            assert (
                row["metrics"]["jit_compiled"] == (row["metrics"]["jit_cache_bytes"] > 0) == (image == "ptx")
            )


def test_a_driver_that_prefers_ptx_to_an_older_cubin_is_found_out(on_fake_gpu, built_for):
    built_for(80)
    facts = on_fake_gpu(FAKE_QUIRK="prefers-ptx")[1]["older-eager"]["facts"]
    assert (facts["jit"], facts["ran"]) == ("compiled", "sm_89")


def test_the_phases_add_up_to_the_cold_start(on_fake_gpu):
    row = on_fake_gpu()[1]["ptx-lazy"]  # the median of two is their mean, which adds up
    parts = [row["metrics"][f"{phase}_ms"] for phase in [*PHASES, "cublas_setup", "cudnn_setup"]]
    assert row["cold_start_ms"] == pytest.approx(sum(parts))
    assert row["metrics"]["second_launch_ms"] > 0
    assert len(row["timing"]["samples_ms"]) == 2


def test_the_users_cache_and_settings_are_left_alone_and_change_nothing(on_fake_gpu, tmp_path):
    settings = {"CUDA_CACHE_DISABLE": "1", "CUDA_FORCE_PTX_JIT": "1", "CUDA_MODULE_LOADING": "EAGER"}
    _, rows = on_fake_gpu(CUDA_CACHE_PATH=str(tmp_path / "home"), **settings)
    assert rows["ptx-cached-lazy"]["facts"]["jit"] == "cached"
    assert rows["native-lazy"]["facts"].get("jit") != "compiled"
    assert [*(tmp_path / "home").iterdir(), *(tmp_path / "temporary").iterdir()] == []


@pytest.mark.parametrize(
    ("env", "mode", "words"),
    [
        ({"FAKE_GPU": "90"}, "older-lazy", "no older cubin runs on sm_90"),
        ({"FAKE_GPU": "103"}, "native-lazy", "add 103 to CMAKE_CUDA_ARCHITECTURES"),
        ({"FAKE_GPU": "70"}, "ptx-lazy", "no PTX that runs on sm_70"),
        ({"FAKE_QUIRK": "old"}, "ptx-eager", "CUDA error 222"),
        ({"FAKE_QUIRK": "no-cache"}, "ptx-cached-lazy", "wrote nothing to its JIT cache"),
        ({"FAKE_QUIRK": "always-eager"}, "ptx-lazy", "keeps to eager loading"),
    ],
)
def test_a_case_that_cannot_be_made_here_is_unsupported(on_fake_gpu, env, mode, words):
    done, rows = on_fake_gpu(**env)
    assert (rows[mode]["status"], rows[mode]["cold_start_ms"]) == ("unsupported", None)
    assert done.status == (0 if any(row["status"] == "passed" for row in rows.values()) else 3)
    assert words in rows[mode]["reason"]


@pytest.mark.parametrize(
    ("quirk", "words"), [("skips-kernels", "wrong value"), ("crashes-in-jit", "signal 6")]
)
def test_a_start_that_goes_wrong_gets_no_time(on_fake_gpu, quirk, words):
    done, rows = on_fake_gpu(FAKE_QUIRK=quirk)
    row = rows["ptx-lazy"]
    assert (done.status, len(rows), row["cold_start_ms"], row["metrics"]) == (1, 8, None, {})
    assert words in row["reason"]


def test_a_library_that_does_not_start_is_left_out_and_named(on_fake_gpu):
    done, rows = on_fake_gpu(FAKE_QUIRK="broken-cudnn")
    assert "cudnn_setup_ms" not in rows["ptx-lazy"]["metrics"]
    assert "cudnn left out: cudnnCreate returned 1001" in done.stdout
    assert "cublas_setup_ms" not in on_fake_gpu("--no-libraries")[1]["ptx-lazy"]["metrics"]


def test_a_device_that_is_not_there_is_unavailable(on_fake_gpu, probe, fake_env, tmp_path):
    assert on_fake_gpu("--device", 1)[0].status == 3
    assert "there is no device 1" in probe(1, {**fake_env, "CUDA_CACHE_PATH": str(tmp_path)})


def test_ctrl_c_keeps_the_finished_rows_and_leaves_no_child_or_folder(warpmark, fake_env, tmp_path):
    pid_file = tmp_path / "pid"
    env = {**os.environ, **fake_env, "FAKE_QUIRK": "hangs-in-jit", "FAKE_PID_FILE": str(pid_file)}
    command = [warpmark, "coldstart", "--repeats", "1", "--json", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as process:
        while process.poll() is None and not (pid_file.exists() and pid_file.read_text()):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        result = json.load(process.stdout)
    assert (process.returncode, result["interrupted"], len(result["rows"])) == (-signal.SIGINT, True, 4)
    assert not Path("/proc", pid_file.read_text().strip()).exists()
    assert list((tmp_path / "temporary").iterdir()) == []
