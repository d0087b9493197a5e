"""`Simulator`: places the inputs in memory, steps through the stream, and fetches the outputs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..ir.dtypes import I8
from ..ir.packing import Array, numpy_dtype
from ..support.diagnostics import Place, Refusal, TranslationError, failure
from ..support.limits import MAX_SIMULATED_BYTES
from .compiled import CONSTANTS, FAST_SCRATCH, INPUTS, OUTPUTS, SCRATCH, CompiledModel, Placement
from .memory import Memory, Region
from .repeats import find_repeats, run_repeated
from .stream import Operation, read_program
from .u55 import U55
from .u85 import U85

_REGION_NAMES = {
    CONSTANTS: "the constants",
    SCRATCH: "the scratch memory",
    FAST_SCRATCH: "the fast scratch memory",
    INPUTS: "the inputs' memory",
    OUTPUTS: "the outputs' memory",
}
_BLAME = "the file is damaged, or Vela has compiled the model wrongly"


class Simulator:
    """Variables keep their values from run to run. `max_iterations` bounds each loop."""

    def __init__(self, model: CompiledModel, max_iterations: int | None = None) -> None:
        self.model, self.max_iterations = model, max_iterations
        try:
            self._program = read_program(model.payload)
            self._memory = _memory_of(model)
        except Refusal as refusal:
            raise self._error(refusal) from None
        self.npu = self._program.npu
        self._core = (U85 if self.npu.is_u85 else U55)(self.npu, self._memory)
        self._repeats = {} if self.npu.is_u85 else find_repeats(self._program.operations)
        self.reset()

    def reset(self) -> None:
        """As in TFLite Micro, an int8 variable starts at its zero point, and any other at 0."""
        self.state: list[Array] = []
        for variable in self.model.variables:
            known, (dtype, shape) = variable.quantization, variable.type
            start = known.zero_point if known and dtype is I8 else 0
            self.state.append(np.full(shape or (), start).astype(numpy_dtype(dtype)))

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        """The arrays have the types and the sizes of `model.inputs`. Raises `TranslationError`."""
        model = self.model
        for region in self._memory.values():
            if not region.is_constant:
                region.forget()
        try:
            for variable, values in zip(model.variables, self.state, strict=True):
                self._store("a variable", variable, values)
            for index, (placement, values) in enumerate(zip(model.inputs, inputs, strict=True)):
                self._store(f"input {index}", placement, values)
            self._execute()
            outputs = [self._fetch(f"output {i}", each) for i, each in enumerate(model.outputs)]
            self.state = [self._fetch("a variable", each) for each in model.variables]
        except Refusal as refusal:
            raise self._error(refusal) from None
        return outputs

    def _store(self, what: str, placement: Placement, values: Array) -> None:
        if placement.region is not None:
            flat = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
            self._memory[placement.region].write(what, placement.offset, flat, (1,))

    def _fetch(self, what: str, placement: Placement) -> Array:
        dtype, shape = placement.type
        region = self._memory[placement.region or CONSTANTS]
        content = region.read_flat(what, placement.offset, "u1", placement.nbytes)
        values = content != 0 if dtype.category == "bool" else content.view(numpy_dtype(dtype))
        return np.array(values).reshape(shape or ())

    def _execute(self) -> None:
        core, operations = self._core, self._program.operations
        core.begin()
        iterations = Counter[int]()  # by the branch that goes back
        index = 0
        while (operation := operations[index]).name != "STOP":
            core.registers.update(operation.registers)
            repeat = self._repeats.get(index)
            if repeat and run_repeated(core, operation.parameter, repeat):
                index += repeat.times
                continue
            try:
                if operation.name == "BRANCH":
                    index = self._branch(index, operation, iterations)
                    continue
                if execute := core.operations.get(operation.name):  # waits have nothing to do
                    execute(operation.parameter)
            except Refusal as refusal:
                place = f"{operation.name} at byte {operation.offset} of the command stream"
                raise Refusal(f"{place}: {refusal.message}", refusal.help) from None
            index += 1

    def _branch(self, index: int, operation: Operation, iterations: Counter[int]) -> int:
        """The index of the next operation."""
        if operation.parameter >> 32 & 1:
            if self._core.result_flag is None:
                raise Refusal("it tests a result, and no operation has given one")
            if not self._core.result_flag:
                return index + 1
        offset = operation.parameter & 0xFFFFFFFF
        target = self._program.index_at.get(offset, len(self._program.operations))
        if target == len(self._program.operations):
            raise Refusal(f"it goes to byte {offset}, where no operation starts")
        for ended in [loop for loop in iterations if loop < target]:
            del iterations[ended]
        if target <= index:
            iterations[index] += 1
            if self.max_iterations is not None and iterations[index] > self.max_iterations:
                message = f"the loop has not ended after {self.max_iterations} iterations"
                raise Refusal(message, "if it ends later, raise --max-iterations")
        return target

    def _error(self, refusal: Refusal) -> TranslationError:
        return failure(Place(self.model.file), refusal.message, refusal.help or _BLAME)


def _memory_of(model: CompiledModel) -> Memory:
    if model.variables and any(output.region == OUTPUTS for output in model.outputs):
        message = "it declares variables in the scratch memory, and Vela addresses them elsewhere"
        raise Refusal(message, "compile a model with variables without --separate-io-regions")
    sizes = dict(model.region_sizes)
    placements = *model.inputs, *model.outputs, *model.variables
    for placement in placements:
        if placement.region in (INPUTS, OUTPUTS):
            end = -(-(placement.offset + placement.nbytes) // 16) * 16
            sizes[placement.region] = max(sizes.get(placement.region, 0), end)
    if min(sizes.values()) < 0:
        raise Refusal("a size of its memory is negative")
    needed = max(sum(sizes.values()), sum(placement.nbytes for placement in placements))
    if needed > MAX_SIMULATED_BYTES:
        limit = f"the simulator's limit of {MAX_SIMULATED_BYTES >> 30} GiB"
        help = "if the file is not damaged, give the model smaller inputs, or cut it with --outputs"
        raise Refusal(f"it takes {needed} bytes of memory, past {limit}", help)
    memory = Memory({CONSTANTS: Region.constant(_REGION_NAMES[CONSTANTS], model.constants)})
    for number, size in sizes.items():
        memory[number] = Region(_REGION_NAMES[number], size)
    return memory
