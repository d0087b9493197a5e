"""Quantizes a graph in the tests' own process, and reads what the command says of it."""

import contextlib
import io
import re
from typing import NamedTuple

import numpy as np
from float_graphs import decibels

from tosa_translate import Runner, load, save
from tosa_translate.cli.main import main
from tosa_translate.ir.graph import Graph


class Quantized(NamedTuple):
    """The result is q.tosa, in the current folder."""

    status: int
    text: str

    @property
    def figures(self):
        return [float(each) for each in re.findall(r"noise ratio (\S+) dB", self.text)]

    @property
    def wide_share(self):
        return int(re.search(r"(\d+)% of the work in int16", self.text)[1])

    @property
    def graph(self):
        return load("q.tosa")

    def run(self, *inputs):
        return Runner("q.tosa", scales="q.json").run(*inputs)

    def snr(self, model, *inputs):
        pairs = zip(Runner(model).run(*inputs), self.run(*inputs), strict=True)
        return min(decibels(*pair) for pair in pairs)


def quantize(model, samples, mode, *flags):
    """`model` is a `Graph` or a path, and `samples` has an array for each input."""
    if isinstance(model, Graph):
        save(model, model := "m.mlir")
    np.savez("s.npz", **{f"in{index}": array for index, array in enumerate(samples)})
    arguments = [str(model), "-o", "q.tosa", "--scales", "q.json", "--calibration", "s.npz"]
    stream = io.TextIOWrapper(io.BytesIO(), write_through=True)
    with contextlib.redirect_stderr(stream):
        status = main([*arguments, "--quantize", mode, *flags])
    return Quantized(status, stream.buffer.getvalue().decode())
