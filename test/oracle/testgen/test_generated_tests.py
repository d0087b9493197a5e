"""What tosa-testgen writes, in Arm's reference model and in every MLIR build at hand."""

import json
import os
import random
import re
import runpy
import sys
from functools import cache
from pathlib import Path

import needs
import pytest
from tools import ARM, ROOT, arm_file, ours, run

from tosa_translate import TranslationError, translate
from tosa_translate.testgen.cases import Selection, operator_cases
from tosa_translate.testgen.files import write_test
from tosa_translate.testgen.graphs import graph_cases

pytestmark = [needs.arm, pytest.mark.filterwarnings("ignore::UserWarning")]

SEED = 5
GRAPHS = int(os.environ.get("TOSA_TRANSLATE_GRAPHS", "6"))  # for each MLIR build
outcome = runpy.run_path(str(ROOT / "scripts/check_generated_tests.py"))["outcome"]


def sample(key, each, **kinds):
    """`each` random tests from every group."""
    groups, chance = {}, random.Random(SEED)
    for case in operator_cases(Selection(SEED, (1, 8), 512, **kinds)):
        groups.setdefault(key(case), []).append(case)
    return [
        case for group in groups.values() for case in chance.sample(group, min(each, len(group)))
    ]


def written(case, root):
    write_test(str(root), SEED, True, case)
    return root / case.name


def unexpected(cases, root, expected):
    endings = {case.name: outcome(written(case, root) / "desc.json") for case in cases}
    assert len(endings) >= 20
    return {name: ending for name, ending in endings.items() if ending[1] != expected}


def test_the_model_accepts_each_variant_of_each_operator(tmp_path):
    cases = sample(lambda case: (case.call.kind, case.call.variant), 1, negative=False)
    assert not unexpected([c for c in cases if c.call.kind != "custom"], tmp_path, "accepted")


def test_the_model_accepts_each_type(tmp_path):
    cases = sample(lambda case: case.call.types, 1, negative=False)
    assert not unexpected([c for c in cases if c.call.kind != "custom"], tmp_path, "accepted")


def test_the_model_rejects_each_fault(tmp_path):
    assert not unexpected(sample(lambda case: case.fault, 2, positive=False), tmp_path, "rejected")


def test_the_model_accepts_random_graphs(tmp_path):
    assert not unexpected(graph_cases(30, None), tmp_path, "accepted")


def test_descriptions_fit_arms_schema(tmp_path):
    cases = sample(lambda case: bool(case.fault), 1)
    assert len(cases) == 2
    for case in cases:
        run(ARM / "tosa_schemavalidation", written(case, tmp_path))


FORMS = {"text": [], "generic": ["--mlir-print-op-generic"], "bytecode": ["--emit-bytecode"]}
OLDEST_FOR_OUR_SYNTAX = 22
INSTALLED = {
    path.resolve(): path
    for folder in os.get_exec_path()
    for path in sorted(Path(folder).glob("mlir-opt*"))
    if re.fullmatch(r"mlir-opt(-\d+)?", path.name) and os.access(path, os.X_OK)
}
NONE_INSTALLED = pytest.param("", marks=pytest.mark.skip(reason="no mlir-opt on PATH"))


def program(name):
    if name == "tosa-opt":
        return arm_file(name)
    return Path(sys.executable).parent / name  # an absolute name stays as it is


@cache
def llvm_version(tool):
    return int(re.search(rb"LLVM version (\d+)", run(tool, "--version").stdout)[1])


def outputs(folder):
    """Of the reference model, for the test in the folder."""
    _, ending, log = outcome(folder / "desc.json")
    assert ending == "accepted", log
    files = json.loads((folder / "desc.json").read_text())["ofm_file"]
    return [(folder / file).read_bytes() for file in files]


@pytest.mark.parametrize(
    "name", ["torch-mlir-opt", "tosa-opt", *([*map(str, INSTALLED.values())] or [NONE_INSTALLED])]
)
def test_random_graphs_keep_their_outputs_through(name, tmp_path):
    """An older build reads our syntax only where a graph has nothing that has changed since."""
    tool, held = program(name), 0
    is_current = llvm_version(tool) >= OLDEST_FOR_OUR_SYNTAX
    for case in graph_cases(GRAPHS if is_current else 3 * GRAPHS, None):
        folder = written(case, tmp_path)
        if not is_current and run(tool, folder / "test.mlir", check=False).returncode:
            continue
        expected, held = outputs(folder), held + 1
        seen = {(folder / "test.tosa").read_bytes()}
        for form, flags in FORMS.items():
            printed = run(tool, folder / "test.mlir", *flags).stdout
            try:
                model = translate(printed)
            except TranslationError as error:
                # An older build prints a cond_if without its inputs, which we must not guess.
                assert not is_current and form == "text", f"{case.name} as {form}: {error}"
                assert b"tosa.cond_if" in printed, f"{case.name}: {error}"
                continue
            if model not in seen:
                seen.add(model)
                (folder / "test.tosa").write_bytes(model)
                assert outputs(folder) == expected, f"{case.name} as {form}"
    if not held:
        pytest.skip(f"LLVM {llvm_version(tool)} can read none of the graphs")


@pytest.mark.parametrize("tool", [*INSTALLED.values()] or [NONE_INSTALLED], ids=str)
def test_random_graphs_survive_the_writers_of(tool, tmp_path):
    """As a dialect that it does not know, any build holds them, and writes its era's builtins."""
    for case in graph_cases(GRAPHS, None):
        mlir = written(case, tmp_path) / "test.mlir"
        text = ours(mlir, "-o", "-", "--format=mlir", "--mlir-print-op-generic").stdout
        # LLVM 16 has no properties, and attributes follow the regions.
        text = re.sub(rb'(?s)("func.func"\(\)) <(\{.*?\})>(.*\n  \}\))', rb"\1\3 \2", text)
        text = text.replace(b"<{", b"{").replace(b"}>", b"}").replace(b"tosa", b"toza")
        for form, flags in FORMS.items():
            printed = run(tool, "--allow-unregistered-dialect", *flags, input=text).stdout
            model = translate(printed.replace(b"toza", b"tosa"))
            assert model == translate(mlir), f"{case.name} as {form}"
