"""The optional packages that an importer needs."""

from __future__ import annotations

from ..support.diagnostics import Place, failure

_BY_EXTRA = {"onnx": ("ONNX", ["onnx"]), "torch": ("PyTorch", ["torch", "onnx", "onnxscript"])}


def need_packages(file: str, extra: str) -> None:
    import importlib.util

    format, packages = _BY_EXTRA[extra]
    if missing := [name for name in packages if importlib.util.find_spec(name) is None]:
        message = (
            f"reading {format} needs the package{'s' * (len(missing) > 1)} {', '.join(missing)}"
        )
        raise failure(Place(file), message, f"pip install 'tosa-translate[{extra}]'")
