"""scripts/peer. WARPMARK_PYTORCH, WARPMARK_JAX and WARPMARK_MINDSPORE name a Python with that framework."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

SMALL = ["--hidden", 6, "--batch", 8, "--window", 3, "--lr", 0.01, "--seed", 5, "--threads", 1]

# Takes PyTorch's place, to fail as a framework can.
FAKE_PEER = """
import os, pathlib, signal

class Trainer:
    def __init__(self, experiment, placement):
        self.facts, self.experiment, self.placement, self.steps = {}, experiment, placement, 0
    def restart(self): pass
    def wait(self): return 0.5
    def predict(self, targets): return self.experiment.scaled[targets - 1]
    def step(self):
        self.steps += 1
        if self.steps == 350 and self.placement.device == "gpu":
            exec(os.environ["FAULT"])
"""


def python_with(module, variable):
    python = os.environ.get(variable, sys.executable)
    found = f"import importlib.util, sys; sys.exit(importlib.util.find_spec('{module}') is None)"
    if subprocess.run([python, "-c", found]).returncode != 0:
        assert variable not in os.environ, f"{python} lacks {module}"
        pytest.skip(f"set {variable} to a Python that has {module}")
    return python


@pytest.fixture(scope="module")
def pytorch():
    return python_with("torch", "WARPMARK_PYTORCH")


@pytest.fixture(scope="module")
def mindspore():
    return python_with("mindspore", "WARPMARK_MINDSPORE")


@pytest.fixture
def record(cli, small_csv, tmp_path):
    """Makes run.json, which a peer then repeats."""

    def run(*arguments, data=small_csv, status=0):
        done = cli("run", "--backend", "cpu", *SMALL, *(["--data", data] if data else []), *arguments)
        assert done.status == status, done.stderr
        (tmp_path / "run.json").write_text(json.dumps(done.result))
        return done.result

    return run


@pytest.fixture
def peer(root, tmp_path):
    def run(python, framework, *arguments, script=root / "scripts" / "peer", **env):
        command = [python, script, framework, "run.json", "--json", "-", *arguments]
        env = {**os.environ, "CUDA_VISIBLE_DEVICES": "", **env}
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=env)
        return done, json.loads(done.stdout) if done.stdout else None

    return run


@pytest.fixture
def fake(root, tmp_path):
    """A Python, and a copy of the script whose PyTorch peer is FAKE_PEER."""
    shutil.copytree(root / "scripts" / "peers", tmp_path / "peers")
    (tmp_path / "peers" / "pytorch_peer.py").write_text(FAKE_PEER)
    return python_with("numpy", "WARPMARK_PYTORCH"), shutil.copy(root / "scripts" / "peer", tmp_path)


def test_pytorch_in_float64_meets_the_oracle_on_the_generated_data(pytorch, record, peer):
    run = record("--epochs", 1, data=None)
    done, result = peer(pytorch, "pytorch", "--backend", "cpu", "--dtype", "float64")
    assert done.returncode == 0, done.stderr
    assert result["rows"][0]["rmse"] == pytest.approx(run["oracle_rmse"], rel=1e-12)


@pytest.mark.parametrize("model", [["--cell", "gru"], ["--cell", "lstm", "--layers", 2, "--bidirectional"]])
def test_jax_meets_the_oracle(record, peer, model):
    python = python_with("jax", "WARPMARK_JAX")
    run = record(*model)
    done, result = peer(python, "jax")
    assert done.returncode == 0, done.stderr
    assert result["rows"][0]["rmse"] == pytest.approx(run["oracle_rmse"], rel=1e-5)


@pytest.mark.skipif("WARPMARK_ONEDNN" not in os.environ, reason="set WARPMARK_ONEDNN to libdnnl.so.3")
@pytest.mark.parametrize("command", [["gemm-speed"], ["cpu-speed", "--hidden", "8", "--epochs", "1"]])
def test_onednns_results_pass_and_are_timed_beside_ours(pytorch, root, warpmark, command):
    options = ["--peer", "onednn", "--threads", "1", "--rounds", "1", "--warpmark", warpmark, *command[1:]]
    done = subprocess.run([pytorch, root / "scripts" / command[0], *options], capture_output=True, text=True)
    assert (done.returncode, "oneDNN 3." in done.stdout) == (0, True), done.stderr


def test_pytorch_starts_from_the_runs_weights_and_its_rows_join_ours(pytorch, record, peer, cli, tmp_path):
    record("--cell", "lstm", "--save-weights", "saved")
    ours = record("--cell", "lstm", "--no-shuffle", "--init-weights", "saved/cpu-eager.safetensors")["rows"][
        0
    ]
    done, result = peer(pytorch, "pytorch", "--mode", "eager")
    theirs, gpu = result["rows"]
    assert (done.returncode, theirs["status"], gpu["status"]) == (0, "passed", "unavailable")
    assert set(theirs) == set(ours)
    assert theirs["rmse_delta"] == theirs["rmse"] - ours["rmse"]

    (tmp_path / "peer.json").write_text(done.stdout)
    reading = {"label": "", "rows": ["*/cpu/eager", "*/pytorch-cpu/eager"]}
    statement = {"id": "", "text": "", "measure": "ratio", "field": "ms_per_step", "claimed": 1}
    claim = {"schema": 1, "title": "", "source": ""}
    claim["statements"] = [{**statement, "tolerance": None, "readings": [reading]}]
    (tmp_path / "claim.json").write_text(json.dumps(claim))
    (joined,) = cli("claim", "--claim", "claim.json", "run.json", "peer.json").result["statements"]
    assert joined["measured"] == theirs["speedup"]


@pytest.mark.parametrize(
    ("cell", "stack"), [("lstm", ["--layers", "2", "--bidirectional"]), ("rnn-tanh", ["--layers", "3"])]
)
def test_pytorch_in_float64_meets_the_oracle_of_a_deep_model(pytorch, record, peer, cell, stack):
    run = record("--cell", cell, *stack)
    done, result = peer(pytorch, "pytorch", "--backend", "cpu", "--dtype", "float64", *stack)
    assert done.returncode == 0, done.stderr
    assert result["rows"][0]["rmse"] == pytest.approx(run["oracle_rmse"], rel=1e-12)


def test_pytorch_has_a_row_for_each_precision_of_the_run(pytorch, record, peer):
    run = record("--layers", 2, "--bidirectional", "--backend", "cuda", "--precision", "tf32,bf16", status=3)
    done, result = peer(pytorch, "pytorch", "--backend", "cpu")
    problem = run["rows"][0]["name"].removesuffix("/cpu/eager")
    names = [f"{problem}{suffix}/pytorch-cpu/eager" for suffix in ("", "/tf32", "/bf16")]
    assert (done.returncode, [row["name"] for row in result["rows"]]) == (0, names), done.stderr
    assert result["workload"] == run["workload"]
    fp32, tf32, bf16 = result["rows"]
    assert (tf32["status"], tf32["reason"]) == ("unsupported", "a CPU has no TF32")
    assert (bf16["facts"]["math"], bf16["facts"]["storage"]) == ("bf16", "16-bit")
    assert [row["checks"][0]["tolerance"] for row in (fp32, bf16)] == [1e-5, 4 * 2**-8]
    assert not {"math", "storage"} & {*fp32["facts"], *tf32["facts"], *result["context"]}


def test_pytorch_runs_every_cell_in_16_bits_and_the_rest_in_fp32(pytorch, root):
    program = """
import json, torch
from peers import errors, pytorch_peer, splitmix, trainer, workload
from torch.utils._python_dispatch import TorchDispatchMode

class Products(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if str(operation).split(".")[1] in ("mm", "addmm", "mkldnn_rnn_layer", "mkldnn_rnn_layer_backward"):
            seen.append(str(arguments[1].dtype))
        return operation(*arguments, **(options or {}))

table, found = splitmix.Random(0).unit(90).reshape(30, 3), []
for cell in workload.GATES:
    settings = workload.Settings(cell, hidden=4, batch=4, window=2, layers=2, bidirectional=True)
    experiment, gradients = workload.Experiment.plan(table, settings), {}
    for precision in ("fp32", "fp16", "bf16"):
        peer, seen = pytorch_peer.Trainer(experiment, trainer.Placement("pytorch", precision=precision)), []
        with Products():
            peer.step()
        gradients[precision] = torch.cat([weight.grad.flatten() for weight in peer.model.parameters()])
        error = (gradients[precision] - gradients["fp32"]).norm() / gradients["fp32"].norm()
        found.append([precision, seen, error.item()])

# What autocast does to a BF16 layer that goes to cuDNN.
peer.model["rnn"].register_forward_hook(lambda layer, inputs, outputs: [part.half() for part in outputs])
try:
    peer.step()
except errors.UnsupportedError as error:
    print(json.dumps([found, str(error)]))
"""
    found, refusal = json.loads(subprocess.check_output([pytorch, "-c", program], cwd=root / "scripts"))
    formats = {"fp16": ("torch.float16", 4 * 2**-11), "bf16": ("torch.bfloat16", 4 * 2**-8)}
    narrow = [(*formats[precision], *rest) for precision, *rest in found if precision != "fp32"]
    assert len(narrow) == 8
    for dtype, limit, products, gradient_error in narrow:
        assert set(products) == {dtype, "torch.float32"}
        assert products.count("torch.float32") == 3  # the head's: its output and two gradients
        assert 0 < gradient_error <= limit  # Adam would hide a loss scale that was not undone
    assert "in torch.float16, not torch.bfloat16" in refusal


def test_the_step_that_pytorch_would_capture_trains_as_the_eager_one(pytorch, root):
    program = """
from peers import pytorch_peer, splitmix, trainer, workload
table = splitmix.Random(0).unit(90).reshape(30, 3)
experiment = workload.Experiment.plan(table, workload.Settings(hidden=4, batch=4, window=2, epochs=1))
peer = pytorch_peer.Trainer(experiment, trainer.Placement("pytorch"))
for step in (peer.step, peer.step_without_host):
    peer.restart()
    print([(step(), peer.wait())[1] for _ in range(12)])
"""
    eager, captured = subprocess.check_output([pytorch, "-c", program], cwd=root / "scripts").splitlines()
    assert eager == captured


def test_mindspore_follows_our_adam_in_both_of_its_modes(mindspore, record, peer):
    record()
    done, result = peer(mindspore, "mindspore", "--backend", "cpu", "--mode", "eager,graph")
    assert [row["status"] for row in result["rows"]] == ["passed", "passed"], done.stderr


def test_mindspore_trains_a_deep_model_and_refuses_the_formats_that_it_lacks(mindspore, record, peer):
    record("--cell", "lstm", "--layers", 2, "--bidirectional")
    options = ["--backend", "cpu", "--mode", "graph", "--precision", "fp32,tf32,fp16,bf16"]
    done, result = peer(mindspore, "mindspore", *options)
    assert [row["status"] for row in result["rows"]] == ["passed", *["unsupported"] * 3], done.stderr


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_the_fp16_step_of_mindspores_gpu_rows_undoes_its_loss_scale(mindspore, root, tmp_path, mode):
    program = """
import sys, numpy
from peers import mindspore_peer, splitmix, trainer, workload
settings = workload.Settings(hidden=4, batch=4, window=2, bidirectional=True)
experiment = workload.Experiment.plan(splitmix.Random(0).unit(90).reshape(30, 3), settings)
means = []
for precision in ("fp32", "fp16"):
    placement = trainer.Placement("mindspore", mode=sys.argv[1], precision=precision)
    peer = mindspore_peer.Trainer(experiment, placement)
    peer.step()
    print(peer.wait())
    means.append(numpy.concatenate([mean.asnumpy().ravel() for mean in peer._train.adam.means]))
print(numpy.linalg.norm(means[1] - means[0]) / numpy.linalg.norm(means[0]))
"""
    env = {**os.environ, "PYTHONPATH": str(root / "scripts")}
    output = subprocess.check_output([mindspore, "-c", program, mode], cwd=tmp_path, env=env)
    fp32_loss, fp16_loss, gradient_error = map(float, output.split())
    assert fp16_loss == pytest.approx(fp32_loss, rel=4 * 2**-11)
    assert 0 < gradient_error <= 4 * 2**-11


def test_a_peer_repeats_a_run_of_the_last_release(pytorch, peer, root, tmp_path):
    for name in ("run.json", "series.csv"):
        shutil.copy(root / "tests/fixtures/released" / name, tmp_path)
    done, result = peer(pytorch, "pytorch", "--backend", "cpu")
    rows = [(row["name"], row["status"]) for row in result["rows"]]
    assert rows == [("train/gru/s3/h4/b8/w3/pytorch-cpu/eager", "passed")], done.stderr


def test_tf32_is_allowed_only_in_its_own_rows(fake, record, peer):
    record()
    options = ["--backend", "gpu", "--mode", "eager", "--precision", "fp32,tf32,fp16", "--soak", "1000"]
    fault = "raise RuntimeError(os.getenv('NVIDIA_TF32_OVERRIDE', 'unset'))"
    _, result = peer(fake[0], "pytorch", *options, script=fake[1], FAULT=fault, NVIDIA_TF32_OVERRIDE="0")
    assert [row["reason"] for row in result["rows"]] == ["0", "unset", "0"]


def test_a_peer_with_no_row_that_it_supports_exits_as_unavailable(fake, record, peer):
    record()
    done, result = peer(fake[0], "pytorch", "--backend", "cpu", "--precision", "tf32", script=fake[1])
    assert (done.returncode, [row["status"] for row in result["rows"]]) == (3, ["unsupported"])


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_a_peer_that_misses_the_oracle_gets_no_time(fake, record, peer, precision):
    record()
    done, result = peer(fake[0], "pytorch", "--backend", "cpu", "--precision", precision, script=fake[1])
    (row,) = result["rows"]
    assert (done.returncode, row["ms_per_step"], result["benchmarks"]) == (1, None, [])
    assert "from the oracle's" in row["reason"]


@pytest.mark.parametrize(
    ("fault", "words", "cuda_error"),
    [
        ("raise RuntimeError('CUDA error: unspecified launch failure')", "launch failure", 719),
        ("print('Error Number: 719', flush=True); os.abort()", "signal 6", 719),
        ("os._exit(9)", "exited with 9", None),
    ],
)
def test_a_soak_that_dies_reports_how_far_it_got(fake, record, peer, fault, words, cuda_error):
    record()
    options = ["--backend", "gpu", "--mode", "eager", "--soak", "1000"]
    done, result = peer(fake[0], "pytorch", *options, script=fake[1], FAULT=fault)
    (row,) = result["rows"]
    assert (done.returncode, row["metrics"].get("cuda_error")) == (1, cuda_error)
    assert 250 <= row["metrics"]["steps_done"] < 350
    assert words in row["reason"]


def test_ctrl_c_keeps_the_finished_rows_and_leaves_no_child(fake, record, tmp_path):
    record()
    pid_file = tmp_path / "pid"
    env = {
        **os.environ,
        "PYTHONUNBUFFERED": "",
        "FAULT": f"pathlib.Path({str(pid_file)!r}).write_text(str(os.getpid())); signal.pause()",
    }
    command = [*fake, "pytorch", "run.json", "--soak", "1000", "--json", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path, env=env) as process:
        while process.poll() is None and not (pid_file.exists() and pid_file.read_text()):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        result = json.load(process.stdout)
    assert (process.returncode, result["interrupted"], len(result["rows"])) == (-signal.SIGINT, True, 1)
    assert not Path("/proc", pid_file.read_text()).exists()


def test_bad_input_is_refused_before_any_work(fake, record, peer, small_csv):
    def refusal(*arguments):
        done, _ = peer(fake[0], "pytorch", *arguments, script=fake[1])
        assert done.returncode == 2
        return done.stderr

    assert "cannot read run.json" in refusal()
    record()
    assert "would overwrite the input" in refusal("--json", "run.json")
    assert "there is no mode 'sync'" in refusal("--mode", "sync")
    assert "there is no precision 'fp8'" in refusal("--precision", "fp8")
    assert "leave out --dtype" in refusal("--precision", "bf16", "--dtype", "float64")
    assert "is of --layers 1, not 2" in refusal("--layers", "2")
    assert "is not of a --bidirectional run" in refusal("--bidirectional")
    small_csv.write_text("1,2\n")
    assert "is not the file that the run read" in refusal()
