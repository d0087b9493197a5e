"""Producers and users of tensors. The graph holds no such links, so they are built on demand."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

from .graph import Block, Graph, Operator, Tensor
from .ordering import topological_order


def producers(graph: Graph) -> dict[Tensor, Operator]:
    """The operator that defines each tensor. A block's inputs have none."""
    return {tensor: op for op in graph.walk() for tensor in op.outputs}


def sigmoid_outputs(graph: Graph) -> set[Tensor]:
    """Their values are measured against 1, however near 0 a detector rightly keeps them."""
    producer, found = producers(graph), set()
    for output in graph.outputs:
        op = producer.get(output)
        while op and op.kind.traits.moves_data:
            op = producer.get(op.inputs[0])
        if op and op.kind == "sigmoid":
            found.add(output)
    return found


def nested_operators(op: Operator) -> Iterator[Operator]:
    """Those inside its regions, at any depth."""
    return (inner for region in op.regions for b in region.blocks() for inner in b.operators)


def variables_named(operators: Iterable[Operator], *kinds: str) -> list[str]:
    """The symbols in the operators of these kinds, among the given ones or inside them."""
    inside = (inner for op in operators for inner in (op, *nested_operators(op)))
    return list(dict.fromkeys(op.attributes["name"] for op in inside if op.kind in kinds))


def is_pure(op: Operator) -> bool:
    """Whether its results follow from its operands alone, and it does nothing else."""
    return op.kind.traits.pure and (
        not op.regions or all(inner.kind.traits.pure for inner in nested_operators(op))
    )


def has_effects(op: Operator) -> bool:
    """Whether it must run even if nothing uses its results."""
    return op.kind.traits.has_effects or (
        bool(op.regions) and any(inner.kind.traits.has_effects for inner in nested_operators(op))
    )


def used_tensors(op: Operator) -> list[Tensor]:
    """Its operands, and all that its regions use, which may come from outside them."""
    if not op.regions:
        return op.inputs
    blocks = [block for region in op.regions for block in region.blocks()]
    inner = [tensor for block in blocks for user in block.operators for tensor in user.inputs]
    return op.inputs + inner + [tensor for block in blocks for tensor in block.outputs]


def repeated_outputs(inputs: Iterable[Hashable], outputs: Iterable[Hashable]) -> list[int]:
    """The positions of outputs that are inputs or earlier outputs. A file needs a copy there."""
    taken, found = set(inputs), []
    for index, output in enumerate(outputs):
        if output in taken:
            found.append(index)
        taken.add(output)
    return found


def sort_operators(block: Block) -> None:
    """Moves each producer ahead of its users. Impure operators keep their order.

    Raises `ordering.CycleError` if there is no such order.
    """
    operators, producer = block.operators, {t: op for op in block.operators for t in op.outputs}
    defined: set[Tensor] = set()
    for op in operators:
        if any(tensor in producer and tensor not in defined for tensor in used_tensors(op)):
            break
        defined.update(op.outputs)
    else:
        return
    impure = [op for op in operators if not is_pure(op)]
    previous = dict(zip(impure[1:], impure, strict=False))

    def dependencies(op: Operator) -> list[Operator]:
        needed = [producer[tensor] for tensor in used_tensors(op) if tensor in producer]
        return [previous[op], *needed] if op in previous else needed

    block.operators = topological_order(operators, dependencies)


class Uses:
    """The use lists of a graph. Whoever edits the graph keeps them true by `add` and `remove`."""

    def __init__(self, graph: Graph) -> None:
        self.producer: dict[Tensor, Operator] = {}
        self.users: dict[Tensor, dict[Operator | Block, None]] = {}  # a block uses its outputs
        self.block_of: dict[Operator, Block] = {}
        for block in graph.main.blocks():
            self.add_block(block)

    def add_block(self, block: Block) -> None:
        """With its operators, but not what is inside their regions."""
        for op in block.operators:
            self.add(op, block)
        self.link(block, block.outputs)

    def add(self, op: Operator, block: Block) -> None:
        self.block_of[op] = block
        for tensor in op.outputs:
            self.producer[tensor] = op
        self.link(op, op.inputs)

    def remove(self, op: Operator) -> None:
        del self.block_of[op]
        for tensor in op.outputs:
            if self.producer.get(tensor) is op:
                del self.producer[tensor]
        self.unlink(op, op.inputs)

    def link(self, user: Operator | Block, tensors: list[Tensor]) -> None:
        users = self.users
        for tensor in tensors:
            if tensor in users:
                users[tensor][user] = None
            else:
                users[tensor] = {user: None}

    def unlink(self, user: Operator | Block, tensors: list[Tensor]) -> None:
        for tensor in tensors:
            users = self.users.get(tensor)
            if users is not None:
                users.pop(user, None)
                if not users:
                    del self.users[tensor]

    def operators_using(self, tensor: Tensor) -> list[Operator]:
        return [user for user in self.users.get(tensor, ()) if isinstance(user, Operator)]

    def sole_user(self, tensor: Tensor) -> Operator | None:
        """None for an output."""
        users = self.users.get(tensor, ())
        user = next(iter(users)) if len(users) == 1 else None
        return user if isinstance(user, Operator) else None

    def is_output(self, tensor: Tensor) -> bool:
        """Of the graph, or of a region."""
        return any(isinstance(user, Block) for user in self.users.get(tensor, ()))
