"""Reads the small JSON files that go with a model."""

from __future__ import annotations

import json
from typing import Any

from ..support.diagnostics import Place, brief, failure
from ..support.source import Source


def read_json_object(path: str) -> dict[str, Any]:
    try:
        fields = json.loads(Source.open(path).content[:])
    except json.JSONDecodeError as error:
        place = Place(path, error.lineno, error.colno)
        help = "correct it here; JSON has no comments, and no comma before a bracket"
        raise failure(place, f"this is not JSON: {error.msg}", help) from None
    except (ValueError, RecursionError) as error:
        raise failure(Place(path), f"this is not JSON: {brief(error)}") from None
    if not isinstance(fields, dict):
        raise failure(Place(path), "expected a JSON object", "check that it is the right file")
    return fields
