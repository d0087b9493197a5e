"""Text as people save and type it, and text past the limits."""

import re

import models
import needs
import numpy as np
import pytest
from tools import ours, run_reference

from tosa_translate import TranslationError, load, translate
from tosa_translate.support import limits

OPERATIONS, RESOURCES = models.RICH.split("{-#")


def outside_strings(pattern, replacement):
    def replace(match):
        return match[0] if match[0].startswith('"') else match.expand(replacement)

    return re.sub(rf'"(?:\\.|[^"\\])*"|{pattern}', replace, OPERATIONS) + "{-#" + RESOURCES


VARIANTS = {
    "crlf": models.RICH.replace("\n", "\r\n"),
    "cr": "// comment\r" + models.RICH.replace("\n", "\r"),
    "bom": "\ufeff" + models.RICH,
    "one line": models.RICH.replace("\n", " "),
    "a line for each word": outside_strings(" ", "\n"),
    "tabs": outside_strings(" ", "\t"),
    "tight": outside_strings(r" *(=|,|:|->) +", r"\1"),
    "loose": outside_strings(r"([(),\[\]{}])", r" \1 "),
    "comments": outside_strings(r"([,(\n])", r'\1 // %9 = tosa.abs "é dense<[ {-#\n'),
    "a location as an annotation": models.RICH.replace(
        "{nan_mode", "{my.place = [#here], nan_mode"
    ),
    "a comment like a file's identifier": "//  TOSA\n" + models.RICH,
}


@needs.arm
def test_the_model_of_these_tests_is_right():
    outputs = run_reference(translate(models.RICH), models.RICH_INPUTS, outputs=2)
    assert [output.tolist() for output in outputs] == models.RICH_OUTPUTS


@pytest.mark.parametrize("name", VARIANTS)
def test_same_bytes(name):
    assert VARIANTS[name] != models.RICH
    assert translate(VARIANTS[name].encode()) == translate(models.RICH)


def test_a_path_that_is_not_ascii(tmp_path):
    (path := tmp_path / "modèle 模型.mlir").write_text(models.RICH)
    ours(path, "-o", tmp_path / "é.tosa")
    assert (tmp_path / "é.tosa").read_bytes() == translate(models.RICH)


def test_utf_16_is_named():
    with pytest.raises(TranslationError, match="UTF-16"):
        translate(models.RICH.encode("utf-16"))


def test_a_pasted_character_is_named():
    with pytest.raises(TranslationError, match="U\\+00A0"):
        translate(models.SIMPLE.replace("%x, %c", "%x,\u00a0%c"))


@pytest.mark.parametrize(
    "attributes", [r'{"\FF" = 1, "\FF" = 2}', r'{"\FF" = 1}', r'{"a\00b" = 1}']
)
def test_a_name_that_is_not_utf_8(attributes):
    with pytest.raises(TranslationError, match=r"duplicate key|unknown attribute"):
        translate(models.SIMPLE.replace("%x, %c", f"%x, %c {attributes}"))


@pytest.mark.parametrize("text", ["C:\\été", "\\\0"])
def test_a_backslash_before_what_is_not_ascii(text):
    with pytest.raises(TranslationError, match=r":3:\d+: error: unknown escape"):
        translate(annotated(f'"{text}"'))


@pytest.mark.parametrize("name", ["func", "call", "return", "a%s%d"])
def test_an_odd_name_of_an_operation(name):
    with pytest.raises(TranslationError, match=f"'{name}' is not a TOSA operation"):
        translate(models.SIMPLE.replace("  return", f'"{name}"() : () -> ()\nreturn'))


def test_a_bool_is_no_bound():
    with pytest.raises(TranslationError, match="'max_val' must be a number"):
        translate(models.RICH.replace("6.0 : f32", "true"))


def test_a_variable_whose_name_is_not_utf_8():
    with pytest.raises(TranslationError, match="not UTF-8"):
        translate(models.RICH.replace("\\22", "\\FF"))


def test_a_region_cannot_use_its_own_operators_result():
    with pytest.raises(TranslationError, match="not defined before"):
        translate(models.RICH.replace("tosa.add %i, %one", "tosa.add %r#0, %one"))


def test_a_line_like_an_earlier_one_may_go_on():
    """The fast path knows the second line from the first."""
    line = f"= tosa.abs %x : ({models.ROW}) -> {models.ROW}\n"
    text = models.SIMPLE.replace("  return", f'%a {line}%b {line} loc("far")\n return')
    assert b'loc("far")' in translate(text, keep_locations=True)


def test_a_line_like_an_earlier_one_keeps_its_own_types():
    line = "%{0} = tosa.reduce_sum %{1} {{axis = 0 : i32}} : (tensor<{2}xf32>) -> tensor<1xf32>\n"
    lines = line.format("a", "x", 4) + line.format("b", "a", 1)
    graph = load(models.SIMPLE.replace("  return", f"{lines}return"))
    assert [op.inputs[0].shape for op in graph.operators[2:]] == [(4,), (1,)]
    with pytest.raises(TranslationError, match=r":5:22: error: use of value '%a' expects"):
        load(models.SIMPLE.replace("  return", f"{lines.replace('(tensor<1', '(tensor<2')}return"))


def test_regions_nest_deeper_than_python_recurses():
    depth = limits.MAX_REGION_NESTING - 2

    model = translate(models.nested_branches(depth))
    for format in "json", "mlir":
        assert len(load(translate(model, format=format)).main.blocks()) == 1 + 2 * depth
    assert translate(model, format="dot").count(b"subgraph") == 2 * depth


@needs.arm
def test_nested_branches_compute():
    inputs = [np.arange(4, dtype=np.float32), np.array(True)]
    assert run_reference(translate(models.nested_branches(40)), inputs)[0].tolist() == [1, 2, 3, 4]


def doubling(first, line):
    return first + "".join(line.format(i + 1, i) for i in range(60))


def annotated(attribute):
    return models.SIMPLE.replace("%x, %c :", f"%x, %c {{a.b = {attribute}}} :")


CALL = f"call @f{{1}}(%x) : ({models.ROW}) -> {models.ROW}\n"
HEAD = f"(%x: {models.ROW}) -> {models.ROW} {{{{\n"
PAST_THE_LIMITS = {
    "regions": models.nested_branches(limits.MAX_REGION_NESTING + 1),
    "brackets": annotated("[" * 100_000),
    "rank": models.SIMPLE.replace("@main(", f"@main(%u: tensor<{'1x' * 65}f32>, "),
    "splat": models.SIMPLE.replace("[1.0, -2.0, 0.5, 8.0]", "1.0").replace("<4x", "<99999x99999x"),
    "shape": models.SIMPLE.replace("@main(", "@main(%u: !tosa.shape<999999999>, "),
    "aliases": doubling("!t0 = f32\n", "!t{0} = tuple<!t{1}, !t{1}>\n") + models.SIMPLE,
    "a rank that MLIR would take minutes over": annotated(f"tensor<{'1x' * 500_000}f32>"),
    "the same for a block's argument": models.RICH.replace(
        "^bb0(%i: tensor<", f"^bb0(%i: tensor<{'1x' * 500_000}"
    ),
    "a number": annotated("1." + "9" * 2_000_000),
    "an expression": annotated(f"affine_map<(d0) -> ({'- ' * 500_000}d0)>"),
    "an integer's width": annotated("-1 : i1000"),
    "calls": doubling(
        models.SIMPLE.replace("@main", "private @f0"),
        f"func.func private @f{{0}}{HEAD}%a = {CALL}%b = {CALL}return %b : {models.ROW}}}}}\n",
    ).replace("private @f60", "@main"),
}


@pytest.mark.parametrize("name", PAST_THE_LIMITS)
def test_past_a_limit(name):
    with pytest.raises(TranslationError, match=r"<text>:\d+:\d+: error: .*limit"):
        translate(PAST_THE_LIMITS[name])


@pytest.mark.parametrize(
    "attribute", [f'"{"1x" * 5000} : i1000"', f"[{'1, ' * 5000}1]", f"[{' ' * 5000}]", "{i1000}"]
)
def test_what_only_looks_past_a_limit(attribute):
    assert translate(annotated(attribute)) == translate(models.SIMPLE)


@pytest.mark.parametrize("use", ["%c#1", "%c#400000000", "%nothing#400000000"])
def test_a_result_that_is_not_there(use):
    """The second line is one that the fast path would know from the first."""
    line = f"= tosa.abs {{}} : ({models.ROW}) -> {models.ROW}\n"
    lines = f"%a {line.format('%c#0')}%b {line.format(use)}"
    with pytest.raises(TranslationError, match=r":5:6: error: '%\w+' has no result number"):
        translate(models.SIMPLE.replace("  return", f"{lines}return"))


def test_a_constant_with_a_number_too_long_to_print():
    text = models.SIMPLE.replace("[1.0, -2.0, 0.5, 8.0]", "0x" + "1" * 5000).replace("f32", "i32")
    with pytest.raises(TranslationError, match="is no i32"):
        translate(text)


def test_the_widest_integer_as_a_bound():
    text = models.RICH.replace("6.0 : f32", f"0x{'F' * 249} : i{limits.MAX_INTEGER_BITS}")
    assert translate(text) == translate(models.RICH.replace("6.0 : f32", "0x7F800000 : f32"))


def test_a_long_chain_of_locations_is_cut_short():
    aliases = "".join(f'#l{i} = loc(callsite("f":{i}:1 at #l{i + 1}))\n' for i in range(5000))
    text = models.SIMPLE.replace("\n  return", " loc(#l0)\nreturn") + aliases + '#l5000 = loc("")'
    graph = load(text)
    label = graph.origins.label(graph.operators[1].origin)
    assert label.startswith('loc(callsite("f":0:1 at callsite("f":1:1 at ')
    assert label.rstrip(")").endswith(" at unknown")
    assert label.count("(") == label.count(")") < 500
