"""Writes a compiled model as C, with a header, for firmware that has only the core driver.

Users' text goes only into string literals. The file's name gives the prefix of all identifiers.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

import numpy as np

from ..ethos_u.compiled import FAST_SCRATCH, SCRATCH, CompiledModel, Placement
from ..ir.packing import Array, numpy_dtype
from ..support.diagnostics import Place, failure
from .deployment import Deployment
from .stores import Store, stores_of
from .templates import template

_BYTES_PER_LINE = 16


def header_path(path: str) -> str:
    """Refuses a name that no `#include` can hold."""
    stem = os.path.splitext(os.path.basename(path))[0]
    if re.search(r"""["'\\]|\?\?""", stem) or not stem.isprintable():
        help = "choose one without quotes, backslashes, ?? or control characters"
        raise failure(Place(path), "C cannot include a header of this name", help)
    return os.path.splitext(path)[0] + ".h"


def header_text(deployment: Deployment, path: str) -> str:
    return template("model.h.in").substitute(_declared(deployment, path))


def source_text(deployment: Deployment, path: str) -> str:
    graph, model = deployment.order.imported.graph, deployment.build.model
    fields, stores = _declared(deployment, path), stores_of(graph)
    (inputs, outputs), test = deployment.own_tensors, deployment.runs[0]
    return template("model.c.in").substitute(
        fields,
        header=os.path.basename(header_path(path)),
        commands=_bytes(model.payload),
        weights=_bytes(model.constants),
        inputs=_descriptions(fields["NAME"], inputs, {store.input for store in stores}),
        outputs=_descriptions(fields["NAME"], outputs, {store.output for store in stores}),
        initial_values=_arrays("initial", [store.initial_bytes for store in stores]),
        stores=_stores(model, stores),
        test_inputs=_blocks("test_input", [*zip(inputs, test.inputs, strict=False)]),
        test_outputs=_blocks("test_output", [*zip(model.outputs, test.outputs, strict=True)]),
    )


def _declared(deployment: Deployment, path: str) -> dict[str, str]:
    """What the header has."""
    order, (compilation, model, arena, *_) = deployment.order, deployment.build
    prefix, estimate = _prefix(os.path.splitext(os.path.basename(path))[0]), compilation.estimate
    inputs, outputs = deployment.own_tensors
    return {
        "name": prefix,
        "NAME": prefix.upper(),
        "accelerator": _literal(order.vela.accelerator),
        "system_config": _literal(estimate.system_config),
        "memory_mode": _literal(estimate.memory_mode),
        "scratch_memory": _literal(estimate.scratch_memory),
        "constants_memory": _literal(estimate.constants_memory),
        "commands_size": f"{len(model.payload)}u",
        "weights_size": f"{len(model.constants)}u",
        "scratch_size": f"{model.region_sizes[SCRATCH]}u",
        "fast_scratch_size": f"{model.region_sizes[FAST_SCRATCH]}u",
        "state_size": f"{arena - model.region_sizes[SCRATCH]}u",
        "input_count": f"{len(inputs)}u",
        "output_count": f"{len(outputs)}u",
        "macros": _macros(prefix.upper(), inputs, outputs),
    }


def _prefix(stem: str) -> str:
    word = re.sub(r"[^a-z0-9]+", "_", stem.lower()).strip("_")
    is_free = word[:1].isalpha() and not word.startswith("ethosu")  # which is the driver's
    return word if is_free else f"model_{word}".rstrip("_")


def _literal(text: str) -> str:
    """Octal escapes end after three digits. A question mark could start a trigraph."""
    content = text.encode(errors="surrogateescape")
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % ord(match[0]), content)
    return f'"{escaped.decode()}"'


def _bytes(content: bytes) -> str:
    starts = range(0, len(content), _BYTES_PER_LINE)
    lines = (content[start : start + _BYTES_PER_LINE].hex(",") for start in starts)
    return "    0x" + ",\n    0x".join(line.replace(",", ",0x") for line in lines)


def _scale(placement: Placement) -> tuple[str, int]:
    """0 stands for no scale, as in TFLite."""
    scale, zero_point, _ = placement.quantization or (0.0, 0, False)
    return np.format_float_scientific(np.float32(scale), trim="0") + "f", zero_point


def _type_name(placement: Placement) -> str:
    return numpy_dtype(placement.type.dtype).name


def _macros(prefix: str, inputs: Sequence[Placement], outputs: Sequence[Placement]) -> str:
    lines = []
    for side, placements in ("INPUT", inputs), ("OUTPUT", outputs):
        for index, each in enumerate(placements):
            scale, zero_point = _scale(each)
            values = {
                "NAME": _literal(each.name or ""),
                "TYPE": _type_name(each).replace("bool", "uint8") + "_t",
                "COUNT": f"{each.type.size}u",
                "SIZE": f"{each.nbytes}u",
                "OFFSET": f"{each.offset}u",
                "SCALE": scale,
                "ZERO_POINT": f"({zero_point})",
            }
            lines += ["", *(f"#define {prefix}_{side}_{index}_{k} {v}" for k, v in values.items())]
    return "\n".join(lines)


def _descriptions(prefix: str, placements: Sequence[Placement], fed_back: set[int]) -> str:
    rows = []
    for index, each in enumerate(placements):
        shape = each.type.shape or ()
        fields = (
            _literal(each.name or ""),
            f"{prefix}_{_type_name(each).upper()}",
            len(shape),
            f"{{{', '.join(map(str, shape or (0,)))}}}",
            each.nbytes,
            each.offset,
            *_scale(each),
            int(index in fed_back),
        )
        rows.append(f"    {{{', '.join(map(str, fields))}}},\n")
    return "".join(rows)


def _arrays(name: str, contents: Sequence[bytes]) -> str:
    return "".join(
        f"static const uint8_t {name}_{index}[] = {{\n{_bytes(content)}\n}};\n"
        for index, content in enumerate(contents)
    )


def _stores(model: CompiledModel, stores: Sequence[Store]) -> str:
    rows = []
    for index, store in enumerate(stores):
        offsets = model.inputs[store.input].offset, model.outputs[store.output].offset
        fields = f"initial_{index}", f"sizeof initial_{index}", store.initial.nbytes, *offsets
        rows.append(f"    {{{', '.join(map(str, fields))}}},\n")
    return "".join(rows)


def _blocks(name: str, pairs: Sequence[tuple[Placement, Array]]) -> str:
    """Each array, and then their list, which ends with an empty entry."""
    rows = [
        f"    {{{name}_{index}, {placement.nbytes}, {placement.offset}}},\n"
        for index, (placement, _) in enumerate(pairs)
    ]
    listed = f"static const struct block {name}s[] = {{\n{''.join(rows)}    {{NULL, 0, 0}}\n}};"
    return _arrays(name, [array.tobytes() for _, array in pairs]) + listed
