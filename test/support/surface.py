"""Describes what users may rely on: the names in the manual, their parameters, and the flags.

usage: python test/support/surface.py > test/frozen/VERSION/surface.json
"""

import enum
import importlib
import importlib.util
import inspect
import json

MODULES = "tosa_translate", "tosa_translate.serializer", "tosa_translate.serializer.v2024"
COMMANDS = {
    "tosa-translate": "arguments",
    "tosa-testgen": "testgen_main",
    "tosa-run": "run_arguments",
}

# Of these classes, only the members that docs/python.md lists are public, and no constructor is.
LISTED = {
    "Graph": "inputs outputs operators variables version walk",
    "Operator": "kind inputs outputs attributes regions location",
    "Block": "name inputs operators outputs",
    "Tensor": "name dtype shape is_constant numpy scales",
    "Diagnostic": "severity message file line column notes help occurrences",
    "TranslationError": "diagnostics",
}


def is_public(name):
    owner, _, member = name.removeprefix("tosa_translate.").rpartition(".")
    return owner not in LISTED or member in LISTED[owner].split()


def parameters(function):
    """Each as its name, its kind, and its default if it has one."""
    return [
        [p.name, p.kind.name, *([] if p.default is p.empty else [repr(p.default)])]
        for p in inspect.signature(function).parameters.values()
    ]


def members(name, value):
    yield name, parameters(value) if inspect.isfunction(value) else None
    if isinstance(value, enum.EnumMeta):
        yield from ((f"{name}.{key}", item.value) for key, item in value.__members__.items())
    elif inspect.isclass(value):
        builtin = {
            key for base in value.__mro__ if base.__module__ == "builtins" for key in dir(base)
        }
        for key in sorted(set(dir(value)) - builtin | {"__init__"}):
            member = getattr(value, key)
            if inspect.isfunction(member) and (key == "__init__" or key[0] != "_"):
                yield f"{name}.{key}", parameters(member)
            elif key[0] != "_":
                yield f"{name}.{key}", member if isinstance(member, int) else None


def surface():
    found = {}
    for name in MODULES:
        module = importlib.import_module(name)
        for public in module.__all__:
            found |= members(f"{name}.{public}", getattr(module, public))
    options = importlib.import_module("tosa_translate.options").Options
    found |= {f"keyword {name}": repr(value) for name, value in options._field_defaults.items()}
    for command, name in COMMANDS.items():
        if importlib.util.find_spec(module := f"tosa_translate.cli.{name}"):
            for action in importlib.import_module(module)._parser()._actions:
                for flag in action.option_strings:
                    found[f"{command} {flag}"] = repr(action.nargs)
                    found |= dict.fromkeys(f"{command} {flag}={c}" for c in action.choices or ())
    return {name: value for name, value in found.items() if is_public(name)}


if __name__ == "__main__":
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in surface().items())
    print("{\n" + ",\n".join(lines) + "\n}")
