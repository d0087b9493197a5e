"""Runs the commands in the tests' own process, and small models for it."""

import contextlib
import gc
import io
from typing import NamedTuple

import numpy as np

from tosa_translate import Builder, save
from tosa_translate.cli import main, run_main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def tosa_run(*arguments):
    return _outcome(run_main.main, arguments)


def tosa_translate(*arguments):
    return _outcome(main.main, arguments)


def _outcome(command, arguments):
    out = io.TextIOWrapper(io.BytesIO(), write_through=True)
    err = io.TextIOWrapper(io.BytesIO(), errors="backslashreplace", write_through=True)
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = command([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
        finally:
            gc.unfreeze()  # tosa-run freezes what there is, and would keep all garbage alive
    return Outcome(status, *(stream.buffer.getvalue().decode() for stream in (out, err)))


def difference_model(path="m.tosa"):
    """Of the f32 [2, 3] inputs `x` and `y`: x - y, and its absolute value."""
    b = Builder()
    d = b.sub(b.input("f32", (2, 3), name="x"), b.input("f32", (2, 3), name="y"))
    save(b.build(d, b.abs(d)), path)
    return path


def identity_model(dtype, shape):
    b = Builder()
    return b.build(b.identity(b.input(dtype, shape)))


ACCUMULATOR = """
module {
  tosa.variable @sum = dense<1> : tensor<2xi32>
  func.func @main(%x: tensor<2xi32>) -> tensor<2xi32> {
    %0 = tosa.variable_read @sum : tensor<2xi32>
    %1 = tosa.add %0, %x : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
    tosa.variable_write @sum, %1 : tensor<2xi32>
    return %1 : tensor<2xi32>
  }
}
"""


def floats(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)
