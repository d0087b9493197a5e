"""Finds the entries of a source that belong to each input or output."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from ...support.diagnostics import Place, Refusal, TranslationError, brief, failure
from ..arrays import member_name
from ..ports import STATE_HELP, Port, check_dtype
from .columns import adapted, stacking_of
from .sources import Entry, Source, natural_order

_MOST_LISTED = 8

_NUMBER = r"[-_ \d]*"
_EXPECTED = re.compile(rf"(?i)((golden_)?out(put)?s?|golden|ref(erence)?|\w*expected\w*){_NUMBER}")
_LABELS = re.compile(rf"(?i)(\w*_)?labels?{_NUMBER}")

Keys = list[str]
"""Of the entries for one port. Several hold its samples in turn."""


class Match(NamedTuple):
    keys: list[Keys]  # for each input
    is_by_name: bool  # each has a name that the model gave it


def says_expected(key: str) -> bool:
    return bool(_EXPECTED.fullmatch(key))


def says_labels(key: str) -> bool:
    return bool(_LABELS.fullmatch(key))


def entries_under(keys: Keys, source: Source) -> list[Entry]:
    return [entry for key in keys for entry in source.entries[key]]


def named_keys(ports: Sequence[Port], keys: Collection[str]) -> list[str | None]:
    """The model's own names win over positions.

    Own names may look like positions. Those count as positions only beside one that is no name.
    """
    positions = {port.key for port in ports}
    own = {name for port in ports for name in port.names}
    has_positions = not (positions - own).isdisjoint(keys)
    free = {key.casefold(): key for key in keys} | {key: key for key in keys}
    found: list[str | None] = []
    for port in ports:
        names = [name for name in port.names if not (has_positions and name in positions)]
        names += [*map(member_name, names), *map(str.casefold, names)]
        names += [port.key] if has_positions or port.key not in own else []
        candidates = (free[name] for name in names if name in free)
        found.append(next((key for key in candidates if key not in found), None))
    return found


def match_inputs(source: Source, ports: Sequence[Port], outputs: Sequence[Port]) -> Match:
    """By name, by position, or else by being the one that fits."""
    if source.is_in_order:
        return Match([[key] for key in source.entries], is_by_name=False)
    own = {name for port in ports for name in port.names}
    of_outputs = {name for port in outputs for name in port.names} - own
    keys = [key for key in source.entries if key not in of_outputs]
    named = named_keys(ports, keys)
    is_by_name = all(key and key != port.key for key, port in zip(named, ports, strict=True))
    others = [key for key in keys if key in named or not (says_expected(key) or says_labels(key))]
    if len(ports) == 1 and not source.has_own_keys:
        return Match([others or list(source.entries)], is_by_name)
    others = [key for key in others if key not in named]
    found = {port: [key] for port, key in zip(ports, named, strict=True) if key}
    for surplus in others:
        if re.fullmatch(r"in\d+", surplus) and surplus not in {port.key for port in ports}:
            message = f"there is an array '{brief(surplus)}', and {inputs_text(ports)}"
            raise failure(Place(source.file), message, "check that it is the right file")
    if free := [port for port in ports if port not in found]:
        if "arr_0" in others and not found:
            found = _unnamed_arrays(source, ports, outputs)
        else:
            found |= _by_fit(source, free, others, ports)
    for port in ports:
        if port not in found:
            raise _no_array(source, port, outputs if len(ports) > 1 else ())
    return Match([found[port] for port in ports], is_by_name)


def _by_fit(
    source: Source, free: Sequence[Port], keys: Keys, ports: Sequence[Port]
) -> dict[Port, Keys]:
    groups = series(keys)
    if len(ports) == len(groups) == 1:  # if it does not fit, reading it says why
        return {ports[0]: groups[0]}
    return assign(source, free, groups, lambda keys, port: _fits(source, keys[0], port))


def series(keys: Iterable[str]) -> list[Keys]:
    """Keys that differ only in their numbers go together."""
    groups: dict[str, Keys] = {}
    for key in natural_order(keys):
        groups.setdefault(re.sub(r"[0-9]+", "0", key), []).append(key)
    return list(groups.values())


def assign(
    source: Source, ports: Sequence[Port], groups: list[Keys], fits: Callable[[Keys, Port], bool]
) -> dict[Port, Keys]:
    """To each port the one series that fits it. Or one series has a key for each, in order."""
    in_order = [
        keys
        for keys in groups
        if len(keys) == len(ports) > 1
        and all(fits([key], port) for key, port in zip(keys, ports, strict=True))
    ]
    if len(in_order) == 1:
        return {port: [key] for port, key in zip(ports, in_order[0], strict=True)}
    found: dict[Port, Keys] = {}
    for port in ports:
        fitting = [keys for keys in groups if fits(keys, port)]
        if len(fitting) > 1:
            message = f"{listed_keys(keys[0] for keys in fitting)} all fit {port}"
            raise failure(Place(source.file), message, f"choose one: {_naming(port, source)}")
        if twin := next((other for other in found if [found[other]] == fitting), None):
            message = f"'{brief(fitting[0][0])}' fits both {twin} and {port}"
            help = f"for the first, {_naming(twin, source)}"
            raise failure(Place(source.file), message, help)
        if fitting:
            found[port] = fitting[0]
    return found


def _unnamed_arrays(
    source: Source, ports: Sequence[Port], outputs: Sequence[Port]
) -> dict[Port, Keys]:
    """`numpy.savez` calls them arr_0, arr_1, ...: the inputs and then the outputs, or samples."""
    keys = natural_order(key for key in source.entries if re.fullmatch(r"arr_[0-9]+", key))
    tail = keys[len(ports) :]
    beside_outputs = zip(tail, outputs, strict=False)
    are_outputs = len(tail) <= len(outputs) and all(_fits(source, *each) for each in beside_outputs)
    are_inputs = [any(_fits(source, key, port) for port in ports) for key in tail[:_MOST_LISTED]]
    place = Place(source.file)
    if len(ports) == 1 and any(are_inputs) and not are_outputs:
        return {ports[0]: keys}
    if len(ports) == 1 and tail and all(are_inputs):
        message = f"'{tail[0]}' may be another sample, or an expected output"
        help = "say which: np.savez(f, in0=np.stack(samples)), or np.savez(f, in0=x, out0=y)"
        raise failure(place, message, help)
    if any(are_inputs) and not are_outputs:
        message = f"it has {len(keys)} arrays without names, and {inputs_text(ports)}"
        help = "stack each input's samples: np.savez(f, in0=np.stack(first), in1=np.stack(second))"
        raise failure(place, message, help)
    return {port: [key] for port, key in zip(ports, keys, strict=False)}


def _fits(source: Source, key: str, port: Port) -> bool:
    try:
        array = adapted(source.entries[key][0](port), port)
        check_dtype(array.dtype, port)
    except (TranslationError, Refusal):
        return False
    return stacking_of(array.shape, port) is not None


def _no_array(source: Source, port: Port, outputs: Sequence[Port]) -> TranslationError:
    message = f"there is no array for input {port}, which is {port.type_text}"
    help = f"{_naming(port, source)}; there is {listed_keys(source.entries)}"
    if any(output.tensor.type == port.tensor.type for output in outputs):
        help += f"; {STATE_HELP}"
    return failure(Place(source.file), message, help)


def _naming(port: Port, source: Source) -> str:
    if not source.has_own_keys:
        return f"give it as {port.key}=PATH"
    return "call it " + " or ".join(f"'{brief(key)}'" for key in (port.key, *port.names[:1]))


def inputs_text(ports: Sequence[Port]) -> str:
    if not ports:
        return "the model has no inputs"
    return f"the model takes {len(ports)}: {listed(f'{p} {p.type_text}' for p in ports)}"


def listed(items: Iterable[object]) -> str:
    shown = [brief(item) for item in itertools.islice(items, _MOST_LISTED + 1)]
    return ", ".join(shown[:_MOST_LISTED] + ["..."] * (len(shown) > _MOST_LISTED)) or "nothing"


def listed_keys(keys: Iterable[str]) -> str:
    return listed(f"'{brief(key, 100)}'" for key in keys)
