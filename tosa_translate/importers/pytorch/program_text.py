"""Cleans the JSON of a saved program, parts of which PyTorch would run as Python.

It evaluates the expressions of sizes and the guards, writes names into source code, calls what a
node names, and imports the modules that the nesting of the inputs and outputs names.
"""

from __future__ import annotations

import ast
import importlib
import importlib.util
import json
import re
from functools import reduce
from typing import Any

import torch

from ...support.diagnostics import Refusal, brief

IF_TRUSTED = "if you trust the file, load it yourself and give the program to translate()"

_REGISTERED_BY = {
    "aten": "torch",
    "prims": "torch",
    "quantized_decomposed": "torch.ao.quantization.fx._decomposed",
    "torchvision": "torchvision",
}
"""The namespaces of operators that only compute, and the module that defines each."""

_OPERATOR = rf"torch\.ops\.({'|'.join(_REGISTERED_BY)})\.(?!from_file\.|save\.)\w+\.(?!_)\w+"
_OTHER_TARGETS = (
    r"torch\.ops\.higher_order\.(cond|while_loop|scan|map_impl|wrap_with_(autocast|set_grad_enabled))"
    r"|_operator\.(getitem|add|sub|mul|truediv|floordiv|mod|pow|neg|pos|eq|ne|[lg][et]|and_|or_|[lr]shift)"
    r"|math\.(ceil|floor|trunc)|torch\._?sym_[a-z]+"
)
_FUNCTIONS_OF_SIZES = {
    *("Symbol", "Integer", "Rational", "Float", "Add", "Mul", "Pow", "Mod", "Max", "Min", "Abs"),
    *("FloorDiv", "CeilDiv", "CleanDiv", "PythonMod", "IntTrueDiv", "FloatTrueDiv", "FloatPow"),
    *("PowByNatural", "ToFloat", "TruncToInt", "TruncToFloat", "FloorToInt", "CeilToInt"),
    *("RoundToInt", "floor", "ceiling", "Identity", "And", "Or", "Not", "Eq", "Ne", "Equality"),
    *("Unequality", "LessThan", "GreaterThan", "StrictLessThan", "StrictGreaterThan", "Piecewise"),
    *("ExprCondPair", "OpaqueUnaryFn_sqrt"),
}
_ARITHMETIC = (
    *(ast.Expression, ast.BinOp, ast.UnaryOp, ast.Compare, ast.keyword),
    *(ast.operator, ast.unaryop, ast.cmpop, ast.Load),
)
_PATHS = "parameter_name", "buffer_name", "tensor_constant_name", "user_input_name"


def cleaned(program: Any) -> Any:
    """It takes and gives flat tuples, and has no guards and no metadata."""
    module = program["graph_module"]
    signature = module["signature"]
    given = [
        spec for spec in signature["input_specs"] if spec.keys() & {"user_input", "constant_input"}
    ]
    inputs = [_name_in(spec) or f"arg_{index}" for index, spec in enumerate(given)]
    outputs = sum("user_output" in spec for spec in signature["output_specs"])
    no_keywords = {"type": "builtins.dict", "context": "[]", "children_spec": []}
    call = {
        "inputs": [],
        "outputs": [],
        "in_spec": json.dumps([1, _tuple_of([_flat(len(inputs)), no_keywords])]),
        "out_spec": json.dumps([1, _flat(outputs)]),
        "forward_arg_names": inputs,
    }
    module["module_call_graph"] = [{"fqn": "", "signature": call}]
    module["treespec_namedtuple_fields"], program["guards_code"] = {}, []
    _check(program, "")
    return program


def _name_in(spec: Any) -> str | None:
    if not isinstance(spec, dict):
        return None
    return spec.get("name") or next(filter(None, map(_name_in, spec.values())), None)


def _tuple_of(children: list[Any]) -> dict[str, Any]:
    return {"type": "builtins.tuple", "context": "null", "children_spec": children}


def _flat(count: int) -> dict[str, Any]:
    return _tuple_of([{"type": None, "context": None, "children_spec": []}] * count)


def _check(part: Any, key: str) -> None:
    if isinstance(part, list):
        for item in part:
            _check(item, key)
    elif isinstance(part, dict):
        is_tensor = isinstance(part.get("sizes"), list)  # which may be named "metadata" too
        if key == "metadata" and not is_tensor:
            part.clear()
        for inner, item in part.items():
            _check(item, inner)
    elif key in ("target", "as_operator"):
        _check_target(part)
    elif key == "expr_str":
        nodes = ast.walk(ast.parse(part, mode="eval"))
        _refuse_unless(all(map(_is_arithmetic, nodes)), "the size", part)
    elif key in ("name", "as_name", "forward_arg_names") and part:
        _refuse_unless(part.isidentifier(), "the name", part)
    elif key in _PATHS:
        _refuse_unless(part.isprintable() and not re.search(r"""["'\\]""", part), "the name", part)


def _check_target(target: str) -> None:
    if operator := re.fullmatch(_OPERATOR, target):
        module = _REGISTERED_BY[operator[1]]
        if importlib.util.find_spec(module) is None:
            raise Refusal(f"its operator {target} needs {module}", "install that package")
        importlib.import_module(module)
        path = target.split(".")[1:]
        if reduce(lambda found, name: getattr(found, name, None), path, torch) is None:
            message = f"PyTorch {torch.__version__} has no operator {target}"
            raise Refusal(message, "use the release of PyTorch that saved it")
    else:
        _refuse_unless(re.fullmatch(_OTHER_TARGETS, target), "the operator", target)


def _is_arithmetic(node: ast.AST) -> bool:
    """sympy evaluates a string too, wherever it finds one."""
    if isinstance(node, ast.Name):
        return node.id in _FUNCTIONS_OF_SIZES or bool(
            re.fullmatch(r"[a-z]{1,2}\d+|true|false", node.id)
        )
    if isinstance(node, ast.Constant):
        return not isinstance(node.value, str | bytes) or bool(
            re.fullmatch(r"[a-z]{1,2}\d+|[-+.\de]+", str(node.value))
        )
    return isinstance(node, (ast.Call, *_ARITHMETIC))


def _refuse_unless(is_safe: object, what: str, text: str) -> None:
    if not is_safe:
        raise Refusal(
            f"loading it could run code from it: it has {what} '{brief(text)}'", IF_TRUSTED
        )
