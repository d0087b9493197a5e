"""What is checked is what is written, and what `--check` prints can be given back as the target."""

import json
import warnings

import models
import numpy as np
import pytest
from tools import ours

from tosa_translate import Builder, TranslationError, translate


def passing_through(type):
    return f"func.func @main(%x: {type}) -> {type} {{ return %x : {type} }}"


def capturing(count):
    """A branch with no operands but the condition, whose regions use `count` outer values."""
    row, values = models.ROW, [f"%x{i}" for i in range(count)]
    sums = "".join(
        f"%s{i + 1} = tosa.add %s{i}, {v} : ({row}, {row}) -> {row}\n" for i, v in enumerate(values)
    )
    arguments = ", ".join(f"{value}: {row}" for value in values)
    return f"""func.func @main(%c: tensor<i1>, {arguments}) -> {row} {{
      %r = tosa.cond_if %c : tensor<i1> -> {row} {{
        %s0 = tosa.abs %x0 : ({row}) -> {row}
        {sums}tosa.yield %s{count} : {row}
      }} else {{ tosa.yield %x0 : {row} }}
      return %r : {row} }}"""


def test_captured_values_count_towards_the_level():
    translate(capturing(64), level="8K")
    with pytest.raises(TranslationError, match="MAX_TENSOR_LIST_SIZE of 65"):
        translate(capturing(65), level="8K")


def test_the_identity_of_a_returned_input_is_checked():
    with pytest.raises(TranslationError, match=r"tosa.identity .*: it needs the profile PRO-FP"):
        translate(passing_through("tensor<4xf32>"), profiles=["PRO-INT"])
    with pytest.raises(
        TranslationError, match=r"tosa.identity .*: TOSA does not have it for .* fp6"
    ):
        translate(passing_through("tensor<4xf6E2M3FN>"))


def test_a_graph_past_level_8k_warns_unless_a_level_is_named():
    model = passing_through("tensor<1x1x1x1x1x1x2xf32>")
    with pytest.warns(UserWarning, match="MAX_RANK of 7, and level 8K has 6"):
        translate(model)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        translate(model, level="none")


def concatenating(count):
    b = Builder()
    return b.build(b.concat([b.input("f32", [1])] * count, axis=0))


def with_variable(dtype):
    b = Builder()
    b.variable("v", np.zeros(2, dtype))
    return b.build(b.variable_read("v"))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "has_a_target"),
    [
        (concatenating(64), True),
        (concatenating(256), True),
        (concatenating(257), False),
        (with_variable("int8"), True),
        (with_variable("int32"), False),
        (capturing(65), True),
        (passing_through("tensor<2xbf16>"), True),
        (passing_through(f"tensor<{'1x' * 33}i8>"), False),
        (passing_through(f"tensor<{'2000000000x' * 3}i8>"), False),
    ],
    ids=range(9),
)
def test_the_needs_pass_or_no_target_has_the_graph(model, has_a_target):
    stored = translate(model)
    needs = json.loads(ours("--summary=json", input=stored).stdout)["needs"]
    assert (b"no target has this graph" not in ours("--check", input=stored).stdout) == has_a_target
    target = {name: needs[name] for name in ("profiles", "extensions", "level")}
    if has_a_target:
        translate(stored, tosa_version=needs["version"], **target)
    else:
        with pytest.raises(TranslationError):
            translate(stored, tosa_version=needs["version"], **target)


def test_a_type_error_lists_the_operators_types():
    with pytest.raises(TranslationError, match="for input1 i8; it has f16, bf16, f32\n"):
        translate(
            models.SIMPLE.replace("tosa.add", "tosa.pow")
            .replace("f32", "i8")
            .replace("[1.0, -2.0, 0.5, 8.0]", "2")
        )
