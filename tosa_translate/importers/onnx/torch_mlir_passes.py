"""Calls torch-mlir's importer and passes. This runs in a process of its own, for they can crash."""

from __future__ import annotations

from typing import Any

from torch_mlir import ir
from torch_mlir.dialects import torch
from torch_mlir.extras import onnx_importer
from torch_mlir.passmanager import PassManager

from ...support.diagnostics import brief
from .messages import MODULE, Fault

# The back end's pipeline starts by fusing some quantize and dequantize pairs into their operators.
# Converting ahead of it keeps them all, which is what ONNX defines and what --quantize looks for.
_PIPELINE = (
    "builtin.module(torch-onnx-to-torch-backend-pipeline,"
    "func.func(convert-torch-to-tosa),torch-backend-to-tosa-backend-pipeline)"
)


def lower(model: Any) -> Fault | None:
    """Writes the module, or says why it cannot."""
    with ir.Context() as context:
        torch.register_dialect(context)
        info = onnx_importer.ModelInfo(model)
        module = info.create_module(context).operation
        try:
            onnx_importer.NodeImporter.define_function(info.main_graph, module).import_all()
            module.verify()
            PassManager.parse(_PIPELINE).run(module)
        except onnx_importer.OnnxImportError as error:
            return Fault(brief(error, 200), locations="")
        except ir.MLIRError as error:
            first = error.error_diagnostics[0]
            reason = first.message.partition(" that was explicitly marked")[0]
            return Fault(brief(reason, 200), locations=str(first.location))
        with open(MODULE, "wb") as file:
            module.write_bytecode(file)
    return None
