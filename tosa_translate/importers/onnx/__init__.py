"""ONNX models, by way of torch-mlir's importer and its lowering to TOSA."""

from .model_reader import read_onnx

__all__ = ["read_onnx"]
