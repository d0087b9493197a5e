"""Imports run one way, and start-up stays light."""

import ast
import ctypes
import graphlib
import importlib.util
import re
import sys
from collections import Counter
from types import SimpleNamespace

import models
import pytest
from tools import ROOT, run

from tosa_translate import load
from tosa_translate.formats.mlir.bindings import parse_bare
from tosa_translate.options import Options

PACKAGE = ROOT / "tosa_translate"

# A part may import from earlier lines. Inside a part, no modules import each other in a circle.
LAYERS = (
    "support",
    "ir",
    "ops",
    "interpreter",
    "build",
    "analysis",
    "lowerings",
    "formats",
    "importers",
    "targets",
    "passes",
    "ethos_u",
    "views",
    "options",
    "translation",
    "stages",
    "board",
    "pipeline",
    "api",
    "runtime",
    "compare",
    "builder serializer",
    "testgen",
    "cli",
    "__init__ __main__ run",
)
SIMULATOR = "ethosu", "tosa_translate.ethos_u"
LEVELS = {name: level for level, line in enumerate(LAYERS) for name in line.split()}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported_modules(path):
    """The package's own modules that one imports: also on demand, and only for type checking."""
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
            yield from {name if name in MODULES else module for name in names} - {PACKAGE.name}


def test_imports_run_one_way():
    for path in MODULES.values():
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        level = LEVELS["__main__" if path.stem == "__main__" else own]
        for part in {module.split(".")[1] for module in imported_modules(path)}:
            assert part == own or LEVELS[part] < level, f"{path} imports {part}"


def test_no_modules_import_each_other():
    imports = {name: set(imported_modules(path)) for name, path in MODULES.items()}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert set(order) >= set(MODULES)


def test_formats_keep_to_themselves():
    for own, other in ("mlir", "tosa"), ("tosa", "mlir"):
        for path in (PACKAGE / "formats" / own).rglob("*.py"):
            assert not [
                m for m in imported_modules(path) if m.split(".")[1:3] == ["formats", other]
            ]


def test_only_the_modules_of_an_operator_family_share_a_name():
    families = {
        path.stem for path in (PACKAGE / "ops").glob("*.py") if "ROWS =" in path.read_text()
    }
    counts = Counter(name.rpartition(".")[2] for name in MODULES if not name.endswith("__main__"))
    repeated = {name for name, count in counts.items() if count > 1}
    assert repeated <= families | {"tflite"}  # a format, and the importer of its operators


def test_the_tests_mirror_the_package():
    parts = {path.name for path in PACKAGE.iterdir()}
    for kind in "unit", "oracle":
        assert {path.parent.name for path in (ROOT / "test" / kind).glob("*/test_*.py")} <= parts


def test_only_readers_and_builders_construct_operators():
    """The others make one only to ask what it would be, and it enters no graph."""
    makers = {
        path.relative_to(PACKAGE).as_posix()
        for part in ("lowerings", "targets", "passes")
        for path in (PACKAGE / part).rglob("*.py")
        if re.search(r"\bOperator\(", path.read_text())
    }
    assert makers == {
        "passes/legalize/__init__.py",
        "passes/optimize/folding.py",
        "passes/quantize/tracking.py",
        "passes/validate/__init__.py",
    }


def test_few_modules_import_the_bindings():
    users = {p.name for p in PACKAGE.rglob("*.py") if "from torch_mlir" in p.read_text()}
    assert users == {"bindings.py"}


def test_the_bindings_do_not_try_an_import_for_each_operation(monkeypatch):
    load(models.RICH)
    tried = []
    finder = SimpleNamespace(find_spec=lambda name, *_: tried.append(name))
    monkeypatch.setattr(sys, "meta_path", [finder, *sys.meta_path])
    load(models.RICH)
    assert tried == []


def test_the_hash_of_a_value_is_its_address():
    """The walker tells values apart by their hashes alone, so no two may share one."""
    module = parse_bare(b'%0 = "a.b"() : () -> i32')
    value = module.body.operations[0].result
    call = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address_in = call(("PyCapsule_GetPointer", ctypes.pythonapi))
    assert hash(value) == address_in(value._CAPIPtr, b"torch_mlir.ir.Value._CAPIPtr")


def test_the_typed_keywords_are_the_options():
    tree = ast.parse((PACKAGE / "options.py").read_text())
    (keywords,) = (
        n for n in ast.walk(tree) if isinstance(n, ast.ClassDef) and n.name == "Keywords"
    )
    assert tuple(field.target.id for field in keywords.body[1:]) == Options._fields


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "torch_mlir", "tosa_translate.ir.graph"}),
        (["m.mlir", "-o", "m.tosa"], {"numpy.linalg", "dataclasses", "json", *SIMULATOR}),
        (["m.json", "--summary"], {"numpy.linalg", "torch_mlir", *SIMULATOR}),
    ],
)
def test_start_up_stays_light(arguments, unwanted, tmp_path):
    (tmp_path / "m.mlir").write_text(models.RICH)
    command = sys.executable, "-X", "importtime", "-m", "tosa_translate"
    run(*command, "m.mlir", "-o", "m.json", cwd=tmp_path)
    imported = imports_of(*command, *arguments, cwd=tmp_path)
    assert "argparse" in imported
    # From Python 3.14 on, argparse itself imports dataclasses.
    unavoidable = imports_of(*command[:3], "-c", "import argparse; argparse.ArgumentParser()")
    assert not imported & unwanted - unavoidable


def test_a_batch_norm_s_constants_are_checked_without_numpy(tmp_path):
    (tmp_path / "m.mlir").write_text("""!f = tensor<2xf32>
    func.func @main() -> !f {
      %variance = arith.constant dense<[2.0, 3.0]> : !f
      %half = arith.constant dense<0.5> : !f
      %sum = tosa.add %variance, %half : (!f, !f) -> !f
      %root = tosa.pow %sum, %half : (!f, !f) -> !f
      return %root : !f
    }""")
    command = sys.executable, "-X", "importtime", "-m", "tosa_translate", "m.mlir", "-o", "m.tosa"
    assert "numpy.linalg" not in imports_of(*command, cwd=tmp_path)


@pytest.mark.parametrize("command", ["tosa_translate", "tosa_translate.run"])
def test_an_onnx_model_imports_only_what_it_uses(command, tmp_path):
    flags = ["--random"] if command.endswith("run") else ["-o", "m.tosa"]
    arguments = "-X", "importtime", "-m", command, ROOT / "examples/digits.onnx", *flags
    imported = imports_of(sys.executable, *arguments, cwd=tmp_path)
    assert "onnx" in imported
    assert not imported & {"torch_mlir", "onnx.reference", "PIL", "flatbuffers", *SIMULATOR}


def imports_of(*command, **keywords):
    lines = run(*command, **keywords).stderr.decode().splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}
