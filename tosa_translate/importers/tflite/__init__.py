"""Imports .tflite files.

tflite_reader      the inputs, the outputs and the cuts
subgraphs          a subgraph's tensors by name, and the operators that its outputs need
operator_importer  imports operators in their scopes, each by its function
function_table     which function that is
calling            how it is called
builtins           the functions for floats and plain integers, and those that serve any type
quantized          the functions for quantized tensors, with the arithmetic of TFLite's kernels
encodings          a value with its scale
float_tables       float operators between 8-bit tensors, as one table
model_state        what a model keeps between runs
"""
