"""Decompresses weights: the standard format by Vela's decoder, and the U85's fast format here.

Vela's decoder ends its process on a damaged stream, so it gets a process of its own.
"""

from __future__ import annotations

import atexit
import contextlib
import importlib.util
import os
import subprocess
import sys
import threading

import numpy as np

from ..ir.packing import Array
from ..support.diagnostics import Refusal
from .compiled import COMPILE_AGAIN

_FAST_HEADER = 32
_ADJUSTMENT_BYTE = 13

# Each message is its length in 8 bytes, and then its content. The first answer is empty.
_SERVER = """
import array, os, sys
answers = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
sys.path[:] = sys.argv[1:]
from ethosu.mlw_codec import decode
answer = b""
while True:
    answers.write(len(answer).to_bytes(8, "little") + answer)
    answers.flush()
    if not (length := sys.stdin.buffer.read(8)):
        break
    stream = bytearray(sys.stdin.buffer.read(int.from_bytes(length, "little")))
    answer = array.array("h", decode(stream)).tobytes()
"""


class _Decoder:
    """It starts when it is first needed, and again after a stream has ended it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._servers: dict[int, subprocess.Popen[bytes]] = {}  # a fork starts its own
        atexit.register(self._stop)

    def decode(self, stream: bytes) -> bytes:
        with self._lock:
            try:
                return self._exchange(stream)
            except BaseException:
                self._stop()
                raise

    def _exchange(self, stream: bytes) -> bytes:
        server = self._servers.get(os.getpid()) or self._start()
        assert server.stdin
        with contextlib.suppress(BrokenPipeError):
            server.stdin.write(len(stream).to_bytes(8, "little") + stream)
            server.stdin.flush()
        if (answer := _answer(server)) is None:
            raise Refusal("its weights are damaged: Vela's decoder stops on them", COMPILE_AGAIN)
        return answer

    def _start(self) -> subprocess.Popen[bytes]:
        missing = Refusal(
            "decoding its weights needs Vela, which is not installed or does not load",
            "install tosa-translate with the extra [ethos-u]; Vela has wheels up to Python 3.13",
        )
        if not importlib.util.find_spec("ethosu"):
            raise missing
        server = self._servers[os.getpid()] = subprocess.Popen(
            [sys.executable, "-I", "-c", _SERVER, *filter(None, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        if _answer(server) is None:
            raise missing
        return server

    def _stop(self) -> None:
        if server := self._servers.pop(os.getpid(), None):
            with contextlib.suppress(BrokenPipeError), server:
                server.kill()


def _answer(server: subprocess.Popen[bytes]) -> bytes | None:
    """None if the process has ended."""
    assert server.stdout
    header = server.stdout.read(8)
    length = int.from_bytes(header, "little")
    answer = server.stdout.read(length)
    return answer if len(header) + len(answer) == 8 + length else None


_DECODER = _Decoder()


def decode_standard(stream: bytes) -> Array:
    return np.frombuffer(_DECODER.decode(stream), np.int16)


def decode_fast(stream: bytes) -> Array:
    """Bytes, or indices of 2 or 4 bits into a palette. Padding at the end gives weights too."""
    if len(stream) < _FAST_HEADER:
        raise Refusal("its weights are truncated", COMPILE_AGAIN)
    content = np.frombuffer(stream, np.uint8)
    header, body = content[:_FAST_HEADER], content[_FAST_HEADER:]
    if header[0] & 1:
        adjustment = int(header.view(np.int8)[_ADJUSTMENT_BYTE])
        return body.view(np.int8).astype(np.int16) - adjustment
    entries = np.unpackbits(header[_ADJUSTMENT_BYTE + 1 :], bitorder="little").reshape(16, 9)
    magnitudes = entries[:, 1:] @ (1 << np.arange(8))
    palette = np.where(entries[:, 0], -magnitudes, magnitudes).astype(np.int16)
    bits = 2 if header[0] & 2 else 4
    indices = body[:, None] >> np.arange(0, 8, bits, dtype=np.uint8) & (1 << bits) - 1
    weights: Array = palette[indices.reshape(-1)]
    return weights
