"""The user's .ini file, written again so that both of Vela's readers take it alike.

Vela documents the format of Python's `configparser`. But its compiler has a reader of its own,
which stops at a `#` comment or a `:`, and passes over a key in another letter case.
"""

from __future__ import annotations

import configparser
import os
from pathlib import Path

from ..formats.arrays import reading
from ..support.diagnostics import Place, brief, failure
from ..support.protection import note_input

_MEMORIES = {name.lower(): name for name in ("Sram", "Dram", "OnChipFlash", "OffChipFlash")}


class _Parser(configparser.RawConfigParser):
    def optionxform(self, optionstr: str) -> str:
        first, underscore, rest = optionstr.lower().partition("_")
        return _MEMORIES.get(first, first) + underscore + rest


def config_for_vela(path: str, folder: Path) -> str:
    """A name that is no file may be one of Vela's own, such as Arm/vela.ini."""
    if not os.path.isfile(path):
        return path
    note_input(path)
    with reading(path, "it", "save it as UTF-8"):
        text = Path(path).read_text("utf-8-sig")
    parser = _Parser(inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string(text, os.path.basename(path))
    except configparser.Error as error:
        message = f"this is no .ini file for Vela: {brief(' '.join(error.message.split()), 300)}"
        help = "give each [section] once, and below it each key=value once"
        raise failure(Place(path), message, help) from None
    copy = folder / f"{Path(path).stem}.ini"
    with open(copy, "w", encoding="utf-8") as out:
        parser.write(out, space_around_delimiters=False)
    return str(copy)
