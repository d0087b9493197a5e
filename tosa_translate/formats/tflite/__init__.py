"""Reads .tflite files, for the importer and for the simulator.

checked_tables  flatbuffer tables, whose offsets and sizes are checked
tflite_schema   the numbers that TFLite's schema gives to types, operators and options
model           a file's subgraphs, tensors and operators
tensor_data     the elements of a constant, dense or sparse
"""
