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


def consumer_named(name: str) -> Consumer:
    module, table = _TABLES[name]
    consumer: Consumer = getattr(import_module(f".{module}", __name__), table)
    return consumer


def preferences_of(name: str | None) -> Preferences:
    """A file for no consumer in particular may go to Vela, which is the hardest to please."""
    from .vela.habits import ETHOS_U

    return consumer_named(name).preferences if name else ETHOS_U
