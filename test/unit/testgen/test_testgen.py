"""tosa-testgen: what it covers, that it is repeatable, and its command line."""

import contextlib
import io
import json
import math
import os
import sys
from collections import Counter
from functools import cache

import needs
import numpy as np
import pytest
from tools import SHARED, run

from tosa_translate import TranslationError, load, translate
from tosa_translate.cli.testgen_main import main
from tosa_translate.ir.graph import numbers
from tosa_translate.ops.table import OPS
from tosa_translate.testgen.cases import Selection, operator_cases
from tosa_translate.testgen.error_conditions import FAULTS
from tosa_translate.testgen.generators import GENERATORS, combinations
from tosa_translate.testgen.graphs import graph_cases
from tosa_translate.views.diff import differences

COMMAND = (sys.executable, "-m", "tosa_translate.testgen")
SEED = 2


@cache
def all_cases():
    return list(operator_cases(Selection(SEED, (1, 8), 256)))


def operators(kind, variant=None):
    """The operator under test, of each positive test."""
    for case in all_cases():
        if case.call.kind == kind and variant in (None, case.call.variant) and not case.fault:
            yield next(op for op in case.make(SEED)[0].operators if op.kind == kind)


def command(*arguments):
    """In this process. Gives the lines that it prints."""
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main([str(argument) for argument in arguments]) == 0
    return out.getvalue().splitlines()


def tree(root):
    return {str(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def test_every_operator_has_tests_in_every_combination():
    tested = {(case.call.kind, case.call.types) for case in all_cases() if not case.fault}
    assert {kind for kind, _ in tested} == {k for k in OPS.values() if k.since == "1.0"}
    assert tested == {(kind, types) for kind in GENERATORS for types in combinations(kind)}
    assert len({case.name for case in all_cases()}) == len(all_cases())


@needs.shared
def test_the_combinations_are_as_many_as_the_specification_has():
    facts = json.loads((SHARED / "format/operators-1.0.json").read_text())["operators"]
    typed = {name.lower(): op["types"] for name, op in facts.items() if len(op["types"][0]) > 1}
    assert len(typed) > 65
    for name, rows in typed.items():
        # For a float RESIZE, the specification's row leaves the mode open.
        ours = {c[:2] if name == "resize" else c for c in combinations(OPS[name])}
        assert len(ours) == len(rows), name


@pytest.mark.parametrize("kind", GENERATORS)
def test_each_test_is_valid_and_has_the_operator_and_types_of_its_name(kind):
    cases = {c.call[1::2]: c for c in all_cases() if c.call.kind == kind and not c.fault}
    for case in cases.values():
        graph, arrays = case.make(SEED)
        assert [array.shape for array in arrays] == [tensor.shape for tensor in graph.inputs]
        found = [op for op in load(graph, tosa_version="1.0", level="8K").walk() if op.kind == kind]
        tensors = [t for op in found for t in op.inputs + op.outputs]
        tensors += graph.variables.values() if kind == "variable" else []
        assert tensors, case.name
        held = {t.dtype for t in tensors} | {v for op in found for v in op.attributes.values()}
        assert kind == "const_shape" or held.issuperset(case.call.types), case.name


def test_parameters_vary():
    for kind in ("conv2d", "conv3d", "depthwise_conv2d"):
        for variant, name in ("padded", "pad"), ("strided", "stride"), ("dilated", "dilation"):
            assert len({op.attributes[name] for op in operators(kind, variant)}) > 2
    assert min(min(op.attributes["out_pad"]) for op in operators("transpose_conv2d")) < 0
    assert all(numbers(op.inputs[3])[0] for op in operators("conv2d") if op.inputs[0].dtype == "i8")
    assert all(a.shape != b.shape for op in operators("add", "broadcast") for a, b in [op.inputs])
    assert {len(op.inputs[0].shape) for op in operators("abs")} == set(range(7))
    assert {op.attributes["axis"] for op in operators("reverse")} >= set(range(4))
    assert len({op.attributes["perms"] for op in operators("transpose")}) > 20
    assert len({tuple(op.attributes.values()) for op in operators("rescale")}) >= 7


def test_loops_run_as_often_as_their_names_say():
    trips = {}
    for case in all_cases():
        if case.call.kind == "while_loop" and not case.fault:
            trips.setdefault(case.call.variant, set()).add(case.make(SEED)[1][-1].item())
    assert (trips["zero_trips"], trips["one_trip"]) == ({0}, {1})
    assert min(trips["several_trips"]) >= 2


def test_data_reaches_the_ends_of_its_type_but_i4_has_no_minus_8():
    for dtype, ends in ("i4", (-7, 7)), ("i48", (-(2**47), 2**47 - 1)):
        selection = Selection(SEED, (1, 1), 1, 1, ["identity"], [dtype], shapes=[(200,)])
        (case,) = operator_cases(selection)
        (array,) = case.make(SEED)[1]
        assert (array.min(), array.max()) == ends


REASONS = {
    "does not have it": "unsupported_type",
    "does not have it|and must be": "wrong_output_type",
    "shape that follows": "wrong_output_shape",
    r"must have the shape \[|summed sizes": "wrong_input_rank size_mismatch",
    "one rank|all but the axis": "rank_mismatch concat_size_mismatch",
    "equal or 1": "not_broadcastable",
    "axis must be": "negative_axis axis_too_large",
    "_zp must be 0": " ".join(name for name in FAULTS if name.startswith("nonzero")),
    "must not be negative": "negative_pad negative_padding negative_start",
    "less than kernel": "pad_not_below_kernel",
    "out_pad must be above": "out_pad_too_small",
    "stride must be 1": "zero_stride",
    "dilation must be 1": "zero_dilation",
    "exactly": "inexact_stride inexact_scale",
    "bias must": "wrong_bias_length",
    "powers of two": "not_power_of_two",
    "min_val must be at most": "max_below_min nan_bound",
    "number of elements": "wrong_element_count",
    "lie in the input": "slice_past_end",
    "each axis once": "repeated_perm perm_too_large",
    "numerator": "numerator_too_large",
    "above 1/16": "scale_too_small",
    "offset must": "offset_too_small",
    "border must": "border_too_large",
    "i48 input needs": "scale32_with_i48",
    "DOUBLE_ROUND needs": "double_round_without_scale32",
    "both be unsigned": "both_unsigned",
    "unsigned needs": "unsigned_input_to_i32 unsigned_output_from_wide",
    "for each channel": "wrong_channel_count",
    "must be bool|must be one bool": "condition_not_bool condition_not_single",
    "take the operator's inputs": "branch_input_mismatch",
    "then_graph must give": "then_output_mismatch",
    "else_graph must give": "else_output_mismatch",
    "cond_graph must give": "loop_condition_not_bool loop_condition_not_single",
    "like the inputs": "loop_output_mismatch",
    "body_graph must give": "body_output_mismatch",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_negative_test_breaks_the_condition_of_its_name(fault):
    (reason,) = [reason for reason, names in REASONS.items() if fault in names.split()]
    cases = {case.call.kind: case for case in all_cases() if case.fault == fault}
    assert cases
    for case in cases.values():
        with pytest.raises(TranslationError, match=reason) as caught:
            translate(case.make(SEED)[0])
        assert [d.occurrences for d in caught.value.diagnostics] == [1], case.name


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_random_graphs_are_varied_and_keep_within_their_profile():
    kinds, nested = Counter(), 0
    for case in graph_cases(60, None):
        graph, _ = case.make(SEED)
        kinds.update(op.kind for op in graph.walk())
        nested += any(op.regions for block in graph.main.blocks()[1:] for op in block.operators)
        if case.family != "mixed":
            load(graph, profiles=[case.family], extensions=["controlflow"], level="8K")
    assert len(kinds) > 55
    assert min(kinds["cond_if"], kinds["while_loop"], kinds["conv2d"], nested) > 2


def test_a_folder_has_what_its_description_names(tmp_path):
    (summary,) = command("-o", tmp_path, "--op", "matmul", "--type", "i16", "--mlir")
    descriptions = {p.parent: json.loads(p.read_text()) for p in tmp_path.glob("*/*/desc.json")}
    assert summary == f"{tmp_path}: 1 positive and {len(descriptions) - 1} negative tests"
    for folder, desc in descriptions.items():
        assert desc["expected_failure"] == ("_error_" in folder.name)
        assert desc.get("expected_failure_desc", "") in folder.name
        graph = load(folder / desc["tosa_file"], validate=False)
        assert desc["ifm_name"] + desc["ofm_name"] == [t.name for t in graph.inputs + graph.outputs]
        shapes = [np.load(folder / file).shape for file in desc["ifm_file"]]
        assert shapes == [tensor.shape for tensor in graph.inputs]
        assert differences(graph, load(folder / "test.mlir", validate=False)) == []


def test_a_test_depends_only_on_the_seed_and_its_name(tmp_path):
    run(*COMMAND, "-o", tmp_path / "all", "--op", "pad,conv2d", "--jobs", 3, "--seed", 7)
    everything = tree(tmp_path / "all")
    command("-o", tmp_path / "few", "--op", "pad", "--type", "f16", "--rank", 3, "--seed", 7)
    few = tree(tmp_path / "few")
    assert len(few) > 10 and few.items() < everything.items()

    name = min(file for file in few if "_error_" not in file).split("/")[1]
    by_shape = "--op", "pad", "--type", "f16", "--kind", "positive", "--shape", name.split("_")[1]
    command("-o", tmp_path / "same", *by_shape, "--seed", 7)
    command("-o", tmp_path / "other", *by_shape, "--seed", 8)
    same, other = tree(tmp_path / "same"), tree(tmp_path / "other")
    assert same.items() <= few.items()
    assert same.keys() == other.keys() and same != other


def test_random_graphs_do_not_depend_on_the_process(tmp_path):
    for folder, more in ("1", [9]), ("2", [2, "--profile", "PRO-FP"]):
        environment = os.environ | {"PYTHONHASHSEED": folder}
        run(*COMMAND, "-o", tmp_path / folder, "--random-graphs", *more, env=environment)
    assert len(list((tmp_path / "2/graph").iterdir())) == 2
    assert tree(tmp_path / "2").items() < tree(tmp_path / "1").items()


def test_a_second_run_leaves_no_stale_file(tmp_path):
    command("-o", tmp_path / "again", "--random-graphs", 6, "--mlir", "--expected")
    (tmp_path / "again/graph/graph_int_0/notes.txt").write_text("the user's own")
    first = tree(tmp_path / "again")
    for folder in "again", "fresh":
        command("-o", tmp_path / folder, "--random-graphs", 6, "--seed", 1)
    fresh = tree(tmp_path / "fresh")
    assert {name.split("/")[-1][:2] for name in first.keys() - fresh.keys()} >= {"in", "ou", "te"}
    assert tree(tmp_path / "again") == fresh | {"graph/graph_int_0/notes.txt": b"the user's own"}


def test_expected_outputs_are_written_for_the_positive_tests(tmp_path):
    command("-o", tmp_path, "--op", "sub,custom", "--type", "i32,i8", "--rank", 3, "--expected")
    seen = Counter()
    for folder in tmp_path.glob("*/*"):
        seen[folder.parent.name, "_error_" in folder.name] += 1
        if "_error_" in folder.name:
            assert not list(folder.glob("out*"))
            continue
        first, *rest = (np.load(path).astype(int) for path in sorted(folder.glob("in*.npy")))
        assert np.array_equal(np.load(folder / "out0.npy"), first - sum(rest))
    assert seen.keys() == {("sub", True), ("sub", False), ("custom", False)}


def extreme_inputs(kind, *types, variant="plain"):
    call = kind, types, variant
    (case,) = (c for c in all_cases() if c.is_extreme and (*c.call[:2], c.call.variant) == call)
    return case.make(SEED)


def test_extreme_floats():
    (x,) = extreme_inputs("cast", "f32", "f16")[1]
    half = np.finfo(np.float16)
    assert {np.inf, -np.inf, 2.0**-149, 65520.0, 1 + float(half.eps) / 2} <= set(x.ravel().tolist())
    assert np.isnan(x).any() and np.signbit(x[x == 0]).any()
    (x,) = extreme_inputs("cast", "f32", "i8")[1]
    assert {0.5, 2.5, 127.5, -128.5} <= set(x.ravel().tolist()) and not np.isnan(x).any()


def test_extreme_integers():
    a, b = (x.astype(int) for x in extreme_inputs("add", "i32")[1])
    assert ((a + b).min(), (a + b).max()) == (-(2**31), 2**31 - 1)
    graph, (x,) = extreme_inputs("rescale", "i32", "i8", variant="single_round")
    multiplier, shift = (numbers(tensor)[0] for tensor in graph.operators[-1].inputs[1:3])
    assert any(value * multiplier % 2**shift == 2 ** (shift - 1) for value in x.ravel().tolist())


def listed_shapes(*arguments):
    names = command("--list", "--op", "abs", "--kind", "positive", *arguments)
    words = [name.split("_")[1] for name in names]
    return [() if word == "scalar" else tuple(map(int, word.split("x"))) for word in words]


def test_sizes():
    assert {size for s in listed_shapes("--sizes", "3-5") for size in s} == {3, 4, 5}
    assert 20 < max(map(math.prod, listed_shapes("--max-elements", 50))) <= 50
    assert set(listed_shapes("--shape", "2x3,scalar")) == {(2, 3), ()}
    assert set(map(len, listed_shapes("--rank", 1, "--rank", 4))) == {1, 4}
    assert len(listed_shapes("--count", 3)) == 3 * len(listed_shapes())


@pytest.mark.parametrize("profile", ["PRO-INT", "PRO-FP"])
def test_a_back_end_gets_only_what_it_has(profile, tmp_path):
    filters = "--profile", profile, "--extension", "none", "--kind", "positive", "--rank", "3,4"
    command("-o", tmp_path, *filters, "--sizes", "1-3", "--jobs", 1)
    paths = list(tmp_path.rglob("test.tosa"))
    assert len(paths) > 150
    for path in paths:
        load(path, profiles=[profile], extensions=[], level="8K")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "give -o DIR"),
        ("--list --op conv", "no TOSA 1.0 operator 'conv'"),
        ("--list --op argmin", "no TOSA 1.0 operator"),
        ("--list --type f64", "choose from bool, i4"),
        ("--list --rank 7", "expected 0 to 6"),
        ("--list --shape 2x0", "expected 1x8x8x3"),
        ("--list --shape 99999x99999", "is beyond"),
        ("--list --shape 2 --sizes 1-2", "leaves nothing"),
        ("--list --sizes 5-2", "expected LOW-HIGH"),
        ("--list --seed x", "--seed"),
        ("--list --jobs 0", "expected 1 to"),
        ("--list --profile huge", "no profile 'huge'"),
        ("--list --kind neutral", "positive, negative"),
        ("--list --op erf --type i8", "no test passes"),
        ("--list --random-graphs 2 --op add", "--op does not apply"),
        ("--list --frobnicate", "unrecognized"),
    ],
)
def test_bad_flags(arguments, message, capsys):
    with pytest.raises(SystemExit) as caught:
        main(arguments.split())
    assert caught.value.code == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_output_that_cannot_be_written(jobs, tmp_path):
    (tmp_path / "file").touch()
    done = run(*COMMAND, "-o", tmp_path / "file", "--op", "pad", "-j", jobs, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith(b"tosa-testgen: error: cannot write")
    assert done.stderr.count(b"\n") == 1


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_shows_only_on_a_terminal(is_terminal, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("tosa_translate.cli.display._QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    command("-o", tmp_path, "--op", "pad", "--jobs", 1)
    shown = capsys.readouterr().err
    assert "writing" in shown if is_terminal else not shown
