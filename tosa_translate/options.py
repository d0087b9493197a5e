"""What a user can ask of a translation, the same from the command line and from Python."""

import math
import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from .ir.profiles import Target, canonical, target_named, words
from .support.diagnostics import Refusal, brief
from .targets import ACCELERATORS, CONSUMERS, consumer_named, is_npu

QUANTIZATIONS = ("int8", "int16", "auto")

_OUR_VELA_FLAGS = (
    *("--accelerator-config", "--output-dir", "--output-format"),
    *("--cop-format", "--separate-io-regions"),  # which the core driver refuses
)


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
    channels_last: bool = False

    def resolved(self) -> "Options":
        """With what each option implies, and with lists for words. Refuses what cannot be.

        Whether an NPU needs quantizing, or i64 narrowed, only the graph can show.
        """
        names = *CONSUMERS, *ACCELERATORS
        consumer = self.consumer and canonical("consumer", self.consumer, names)
        for_npu = is_npu(consumer)
        target_named(self.tosa_version, self.profiles, self.extensions, self.level)
        for shape in (self.input_shapes or {}).values():
            if not all(hasattr(size, "__index__") and size >= 1 for size in shape):
                problem = f"sizes are whole numbers from 1 on, not {brief(shape)}"
                raise Refusal(f"--input-shape: {problem}")
        shapes = {key: tuple(map(int, shape)) for key, shape in (self.input_shapes or {}).items()}
        if self.calibration is not None and not (self.quantize or for_npu):
            raise Refusal("--calibration has no use without --quantize", "add --quantize auto")
        if self.calibration is None and (self.mean is not None or self.std is not None):
            raise Refusal("--mean and --std have no use without samples", "add --calibration")
        if self.min_snr is not None and not (self.quantize or for_npu):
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
            consumer=consumer,
            quantize=self.quantize and canonical("quantization", self.quantize, QUANTIZATIONS),
            legalize=self.legalize or bool(self.consumer),
            fast_math=fast_math,
            optimize=self.optimize or fast_math or for_npu,
            narrow_f64=self.narrow_f64 or for_npu,
            integer_io=self.integer_io or for_npu,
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
            channels_last=False,
        )

    def for_running(self) -> "Options":
        """Without samples to calibrate on, `mean` and `std` are for those that are run."""
        return self._replace(mean=None, std=None) if self.calibration is None else self

    @property
    def for_npu(self) -> bool:
        return is_npu(self.consumer)

    @property
    def cuts(self) -> bool:
        """A bound input is cut off too, so that samples of the whole model still fit."""
        return self.inputs is not None or self.outputs is not None or bool(self.input_values)

    @property
    def rewrites(self) -> bool:
        """Whether they ask for a stage that a plain translation does not have."""
        return self.cuts or self.legalize or self.optimize or self.integer_io or self.channels_last

    def target(self, version: str | None = None) -> Target:
        """`version` is the input's. Where the user names nothing, the consumer's counts."""
        asked = target_named(self.tosa_version, self.profiles, self.extensions, self.level)
        if not self.consumer:
            return asked._replace(version=asked.version or version)
        pairs = zip(asked, consumer_named(self.consumer).target, strict=True)
        return Target._make(offered if named is None else named for named, offered in pairs)


class Purpose(NamedTuple):
    """What the graph is wanted for."""

    for_consumer: bool = True  # else a person or an MLIR tool gets it
    any_width: bool = False  # it is run or goes on to MLIR's passes, so f64 and i64 may stay
    lenient: bool = False  # it is only looked at, so its errors become warnings
    for_board: bool = False  # it is compiled and checked, and the user is told its quality
    by_layer: bool = False  # and that of each layer


class BoardOptions(NamedTuple):
    """For compiling with Vela. Each of them makes it run, whatever the output's format is."""

    sram: int | str | None = None
    flash: int | str | None = None
    report: str | os.PathLike[str] | None = None
    config: str | os.PathLike[str] | None = None
    system_config: str | None = None
    memory_mode: str | None = None
    vela_options: str | Sequence[str] = ()

    def resolved(self) -> "BoardOptions":
        """With Vela's options as words. Refuses what cannot be."""
        import shlex

        given = self.vela_options
        try:
            options = tuple(shlex.split(given) if isinstance(given, str) else map(str, given))
        except ValueError as error:
            raise Refusal(
                f"--vela-options: {str(error).lower()}", "quote as a shell does"
            ) from None
        for flag in (word.partition("=")[0] for word in options if len(word) > len("--o")):
            if any(ours.startswith(flag) for ours in _OUR_VELA_FLAGS):
                help = "--consumer names the accelerator, and -o the file and its format"
                raise Refusal(f"--vela-options cannot change {brief(flag)}", help)
        if self.report is not None and not os.fspath(self.report):
            raise Refusal("the name for --report is empty")
        sram, flash = _bytes_in("--sram", self.sram), _bytes_in("--flash", self.flash)
        return self._replace(sram=sram, flash=flash, vela_options=options)

    @property
    def given(self) -> list[str]:
        """Their flags."""
        names = (name for name, value in self._asdict().items() if value not in (None, (), "", []))
        return [f"--{name.replace('_', '-')}" for name in names]

    @property
    def limits(self) -> tuple[float, float]:
        """Of SRAM and of flash, once they are resolved."""
        return float(self.sram or math.inf), float(self.flash or math.inf)

    @property
    def needs_details(self) -> bool:
        return bool(self.report or self.sram or self.flash)


def _bytes_in(flag: str, size: int | str | None) -> int | None:
    """As in a linker script, K is 1024."""
    if size is None:
        return None
    text = re.sub(r"(?<=\d)[,_](?=\d{3}(?!\d))", "", str(size).strip().lower())
    nbytes = 0
    if re.fullmatch(r"0x[0-9a-f]{1,16}", text):
        nbytes = int(text, 16)
    elif match := re.fullmatch(r"(\d{1,16}(?:\.\d+(?= *[kmg]))?) *(?:([kmg])i?)?b?", text):
        nbytes = int(float(match[1]) * 1024 ** " kmg".index(match[2] or " "))
    if not nbytes:
        raise Refusal(f"{flag} is a size, not '{brief(size)}'", "write 524288, 512KB or 1.5MB")
    return nbytes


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
        channels_last: bool

    class BoardKeywords(Keywords, total=False):
        """With `BoardOptions` too."""

        sram: int | str | None
        flash: int | str | None
        report: str | os.PathLike[str] | None
        config: str | os.PathLike[str] | None
        system_config: str | None
        memory_mode: str | None
        vela_options: str | Sequence[str]


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and not math.isnan(value)
