"""Edits a graph in place and keeps its use lists true; applies patterns until none matches."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..ir.graph import Block, Graph, Operator, Tensor, TensorType
from ..ir.uses import Uses, has_effects, sort_operators
from ..ops.conformance import conformed
from ..support.data import Data
from .op_builder import OpBuilder

if TYPE_CHECKING:
    from typing_extensions import Self

Pattern = Callable[[Operator, "Rewriter"], Tensor | None]
"""Looks at one operator. If it matches, it gives the tensor that replaces the operator's result,
as a lowering does, or it edits through the rewriter."""

_MOST_POOLED_BYTES = 1024


class Rewriter(OpBuilder):
    """Use it in a `with` block: the blocks' operator lists are brought up to date at its end.

    New operators go before the one given to `at`, and take its origin. They may use any tensor of
    that block, since the block is sorted at the end. Operators that an edit leaves unused go too.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__([])
        self.graph, self.uses, self.block = graph, Uses(graph), graph.main
        self.edits = 0
        self._anchor: Operator | None = None
        self._inserted: dict[Operator | Block, list[Operator]] = {}  # before it; at a block's end
        self._fresh: set[Operator] = set()  # since the last call of `at`
        self._maybe_dead: list[Operator] = []
        self._touched: list[Operator] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if error is None:
            self.commit()

    # Queries

    def producer(self, tensor: Tensor, *kinds: str) -> Operator | None:
        """The operator that defines it, if that is of one of `kinds`, or none are given."""
        op = self.uses.producer.get(tensor)
        return op if op and (not kinds or op.kind in kinds) else None

    def users(self, tensor: Tensor) -> list[Operator]:
        return self.uses.operators_using(tensor)

    def is_output(self, tensor: Tensor) -> bool:
        return self.uses.is_output(tensor)

    def sole_user(self, tensor: Tensor, *kinds: str) -> Operator | None:
        """Its only user, if it is no output and that is of one of `kinds`, or none are given."""
        op = self.uses.sole_user(tensor)
        return op if op and (not kinds or op.kind in kinds) else None

    def is_live(self, op: Operator) -> bool:
        """Whether it is still in the graph."""
        return op in self.uses.block_of

    # New operators

    def at(self, place: Operator | Block) -> Self:
        """From now on, new operators go before this operator, or at the end of this block."""
        if isinstance(place, Operator):
            self._anchor, self.block = place, self.uses.block_of[place]
        else:
            self._anchor, self.block = None, place
        self.origin, self._fresh = place.origin, set()
        return self

    def insert(self, op: Operator) -> None:
        self._inserted.setdefault(self._anchor or self.block, []).append(op)
        self.uses.add(op, self.block)
        for block in (block for region in op.regions for block in region.blocks()):
            self.uses.add_block(block)
            self._touched += block.operators
        self._fresh.add(op)
        self._touched.append(op)
        self._maybe_dead.append(op)

    def constant_of(self, type: TensorType, data: Data) -> Tensor:
        """Small constants that are equal are made once."""
        if data.nbytes <= _MOST_POOLED_BYTES:
            return self._pooled(type, data.read())
        return super().constant_of(type, data)

    def pool_constants(self) -> None:
        """Lets the small constants that the graph has already serve again too."""
        self._add_to_pool(self.uses.producer, _MOST_POOLED_BYTES)

    def _pooled(self, type: TensorType, content: bytes) -> Tensor:
        """One that has been erased, or is in another block, cannot serve again."""
        known = self._pool.get((type, content))
        op = self.producer(known) if known else None
        if known and not (op and self.uses.block_of[op] is self.block):
            del self._pool[type, content]
        return super()._pooled(type, content)

    # Edits

    def replace(self, op: Operator, *results: Tensor) -> None:
        """Erases `op`. The users of its results get these, which hold the same values.

        A new tensor inherits the old one's name and quantization. An output keeps the latter.
        """
        quantization = self.graph.quantization
        for old, new in zip(op.outputs, results, strict=True):
            new.name = new.name or old.name
            if old in quantization and old.dtype is new.dtype:
                is_fixed = self.is_output(new) or self.producer(new) is None
                if new not in quantization or (self.is_output(old) and not is_fixed):
                    quantization[new] = quantization[old]
            self.replace_uses(old, new)
        self.erase(op)

    def bypass(self, op: Operator, tensor: Tensor) -> None:
        """Replaces `op` by a tensor with the same values, unless that would change the type."""
        if tensor.type == op.outputs[0].type:
            self.replace(op, tensor)

    def replace_reshaped(self, op: Operator, tensor: Tensor) -> None:
        """Replaces `op` by a tensor with the same elements, in any shape."""
        self.replace(op, self.reshape(tensor, op.outputs[0].sizes))

    def replace_uses(self, old: Tensor, new: Tensor) -> None:
        """But not in the operators made since `at`, so that `new` may be computed from `old`."""
        for user in [user for user in self.uses.users.get(old, ()) if user not in self._fresh]:
            if isinstance(user, Operator):
                user.inputs = [new if tensor is old else tensor for tensor in user.inputs]
                self._touched.append(user)
            else:
                user.outputs = [new if tensor is old else tensor for tensor in user.outputs]
            self.uses.unlink(user, [old])
            self.uses.link(user, [new])
        self._released([old])
        self.edits += 1

    def update(
        self, op: Operator, inputs: Sequence[Tensor] | None = None, **attributes: Any
    ) -> None:
        """Gives an operator other operands or attributes. Its results keep their types."""
        if inputs is not None:
            self.uses.unlink(op, old := op.inputs)
            op.inputs = list(inputs)
            self.uses.link(op, op.inputs)
            self._released(old)
        if attributes:
            op.attributes = {**op.attributes, **attributes}
            op.attributes = conformed(op)
        self._touched.append(op)
        self._touched += [user for tensor in op.outputs for user in self.users(tensor)]
        self.edits += 1

    def set_outputs(self, block: Block, outputs: Sequence[Tensor]) -> None:
        self.uses.unlink(block, old := block.outputs)
        block.outputs = list(outputs)
        self.uses.link(block, block.outputs)
        self._released(old)
        self.edits += 1

    def erase(self, op: Operator) -> None:
        """Nothing may use its results any more."""
        for block in [block for region in op.regions for block in self._update_lists(region)]:
            self.uses.unlink(block, block.outputs)
            self._released(block.outputs)
            for inner in block.operators:
                self.uses.remove(inner)
                self._released(inner.inputs)
        self.uses.remove(op)
        self._released(op.inputs)
        self.edits += 1

    def inline(self, region: Block, arguments: Sequence[Tensor]) -> list[Tensor]:
        """Inserts a copy of the region's operators, applied to `arguments`. Gives its outputs."""
        for block in self._update_lists(region):
            sort_operators(block)
        twins = dict(zip(region.inputs, arguments, strict=True))
        for op in region.operators:
            self.insert(op.clone(twins))
        return [twins.get(tensor, tensor) for tensor in region.outputs]

    def remove_dead(self) -> None:
        """Erases every operator that has no effect and whose results nothing needs."""
        self._maybe_dead += self.uses.block_of
        self.sweep()

    def _released(self, tensors: Iterable[Tensor]) -> None:
        """They lost a user. Their producer may be dead now, and a last user may now match."""
        for tensor in tensors:
            users = self.uses.users.get(tensor, ())
            if len(users) <= 1:
                self._touched += [user for user in users if isinstance(user, Operator)]
                if op := self.uses.producer.get(tensor):
                    (self._touched if users else self._maybe_dead).append(op)

    def sweep(self) -> None:
        """Erases what the edits so far have left unused."""
        used = self.uses.users.keys()
        while self._maybe_dead:
            op = self._maybe_dead.pop()
            # An operator with no results is there for what it checks or does.
            unused = op.outputs and used.isdisjoint(op.outputs)
            if unused and self.is_live(op) and not has_effects(op):
                self.erase(op)

    # Running patterns

    def apply(self, patterns: Mapping[str, Sequence[Callable[[Operator, Self], Any]]]) -> bool:
        """Tries each kind's patterns in order, and again near every edit. Says if any matched.

        Patterns must make progress: two that undo each other would never end.
        """
        blocks = self._update_lists()
        worklist = deque(op for block in blocks for op in block.operators if op.kind in patterns)
        listed, matched = set(worklist), False
        while worklist:
            listed.discard(op := worklist.popleft())
            for pattern in patterns[op.kind]:
                if not self.is_live(op):
                    break
                before, self._touched = self.edits, []
                if result := pattern(op, self.at(op)):
                    self.replace(op, result)
                changed = self.edits != before
                self.sweep()  # also what a pattern made before it gave up, which is no edit
                self.edits = self.edits if changed else before
                if changed:
                    matched = True
                    near = dict.fromkeys([*self._touched, op])
                    again = [o for o in near if o.kind in patterns and o not in listed]
                    listed.update(again)
                    worklist += again
                    break
        return matched

    def operators_of(self, block: Block) -> list[Operator]:
        """Those that the block has now. One may still stand after its user, until `commit`."""
        found: list[Operator] = []
        pending = [*block.operators, *self._inserted.pop(block, ())][::-1]
        while pending:
            if inserted := self._inserted.pop(pending[-1], None):
                pending += reversed(inserted)
            elif self.is_live(op := pending.pop()):
                found.append(op)
        block.operators = found
        return found

    def _update_lists(self, outermost: Block | None = None) -> list[Block]:
        blocks = [outermost or self.graph.main]
        for block in blocks:
            blocks += [region for op in self.operators_of(block) for region in op.regions]
        return blocks

    def commit(self) -> None:
        """Makes the graph show all edits so far. Call `at` before making more operators."""
        self.sweep()
        if self.edits or self._inserted:
            for block in self._update_lists():
                sort_operators(block)
        self._anchor, self._touched = None, []


def only_where(condition: Callable[[Operator], object], pattern: Pattern) -> Pattern:
    return lambda op, rewriter: pattern(op, rewriter) if condition(op) else None
