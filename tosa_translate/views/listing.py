"""`--summary=operators`: a line for each result, with the names by which a graph can be cut."""

from __future__ import annotations

from ..ir.graph import Block, Graph, Operator
from ..support.diagnostics import Origins, brief

_WIDEST_COLUMN = 40  # a longer entry pushes only its own line out
_MOST_OPERANDS = 4

Row = tuple[str, str, str, str, str]
_HEADER: Row = ("name", "value", "operator", "type", "location")


def operators_text(graph: Graph) -> str:
    """The outermost block comes first, and then each region under its name."""
    rows = {block: _rows(block, graph.origins) for block in graph.main.blocks()}
    columns = zip(_HEADER, *(row for these in rows.values() for row in these), strict=True)
    widths = [
        min(max(map(len, column)), _WIDEST_COLUMN) if any(column[1:]) else 0 for column in columns
    ]

    def line(row: Row) -> str:
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width)
        return "  ".join(cells).rstrip()

    lines = [line(_HEADER)]
    for block, these in rows.items():
        lines += [] if block is graph.main else ["", f"region {brief(block.name)}:"]
        lines += map(line, these)
    return "\n".join(lines) + "\n"


def _rows(block: Block, origins: Origins) -> list[Row]:
    arguments = dict(zip(block.inputs, origins.value_names(block.origin), strict=False))
    is_function = len(arguments) == len(block.inputs) and block.name == "main"
    rows: list[Row] = [
        (_name(t.name), _name(arguments[t]) if is_function else "", "input", brief(t.type), "")
        for t in block.inputs
    ]
    # Where one operation became several operators, the last has its value.
    last = {op.origin: op for op in block.operators if op.origin != block.origin}
    for op in block.operators:
        call, location = _call(op), _location(op.origin, origins)
        known = origins.value_names(op.origin) if last.get(op.origin) is op else []
        values = dict(zip(op.outputs, known, strict=False))
        for tensor in op.outputs:
            names = _name(tensor.name), _name(values.get(tensor))
            rows.append((*names, call, brief(tensor.type), location))
        if not op.outputs:
            rows.append(("-", "", call, "", location))
    return rows


def _name(name: str | None) -> str:
    """Whole, so that it can be copied into a command."""
    return brief(name, len(name)) if name else ""


def _call(op: Operator) -> str:
    """The operator with those of its operands that are no constants, and its regions."""
    operands = [brief(tensor.name) for tensor in op.inputs if not tensor.is_constant]
    if len(operands) > _MOST_OPERANDS:
        operands[_MOST_OPERANDS:] = ["..."]
    operands += [brief(region.name) for region in op.regions]
    return f"{op.kind}({', '.join(operands)})" if operands else op.kind


def _location(origin: int, origins: Origins) -> str:
    """The place in the input, if that is text, and where the exporter says that it comes from."""
    place, provenance = origins.place(origin), origins.provenance(origin)
    parts = [f"{brief(place.file)}:{place.line}:{place.column}"] if place.line else []
    return " from ".join([*parts, brief(provenance, 1000)] if provenance else parts)
