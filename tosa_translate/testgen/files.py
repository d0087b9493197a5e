"""Writes one test's folder."""

from __future__ import annotations

import io
import os
import re

from ..formats.description import array_files, description
from ..formats.mlir.printer import Style, print_mlir
from ..formats.npy import npy
from ..formats.tosa.binary_writer import write_binary
from ..ir.graph import Graph
from ..ir.packing import Array
from ..passes.finalize.naming import name_everything
from ..support.diagnostics import Report
from ..support.progress import Progress
from .cases import OperatorCase
from .graphs import GraphCase
from .structure import IDENTITY_PLUGIN

Case = OperatorCase | GraphCase

_OWN_FILE = re.compile(r"desc\.json|test\.(tosa|mlir)|(in|out)\d+\.npy")


def contents(
    case: Case, seed: int, with_mlir: bool, with_outputs: bool = False
) -> dict[str, bytes]:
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
    if with_outputs and not case.fault:
        results = zip(outputs, graph.outputs, _expected(graph, arrays), strict=True)
        files |= {file: npy(tensor.dtype, array) for (_, file), tensor, array in results}
    write_binary(graph, binary := io.BytesIO(), Report(), Progress())
    files["test.tosa"] = binary.getvalue()
    if with_mlir:
        print_mlir(graph, text := io.BytesIO(), Progress(), Style())
        files["test.mlir"] = text.getvalue()
    verdict: dict[str, object] = {"expected_failure": bool(case.fault)}
    if case.fault:
        verdict["expected_failure_desc"] = case.fault
    return files | {"desc.json": description("test.tosa", inputs, outputs, **verdict).encode()}


def _expected(graph: Graph, inputs: list[Array]) -> list[Array]:
    from ..interpreter import Interpreter

    return Interpreter(graph, custom={".".join(IDENTITY_PLUGIN): lambda array: array}).run(inputs)


def write_test(
    root: str, seed: int, with_mlir: bool, case: Case, *, with_outputs: bool = False
) -> None:
    folder, files = os.path.join(root, case.name), contents(case, seed, with_mlir, with_outputs)
    try:
        os.makedirs(folder)
    except FileExistsError:  # from an earlier run, perhaps with another seed
        for stale in sorted(filter(_OWN_FILE.fullmatch, os.listdir(folder))):  # desc.json first
            os.unlink(os.path.join(folder, stale))
    for name, content in files.items():
        with open(os.path.join(folder, name), "wb") as file:
            file.write(content)
