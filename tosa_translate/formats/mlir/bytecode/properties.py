"""Names for an operation's properties, which bytecode stores as a row of numbers.

The row is in alphabetical order, and differs by era. The producer's version does not tell which
era it is, but the number of slots and of operands does.
"""

from __future__ import annotations

import re
from functools import lru_cache

from ....ops.table import OPS, RENAMED
from . import entries
from .container import Stream
from .entries import Entries

_CONVOLUTION = (
    "3: dilation pad quantization_info? stride",
    "3: dilation local_bound? pad quantization_info? stride",
    "3: acc_type dilation local_bound? pad quantization_info? stride",
)
_OLD_CUSTOM = "config identifier implementation_attrs"

# Besides today's layout of each TOSA operator, which follows from its row. A leading number is the
# count of operands that goes with the layout, and `?` marks an optional slot.
_LAYOUTS = {
    "builtin.module": ("sym_name? sym_visibility?", "sym_name? sym_visibility? dlti?"),
    "func.func": (
        "arg_attrs? function_type res_attrs? sym_name sym_visibility?",
        "arg_attrs? function_type no_inline? res_attrs? sym_name sym_visibility?",
        "arg_attrs? function_type no_inline? res_attrs? sym_name sym_visibility? dlti?",
    ),
    "func.call": ("callee", "callee no_inline?", "arg_attrs? callee no_inline? res_attrs?"),
    "arith.constant": ("value",),
    "ml_program.global": ("is_mutable? sym_name sym_visibility? type value?",),
    "ml_program.global_load": ("global",),
    "ml_program.global_load_const": ("global",),
    "ml_program.global_store": ("global",),
    "tensor.extract_slice": ("static_offsets static_sizes static_strides",),
    "tosa.const": ("values",),
    "tosa.const_shape": ("values",),
    "tosa.variable": (
        "initial_value? sym_name type",
        "initial_value? sym_name type var_shape",
        "initial_value? sym_name sym_visibility? type var_shape",
    ),
    "tosa.argmax": ("axis",),
    "tosa.reduce_max": ("axis",),
    "tosa.reduce_min": ("axis",),
    "tosa.avg_pool2d": ("1: acc_type kernel pad quantization_info? stride",),
    "tosa.max_pool2d": ("kernel pad stride",),
    "tosa.conv2d": _CONVOLUTION,
    "tosa.conv3d": _CONVOLUTION,
    "tosa.depthwise_conv2d": _CONVOLUTION,
    "tosa.transpose_conv2d": (
        "3: out_pad out_shape quantization_info? stride",
        "3: local_bound? out_pad out_shape quantization_info? stride",
        "3: acc_type local_bound? out_pad out_shape quantization_info? stride",
    ),
    "tosa.fully_connected": ("3: quantization_info?",),
    "tosa.matmul": ("2: quantization_info?",),
    "tosa.negate": ("1: quantization_info?",),
    "tosa.pad": ("2: quantization_info?", "3: quantization_info?"),
    "tosa.clamp": ("max_fp max_int min_fp min_int", "max_fp max_int min_fp min_int nan_mode?"),
    "tosa.fft2d": ("inverse",),
    "tosa.mul": ("2: shift",),
    "tosa.rescale": (
        "1: double_round input_zp multiplier output_zp per_channel scale32 shift",
        "1: double_round input_unsigned? input_zp multiplier output_unsigned? output_zp per_channel"
        " scale32 shift",
    ),
    "tosa.reshape": ("1: new_shape",),
    "tosa.resize": ("1: border mode offset scale",),
    "tosa.slice": ("1: size start",),
    "tosa.tile": ("1: multiples",),
}

_SLOTS_BY_KIND = {
    (entries.DENSE_ARRAY,): "dilation pad stride kernel out_pad out_shape multiplier new_shape "
    "border offset scale size start multiples perms",
    (entries.INTEGER,): "axis local_bound inverse round max_int min_int double_round input_zp "
    "output_zp per_channel scale32 input_unsigned output_unsigned allow_broadcast",
    (entries.INTEGER, entries.DENSE_ARRAY): "shift",
    (entries.INTEGER, entries.FLOAT): "max_val min_val max_fp min_fp",
    (entries.TYPE,): "acc_type type function_type",
    (entries.STRING, entries.TEXT): "nan_mode rounding_mode mode block_size",
    (entries.STRING, entries.SYMBOL): "sym_name sym_visibility name callee config identifier "
    "domain_name operator_name implementation_attrs",
    (entries.TEXT,): "quantization_info",
    (entries.ARRAY,): "arg_attrs res_attrs",
}
_KINDS = {slot: kinds for kinds, slots in _SLOTS_BY_KIND.items() for slot in slots.split()}


@lru_cache(maxsize=1024)
def _layouts(name: str, operands: int) -> list[list[str]] | None:
    """None for an operation that will be reported, whatever its properties are."""
    listed = [layout.rpartition(":") for layout in _LAYOUTS.get(name, ())]
    found = [slots.split() for count, _, slots in listed if count in ("", str(operands))]
    short = name.removeprefix("tosa.")
    kind = OPS.get(short) or RENAMED.get(short) if short != name else None
    if kind and all(count != str(operands) for count, _, _ in listed):
        found.append(sorted(a.name + "?" * (a.default is not None) for a in kind.attributes))
    return found if kind or listed else None


class Properties:
    def __init__(self, stream: Stream, entries: Entries) -> None:
        self.entries, self.producer = entries, entries.container.producer
        self._rows = [stream.take(stream.number()) for _ in range(stream.end and stream.count())]
        self._is_after_19 = False

    def read(
        self, at: Stream, index: int, name: str, operands: int, registered: int
    ) -> list[bytes]:
        """The `name=value`s of one operation."""
        row = self._rows[at.checked(index, len(self._rows), "property")]
        row = Stream(row.out, row.at, row.end)
        if (candidates := _layouts(name, operands)) is None:
            return []
        if not registered:
            return self.entries.dictionary(row, row.number())
        numbers = []
        while row.at < row.end:
            numbers.append(row.number())
        if (
            name == "tensor.extract_slice"
        ):  # its operands' counts come first, or from version 6 last
            numbers = numbers[:3] if self.entries.container.version >= 6 else numbers[1:]
        self._is_after_19 |= name == "func.func" and len(numbers) > 5
        for slots in self._custom_layouts(candidates) if name == "tosa.custom" else candidates:
            if len(slots) == len(numbers) and (named := self._fill(slots, numbers)) is not None:
                return [b"%s=%s" % (k.encode(), self.entries.attribute(row, i)) for k, i in named]
        message = f"{self.producer} wrote the properties of {name} in a layout that we do not know"
        help = "export text instead, or bytecode of version 4 (--emit-bytecode-version=4)"
        raise row.out.error(at.at, message, help)

    def _custom_layouts(self, today: list[list[str]]) -> list[list[str]]:
        """Both have three strings, so only the era tells. 18.0.0git may lie on either side."""
        release = re.fullmatch(r"MLIR(\d{1,4})\.\d+\.\d+(git)?.*", self.producer)
        if self._is_after_19 or (release and int(release[1]) - bool(release[2]) >= 18):
            return today
        return [_OLD_CUSTOM.split()] if release and int(release[1]) <= 17 else []

    def _fill(self, slots: list[str], numbers: list[int]) -> list[tuple[str, int]] | None:
        named = []
        for slot, number in zip(slots, numbers, strict=True):
            name = slot.removesuffix("?")
            index, present = divmod(number, 2) if name != slot else (number, 1)
            if index and not present:
                return None
            if present and name in _KINDS and self.entries.code(index) not in _KINDS[name]:
                return None
            named += [(name, index)] * present
        return named
