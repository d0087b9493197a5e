"""Trains the small classifier digits.onnx, and writes digits.npz with 64 of its training images.

The images are scikit-learn's copy of "Optical Recognition of Handwritten Digits" (E. Alpaydin and
C. Kaynak, 1998, UCI Machine Learning Repository, CC BY 4.0). Needs torch, onnx and scikit-learn.
"""

import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn

torch.manual_seed(0)
digits = load_digits()
images = torch.tensor(digits.images[:, None] / 16, dtype=torch.float32)
labels = torch.tensor(digits.target)
model = nn.Sequential(
    *(nn.Conv2d(1, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)),
    *(nn.Conv2d(8, 16, 3, padding=1), nn.BatchNorm2d(16), nn.Hardswish(), nn.MaxPool2d(2)),
    *(nn.Flatten(), nn.Linear(64, 10)),
)
optimizer = torch.optim.Adam(model.parameters(), 0.01)
for _ in range(300):
    batch = torch.randint(len(images), (64,))
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
    optimizer.step()

names = {"input_names": ["image"], "output_names": ["logits"]}
torch.onnx.export(model.eval(), images[:1], "digits.onnx", opset_version=17, dynamo=False, **names)
np.savez_compressed("digits.npz", image=images[:64, None].numpy())
