"""Exports pretrained models with torch-mlir, for bench/run.py --models DIR.

usage: export_models.py DIR

It runs in the environment that has torch and transformers, and downloads the weights by name.
"""

import sys
from pathlib import Path

import torch
import transformers
from interpreter_torch import FirstOutput
from torch_mlir import fx

TOKENS = torch.zeros((1, 128), dtype=torch.int64)
EAGER = {"attn_implementation": "eager"}
MODELS = {
    "distilgpt2": ("distilbert/distilgpt2", {**EAGER, "use_cache": False}, TOKENS),
    "minilm": ("sentence-transformers/all-MiniLM-L6-v2", EAGER, TOKENS),
    "resnet50": ("microsoft/resnet-50", {}, torch.zeros((1, 3, 224, 224))),
}


def main(folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, (source, options, sample) in MODELS.items():
        model = FirstOutput(transformers.AutoModel.from_pretrained(source, **options))
        for part in model.modules():  # torch-mlir finds only persistent buffers
            for key, buffer in list(part.named_buffers(recurse=False)):
                part.register_buffer(key, buffer, persistent=True)
        module = fx.export_and_import(
            model.eval().requires_grad_(False), sample, output_type="tosa"
        )
        with open(Path(folder, f"{name}.mlirbc"), "wb") as file:
            module.operation.write_bytecode(file)
        with open(Path(folder, f"{name}.mlir"), "w") as file:
            module.operation.print(file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
