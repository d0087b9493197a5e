"""What each consumer takes, gets wrong and prefers, as data and patterns."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .consumer import Consumer
    from .preferences import Preferences

# The module and the name of each table. One is imported only when it is asked for.
_TABLES = {
    "ethos-u55": ("vela.npus", "U55"),
    "ethos-u65": ("vela.npus", "U65"),
    "ethos-u85": ("vela.npus", "U85"),
    "vulkan": ("vulkan", "VULKAN"),
    "reference-model": ("reference_model", "REFERENCE_MODEL"),
}

CONSUMERS = tuple(_TABLES)

NPU_SIZES = {
    "ethos-u55": (32, 64, 128, 256),
    "ethos-u65": (256, 512),
    "ethos-u85": (128, 256, 512, 1024, 2048),
}
"""The numbers of MACs that each family of NPUs comes in."""

ACCELERATORS = {f"{family}-{macs}": family for family in NPU_SIZES for macs in NPU_SIZES[family]}
"""Vela's names. As a consumer, each stands for its family."""


def is_npu(name: str | None) -> bool:
    return name in NPU_SIZES or name in ACCELERATORS


def consumer_named(name: str) -> Consumer:
    module, table = _TABLES[ACCELERATORS.get(name, name)]
    consumer: Consumer = getattr(import_module(f".{module}", __name__), table)
    return consumer


def preferences_of(name: str | None) -> Preferences:
    """A file for no consumer in particular may go to Vela, which is the hardest to please."""
    from .vela.habits import ETHOS_U

    return consumer_named(name).preferences if name else ETHOS_U
