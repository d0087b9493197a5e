"""Imports PyTorch programs through PyTorch's ONNX exporter. Only this package imports `torch`."""
