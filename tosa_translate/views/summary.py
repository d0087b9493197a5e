"""What is in a model, without reading its weights."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ..ir.graph import Graph, Tensor
from ..ir.profiles import Needs
from ..ops.context import spell
from ..support.diagnostics import brief


def needs_text(needs: Needs) -> str:
    return (
        f"version: {needs.version}\nprofiles: {', '.join(needs.profiles)}\n"
        f"extensions: {', '.join(needs.extensions) or 'none'}\nlevel: {needs.level}\n"
    ) + "".join(f"no target has this graph: {reason}\n" for reason in needs.unsupported)


def _described(tensor: Tensor) -> dict[str, Any]:
    shape = None if tensor.shape is None else list(tensor.shape)
    return {"name": tensor.name, "type": tensor.dtype, "shape": shape}


def summarise(graph: Graph, needs: Needs, version: str) -> dict[str, Any]:
    """`version` is the input's own. docs/commands.md lists the keys."""
    from ..passes.verdicts import verdicts  # `--check` needs only `needs_text`

    constants = [t for op in graph.walk() for t in op.outputs] + list(graph.variables.values())
    weights: Counter[str] = Counter()
    for tensor in constants:
        if tensor.data:
            weights[tensor.dtype] += tensor.data.nbytes + (
                tensor.scale_data.nbytes if tensor.scale_data else 0
            )
    operators = Counter(op.kind.upper() for op in graph.walk())
    return {
        "version": version,
        "inputs": list(map(_described, graph.inputs)),
        "outputs": list(map(_described, graph.outputs)),
        "variables": [_described(t) | {"symbol": s} for s, t in graph.variables.items()],
        "regions": [block.name for block in graph.main.blocks()],
        "operators": dict(sorted(operators.items(), key=lambda item: (-item[1], item[0]))),
        "weight_bytes": dict(weights.most_common()),
        "needs": needs._asdict(),
        "consumers": {
            name: {"takes": reason is None, "reason": reason}
            for name, reason in verdicts(graph, needs).items()
        },
    }


def summary_text(summary: Mapping[str, Any]) -> str:
    lines = [f"version: {summary['version']}"]
    for title in "inputs", "outputs", "variables":
        lines.append(f"{title}: {len(summary[title])}")
        for tensor in summary[title]:
            symbol = f" (@{brief(tensor['symbol'])})" if "symbol" in tensor else ""
            lines.append(
                f"  {brief(tensor['name'])}{symbol}: {tensor['type']} {spell(tensor['shape'])}"
            )
    lines.append(f"regions: {', '.join(map(brief, summary['regions']))}")
    for title in "operators", "weight_bytes":
        lines.append(f"{title.replace('_', ' ')}: {sum(summary[title].values())}")
        lines += [f"  {name}: {count}" for name, count in summary[title].items()]
    lines += [
        "needs:",
        *(f"  {line}" for line in needs_text(Needs(**summary["needs"])).splitlines()),
    ]
    verdicts = summary["consumers"]
    takers = [name for name, verdict in verdicts.items() if verdict["takes"]]
    lines.append(f"consumers that take it as it is: {', '.join(takers) or 'none'}")
    lines += [f"  not {name}: {v['reason']}" for name, v in verdicts.items() if not v["takes"]]
    return "\n".join(lines) + "\n"
