"""Holds the interpreter against Arm's reference model.

Floats may differ in their last bits, and a later `floor` or comparison makes any amount of that.
So where the outputs are not identical, the model is asked for every tensor, and each operator is
judged alone, on the operands that the model had. A region is judged as a graph of its own.
"""

import json
import math
import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
from tools import run_description

from tosa_translate import TranslationError, save
from tosa_translate.formats import npy
from tosa_translate.interpreter import Interpreter, evaluate, join_scales, real_values, split_scales
from tosa_translate.ir.dtypes import DTYPES, F32, SCALE, SHAPE
from tosa_translate.ir.graph import Graph, Operator, Tensor, copy_graph
from tosa_translate.ir.packing import numpy_dtype
from tosa_translate.ir.uses import is_pure

IDENTICAL, CLOSE, BOTH_REFUSE = "identical", "within rounding", "refused by both"
AGREEMENTS = IDENTICAL, CLOSE, BOTH_REFUSE

ULPS = {"exp": 4, "log": 4, "erf": 5, "sigmoid": 5, "sin": 2, "cos": 2, "rsqrt": 2, "reciprocal": 1}
SUMS = "conv", "matmul", "avg_pool", "reduce_sum", "fft2d", "resize"


class ModelRefused(Exception):
    pass


class _Difference(Exception):
    pass


def _parts(tensor, file):
    yield tensor.dtype.element, file, tensor.shape
    if tensor.dtype.category == "scaled":
        yield SCALE, npy.scales_file(file), (*tensor.shape[:-1], tensor.shape[-1] // 32)


def read_array(folder, file, tensor):
    parts = []
    for dtype, name, shape in _parts(tensor, file):
        stored, wanted = np.load(folder / name), numpy_dtype(dtype)
        if npy.is_packed(dtype):
            stored = npy.unpacked(dtype, stored, shape)
        part = stored.view(wanted) if stored.dtype.kind in "Vu" else stored.astype(wanted)
        parts.append(part.reshape(shape))
    return join_scales(*parts) if len(parts) == 2 else parts[0]


def reference(graph, inputs, level=None):
    """The model's outputs for a graph whose inputs and outputs have names."""
    with tempfile.TemporaryDirectory() as name:
        folder, desc = Path(name), {"tosa_file": "m.tosa"}
        save(graph, folder / "m.tosa", validate=False)
        for side, tensors in ("ifm", graph.inputs), ("ofm", graph.outputs):
            desc[f"{side}_name"] = [tensor.name for tensor in tensors]
            desc[f"{side}_file"] = [f"{side}{i}.npy" for i in range(len(tensors))]
        for file, tensor, array in zip(desc["ifm_file"], graph.inputs, inputs, strict=True):
            parts = split_scales(array) if array.dtype.names else [array]
            for (dtype, path, _), part in zip(_parts(tensor, file), parts, strict=True):
                (folder / path).write_bytes(npy.npy(dtype, part))
        (folder / "desc.json").write_text(json.dumps(desc))
        # In EXP2_SHAPE the model takes "no level" for a limit of 0.
        level = level or ("EIGHTK" if any(o.kind == "exp2_shape" for o in graph.walk()) else "NONE")
        done = run_description(folder / "desc.json", "--tosa_level", level)
        if done.returncode or not all((folder / file).exists() for file in desc["ofm_file"]):
            raise ModelRefused((done.stdout + done.stderr).decode(errors="replace")[-300:])
        pairs = zip(desc["ofm_file"], graph.outputs, strict=True)
        return [read_array(folder, file, tensor) for file, tensor in pairs]


def _numbers(array, tensor):
    is_real = tensor.dtype.category in ("float", "scaled")
    return real_values(array, tensor.dtype).astype(np.float64) if is_real else array


def _identical(ours, theirs, tensors):
    return all(
        np.array_equal(_numbers(a, t), _numbers(b, t), equal_nan=True)
        for a, b, t in zip(ours, theirs, tensors, strict=True)
    )


def _tolerance(op, operands, dtype, expected):
    """For each element. Most operators must round correctly, and get none."""
    if op.attributes.get("rounding_mode") == "INEXACT_ROUND":
        return 1 + (abs(expected.astype(float)) + 2**15) * 2.0**-22
    if not dtype.floating:
        return 0
    limits = ml_dtypes.finfo(numpy_dtype(dtype))
    ulp = np.maximum(abs(expected), float(limits.smallest_normal)) * float(limits.eps)
    if op.kind == "tanh":  # the model computes it from exp
        return 4 * ulp + float(limits.eps)
    if op.kind == "pow":  # and this from exp and log
        return ulp * (4 + 4 * abs(np.log(expected)))
    if op.kind == "reduce_product":
        return ulp * operands[0].shape[op.attributes["axis"]]
    if not any(word in op.kind for word in SUMS):
        return ulp * ULPS.get(op.kind, 0)
    if op.kind.endswith("fft2d"):
        terms = math.prod(operands[0].shape[1:])
        bound = sum(abs(x.astype(float)).sum((1, 2), keepdims=True) for x in operands)
    else:
        terms = max(x.size for x in operands[:3])
        wide = Operator(op.kind, op.inputs, [Tensor(op.outputs[0].type._replace(dtype=F32))])
        wide.attributes = op.attributes
        (bound,) = evaluate(wide, list(map(_magnitudes, operands, op.inputs)))
    accumulator = ml_dtypes.finfo(numpy_dtype(DTYPES[op.attributes.get("acc_type", dtype)]))
    steps = 2 + math.sqrt(min(terms, 1024))
    step = bound.astype(float) * float(accumulator.eps) + float(accumulator.smallest_subnormal)
    return 2 * ulp + steps * step + bound * float(limits.eps) * op.kind.traits.convolution


def _magnitudes(array, tensor):
    if array.dtype.names:
        values, scales = split_scales(array)
        return join_scales(_magnitudes(values, tensor), scales)
    return (
        array
        if tensor.dtype is SHAPE
        else abs(np.maximum(array, -127) if array.dtype == "i1" else array)
    )


def _judge_block(block, whole, inputs):
    """Raises at the first operator that differs. Returns the model's outputs."""
    graph = Graph(block, whole.origins)
    graph.variables = whole.variables
    graph = copy_graph(graph)
    outputs = graph.outputs
    graph.main.outputs = [t for op in graph.operators for t in op.outputs if not t.is_constant]
    for index, tensor in enumerate(graph.inputs + graph.outputs):
        tensor.name = f"judged_{index}"
    results = reference(graph, inputs) if graph.outputs else []
    values = dict(zip(graph.inputs + graph.outputs, inputs + results, strict=True))
    for op in filter(is_pure, graph.operators):
        operands = [values[tensor] for tensor in op.inputs]
        results = _judge_regions(op, graph, operands) if op.regions else evaluate(op, operands)
        for tensor, result in zip(op.outputs, results, strict=True):
            _compare(op, operands, tensor, result, values.setdefault(tensor, result))
    return [values[tensor] for tensor in outputs]


def _judge_regions(op, graph, operands):
    if op.kind == "cond_if":
        return _judge_block(op.regions[not operands[0].item()], graph, operands[1:])
    while _judge_block(op.regions[0], graph, operands)[0].item():
        operands = _judge_block(op.regions[1], graph, operands)
    return operands


def _compare(op, operands, tensor, *results):
    ours, theirs = (_numbers(result, tensor) for result in results)
    agrees = (ours == theirs) | ((ours != ours) & (theirs != theirs))
    if not agrees.all():
        error = abs(ours.astype(float) - theirs)
        close = error <= _tolerance(op, operands, tensor.dtype, theirs)
        agrees |= close & (error > 0) & np.isfinite(theirs)
    if not agrees.all():
        at = np.unravel_index(np.argmin(agrees), agrees.shape)
        raise _Difference(f"{op.kind} gives {ours[at]}, and the model {theirs[at]}")


def verdict(graph, inputs):
    """One of `AGREEMENTS`, or a text that says where the two part."""
    try:
        ours = Interpreter(graph).run(inputs)
    except TranslationError as error:
        ours = error
    try:
        theirs = reference(graph, inputs)
    except ModelRefused as error:
        return BOTH_REFUSE if isinstance(ours, Exception) else f"only the model refuses: {error}"
    if isinstance(ours, Exception):
        return f"only we refuse: {ours.diagnostics[0].message}"
    with np.errstate(all="ignore"):
        if _identical(ours, theirs, graph.outputs):
            return IDENTICAL
        # An observer turns off the overwriting of operands, which the rest would not test.
        if not _identical(ours, Interpreter(graph).run(inputs, lambda *_: None), graph.outputs):
            return "an observer changes the outputs"
        try:
            _judge_block(graph.main, graph, inputs)
        except _Difference as difference:
            return str(difference)
    return CLOSE
