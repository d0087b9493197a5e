"""TFLite's quantize saturates. Its converter spells that with a cast from i32, which wraps."""

from __future__ import annotations

from functools import partial

from ...analysis.constant_values import splat_value
from ...build.walk import Edit, expand
from ...ir.dtypes import I32
from ...ir.graph import Graph, Operator, Tensor
from ...ir.uses import Uses
from ...support.diagnostics import Report


def saturate_quantize_chains(graph: Graph, report: Report) -> None:
    if not any(op.kind == "cast" and op.inputs[0].dtype.floating for op in graph.walk()):
        return
    uses = Uses(graph)
    replaced: list[Operator] = []
    expand(graph, report, {"cast": [partial(_saturate, uses, replaced)]})
    uses, unused = Uses(graph), set[Operator]()
    for op in replaced:  # each comes before those that it uses
        if unused.issuperset(uses.users.get(op.outputs[0], ())):
            unused.add(op)
    for block in graph.main.blocks():
        block.operators = [op for op in block.operators if op not in unused]


def _saturate(uses: Uses, replaced: list[Operator], op: Operator, edit: Edit) -> None:
    """cast(cast(x, i32) + z) becomes cast(cast(clamp(x, least - z, greatest - z), i32) + z)

    The clamp is on the floats, so that the sum cannot overflow either.
    """

    def made_by(tensor: Tensor, kind: str) -> Operator | None:
        producer = uses.producer.get(tensor)
        return producer if producer and producer.kind == kind else None

    wide, target = op.inputs[0], op.outputs[0].dtype
    if wide.dtype is not I32 or not target.is_integer or target.bits not in (8, 16):
        return
    add = made_by(wide, "add")
    zero_point = splat_value(add.inputs[1]) if add else 0.0
    rounding = made_by(add.inputs[0] if add else wide, "cast")
    if zero_point is None or rounding is None or not rounding.inputs[0].dtype.floating:
        return
    scaled = rounding.inputs[0]
    if not (add or made_by(scaled, "mul")):
        return  # two casts of the model's own, which wrap in TFLite too
    low, high = (limit - zero_point for limit in target.range)
    x = edit.clamp(scaled, low, high)
    x.name = "saturated"  # it takes no number, so that the tensors after it keep theirs
    x = edit.create("cast", x, result=rounding.outputs[0].type)
    op.inputs = [edit.create("add", x, add.inputs[1], result=wide.type) if add else x]
    replaced += filter(None, [add, rounding])
