"""Saves a pretrained ResNet-18 as resnet.pt2, and 32 photographs as photos.npz.

It needs torch, huggingface_hub, safetensors and scikit-image. The network is written out here so
that it needs no model library; any `nn.Module` is exported in the same way.
"""

import numpy as np
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from skimage import data

weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))


def layer(x, conv, norm, stride=1):
    kernel = weights[f"{conv}.weight"]
    x = F.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
    parts = ("running_mean", "running_var", "weight", "bias")
    return F.batch_norm(x, *(weights[f"{norm}.{part}"] for part in parts))


class ResNet18(torch.nn.Module):
    def forward(self, x):
        x = F.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, 2, 1)
        for block in (f"layer{stage}.{index}" for stage in range(1, 5) for index in range(2)):
            shrinks = f"{block}.downsample.0.weight" in weights
            y = layer(x, f"{block}.conv1", f"{block}.bn1", 1 + shrinks).relu()
            x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if shrinks else x
            x = (x + layer(y, f"{block}.conv2", f"{block}.bn2")).relu()
        return F.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


photos = data.astronaut(), data.chelsea(), data.coffee(), data.rocket()
corners = [(top, left) for top in (0, 160) for left in (0, 100, 200, 300)]
crops = np.array([photo[y : y + 128, x : x + 128] for photo in photos for y, x in corners])
images = (crops / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
samples = images.transpose(0, 3, 1, 2)[:, None].astype(np.float32)  # 32 x 1 x 3 x 128 x 128
np.savez("photos.npz", in0=samples)

torch.export.save(torch.export.export(ResNet18(), (torch.tensor(samples[0]),)), "resnet.pt2")
