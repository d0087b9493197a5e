"""What a model uses its tensors for, where that decides how they are spelt."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from .model_file import all_nodes

_MOVES = {
    *("Concat", "Expand", "Flatten", "Gather", "GatherElements", "GatherND", "Identity", "Pad"),
    *("Reshape", "Slice", "Split", "Squeeze", "Tile", "Transpose", "Unsqueeze", "Where"),
}
_SIMPLE = _MOVES | {"Add", "Cast", "Clip", "Max", "Min", "Mul", "Sub"}
_KEEP_ERRORS_SMALL = _SIMPLE | {"Abs", "Div", "Neg", "Relu"}
_KEEP_INDICES_SMALL = _SIMPLE | {"CumSum", "ReduceSum"}

_COMPARISONS = {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}
_STEPPED = _COMPARISONS | {"Ceil", "Floor", "Mod", "Round", "Sign"}
_FLOAT_CODES = {1, 10, 11, 16}  # of a `Cast` that takes no steps

_INDEX_INPUTS: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(["Gather", "GatherElements", "GatherND", "MaxUnpool", "ReverseSequence"], (1,)),
    **dict.fromkeys(["Scatter", "ScatterElements", "ScatterND", "Trilu"], (1,)),
    **dict.fromkeys(["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"], (1,)),
    **dict.fromkeys(["GroupedMatMul", "RoiAlign", "TensorScatter"], (2,)),
    "OneHot": (0,),
    "RotaryEmbedding": (1, 3),
    "Attention": (6,),
}


class Usage:
    """`stepped` reach a rounding or a comparison, which makes a whole step of their last bit.

    `indices` become indices. `integer_data` reach an output by integer arithmetic alone.
    """

    def __init__(self, graph: Any) -> None:
        nodes = list(all_nodes(graph))
        self._producers = {name: node for node in nodes for name in node.output if name}
        self._inputs = {value.name for value in graph.input} - {t.name for t in graph.initializer}
        stepped = [name for node in nodes if _takes_steps(node) for name in node.input]
        self.stepped = self._behind(stepped, _KEEP_ERRORS_SMALL)
        indices = [
            node.input[position]
            for node in nodes
            for position in _INDEX_INPUTS.get(node.op_type, ())
            if position < len(node.input)
        ]
        self.indices = self._behind(indices, _KEEP_INDICES_SMALL)
        outputs = [v.name for v in graph.output if v.type.tensor_type.elem_type not in _FLOAT_CODES]
        self.integer_data = self._behind(outputs, _KEEP_INDICES_SMALL - {"Cast"} | {"Div", "Mod"})

    def _behind(self, names: Iterable[str], op_types: Collection[str]) -> set[str]:
        """The tensors, and those from which nodes of such types make them."""
        found, pending = set(), list(names)
        while pending:
            if (name := pending.pop()) not in found:
                found.add(name)
                node = self._producers.get(name)
                if node is not None and node.op_type in op_types:
                    pending += self._passed(node)
        return found

    def _passed(self, node: Any) -> Sequence[str]:
        """The difference of two inputs may be small though they are not, and so may a float."""
        if node.op_type == "Sub" and self._inputs.issuperset(node.input):
            return ()
        if node.op_type == "Cast" and not _takes_steps(node):
            return () if self._inputs.issuperset(node.input) else list(node.input)
        return list(node.input[:1] if node.op_type.startswith("Gather") else node.input)

    def narrow_inputs(self, ranks: Mapping[str, int]) -> set[str]:
        """Of the int64 inputs, those that are indices; and masks, which go with such indices."""
        indices = self.indices.intersection(ranks)
        index_ranks = {ranks[name] for name in indices}
        masks = {name for name in ranks if ranks[name] in index_ranks} - self.integer_data
        return indices | masks


def _takes_steps(node: Any) -> bool:
    if node.op_type == "Cast":
        return any(each.name == "to" and each.i not in _FLOAT_CODES for each in node.attribute)
    return node.op_type in _STEPPED
