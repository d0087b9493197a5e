"""Splits a command stream into operations, each with the registers that are set before it."""

from __future__ import annotations

import struct
from collections.abc import Iterable
from typing import NamedTuple

from ..support.diagnostics import Refusal
from ..targets import NPU_SIZES
from . import commands
from .compiled import COMPILE_AGAIN

_FAMILIES = {0: "ethos-u55", 1: "ethos-u65", 2: "ethos-u85"}
_CONFIGURATION_TAG, _COMMANDS_TAG, _PADDING_TAG = 1, 2, 5
_HAS_SEPARATE_IO = 2


class Npu(NamedTuple):
    family: str
    macs: int
    shram_kib: int  # of all cores; the U85 has none

    @property
    def is_u85(self) -> bool:
        return self.family == "ethos-u85"

    @property
    def cores(self) -> int:
        """Each has a weight stream of its own."""
        return min(max(self.macs // 256, 1), 4)

    def __str__(self) -> str:
        return f"{self.family}-{self.macs}"


class Header(NamedTuple):
    npu: Npu
    start: int  # of the commands in the payload
    length: int
    has_separate_io: bool = False


class Operation(NamedTuple):
    name: str
    parameter: int
    offset: int  # in bytes, from the first command
    registers: dict[str, int]  # those that were set since the operation before


Command = tuple[str, int]
"""An operation with its parameter, or a register with its value."""


class Program(NamedTuple):
    npu: Npu
    operations: list[Operation]
    index_at: dict[int, int]  # the operation that starts at an offset, with its registers


def read_header(payload: bytes) -> Header:
    readers = {b"COP1": _first_header, b"COP2": _second_header}
    if payload[:4] not in readers:
        raise Refusal("the command stream starts with neither COP1 nor COP2", COMPILE_AGAIN)
    try:
        header = readers[payload[:4]](payload)
    except struct.error:
        raise Refusal("the command stream is truncated in its header", COMPILE_AGAIN) from None
    if (left := len(payload) - header.start) < header.length:
        message = f"the command stream is truncated at byte {max(left, 0)} of {header.length}"
        raise Refusal(message, COMPILE_AGAIN)
    return header


def _first_header(payload: bytes) -> Header:
    npu, offset = None, 4
    while True:
        tag, high, low = struct.unpack_from("<BBH", payload, offset)
        if tag == _COMMANDS_TAG and npu:
            return Header(npu, offset + 4, 4 * (high << 16 | low))
        if tag == _CONFIGURATION_TAG:
            npu = _npu(*struct.unpack_from("<I", payload, offset + 4))
            offset += 12
        elif tag == _PADDING_TAG:
            offset += 4
        else:
            message = f"the command stream's header has the unexpected tag {tag} at byte {offset}"
            raise Refusal(message, COMPILE_AGAIN)


def _second_header(payload: bytes) -> Header:
    entry_length, metadata_length = struct.unpack_from("<II", payload, 20)
    configuration, _, features = struct.unpack_from("<III", payload, 40)
    start, length = 28 + metadata_length, entry_length - 4 - metadata_length
    return Header(_npu(configuration), start, length, bool(features & _HAS_SEPARATE_IO))


def _npu(configuration: int) -> Npu:
    family = _FAMILIES.get(configuration >> 28, "")
    macs = 1 << (configuration & 0xF)
    if macs not in NPU_SIZES.get(family, ()):
        message = f"the command stream is for an unknown NPU (configuration {configuration:#010x})"
        raise Refusal(message, "compile the model for an Ethos-U55, U65 or U85")
    return Npu(family, macs, configuration >> 8 & 0xFF)


def encoded(given: Iterable[Command], npu: Npu) -> bytes:
    tables = commands.of_u85() if npu.is_u85 else commands.of_u55()
    codes = {name: code for table in tables for code, name in table.items()}
    words: list[int] = []
    for name, value in given:
        if (code := codes[name]) & commands.LONG:
            words += code | (value >> 32) << 16, value & 0xFFFFFFFF
        else:
            words.append(code | value << 16)
    return struct.pack(f"<{len(words)}I", *words)


def with_commands(payload: bytes, stream: bytes) -> bytes:
    """A payload of the format COP1, with other commands."""
    words, start = len(stream) // 4, _first_header(payload).start
    return (
        payload[: start - 4] + struct.pack("<BBH", _COMMANDS_TAG, *divmod(words, 1 << 16)) + stream
    )


def read_program(payload: bytes) -> Program:
    npu, start, length, _ = read_header(payload)
    words = struct.unpack_from(f"<{max(length, 0) // 4}I", payload, start)
    operation_names, register_names = commands.of_u85() if npu.is_u85 else commands.of_u55()
    operations: list[Operation] = []
    index_at = {0: 0}
    registers: dict[str, int] = {}
    position = 0
    while position < len(words):
        offset, code, value = 4 * position, words[position] & 0xFFFF, words[position] >> 16
        if code not in operation_names and code not in register_names:
            message = f"the command {code:#06x} at byte {offset} of the command stream is unknown"
            raise Refusal(f"{message} to the {npu}", COMPILE_AGAIN)
        position += 2 if code & commands.LONG else 1
        if position > len(words):
            break
        if code & commands.LONG:
            value = value << 32 | words[position - 1]
        if code in register_names:
            registers[register_names[code]] = value
        else:
            operations.append(Operation(operation_names[code], value, offset, registers))
            index_at[4 * position] = len(operations)
            registers = {}
    if not operations or operations[-1].name != "STOP":
        message = f"the command stream is truncated: it ends at byte {4 * len(words)} with no STOP"
        raise Refusal(message, COMPILE_AGAIN)
    return Program(npu, operations, index_at)
