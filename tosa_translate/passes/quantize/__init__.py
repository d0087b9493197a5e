"""`--quantize`: from a float graph to an integer one.

canonical     rewrites the float graph into fewer kinds of layer
partition     divides it into `layers`
calibration   runs it on the samples: `ranges` of the tensors, `patches` of the convolutions
survey        checks the samples themselves
equalization  magnifies weak channels
scales        gives each tensor an `encoding`, from the model's quantize operators or a range
lowering      lets each layer write integer operators to the `emitter`, and round its `weights`
accuracy      compares the two graphs
ends          puts the float inputs and outputs back
"""

from __future__ import annotations

import numpy as np

from ...ir.dtypes import I8, I16, DType
from ...ir.graph import Graph, Operator, Tensor, TensorType
from ...ir.uses import Uses
from ...ops.table import OPS
from ...support.data import Data
from ..consumers import consumer_named
from ..consumers.control_flow import remove_control_flow
from ..edit import tensors
from ..finish import separate_outputs
from ..infer import input_shape_advice
from ..optimize import optimize_graph
from ..rewriter import Rewriter
from ..translation import Translation
from .accuracy import report_accuracy
from .calibration import calibrate, random_trial
from .canonical import canonicalize
from .ends import add_float_ends
from .equalization import equalize
from .layers.base import is_float
from .layers.convolution import Convolution
from .lowering import lower
from .partition import partition
from .scales import Scales

_ACTIVATIONS = {"int8": I8, "int16": I16}


def quantize(job: Translation) -> None:
    graph, report = job.graph, job.report
    defined = tensors(graph.main.blocks())
    if not any(map(is_float, defined)):
        report.remark("the graph has no floats, so there is nothing to quantize")
        return
    if not all(tensor.type.is_static for tensor in defined):
        message = "a graph with dynamic sizes cannot be quantized"
        report.error(
            graph.main.origin, message, input_shape_advice(job) or "give them in the model"
        )
        return
    with np.errstate(all="ignore"):  # infinities are expected, and NaN is reported
        _quantize(job)


def _quantize(job: Translation) -> None:
    graph, dtype = job.graph, _ACTIVATIONS[job.options.quantize or ""]
    _inline_regions(graph)
    steps = canonicalize(graph, job.report)
    layers = partition(job)
    job.report.stop_on_errors()
    scales, calibration = Scales(graph, layers, dtype, _matmul_type(job, dtype)), None
    if job.options.calibration is not None:
        calibration = calibrate(job, layers, scales, set(steps))
        scales.extremes = calibration.extremes
        scales.gains = equalize(scales) if dtype is I8 else {}
    integers, values = lower(job, layers, scales, steps)
    rounded_again = any(isinstance(each, Convolution) and not each.keeps_weights for each in layers)
    if calibration or rounded_again or job.options.min_snr is not None:
        trial = calibration.trial if calibration else random_trial(graph, integers)
        report_accuracy(job, integers, trial, values, scales)
    else:
        job.report.remark("quantized with the model's own scales", only_on_terminal=True)

    if not job.options.integer_io:
        add_float_ends(integers, graph.inputs, graph.outputs)
    graph.main, graph.quantization = integers.main, integers.quantization
    separate_outputs(graph)


def _inline_regions(graph: Graph) -> None:
    """Each trip of a loop then has scales of its own."""
    if any(map(is_float, tensors(graph.main.blocks()[1:]))):
        with Rewriter(graph) as rewriter:
            remove_control_flow(rewriter)
        optimize_graph(graph, fast_math=True)


def _matmul_type(job: Translation, dtype: DType) -> DType:
    """The type of `matmul`'s operands: i8 for a consumer that takes no wider ones."""
    if not job.options.consumer:
        return dtype
    matrix = Tensor(TensorType(dtype, (1, 1, 1)))
    zero = Tensor(TensorType(dtype, (1,)), Data.of(bytes(dtype.width)))
    probe = Operator(OPS["matmul"], [matrix, matrix, zero, zero], [Tensor(matrix.type)])
    return I8 if consumer_named(job.options.consumer).refusal(probe, Uses(Graph())) else dtype
