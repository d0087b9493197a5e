"""Exports, saves and translates programs, in PyTorch's environment. Files go to the current folder.

usage: pytorch_programs.py FOLDER_OF_PUBLIC_PROGRAMS
"""

import json
import os
import pickle
import sys
import warnings
import zipfile
from pathlib import Path

import fuzzing
import numpy as np
import torch
import torch.ao.quantization.fx._decomposed
from torch import nn

from tosa_translate import TranslationError, translate

messages = {}
quantized = torch.ops.quantized_decomposed


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.norm = nn.Embedding(30, 8), nn.LayerNorm(8)
        self.register_buffer("places", torch.randn(5, 8), persistent=False)

    def forward(self, ids, mask):
        x = (self.words(ids) + self.places).view(1, 5, 2, 4).transpose(1, 2)
        y = nn.functional.scaled_dot_product_attention(x, x, x, mask[:, None, None].bool())
        y = self.norm(y.transpose(1, 2).reshape(1, 5, 8))
        return {"all": y, "first": y[:, 0]}


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.ones(3))
        self.inner = nn.Module()
        self.inner.register_buffer("ring", torch.zeros(2, 3))

    def forward(self, x):
        self.total.add_(x)
        self.inner.ring[1] = self.inner.ring[0]
        self.inner.ring[0] = x
        return self.total * self.inner.ring[1], self.total.clone()


class Quantized(nn.Module):
    """As PT2E leaves a model, with narrower bounds for the result."""

    def __init__(self):
        super().__init__()
        self.register_buffer("weights", torch.randint(-127, 128, (4, 2, 3, 3), dtype=torch.int8))
        self.register_buffer("scales", torch.rand(4, dtype=torch.float64) / 99 + 1e-3)

    def forward(self, x):
        def pair(x, *parameters):
            return quantized.dequantize_per_tensor(
                quantized.quantize_per_tensor(x, *parameters), *parameters
            )

        weights = quantized.dequantize_per_channel(
            self.weights, self.scales, None, 0, -127, 127, torch.int8
        )
        y = pair(
            torch.conv2d(pair(x, 0.03, -3, -128, 127, torch.int8), weights),
            0.02,
            5,
            -60,
            60,
            torch.int8,
        )
        return torch.ops.aten.slice_copy(y, 2, 0, 2)


class Of(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function, self.linear, self.offset = function, nn.Linear(4, 4), torch.ones(4)

    def forward(self, x):
        return self.function(self.linear(x) + self.offset, x)


def attempt(name, source, output=None, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            translate(source, output, **options)
            messages[name] = "".join(str(each.message) for each in caught)
        except TranslationError as error:
            messages[name] = str(error)


def record(name, module, *inputs, calls=None, dynamic_shapes=None, **options):
    """With `calls`, each input has a row for each call."""
    examples = tuple(x[0].clone() if calls else x.clone() for x in inputs)
    program = torch.export.export(module, examples, dynamic_shapes=dynamic_shapes)
    torch.export.save(program, f"{name}.pt2")
    attempt(name, program, f"{name}.live.tosa", **options)
    attempt(name, f"{name}.pt2", f"{name}.tosa", **options)
    arrays = {f"in{index}": x.numpy().copy() for index, x in enumerate(inputs)}
    if calls:
        outputs = map(torch.stack, zip(*map(module, *inputs), strict=True))
    else:
        outputs = torch.utils._pytree.tree_leaves(module(*inputs))
    np.savez(name, **arrays, **{f"out{i}": y.detach().numpy() for i, y in enumerate(outputs)})


class Marker:
    """Unpickling it makes the folder that the test looks for."""

    def __reduce__(self):
        return os.mkdir, ("ran",)


def altered(name, edits):
    """dynamic.pt2, with a function applied to some members."""
    with zipfile.ZipFile("dynamic.pt2") as old, zipfile.ZipFile("altered.pt2", "w") as new:
        for member in old.namelist():
            data = old.read(member)
            for ending, edit in edits.items():
                if member.endswith(ending):
                    assert edit(data) != data
                    data = edit(data)
            new.writestr(member, data)
    attempt(name, "altered.pt2", input_shapes={0: [2, 4]})


def replacing(old, new):
    return lambda data: data.replace(old.encode(), new.encode(), 1)


def alter_archives():
    torch.save(Marker(), "marker.pt")
    marker, code = Path("marker.pt").read_bytes(), "__import__('os').mkdir('ran')"
    pickled = replacing('"use_pickle": false', '"use_pickle": true')
    altered("samples", {"sample_inputs/model.pt": lambda _: marker})
    altered("weight", {"weights_config.json": pickled, "weight_0": lambda _: marker})
    opaque = {"constants_config.json": replacing('"tensor_0"', '"opaque_obj_0"')}
    altered("constant", opaque | {"tensor_0": lambda _: pickle.dumps(Marker())})
    for name, edit in {
        "size": replacing('"Symbol(', f'"{code} or Symbol('),
        "operator": replacing("torch.ops.aten.linear.default", "torch.os.mkdir"),
        "keyword": replacing('"name": "other"', f'"name": "a={code},b"'),
        "guard": replacing('"guards_code": [', f'"guards_code": ["{code}"'),
        "nesting": replacing("builtins.tuple", "some.Unknown"),
    }.items():
        altered(name, {"models/model.json": edit})


def main(public):
    torch.manual_seed(0)
    record(
        "attention", Attention(), torch.tensor([[3, 29, 0, 1, 1]]), torch.tensor([[1, 1, 1, 0, 0]])
    )
    record("counter", Counter(), torch.randn(4, 3), calls=4)
    record("quantized", module := Quantized(), torch.randn(1, 2, 5, 5))
    np.save("weights.npy", module.weights.numpy())
    batch = {"dynamic_shapes": [{0: torch.export.Dim("batch")}], "input_shapes": {"x": [3, 4]}}
    record("dynamic", Of(lambda y, _: y.reshape(-1, 2).relu()), torch.randn(3, 4), **batch)
    record("changes_input", Of(lambda y, x: y * x.add_(1)), torch.randn(2, 4))
    record(
        "branch",
        Of(lambda y, x: torch.cond(x.sum() > 0, torch.sin, torch.cos, (y,))),
        torch.randn(2, 4),
    )
    record("unexportable", Of(lambda y, _: torch.linalg.eigvalsh(y)), torch.randn(4, 4))
    attempt("no sizes", "dynamic.pt2")
    torch.save(nn.Linear(2, 2).state_dict(), "checkpoint.pt")
    attempt("checkpoint", "checkpoint.pt")
    attempt("cut short", Path("dynamic.pt2").read_bytes()[:3000])
    alter_archives()
    messages["faults"] = [fault.description for fault in fuzzing.fuzz("pt2", 8)[1]]
    for case in json.loads((public / "cases.json").read_text()) if public.exists() else ():
        shapes = {0: np.load(public / case["io"])["in0"].shape} if case["flags"] else None
        translate(public / case["file"], f"{case['file']}.tosa", input_shapes=shapes)
    Path("messages.json").write_text(json.dumps(messages))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
