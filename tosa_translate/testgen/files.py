"""Writes one test's folder."""

from __future__ import annotations

import contextlib
import io
import os
import struct

from ..description import description
from ..dtypes import BF16, FP8E4M3, FP8E5M2, DType
from ..errors import Report
from ..flatbuffer.binary_writer import write_binary
from ..mlir.printer import Style, print_mlir
from ..packing import Array
from ..passes.naming import name_everything
from ..progress import Progress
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
    # The builder has checked each operator and closed the regions; the other passes would only
    # cost time, or object to a fault that is meant.
    name_everything(graph)
    inputs, outputs = (
        [(tensor.name or "", f"{side}{index}.npy") for index, tensor in enumerate(tensors)]
        for side, tensors in (("in", graph.inputs), ("out", graph.outputs))
    )
    files = {
        file: npy(tensor.dtype, array)
        for (_, file), tensor, array in zip(inputs, graph.inputs, arrays, strict=True)
    }
    write_binary(graph, binary := io.BytesIO(), Report(), Progress())
    files["test.tosa"] = binary.getvalue()
    if with_mlir:
        print_mlir(graph, text := io.BytesIO(), Progress(), Style())
        files["test.mlir"] = text.getvalue()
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
