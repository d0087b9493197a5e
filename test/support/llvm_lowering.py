"""Runs TOSA MLIR as LLVM itself does: lowered to linalg and loops, and compiled by MLIR's JIT."""

import ctypes
import re

import numpy as np
from torch_mlir import ir
from torch_mlir.execution_engine import ExecutionEngine
from torch_mlir.passmanager import PassManager
from torch_mlir.runtime import get_ranked_memref_descriptor

_TO_BUFFERS = """builtin.module(
    func.func(tosa-to-linalg-named, tosa-to-linalg, tosa-to-arith{include-apply-rescale},
              tosa-to-tensor),
    one-shot-bufferize{bufferize-function-boundaries
                       function-boundary-type-conversion=identity-layout-map},
    buffer-results-to-out-params{modify-public-functions})"""

# bf16 is computed in f32 and rounded by integer operations. Left to the code generator, it would
# call __truncsfbf2 on a processor without bf16 instructions, and the wheel does not have that.
_TO_LLVM = """builtin.module(
    func.func(convert-linalg-to-loops, llvm-request-c-wrappers),
    expand-strided-metadata, lower-affine, convert-scf-to-cf,
    arith-emulate-unsupported-floats{source-types=bf16 target-type=f32}, arith-expand{include-bf16},
    convert-math-to-llvm, finalize-memref-to-llvm, convert-arith-to-llvm, convert-cf-to-llvm,
    convert-func-to-llvm, reconcile-unrealized-casts)"""


def outputs(text, inputs, like):
    """Of the function `main`. `like` has an array of each output's type and shape."""
    results = [np.zeros_like(array) for array in like]
    with ir.Context():
        module = ir.Module.parse(text)
        PassManager.parse(_TO_BUFFERS).run(module.operation)
        # A strided memref.copy would call a run-time library, which the wheel does not have.
        copy = (
            r"memref\.copy (\S+), (\S+) : (.*) to (.*)",
            r"linalg.copy ins(\1 : \3) outs(\2 : \4)",
        )
        module = ir.Module.parse(re.sub(*copy, str(module)))
        PassManager.parse(_TO_LLVM).run(module.operation)
        engine = ExecutionEngine(module, opt_level=0)
    arrays = [np.array(array, order="C") for array in inputs] + results
    views = [get_ranked_memref_descriptor(array.view(f"i{array.itemsize}")) for array in arrays]
    engine.invoke("main", *(ctypes.pointer(ctypes.pointer(view)) for view in views))
    return results
