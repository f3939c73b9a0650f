"""Writes dumps of stock torch.nn modules. Run with a Python that has PyTorch; each input line is a Case."""

import json
import struct
import sys
from dataclasses import dataclass

import torch
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


@dataclass
class Case:
    path: str
    cell: str = "gru"
    precision: str = "fp32"
    layers: int = 1
    bidirectional: bool = False
    packed: bool = False
    bias: bool = True
    loss: str = "y"  # on y, on the last `state`, or on `both`
    first_state: bool = False
    batch_first: bool = False
    sizes: tuple = (7, 6, 3, 5)  # inputs, hidden, batch, steps
    seed: int = 0
    scale: tuple = ()  # a tensor's name, and a factor for it
    reverse_only: bool = False  # of one bidirectional layer, whose loss is on y
    upset: tuple = ()  # a weight's name and a gate, which is changed once the results are computed
    keep: tuple = ()  # if given, only the tensors whose names begin with one of these


def module_for(case):
    kind, _, variant = case.cell.partition("-")
    options = {"proj_size": 4} if variant == "proj" else {"nonlinearity": variant} if variant else {}
    inputs, hidden, _, _ = case.sizes
    return getattr(torch.nn, kind.upper())(
        inputs, hidden, case.layers, bias=case.bias, batch_first=case.batch_first,
        bidirectional=case.bidirectional, dtype=DTYPES[case.precision], **options,
    )  # fmt: skip


def dump_of(case):
    torch.manual_seed(case.seed)
    rnn = module_for(case)
    inputs, hidden, batch, steps = case.sizes

    def leaf(*shape):
        return torch.randn(shape, dtype=DTYPES[case.precision], requires_grad=True)

    leaves = {"x": leaf(batch, steps, inputs) if case.batch_first else leaf(steps, batch, inputs)}
    is_lstm, first = rnn.mode == "LSTM", None
    if case.first_state:
        parts = case.layers * (1 + case.bidirectional)
        first = leaves["h0"] = leaf(parts, batch, rnn.proj_size or hidden)
        if is_lstm:
            leaves["c0"] = leaf(parts, batch, hidden)
            first = (first, leaves["c0"])

    dump, x = {}, leaves["x"]
    if case.packed:
        dump["lengths"] = torch.randperm(steps)[:batch] + 1
        x = pack_padded_sequence(x, dump["lengths"], case.batch_first, enforce_sorted=False)
    y, last = rnn(x, first)
    if case.packed:
        y, _ = pad_packed_sequence(y, case.batch_first)
    results = {"y": y, **(dict(zip(["hn", "cn"], last)) if is_lstm else {"hn": last})}

    used = [name for name in results if case.loss in ("both", "y" if name == "y" else "state")]
    dump |= {f"d{name}": torch.randn_like(results[name]) for name in used}
    torch.autograd.backward([results[name] for name in used], [dump[f"d{name}"] for name in used])
    for name, tensor in (leaves | dict(rnn.named_parameters())).items():
        dump |= {name: tensor, f"{name}.grad": tensor.grad}
    return {name: tensor.detach().contiguous().clone() for name, tensor in (dump | results).items()}


def save_file(tensors, path):
    """safetensors.torch needs a package that conda-forge's build does not bring."""
    header, data = {}, b""
    for name, tensor in tensors.items():
        dtype = str(tensor.dtype).replace("torch.", "").replace("float", "F").replace("int", "I").upper()
        raw = tensor.flatten().view(torch.uint8).numpy().tobytes()
        header[name] = {
            "dtype": dtype,
            "shape": tensor.shape,
            "data_offsets": [len(data), len(data) + len(raw)],
        }
        data += raw
    text = json.dumps(header).encode()
    with open(path, "wb") as file:
        file.write(struct.pack("<Q", len(text)) + text + data)


def write(case):
    dump = dump_of(case)
    if case.reverse_only:
        half = {name: dump[name][..., case.sizes[1] :].contiguous() for name in ("y", "dy")}
        dump = half | {name: t for name, t in dump.items() if name in ("x", "lengths") or "_reverse" in name}
    if case.scale:
        dump[case.scale[0]] *= case.scale[1]
    if case.upset:
        name, gate = case.upset
        dump[name].split(case.sizes[1])[gate].mul_(1.5)
    save_file(
        {name: t for name, t in dump.items() if not case.keep or name.startswith(tuple(case.keep))}, case.path
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    for line in sys.stdin:
        write(Case(**json.loads(line)))
        print(flush=True)
