"""The bytes of a constant. They know their length, and are read only when asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

Buffer = bytes | bytearray | memoryview

CHUNK = 3 << 17
"""Bytes handled at a time. It fits a cache, and holds whole elements of every type."""


class Data:
    """Packed as in a file. `chunks()` may be called any number of times."""

    __slots__ = ("chunks", "nbytes", "pattern")

    def __init__(
        self, nbytes: int, chunks: Callable[[], Iterable[Buffer]], pattern: bytes | None = None
    ) -> None:
        self.nbytes = nbytes
        self.chunks = chunks
        self.pattern = pattern  # what a splat repeats

    @staticmethod
    def of(content: Buffer) -> Data:
        return _Small(content) if len(content) <= CHUNK else InMemory(content)

    @staticmethod
    def splat(pattern: bytes, nbytes: int, last: bytes = b"") -> Data:
        """`pattern` over and over. `last` stands in for the end, where that is a partial byte."""

        def chunks() -> Iterator[Buffer]:
            full, rest = divmod(nbytes - len(last), CHUNK)
            run = pattern * (min(nbytes, CHUNK) // len(pattern) + 1)
            yield from (memoryview(run)[:CHUNK] for _ in range(full))
            yield run[:rest] + last

        return Data(nbytes, chunks, pattern)

    def __deepcopy__(self, memo: object) -> Data:
        return self  # nothing changes it

    def __reduce__(self) -> tuple[Callable[..., Data], tuple[object, ...]]:
        """A pickle holds the bytes themselves, and does not depend on the input file."""
        if self.pattern is None or self.nbytes <= CHUNK:
            return Data.of, (self.read(),)
        *_, last = filter(len, self.chunks())
        return Data.splat, (self.pattern, self.nbytes, bytes(last[-1:]))

    def read(self) -> bytes:
        return b"".join(self.chunks())

    def digest(self) -> bytes:
        import hashlib  # which a plain translation does not need

        state = hashlib.sha256()
        for chunk in self.chunks():
            state.update(chunk)
        return state.digest()

    def pieces(self, size: int = CHUNK) -> Iterator[Buffer]:
        """The same bytes in pieces of exactly `size`, but for the last."""
        held = bytearray()
        for chunk in self.chunks():
            if not held and len(chunk) == size:
                yield chunk
                continue
            held += chunk
            while len(held) >= size:
                yield held[:size]
                del held[:size]
        if held:
            yield held

    def map(self, convert: Callable[[Buffer], Buffer], nbytes: int) -> Data:
        """Each piece through `convert`, and the whole cut to `nbytes`. Nothing is read yet."""

        def chunks() -> Iterator[Buffer]:
            left = nbytes
            for piece in self.pieces():
                converted = convert(piece)[:left]
                left -= len(converted)
                yield converted

        return Data(nbytes, chunks)


class InMemory(Data):
    """Several chunks in one buffer, which a reader may use without a copy."""

    __slots__ = ("view",)

    def __init__(self, content: Buffer) -> None:
        self.view = view = memoryview(content)
        starts = range(0, len(view), CHUNK)
        super().__init__(len(view), lambda: (view[start : start + CHUNK] for start in starts))


class _Small(Data):
    """One chunk in memory. Long graphs have many, and a closure for each would cost more."""

    __slots__ = ("_content",)

    def __init__(self, content: Buffer) -> None:
        self.nbytes, self.pattern, self._content = len(content), None, content

    def chunks(self) -> Iterable[Buffer]:
        return (self._content,)

    def read(self) -> bytes:
        return bytes(self._content)
