"""Writes small .tflite files."""

from dataclasses import dataclass, field

import flatbuffers
import numpy as np

from tosa_translate.formats.tflite import tflite_schema as schema

_UNIONS = {name: number for number, (name, _) in schema.OPTIONS.items()}
_SLOTS = {"b": "Int8", "B": "Uint8", "i": "Int32", "I": "Uint32", "Q": "Uint64", "f": "Float32"}


@dataclass(eq=False)
class Tensor:
    """`type` is numpy's, or the schema's name for one."""

    type: object = "float32"
    shape: tuple = ()
    scale: object = None
    zero_point: object = 0
    name: str = None
    data: object = None  # an array, or bytes
    axis: int = 0
    signature: tuple = None
    is_variable: bool = False
    sparsity: dict = None  # the fields of the schema's table

    def __post_init__(self):
        self.type = self.type if isinstance(self.type, str) else np.dtype(self.type).name


def constant(values, dtype=None, *parameters, **fields):
    """Python's integers are int32, and its floats float32."""
    array = np.asarray(values)
    if dtype or not isinstance(values, np.ndarray | np.generic):
        array = array.astype(dtype or {"i": np.int32, "f": np.float32}.get(array.dtype.kind, bool))
    return Tensor(array.dtype, array.shape, *parameters, data=array, **fields)


@dataclass
class Operator:
    """`options` are a table's name and its fields, a custom operator's bytes, or raw fields."""

    name: str
    inputs: list
    outputs: list
    options: object = None


@dataclass
class Subgraph:
    inputs: list = field(default_factory=list)
    outputs: list = field(default_factory=list)
    operators: list = field(default_factory=list)

    def add(self, name, inputs, result=None, table=None, **options):
        """Gives the result, or the list of them."""
        outputs = result if isinstance(result, list) else [result] if result else []
        self.operators.append(Operator(name, inputs, outputs, table and (table, options)))
        return result

    def tensors(self):
        used = [t for op in self.operators for t in (*op.inputs, *op.outputs)]
        return list(dict.fromkeys(filter(None, [*self.inputs, *used, *self.outputs])))


def model(*subgraphs, signatures=(), metadata=()):
    """Each signature is a key, a subgraph's index, and the names of its inputs and outputs."""
    buffers, codes = [{}], {}

    def buffer(data):
        if data is None:
            return 0
        content = data if isinstance(data, bytes) else data.tobytes()
        buffers.append({0: np.frombuffer(content, np.uint8)})
        return len(buffers) - 1

    def subgraph(graph):
        tensors = graph.tensors()

        def indices(listed):
            return np.array([tensors.index(t) if t else -1 for t in listed], np.int32)

        operators = [
            {
                0: ("I", codes.setdefault(op.name, len(codes))),
                1: indices(op.inputs),
                2: indices(op.outputs),
                **_options(op.options),
            }
            for op in graph.operators
        ]
        tables = [_tensor(t, f"t{i}", buffer(t.data)) for i, t in enumerate(tensors)]
        return {0: tables, 1: indices(graph.inputs), 2: indices(graph.outputs), 3: operators}

    def signature(key, index, *names):
        graph = subgraphs[index]
        sides = [
            [{0: name, 1: ("I", graph.tensors().index(t))} for name, t in zip(*side, strict=True)]
            for side in zip(names, (graph.inputs, graph.outputs), strict=True)
        ]
        return {0: sides[0], 1: sides[1], 2: key, 4: ("I", index)}

    root = {0: ("I", 3), 2: list(map(subgraph, subgraphs))}
    root[6] = [{0: name, 1: ("I", buffer(data))} for name, data in dict(metadata).items()]
    root |= {1: list(map(_code, codes)), 4: buffers, 7: [signature(*each) for each in signatures]}
    return packed(root)


def packed(root):
    builder = flatbuffers.Builder()
    builder.Finish(_written(builder, root), schema.IDENTIFIER)
    return bytes(builder.Output())


def _code(name):
    number = schema.BUILTINS.index(name if name in schema.BUILTINS else "CUSTOM")
    custom = None if name in schema.BUILTINS else name
    return {0: ("b", min(number, 127)), 1: custom, 3: ("i", number)}


def _tensor(t, name, buffer):
    fields = {0: np.array(t.shape, np.int32), 1: ("b", schema.TYPES.index(t.type))}
    fields |= {2: ("I", buffer), 3: name if t.name is None else t.name, 6: t.sparsity}
    fields |= {5: ("B", t.is_variable), 7: t.signature and np.array(t.signature, np.int32)}
    if t.scale is not None:
        scales = np.atleast_1d(t.scale).astype(np.float32)
        zero_points = np.resize(t.zero_point, scales.shape).astype(np.int64)
        fields[4] = {2: scales, 3: zero_points, 6: ("i", t.axis)}
    return fields


def _options(options):
    if isinstance(options, dict):
        return options
    if not isinstance(options, tuple):
        return {5: options and np.frombuffer(options, np.uint8)}
    number, fields = _UNIONS[options[0]], {}
    declared = {each.name: each for each in schema.option_fields(number)}
    for name, value in options[1].items():
        position, _, type, _ = declared[name]
        fields[position] = np.array(value, np.int32) if type == "list" else value
        if type not in ("list", "text"):
            fields[position] = type, value
    if number > schema.SECOND_UNION:
        return {11: ("B", number - schema.SECOND_UNION), 12: fields}
    return {3: ("B", number), 4: fields}


def _written(builder, value):
    """A dict is a table, a list a vector of tables, and a pair a number with its type."""
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        builder.Prep(16, value.nbytes)
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        offsets = [_written(builder, each) for each in value]
        builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            builder.PrependUOffsetTRelative(offset)
        return builder.EndVector()
    given = {position: each for position, each in value.items() if each is not None}
    offsets = {at: _written(builder, v) for at, v in given.items() if not isinstance(v, tuple)}
    builder.StartObject(max(given, default=0) + 1)
    for position, each in given.items():
        if position in offsets:
            builder.PrependUOffsetTRelativeSlot(position, offsets[position], 0)
        else:
            number = float(each[1]) if each[0] == "f" else int(each[1])
            getattr(builder, f"Prepend{_SLOTS[each[0]]}Slot")(position, number, None)
    return builder.EndObject()
