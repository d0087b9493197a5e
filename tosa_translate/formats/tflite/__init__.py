"""Reads .tflite files, for the importer and for the simulator.

tables    flatbuffer tables, whose offsets and sizes are checked
schema    the numbers that TFLite's schema gives to types, operators and options
model     a file's subgraphs, tensors and operators
arrays    the elements of a constant, dense or sparse
"""
