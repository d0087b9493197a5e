"""The PyTorch side of bench/interpreter.py. It runs in the environment that has torch.

usage: interpreter_torch.py export resnet18|whisper FILE.mlirbc
       interpreter_torch.py time resnet18|whisper
"""

import sys
import timeit

import torch
import transformers


class FirstOutput(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(x)[0]


def resnet18():
    """With random weights, on which the time does not depend."""
    config = transformers.ResNetConfig(
        layer_type="basic", depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], num_labels=1000
    )
    return transformers.ResNetForImageClassification(config), (1, 3, 224, 224)


def whisper():
    model = transformers.WhisperModel.from_pretrained(
        "openai/whisper-tiny", attn_implementation="eager"
    )
    return model.encoder, (1, 80, 3000)


def main(action, name, path=None):
    torch.manual_seed(0)
    model, shape = {"resnet18": resnet18, "whisper": whisper}[name]()
    model, sample = FirstOutput(model).eval().requires_grad_(False), torch.randn(shape)
    if action == "time":
        with torch.inference_mode():
            print(min(timeit.repeat(lambda: model(sample), number=1, repeat=20)))
        return
    from torch_mlir import fx

    module = fx.export_and_import(model, sample, output_type="tosa")
    with open(path, "wb") as file:
        module.operation.write_bytecode(file)


if __name__ == "__main__":
    main(*sys.argv[1:])
