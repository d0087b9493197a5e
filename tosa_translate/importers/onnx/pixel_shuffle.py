"""PyTorch's pixel shuffle, whose axes the lowering puts in the wrong order."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx

from ...ir.names import Names
from .known_faults import attributes_of
from .static_sizes import fixed_shape


def expand_pixel_shuffles(graph: Any) -> bool:
    """Puts ONNX's definition in place of each `DepthToSpace` of mode CRD. Says whether it did."""
    values = (*graph.input, *graph.value_info, *graph.output, *graph.initializer)
    shapes = {value.name: fixed_shape(value.type) for value in (*graph.input, *graph.value_info)}
    names, count = Names(), len(graph.node)
    for value in values:
        names.claim(value.name)
    for index in reversed(range(count)):
        node = graph.node[index]
        given = attributes_of(node) if node.op_type == "DepthToSpace" else {}
        if given.get("mode") != b"CRD" or not (shape := shapes.get(node.input[0])):
            continue
        (n, c, h, w), block, name = shape, given["blocksize"], node.name
        split, moved, *sizes = (names.claim(f"{name}_part") for _ in range(4))
        depth = c // block**2
        targets = [n, depth, block, block, h, w], [n, depth, h * block, w * block]
        arrays = (np.array(target, np.int64) for target in targets)
        graph.initializer.extend(map(onnx.numpy_helper.from_array, arrays, sizes))
        make = onnx.helper.make_node
        steps = (
            make("Reshape", [node.input[0], sizes[0]], [split], split),
            make("Transpose", [split], [moved], moved, perm=[0, 1, 4, 2, 5, 3]),
            make("Reshape", [moved, sizes[1]], node.output, name),
        )
        del graph.node[index]
        for step in reversed(steps):
            graph.node.insert(index, step)
    return len(graph.node) > count
