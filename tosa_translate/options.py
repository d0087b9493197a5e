"""What a user can ask of a translation, the same from the command line and from Python."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from .ir.profiles import Target, canonical, target_named, words
from .support.diagnostics import Refusal, brief
from .targets import CONSUMERS, consumer_named

QUANTIZATIONS = ("int8", "int16", "auto")


class Options(NamedTuple):
    """docs/python.md describes each."""

    function: str | None = None
    input_shapes: Mapping[Any, Sequence[int]] | None = None
    input_values: Mapping[Any, Any] | None = None
    narrow_f64: bool = False
    narrow_i64: bool = False
    expand_pow: bool = False
    retain_names: bool = False
    keep_locations: bool = False
    validate: bool = True
    tosa_version: str | None = None
    profiles: Collection[str] | None = None
    extensions: Collection[str] | None = None
    level: str | None = None
    ignore_attributes: Collection[str] = ()
    legalize: bool = False
    inputs: Sequence[str] | None = None
    outputs: Sequence[str] | None = None
    optimize: bool = False
    fast_math: bool = False
    quantize: str | None = None
    calibration: Any = None
    integer_io: bool = False
    consumer: str | None = None
    mean: float | Sequence[float] | None = None
    std: float | Sequence[float] | None = None
    min_snr: float | None = None
    state: Mapping[Any, Any] | None = None

    def resolved(self) -> "Options":
        """With what each option implies, and with lists for words. Refuses what cannot be."""
        target_named(self.tosa_version, self.profiles, self.extensions, self.level)
        for shape in (self.input_shapes or {}).values():
            if not all(hasattr(size, "__index__") and size >= 1 for size in shape):
                problem = f"sizes are whole numbers from 1 on, not {brief(shape)}"
                raise Refusal(f"--input-shape: {problem}")
        shapes = {key: tuple(map(int, shape)) for key, shape in (self.input_shapes or {}).items()}
        if self.calibration is not None and not self.quantize:
            raise Refusal("--calibration has no use without --quantize", "add --quantize auto")
        if self.calibration is None and (self.mean is not None or self.std is not None):
            raise Refusal("--mean and --std have no use without samples", "add --calibration")
        if self.min_snr is not None and not self.quantize:
            raise Refusal("--min-snr has no use without --quantize", "add --quantize auto")
        if self.min_snr is not None and not _is_number(self.min_snr):
            raise Refusal(f"--min-snr is a number of dB, not {brief(self.min_snr)}")
        if self.state and not isinstance(self.state, Mapping):
            raise Refusal(f"state maps inputs to outputs, and is {brief(self.state)}")
        fast_math = self.fast_math or bool(self.quantize)
        return self._replace(
            input_shapes=shapes or None,
            ignore_attributes=words(self.ignore_attributes),
            inputs=[self.inputs] if isinstance(self.inputs, str) else self.inputs,
            outputs=[self.outputs] if isinstance(self.outputs, str) else self.outputs,
            consumer=self.consumer and canonical("consumer", self.consumer, CONSUMERS),
            quantize=self.quantize and canonical("quantization", self.quantize, QUANTIZATIONS),
            legalize=self.legalize or bool(self.consumer),
            fast_math=fast_math,
            optimize=self.optimize or fast_math,
        )

    def already_applied(self) -> "Options":
        """For the next step of a pipeline, which reads what a step with these options wrote."""
        return self._replace(
            function=None,
            input_shapes=None,
            input_values=None,
            inputs=None,
            outputs=None,
            quantize=None,
            calibration=None,
            mean=None,
            std=None,
            min_snr=None,
            state=None,
        )

    def for_running(self) -> "Options":
        """Without samples to calibrate on, `mean` and `std` are for those that are run."""
        return self._replace(mean=None, std=None) if self.calibration is None else self

    @property
    def cuts(self) -> bool:
        """A bound input is cut off too, so that samples of the whole model still fit."""
        return self.inputs is not None or self.outputs is not None or bool(self.input_values)

    @property
    def rewrites(self) -> bool:
        """Whether they ask for a stage that a plain translation does not have."""
        return self.cuts or self.legalize or self.optimize or self.integer_io

    def target(self, version: str | None = None) -> Target:
        """`version` is the input's. Where the user names nothing, the consumer's counts."""
        asked = target_named(self.tosa_version, self.profiles, self.extensions, self.level)
        if not self.consumer:
            return asked._replace(version=asked.version or version)
        pairs = zip(asked, consumer_named(self.consumer).target, strict=True)
        return Target._make(offered if named is None else named for named, offered in pairs)


if TYPE_CHECKING:

    class Keywords(TypedDict, total=False):
        """`Options` as keyword arguments, for editors and type checkers."""

        function: str | None
        input_shapes: Mapping[Any, Sequence[int]] | None
        input_values: Mapping[Any, Any] | None
        narrow_f64: bool
        narrow_i64: bool
        expand_pow: bool
        retain_names: bool
        keep_locations: bool
        validate: bool
        tosa_version: str | None
        profiles: Collection[str] | None
        extensions: Collection[str] | None
        level: str | None
        ignore_attributes: Collection[str]
        legalize: bool
        inputs: Sequence[str] | None
        outputs: Sequence[str] | None
        optimize: bool
        fast_math: bool
        quantize: str | None
        calibration: Any
        integer_io: bool
        consumer: str | None
        mean: float | Sequence[float] | None
        std: float | Sequence[float] | None
        min_snr: float | None
        state: Mapping[Any, Any] | None


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and not math.isnan(value)
