"""What the parser has read of an operation so far. All of it is text."""

from typing import NamedTuple


class Argument(NamedTuple):
    name: bytes
    type: bytes


class Pending:
    def __init__(self, name: bytes, results: list[tuple[bytes, int]], offset: int) -> None:
        """Each of `results` is a name, and how many values it stands for."""
        self.name, self.results, self.offset = name, results, offset
        self.operands: list[bytes] = []
        self.attributes: list[bytes] = []
        # A type is empty where the text leaves it out.
        self.operand_types: list[bytes] = []
        self.result_types: list[bytes] = []
        self.line = -1  # of the generic text, once it has one
        self.region_count = 0
        self.operands_end = -1  # in the source, if the syntax is the common one
