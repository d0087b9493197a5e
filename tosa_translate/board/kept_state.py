"""Makes a command stream carry the model's variables, so that an application sees none of them.

For Vela, each variable is an input and an output, whose places it also uses for other tensors. So
each gets a place of its own behind those. The NPU's DMA copies from there before Vela's commands,
and back after them.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..ethos_u.compiled import SCRATCH, CompiledModel, Placement
from ..ethos_u.stream import Command, encoded, read_header, read_program, with_commands
from ..ir.dtypes import I8
from ..ir.graph import Quantization, State, TensorType
from .placing import aligned

_STOP_BYTES = 4


def why_not_kept(model: CompiledModel, state: Sequence[State]) -> str | None:
    if any(_initial_byte(each) is None for each in state):
        return "TFLite Micro can only fill a variable with one byte, and they start otherwise"
    if any(operation.name == "BRANCH" for operation in read_program(model.payload).operations):
        return "the commands have a branch, and cannot be moved"
    return None


def _initial_byte(state: State) -> int | None:
    content = np.unique(np.frombuffer(state.initial.numpy().tobytes(), np.int8))
    return int(content[0]) if len(content) == 1 else None


def with_state_kept(model: CompiledModel, state: Sequence[State]) -> CompiledModel:
    """TFLite Micro fills a variable of int8 with its zero point, so each is declared as bytes."""
    count, end = len(state), model.region_sizes[SCRATCH]
    variables: list[Placement] = []
    before: list[Command] = []
    after: list[Command] = [("KERNEL_WAIT", 0), ("DMA_WAIT", 0)]
    for each, old, new in zip(state, model.inputs[-count:], model.outputs[-count:], strict=True):
        start = Quantization(1.0, _initial_byte(each) or 0)
        variables.append(Placement(TensorType(I8, (old.nbytes,)), SCRATCH, end, each.name, start))
        before += _copy(end, old.offset, old.nbytes)
        after += _copy(new.offset, end, old.nbytes)
        end += aligned(old.nbytes)
    npu, first, length, _ = read_header(model.payload)
    own = model.payload[first : first + length]
    parts = encoded(before, npu), own[:-_STOP_BYTES], encoded(after, npu), own[-_STOP_BYTES:]
    return model._replace(
        payload=with_commands(model.payload, b"".join(parts)),
        region_sizes={**model.region_sizes, SCRATCH: end},
        inputs=model.inputs[:-count],
        outputs=model.outputs[:-count],
        variables=variables,
    )


def _copy(source: int, target: int, nbytes: int) -> list[Command]:
    """In the way in which Vela copies weights. Each tensor's place is padded to the alignment."""
    return [
        ("DMA0_SRC_REGION", SCRATCH),
        ("DMA0_SRC", source),
        ("DMA0_DST_REGION", SCRATCH),
        ("DMA0_DST", target),
        ("DMA0_LEN", aligned(nbytes)),
        ("DMA_START", 0),
        ("DMA_WAIT", 0),
    ]
