"""TOSA 1.0 has no unsigned types. The bits stay; operators that care about the sign are told."""

from __future__ import annotations

from ...build.walk import Edit, Expansion, expand, set_attributes
from ...ir.dtypes import I32, SIGNED_OF, DType
from ...ir.graph import Graph, Operator, Tensor, TensorType
from ...ops.table import OPS, REINTERPRET
from ...support.diagnostics import Refusal, Report


def _signed(dtype: DType) -> DType:
    return SIGNED_OF.get(dtype, dtype)


def _rescale(op: Operator, edit: Edit) -> None:
    for flag, tensor in (("input_unsigned", op.inputs[0]), ("output_unsigned", op.outputs[0])):
        if tensor.dtype in SIGNED_OF:
            set_attributes(op, **{flag: True})


def _cast(op: Operator, edit: Edit) -> None:
    source, target = op.inputs[0].dtype, op.outputs[0].dtype
    if source.floating and target in SIGNED_OF:
        raise _no_unsigned(target)
    if _signed(source) is _signed(target):
        op.kind = REINTERPRET
    elif source in SIGNED_OF and (target.floating or target.bits > source.bits):
        _widen(op, edit)


def _widen(op: Operator, edit: Edit) -> None:
    """TOSA 1.0 extends the sign, which a mask undoes. The draft's flag is for what is too wide."""
    source, shape = op.inputs[0].type
    set_attributes(op, input_unsigned=source.bits >= I32.bits or shape is None)
    if op.attributes["input_unsigned"]:
        return
    wide = TensorType(I32, shape)
    extended = edit.create("cast", *op.inputs, result=wide, input_unsigned=False)
    mask = edit.scalar(source.range[1], extended)
    op.inputs = [edit.create("bitwise_and", extended, mask, result=wide)]
    if _signed(op.outputs[0].dtype) is I32:
        op.kind = REINTERPRET


def _shift_the_order(op: Operator, edit: Edit) -> None:
    """With the top bit flipped, signed numbers are in the order that the unsigned ones were."""
    dtype = op.inputs[0].dtype
    if dtype not in SIGNED_OF or op.inputs[0].shape is None:
        _refuse(op, edit)
        return
    top = 1 << dtype.bits - 1

    op.inputs = [
        edit.create("bitwise_xor", t, edit.scalar(top, t), result=t.type) if t.dtype is dtype else t
        for t in op.inputs
    ]
    if op.kind == "clamp":
        set_attributes(op, **{name: op.attributes[name] - top for name in ("min_val", "max_val")})
    if op.outputs[0].dtype is dtype and not op.kind.traits.gives_index:
        edit.after(op.outputs[0].type, "bitwise_xor", edit.scalar(top, op.inputs[0]))


def _wrap_around(op: Operator, edit: Edit) -> None:
    """TOSA leaves signed overflow unpredictable, and unsigned numbers cross that line at 2^31.

    So the top bits are set to values that cannot overflow, and put right afterwards:
    a + b = ((a & ~top) + (b | top)) ^ ((a ^ ~b) & top)
    a - b = ((a & ~top) - (b & ~top)) ^ ((a ^ b) & top)
    """
    (a, b), result = op.inputs, op.outputs[0]
    dtype = result.dtype
    if dtype not in SIGNED_OF or dtype.bits < I32.bits or not a.dtype is b.dtype is dtype:
        return
    if None in (a.shape, b.shape, result.shape):
        message = f"of unranked {dtype}, TOSA leaves it undefined from 2^{dtype.bits - 1} on"
        raise Refusal(message, "give the tensors their rank in the model")
    top = 1 << dtype.bits - 1

    def masked(name: str, tensor: Tensor, mask: int) -> Tensor:
        return edit.create(name, tensor, edit.scalar(mask, tensor), result=tensor.type)

    is_sum = op.kind == "add"
    flipped = edit.create("bitwise_not", b, result=b.type) if is_sum else b
    differing = edit.create("bitwise_xor", a, flipped, result=result.type)
    correction = masked("bitwise_and", differing, top)
    op.inputs = [
        masked("bitwise_and", a, top - 1),
        masked("bitwise_or", b, top) if is_sum else masked("bitwise_and", b, top - 1),
    ]
    edit.after(result.type, "bitwise_xor", correction)


def _resize(op: Operator, edit: Edit) -> None:
    if op.attributes["mode"] != "NEAREST_NEIGHBOR":
        _refuse(op, edit)


def _no_unsigned(dtype: DType) -> Refusal:
    help = "rescale to a signed type before this operator, and back after it"
    return Refusal(f"TOSA would take {dtype} for signed here, and compute other numbers", help)


def _refuse(op: Operator, edit: Edit) -> None:
    for tensor in op.inputs + op.outputs:
        if tensor.dtype in SIGNED_OF:
            raise _no_unsigned(tensor.dtype)


def warn_of_unsigned_casts(graph: Graph, report: Report) -> None:
    """For the final graph: those that no pass could rewrite."""
    for op in graph.walk():
        if op.kind == "cast" and op.attributes["input_unsigned"]:
            message = "tosa.cast has the draft's input_unsigned, which released consumers ignore"
            help = "Vela 5.2 and reference models before 2026.11 would read the input as signed"
            report.warning(op.origin, message, help)


def make_signless(graph: Graph, report: Report) -> None:
    patterns: dict[str, Expansion] = {
        kind: _shift_the_order if kind.traits.compares else _refuse
        for kind in OPS.values()
        if not kind.traits.sign_blind
    }
    patterns |= {"rescale": _rescale, "cast": _cast, "resize": _resize}
    patterns |= {"add": _wrap_around, "sub": _wrap_around}
    expand(graph, report, {kind: [pattern] for kind, pattern in patterns.items()})
    for tensor in [*graph.main.tensors(), *graph.variables.values()]:
        if tensor.dtype in SIGNED_OF:
            tensor.type = TensorType(_signed(tensor.dtype), tensor.shape)
