"""Writes softmax and the norms as an exporter spells them. It runs in that exporter's environment.

usage: export_composites.py torch|tensorflow FOLDER

Each file is COMPUTATION.SPELLING.SUFFIX, of one input of SHAPE. TensorFlow also writes a .tflite
file of each, for Arm's converter.
"""

import sys
from pathlib import Path

import numpy as np

SHAPE = 2, 6, 16
EPSILON = 1e-5
CAUSAL = np.tril(np.ones((6, 6), bool))


def with_torch(folder):
    import torch
    from torch.nn import functional
    from torch_mlir import fx

    def centered(x):
        return x - x.mean(-1, keepdim=True)

    def attention(x, mask):
        return mask(x @ x.transpose(1, 2) / 4).softmax(-1) @ x

    def fused_attention(x, **mask):
        return functional.scaled_dot_product_attention(x[None], x[None], x[None], **mask)[0]

    causal = torch.from_numpy(CAUSAL)
    spellings = {
        "softmax.torch": lambda x: x.softmax(-1),
        "softmax.divided": lambda x: x.exp() / x.exp().sum(-1, keepdim=True),
        "softmax.exp_of_log": lambda x: x.log_softmax(-1).exp(),
        "log_softmax.torch": lambda x: x.log_softmax(-1),
        "log_softmax.log": lambda x: x.softmax(-1).log(),
        "layer_norm.torch": lambda x: functional.layer_norm(x, SHAPE[-1:]),
        "layer_norm.instance": functional.instance_norm,
        "layer_norm.group": lambda x: functional.group_norm(x, SHAPE[1]),
        "layer_norm.divided": lambda x: (
            centered(x) / (centered(x).pow(2).mean(-1, keepdim=True) + EPSILON).sqrt()
        ),
        "layer_norm.var": lambda x: (
            centered(x) / (x.var(-1, unbiased=False, keepdim=True) + EPSILON).sqrt()
        ),
        "layer_norm.moments": lambda x: (
            centered(x)
            * ((x * x).mean(-1, keepdim=True) - x.mean(-1, keepdim=True) ** 2 + EPSILON).rsqrt()
        ),
        "rms_norm.torch": lambda x: functional.rms_norm(x, SHAPE[-1:], eps=EPSILON),
        "rms_norm.llama": lambda x: x * (x.pow(2).mean(-1, keepdim=True) + EPSILON).rsqrt(),
        "unit_length.torch": lambda x: functional.normalize(x, dim=-1),
        "unit_length.divided": lambda x: x / x.norm(dim=-1, keepdim=True),
        "attention.filled": lambda x: attention(x, lambda s: s.masked_fill(~causal, -np.inf)),
        "attention.added": lambda x: attention(x, lambda s: s + ~causal * -1e9),
        "attention.causal": lambda x: fused_attention(x, is_causal=True),
        "attention.masked": lambda x: fused_attention(x, attn_mask=causal),
    }
    for name, function in spellings.items():
        model = type("Model", (torch.nn.Module,), {"forward": lambda _, x, f=function: f(x)})()
        module = fx.export_and_import(model, torch.zeros(SHAPE), output_type="tosa")
        (folder / f"{name}.mlir").write_text(str(module))


def with_tensorflow(folder):
    import tensorflow as tf

    layers = tf.keras.layers

    def by_moments(x):
        mean, variance = tf.nn.moments(x, [2], keepdims=True)
        return tf.nn.batch_normalization(x, mean, variance, None, None, EPSILON)

    def attention(x, softmax):
        return softmax(x @ tf.transpose(x, [0, 2, 1]) / 4) @ x

    layer_norm, masked = layers.LayerNormalization(epsilon=EPSILON), layers.Softmax()
    layer_norm.build(SHAPE)
    spellings = {
        "softmax.tf": tf.nn.softmax,
        "log_softmax.tf": tf.nn.log_softmax,
        "layer_norm.keras": layer_norm,
        "layer_norm.tf": by_moments,
        "rms_norm.tf": lambda x: x * tf.math.rsqrt(tf.reduce_mean(x * x, 2, True) + EPSILON),
        "unit_length.tf": lambda x: tf.math.l2_normalize(x, 2),
        "attention.keras": lambda x: attention(x, lambda s: masked(s, mask=CAUSAL[None])),
    }
    from tensorflow.python.framework import convert_to_constants as freeze

    for name, function in spellings.items():
        traced = tf.function(function).get_concrete_function(tf.TensorSpec(SHAPE))
        traced = freeze.convert_variables_to_constants_v2(traced)
        passes = "tf-standard-pipeline,func.func(tosa-legalize-tf)"
        (folder / f"{name}.mlir").write_text(tf.mlir.experimental.convert_function(traced, passes))
        converter = tf.lite.TFLiteConverter.from_concrete_functions([traced])
        (folder / f"{name}_lite.tflite").write_bytes(converter.convert())


if __name__ == "__main__":
    {"torch": with_torch, "tensorflow": with_tensorflow}[sys.argv[1]](Path(sys.argv[2]))
