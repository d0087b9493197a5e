"""`--report`: one page, with no script and no other file, of error, cycles and memory by layer."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from html import escape
from typing import NamedTuple

from .board_summary import (
    check_text,
    memory_lines,
    sides_and_tensors,
    target_text,
    tensor_text,
    time_text,
)
from .budget import size_text
from .deployment import Deployment
from .layer_costs import LayerCost, layer_costs
from .templates import template

_WIDTH, _HEIGHT, _WIDEST_BAR = 1000, 100, 60
_MOST_DB = 60  # a longer bar would only flatten the others
_MOST_NAMED = 3


class _Measure(NamedTuple):
    key: str  # its class in the style sheet
    title: str
    value: Callable[[LayerCost], float | None]
    text: Callable[[float], str]
    worst: str  # the word for the layers to look at
    absent: str
    lower_is_worse: bool = False


_MEASURES = (
    _Measure(
        "error",
        "Error: signal-to-noise ratio after each layer",
        lambda layer: layer.decibels,
        lambda decibels: f"{decibels:.1f} dB" if decibels < math.inf else "exact",
        "Lowest",
        "Nothing was quantized, so no layer has an error.",
        lower_is_worse=True,
    ),
    _Measure("cycles", "Cycles", lambda layer: layer.cycles, "{:,}".format, "Slowest", "None."),
    _Measure(
        "memory",
        "Memory: SRAM in use during each layer",
        lambda layer: layer.sram,
        lambda nbytes: size_text(int(nbytes)),
        "Fullest",
        "It uses no SRAM.",
    ),
)


def report_text(deployment: Deployment) -> str:
    order, build, _ = deployment
    graph = order.imported.graph
    layers = layer_costs(graph, build.compilation, order.ratios)
    figures = {
        "SRAM": size_text(build.sram),
        **({"DRAM": size_text(build.dram)} if build.dram else {}),
        "flash": size_text(build.flash),
        "cycles": f"{build.compilation.estimate.cycles:,}",
        "time": time_text(build),
    }
    tensors = [(side, p.name or "", tensor_text(p)) for side, p in sides_and_tensors(deployment)]
    facts = [order.quality, check_text(deployment), *list(memory_lines(deployment))[1:]]
    return template("report.html.in").substitute(
        model=escape(os.path.basename(graph.origins.file)),
        target=escape(target_text(deployment)),
        figures="".join(f"<div><b>{v}</b>{name}</div>" for name, v in figures.items()),
        facts=escape("\n".join(facts)),
        tensors="\n".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in tensors),
        plots="\n".join(_plot(measure, layers) for measure in _MEASURES),
        layers=_rows(layers),
    )


def _cell(text: str) -> str:
    return f"<td>{escape(text)}</td>"


def _values(measure: _Measure, layers: Sequence[LayerCost]) -> dict[int, float]:
    values = enumerate(map(measure.value, layers))
    return {index: value for index, value in values if value is not None}


def _top(measure: _Measure, values: dict[int, float]) -> float:
    return _MOST_DB if measure.lower_is_worse else max(values.values(), default=0)


def _share(value: float, top: float) -> float:
    return min(max(value / (top or 1), 0), 1)


def _plot(measure: _Measure, layers: Sequence[LayerCost]) -> str:
    values = _values(measure, layers)
    heading = f'<section class="{measure.key}"><h2>{measure.title}</h2>'
    if not values or not (top := _top(measure, values)):
        return f"{heading}<p>{measure.absent}</p></section>"
    step, bars = _WIDTH / len(layers), []
    width = min(0.8 * step, _WIDEST_BAR)
    for index, value in values.items():
        height, left = _HEIGHT * _share(value, top), (index + 0.5) * step - width / 2
        place = f'x="{left:.2f}" y="{_HEIGHT - height:.2f}" width="{width:.2f}"'
        title = f"<title>{escape(layers[index].name)}: {measure.text(value)}</title>"
        bars.append(f'<a href="#layer{index}"><rect {place} height="{height:.2f}"/>{title}</a>')
    worst = sorted(values, key=values.__getitem__, reverse=not measure.lower_is_worse)
    links = {i: f'<a href="#layer{i}">{escape(layers[i].name)}</a>' for i in worst[:_MOST_NAMED]}
    named = "".join(f"<li><b>{measure.text(values[i])}</b> {a}</li>" for i, a in links.items())
    box = f'viewBox="0 0 {_WIDTH} {_HEIGHT}" preserveAspectRatio="none"'
    return (
        f'{heading}<div class="plot"><div class="axis"><span>{measure.text(top)}</span>'
        f'<span>0</span></div><svg {box} role="img" aria-label="{measure.title}">\n'
        f'{"".join(bars)}</svg></div><div class="worst">{measure.worst}<ul>{named}</ul></div>'
        "</section>"
    )


def _rows(layers: Sequence[LayerCost]) -> str:
    tops = [_top(measure, _values(measure, layers)) for measure in _MEASURES]

    def bar(measure: _Measure, top: float, layer: LayerCost) -> str:
        if (value := measure.value(layer)) is None:
            return "<td></td>"
        style = f'style="--share:{_share(value, top):.1%}"'
        return f'<td class="bar {measure.key}" {style}>{measure.text(value)}</td>'

    rows = []
    for index, layer in enumerate(layers):
        bars = (bar(measure, top, layer) for measure, top in zip(_MEASURES, tops, strict=True))
        rows.append(f'<tr id="layer{index}">{_cell(layer.name)}{"".join(bars)}</tr>')
    return "\n".join(rows)
