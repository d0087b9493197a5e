"""A graph for Graphviz. Regions are clusters, and a constant is a line in its user's box."""

from __future__ import annotations

import itertools
from typing import BinaryIO

from ..ir.dtypes import SHAPE
from ..ir.graph import Block, Graph, Operator, Tensor, numbers
from ..ops.context import spell
from ..support import nesting
from ..support.diagnostics import brief


def _label(*lines: str) -> str:
    escaped = (
        brief(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        for line in lines
    )
    return 'label="' + "\\n".join(escaped) + '"'


def _type(tensor: Tensor) -> str:
    return f"{tensor.dtype} {spell(tensor.shape)}"


def _constant(tensor: Tensor) -> str:
    is_short = tensor.type.size <= (8 if tensor.dtype is SHAPE else 1)
    return str(list(numbers(tensor) or ())) if is_short else _type(tensor)


def _operator_lines(op: Operator) -> list[str]:
    lines = [op.kind.upper()]
    lines += [
        f"{a.name} = {v}" for a in op.kind.attributes if (v := op.attributes[a.name]) != a.default
    ]
    operands = zip(op.kind.match(op.kind.inputs, len(op.inputs), "operand"), op.inputs, strict=True)
    return lines + [f"{operand.name}: {_constant(t)}" for operand, t in operands if t.is_constant]


def write_dot(graph: Graph, out: BinaryIO) -> None:
    nodes: dict[Tensor, str] = {}
    counter, lines = itertools.count(), ["digraph tosa {", "node [shape=box];"]

    def node(look: str, inputs: list[Tensor], outputs: list[Tensor]) -> str:
        name = f"n{next(counter)}"
        lines.append(f"{name} [{look}];")
        lines.extend(f"{nodes[t]} -> {name} [{_label(_type(t))}];" for t in inputs if t in nodes)
        nodes.update(dict.fromkeys(outputs, name))
        return name

    def draw(block: Block, output_nodes: list[str]) -> nesting.Task:
        for tensor in block.inputs:
            node(f"{_label(tensor.name or '')}, shape=ellipse", [], [tensor])
        for op in block.operators:
            if op.outputs and op.outputs[0].is_constant:
                continue
            name = node(_label(*_operator_lines(op)), op.inputs, op.outputs)
            for region in op.regions:
                inner: list[str] = []
                lines.append(f"subgraph cluster_{next(counter)} {{ {_label(region.name or '')};")
                yield draw(region, inner)
                lines.append("}")
                lines.extend(f"{end} -> {name} [style=dashed];" for end in inner)
        for tensor in block.outputs:
            label = _label(tensor.name or "", *([_constant(tensor)] if tensor.is_constant else []))
            output_nodes.append(node(f"{label}, shape=ellipse", [tensor], []))

    nesting.run(draw(graph.main, []))
    out.write("\n".join([*lines, "}\n"]).encode())
