"""Writes one test's folder."""

from __future__ import annotations

import contextlib
import os
import struct

from .. import pipeline
from ..description import description
from ..dtypes import BF16, FP8E4M3, FP8E5M2, RELEASE, DType
from ..errors import Report
from ..options import Options
from ..packing import Array
from ..progress import Progress
from ..reading import Reading
from .cases import OperatorCase
from .graphs import GraphCase

Case = OperatorCase | GraphCase

_NPY_TYPES = {BF16: "<V2", FP8E4M3: "<V1", FP8E5M2: "|u1"}
"""How the reference model wants the types that numpy does not have."""


def npy(dtype: DType, array: Array) -> bytes:
    descr = _NPY_TYPES.get(dtype) or array.dtype.str
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {array.shape}, }}"
    header += " " * (-(len(header) + 11) % 64) + "\n"
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + array.tobytes()


def contents(case: Case, seed: int, with_mlir: bool) -> dict[str, bytes]:
    """By file name. desc.json is last, so that a folder that has one is complete."""
    graph, arrays = case.make(seed)
    options, report = Options(validate=not case.fault, tosa_version=RELEASE), Report()
    model = pipeline.load(Reading.of(graph), options, report, Progress())
    inputs, outputs = (
        [(tensor.name or "", f"{side}{index}.npy") for index, tensor in enumerate(tensors)]
        for side, tensors in (("in", graph.inputs), ("out", graph.outputs))
    )
    files = {
        file: npy(tensor.dtype, array)
        for (_, file), tensor, array in zip(inputs, graph.inputs, arrays, strict=True)
    }
    for format in ("tosa", "mlir") if with_mlir else ("tosa",):
        files[f"test.{format}"] = pipeline.written(model, format, report, Progress())
    verdict: dict[str, object] = {"expected_failure": bool(case.fault)}
    if case.fault:
        verdict["expected_failure_desc"] = case.fault
    return files | {"desc.json": description("test.tosa", inputs, outputs, **verdict).encode()}


def write_test(root: str, seed: int, with_mlir: bool, case: Case) -> None:
    folder, files = os.path.join(root, case.name), contents(case, seed, with_mlir)
    try:
        os.makedirs(folder)
    except FileExistsError:  # from an earlier run, perhaps with another seed
        for stale in ("desc.json", "test.mlir"):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(os.path.join(folder, stale))
    for name, content in files.items():
        with open(os.path.join(folder, name), "wb") as file:
            file.write(content)
