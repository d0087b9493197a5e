"""ONNX models to fuzz with, and mutations of their fields, which still parse."""

import zlib
from pathlib import Path

import numpy as np
import onnx
import onnx_operator_tests
from fuzzing_mutations import FLOATS, mutate_bytes, other_integer, other_values
from google.protobuf.message import Message
from onnx_models import BRANCH, CLASSIFIER, LOOP, model
from onnx_nodes import GENERATORS, Draw
from running import floats

FUNCTION = """
(float[2,3] x) => (float[2,3] y) { y = local.Twice <slope = 0.5> (x) }
<domain: "local", opset_import: ["": 19]>
Twice <slope> (a) => (c) { b = LeakyRelu <alpha: float = @slope> (a) c = Add(b, b) }"""

SEQUENCE = """
(float[4,3] x) => (float[5,3] y) <int64 first = {0}> {
  rows = SplitToSequence(x)
  row = SequenceAt(rows, first)
  more = SequenceInsert(rows, row)
  y = ConcatFromSequence <axis = 0> (more)
}"""

SCAN = """
(float[3] start, float[4,3] x) => (float[3] y, float[4,3] rows) {
  y, rows = Scan(start, x) <num_scan_inputs = 1,
    body = step (float[3] a, float[3] b) => (float[3] c, float[3] d) { c = Add(a, b) d = Neg(c) }>
}"""

SUM = "(float[2,3] x) => (float[2,3] y) { y = Add %s (x, w) }"


def _classifier(is_external):
    weights = {"filters": floats(4, 3, 3, 3), "matrix": floats(144, 5)}
    parsed = model(CLASSIFIER.replace("batch", "1"), **weights)
    if is_external:
        Path("weights.bin").unlink(missing_ok=True)
        how = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 100}
        onnx.save(parsed, "external.onnx", **how)
    return parsed


def _sparse():
    parsed = model(SUM % "")
    values = onnx.numpy_helper.from_array(floats(2), "w")
    indices = onnx.helper.make_tensor("", onnx.TensorProto.INT64, [2], [1, 4])
    parsed.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [2, 3]))
    return parsed


def _with_constant_inputs(case):
    parsed = onnx.ModelProto.FromString(case.model.SerializeToString())
    for value, array in zip(parsed.graph.input, case.data_sets[0][0], strict=True):
        parsed.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), value.name))
    return parsed.SerializeToString()


def seeds():
    """It leaves a file of external weights in the current folder."""
    whole = [_classifier(is_external=False), _classifier(is_external=True), _sparse()]
    whole += map(model, [BRANCH, LOOP % 3, FUNCTION, SEQUENCE, SCAN])
    whole.append(model(SUM % "<broadcast = 1>", 6, w=floats(3)))
    yield from 15 * [parsed.SerializeToString() for parsed in whole]
    for seed in range(6):
        for op_type, generate in GENERATORS.items():
            d = Draw([zlib.crc32(op_type.encode()), seed])
            yield generate(op_type, d).model(lambda d=d: not d.int(0, 2))[0]
    for case in onnx_operator_tests.cases(every=True):
        yield onnx_operator_tests.as_exported(case)[0]
        yield _with_constant_inputs(case)


def _fields(message):
    """Each that is set, at any depth, with the message that has it."""
    for field, value in message.ListFields():
        yield message, field.name
        for inner in _as_list(value) if field.message_type else ():
            yield from _fields(inner)


def _is_single(value):
    return isinstance(value, int | float | str | bytes | Message)


def _as_list(value):
    return [value] if _is_single(value) else list(value)


def _other_scalar(value, alike, dice):
    if isinstance(value, int):
        return max(min(other_integer(value, dice), 2**63 - 1), -(2**63))
    if isinstance(value, float):
        return dice.choice(FLOATS)
    odd = ["", "0", "-1", "9" * 30, "../x", "é\0"] if isinstance(value, str) else [b"", b"\xff"]
    return dice.choice([*dice.choices(alike, k=8), *odd])


def _mutate_field(message, name, alike, dice):
    """`alike` has the values of fields with that name."""
    value, choice = getattr(message, name), dice.random()
    if choice < 0.05:
        message.ClearField(name)
    elif name == "raw_data":
        array = other_values(onnx.numpy_helper.to_array(message), dice)
        message.raw_data = onnx.numpy_helper.from_array(array).raw_data
    elif isinstance(value, Message):
        value.ParseFromString(dice.choice(alike).SerializeToString())
    elif _is_single(value):
        setattr(message, name, _other_scalar(value, alike, dice))
    elif choice < 0.15:
        del value[dice.randrange(len(value))]
    elif choice < 0.25 or isinstance(value[0], Message):
        value.append(dice.choice(alike))
    else:
        at = dice.randrange(len(value))
        new = _other_scalar(value[at], alike, dice)
        for index in [at] if choice < 0.8 else range(len(value)):
            value[index] = new


def _resize(parsed, dice):
    """One size changes wherever the inputs have it, so that they still fit each other."""
    dims = [dim for value in parsed.graph.input for dim in value.type.tensor_type.shape.dim]
    old, new = dice.choice([dim.dim_value for dim in dims] or [0]), dice.choice(_SIZES)
    for dim in dims:
        dim.dim_value = new if dim.dim_value == old else dim.dim_value


_SIZES = 0, 1, 1000, 30_000, 10**6, 1 << 24, 1 << 25, 10**9, 2**31 - 1
_LIKELIER = {"dim_value", "i", "ints", "f", "floats", "raw_data", "int64_data"}


def mutate(content, other, dice):
    if dice.random() < 0.15:
        return mutate_bytes(content, other, dice)
    parsed, foreign = map(onnx.ModelProto.FromString, (content, other))
    if is_resized := dice.random() < 0.15:
        _resize(parsed, dice)
    for _ in range(dice.choice([1, 1, 2, 3]) - is_resized):
        fields = list(_fields(parsed)) or [(parsed, "ir_version")]
        weights = [5 if name in _LIKELIER else 1 for _, name in fields]
        ((message, name),) = dice.choices(fields, weights)
        holders = [each for each, at in [*fields, *_fields(foreign)] if at == name]
        values = [getattr(each, name) for each in holders if type(each) is type(message)]
        try:
            _mutate_field(message, name, [x for value in values for x in _as_list(value)], dice)
        except (ValueError, TypeError, KeyError, MemoryError):
            continue  # the field cannot hold that, or an earlier mutation has broken the tensor
    return parsed.SerializeToString()
