"""Imports ONNX models. Nothing outside this package imports `onnx`.

model_file     parses the file; the weights stay in it, and `initializers` gives their arrays
model_reader   the inputs, the outputs and the cuts
node_importer  imports nodes in their scopes, each by its function in `opset`
usage          what a tensor is used for, where that decides its spelling
"""
