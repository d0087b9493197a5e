"""Writes a graph as a .tosa file."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import BinaryIO

from ...ir.dtypes import DRAFT, RELEASE
from ...ir.graph import Graph
from ...support.diagnostics import NOWHERE, Report
from ...support.progress import Progress
from .document import Layout
from .fast_tables import FastTables
from .packer import GREATEST_FLATBUFFER, Packer
from .schema import Document

MOST_TABLES_FOR_ARM = 1_000_000


def write_binary(
    graph: Graph,
    out: BinaryIO,
    report: Report,
    progress: Progress,
    *,
    with_locations: bool = False,
    version_is_fixed: bool = False,
    size_limit: int = GREATEST_FLATBUFFER,
) -> None:
    """A file past `size_limit` has its weights outside the flatbuffer, which needs the draft."""
    layout = Layout(graph, with_locations=with_locations)

    def document(packer: Packer) -> Document:
        version = (graph.version or RELEASE) if packer.weights_at is None else DRAFT
        return layout.document(version, FastTables(packer, layout))

    packer = pack(document, size_limit)
    if packer.weights_at is not None and version_is_fixed and graph.version != DRAFT:
        message = f"the file is over 2 GB, and TOSA {graph.version} has no layout for that"
        report.error(NOWHERE, message, f"add --tosa-version {DRAFT}")
    elif packer.weights_at is not None:
        message = (
            "the file is over 2 GB, so its weights follow the flatbuffer; Vela cannot read that"
        )
        report.warning(NOWHERE, message)
    if packer.tables > MOST_TABLES_FOR_ARM:
        message = (
            f"the file has {packer.tables} tables, and Arm's tools stop at {MOST_TABLES_FOR_ARM}"
        )
        report.warning(NOWHERE, message, "split the model")
    report.stop_on_errors()
    packer.write(out, progress)


def pack(document: Callable[[Packer], Document], size_limit: int = GREATEST_FLATBUFFER) -> Packer:
    """Packs with the weights inside if they fit, and else with them outside."""

    def packed(weights_at: int | None) -> Packer:
        packer = Packer(weights_at)
        packer.finish(document(packer))
        return packer

    try:
        inside = packed(None)
        if inside.size + inside.weights_size + 8 <= size_limit:
            return inside
    except struct.error:  # an offset past 4 GB
        pass
    return packed(packed(8).size)  # the tables' size does not depend on the offsets in them
