"""Writes one test's folder."""

from __future__ import annotations

import contextlib
import io
import os

from ..description import array_files, description
from ..errors import Report
from ..flatbuffer.binary_writer import write_binary
from ..mlir.printer import Style, print_mlir
from ..npy import npy
from ..passes.naming import name_everything
from ..progress import Progress
from .cases import OperatorCase
from .graphs import GraphCase

Case = OperatorCase | GraphCase


def contents(case: Case, seed: int, with_mlir: bool) -> dict[str, bytes]:
    """By file name. desc.json is last, so that a folder that has one is complete."""
    graph, arrays = case.make(seed)
    # The builder has checked each operator and closed the regions; the other passes would only
    # cost time, or object to a fault that is meant.
    name_everything(graph)
    inputs, outputs = array_files(graph)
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
