"""`--integer-io`: leaves it to the application to quantize inputs and dequantize outputs."""

from __future__ import annotations

from ..ir.graph import Operator, Tensor
from ..support.diagnostics import brief
from .float_ends import Conversion, dequantized_outputs, quantized_inputs
from .rewriter import Rewriter
from .translation import Translation


def remove_float_ends(job: Translation) -> None:
    """Records the scales of the new ends in `graph.quantization`."""
    graph = job.graph
    with Rewriter(graph) as rewriter:
        rewriter.remove_dead()
        rewriter.apply({"reshape": [_reshape_scalar]})
        rewriter.commit()
        inputs = quantized_inputs(graph, rewriter.uses)
        graph.main.inputs = [
            _integer_input(tensor, inputs[tensor], rewriter) if tensor in inputs else tensor
            for tensor in graph.inputs
        ]
        outputs = dequantized_outputs(graph, rewriter.uses)
        integers = {real: _integer_output(each, rewriter) for real, each in outputs.items()}
        rewriter.set_outputs(graph.main, [integers.get(t, t) for t in graph.outputs])
    _report_floats(job)


def _reshape_scalar(op: Operator, rewriter: Rewriter) -> None:
    """reshape(a float constant of one element) = a constant, as a scale must be to be recognised"""
    scalar, result = op.inputs[0], op.outputs[0]
    if scalar.data and scalar.dtype.floating and result.type.is_static and result.type.size == 1:
        rewriter.replace(op, rewriter.constant_of(result.type, scalar.data))


def _integer_input(real: Tensor, conversions: list[Conversion], rewriter: Rewriter) -> Tensor:
    first = conversions[0].chain
    port = Tensor(real.type._replace(dtype=first.integer.dtype), name=real.name)
    rewriter.graph.quantization[port] = first.quantization
    for conversion in conversions:
        rewriter.at(cast := rewriter.uses.producer[conversion.chain.integer])
        value = _rearranged(port, conversion, rewriter)
        if conversion.chain.bounds != port.dtype.range:
            low, high = conversion.chain.bounds
            value = rewriter.create("clamp", [value], min_val=low, max_val=high)
        rewriter.replace(cast, value)
    return port


def _integer_output(conversion: Conversion, rewriter: Rewriter) -> Tensor:
    known = rewriter.graph.quantization
    rewriter.at(rewriter.uses.producer[conversion.chain.real])
    port = _rearranged(conversion.chain.integer, conversion, rewriter)
    if known.get(port, conversion.chain.quantization) != conversion.chain.quantization:
        port = rewriter.create("identity", [port])  # one tensor has one scale
    known[port] = conversion.chain.quantization
    return port


def _rearranged(value: Tensor, conversion: Conversion, rewriter: Rewriter) -> Tensor:
    for op in conversion.rearrangements:
        result = Tensor(op.outputs[0].type._replace(dtype=value.dtype))
        rewriter.insert(
            Operator(op.kind, [value, *op.inputs[1:]], [result], op.attributes, op.origin)
        )
        value = result
    return value


def _report_floats(job: Translation) -> None:
    """A model may have a float end among its integer ones. With none, the flag has failed."""
    graph = job.graph
    ends = [("input", tensor) for tensor in graph.inputs]
    ends += [("output", tensor) for tensor in graph.outputs]
    floats = [(side, tensor) for side, tensor in ends if tensor.dtype.category == "float"]
    if floats and not any(tensor.dtype in ("i8", "i16") for _, tensor in ends):
        message = "--integer-io finds no quantize or dequantize operators at this graph's ends"
        help = "--quantize int8 with --calibration quantizes a float model"
        job.report.error(graph.main.origin, message, help)
        return
    for side, tensor in floats:
        reason = "is not just quantized" if side == "input" else "is no dequantized tensor"
        message = f"the {side} '{brief(tensor.name)}' stays {tensor.dtype}, since it {reason}"
        help = f"--{side}s cuts the graph at an integer tensor; --summary=operators lists them"
        job.report.warning(graph.main.origin, message, help)
