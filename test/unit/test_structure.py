"""Imports run one way, and start-up stays light."""

import ast
import ctypes
import importlib.util
import sys
from types import SimpleNamespace

import models
import pytest
from tools import ROOT, run

from tosa_translate import load
from tosa_translate.mlir.bindings import parse_bare
from tosa_translate.options import Options

PACKAGE = ROOT / "tosa_translate"

# A module may import from earlier lines, and from its own package.
LAYERS = (
    "errors limits dtypes data nesting names progress",
    "elements packing source output",
    "graph npy",
    "ops reading description",
    "options",
    "passes mlir flatbuffer views",
    "pipeline",
    "api",
    "builder serializer",
    "testgen",
    "cli",
    "__init__ __main__",
)
LEVELS = {name: level for level, line in enumerate(LAYERS) for name in line.split()}


def imported_parts(path):
    """The top-level parts of the package that a module imports at run time."""
    package = ".".join(path.relative_to(ROOT).parts[:-1])
    pending = [ast.parse(path.read_text())]
    for node in pending:
        if isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}".split(".") for alias in node.names]
            yield from (name[1] for name in names if name[0] == PACKAGE.name and name[1] in LEVELS)
        elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
            pending += ast.iter_child_nodes(node)


def test_imports_run_one_way():
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        level = LEVELS["__main__" if path.stem == "__main__" else own]
        assert all(part == own or LEVELS[part] < level for part in imported_parts(path)), path


def test_one_module_imports_the_bindings():
    users = [p.name for p in PACKAGE.rglob("*.py") if "from torch_mlir" in p.read_text()]
    assert users == ["bindings.py"]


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
        (["--help"], {"numpy", "torch_mlir", "tosa_translate.graph"}),
        (["m.mlir", "-o", "m.tosa"], {"numpy.linalg", "dataclasses", "json"}),
        (["m.json", "--summary"], {"numpy.linalg", "torch_mlir"}),
    ],
)
def test_start_up_stays_light(arguments, unwanted, tmp_path):
    (tmp_path / "m.mlir").write_text(models.RICH)
    command = sys.executable, "-X", "importtime", "-m", "tosa_translate"
    run(*command, "m.mlir", "-o", "m.json", cwd=tmp_path)
    lines = run(*command, *arguments, cwd=tmp_path).stderr.decode().splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "argparse" in imported
    assert not imported & unwanted
